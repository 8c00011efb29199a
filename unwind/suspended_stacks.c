#include "unwind/suspended_stacks.h"

enum {
    MAX_FRAMES = 64, // indexed per stack, from its top: a switch shows at one of the first returns
    MAX_CANDIDATES = 4,
};

// The suspended contexts that a return to one place could resume.
typedef struct {
    ContextId contexts[MAX_CANDIDATES];
    uint32_t counts[MAX_CANDIDATES]; // how many stacks are suspended in each context; 0 for a free slot
    bool overflowed;
} Candidates;

struct SuspendedStacks {
    GHashTable *by_return; // Candidates, by the place of a return address
};

SuspendedStacks *suspended_stacks_new(void)
{
    SuspendedStacks *suspended = g_new(SuspendedStacks, 1);
    suspended->by_return = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return suspended;
}

void suspended_stacks_free(SuspendedStacks *suspended)
{
    if (!suspended)
        return;
    g_hash_table_unref(suspended->by_return);
    g_free(suspended);
}

static Candidates *candidates_at(SuspendedStacks *suspended, Place place)
{
    Candidates *candidates = g_hash_table_lookup(suspended->by_return, GSIZE_TO_POINTER(place));
    if (!candidates) {
        candidates = g_new0(Candidates, 1);
        g_hash_table_insert(suspended->by_return, GSIZE_TO_POINTER(place), candidates);
    }
    return candidates;
}

static void add_candidate(Candidates *candidates, ContextId context)
{
    // The context's own slot, or else the first free one.
    size_t slot = MAX_CANDIDATES;
    for (size_t i = 0; i < MAX_CANDIDATES; i++) {
        bool is_free = candidates->counts[i] == 0;
        if ((is_free && slot == MAX_CANDIDATES) || (!is_free && candidates->contexts[i] == context))
            slot = i;
    }

    if (slot == MAX_CANDIDATES) {
        candidates->overflowed = true;
        return;
    }
    candidates->contexts[slot] = context;
    candidates->counts[slot]++;
}

static void remove_candidate(Candidates *candidates, ContextId context)
{
    for (size_t i = 0; i < MAX_CANDIDATES; i++)
        if (candidates->counts[i] > 0 && candidates->contexts[i] == context)
            candidates->counts[i]--;
}

static void for_each_return(SuspendedStacks *suspended, const ContextTree *tree, ContextId top,
                            void (*act)(Candidates *, ContextId))
{
    for (unsigned count = 0; top != ROOT_CONTEXT && count < MAX_FRAMES; count++) {
        const Context *frame = &tree->contexts[top];
        if (frame->kind == FRAME_CALL)
            act(candidates_at(suspended, frame->site + frame->site_length), frame->parent);
        top = frame->parent;
    }
}

void suspended_stacks_add(SuspendedStacks *suspended, const ContextTree *tree, ContextId top)
{
    for_each_return(suspended, tree, top, add_candidate);
}

ContextId suspended_stacks_resume(SuspendedStacks *suspended, const ContextTree *tree, Place place)
{
    Candidates *candidates = g_hash_table_lookup(suspended->by_return, GSIZE_TO_POINTER(place));
    if (!candidates || candidates->overflowed)
        return ROOT_CONTEXT;

    ContextId found = ROOT_CONTEXT;
    for (size_t i = 0; i < MAX_CANDIDATES; i++) {
        if (candidates->counts[i] > 0 && found != ROOT_CONTEXT)
            return ROOT_CONTEXT;
        if (candidates->counts[i] > 0)
            found = candidates->contexts[i];
    }

    remove_candidate(candidates, found);
    for_each_return(suspended, tree, found, remove_candidate);
    return found;
}
