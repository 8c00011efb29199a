#include "unwind/suspended_stacks.h"

enum {
    MAX_FRAMES = 64, // of a stack, from its top: a switch shows at one of the first returns
    MAX_RIVALS = 4,
};

// The parked contexts that go on at one place.
typedef struct {
    ContextId contexts[MAX_RIVALS];
    uint32_t counts[MAX_RIVALS];
    bool overflowed;
} Bay;

struct SuspendedStacks {
    GHashTable *bays;
};

SuspendedStacks *suspended_stacks_new(void)
{
    SuspendedStacks *suspended = g_new(SuspendedStacks, 1);
    suspended->bays = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return suspended;
}

void suspended_stacks_free(SuspendedStacks *suspended)
{
    if (!suspended)
        return;
    g_hash_table_unref(suspended->bays);
    g_free(suspended);
}

static Bay *bay_at(SuspendedStacks *suspended, Place place)
{
    Bay *bay = g_hash_table_lookup(suspended->bays, GSIZE_TO_POINTER(place));
    if (!bay)
        g_hash_table_insert(suspended->bays, GSIZE_TO_POINTER(place), bay = g_new0(Bay, 1));
    return bay;
}

static void bay_add(Bay *bay, ContextId context)
{
    size_t slot = MAX_RIVALS;
    for (size_t i = 0; i < MAX_RIVALS; i++)
        if (bay->counts[i] > 0 ? bay->contexts[i] == context : slot == MAX_RIVALS)
            slot = i;
    if (slot == MAX_RIVALS) {
        bay->overflowed = true;
        return;
    }
    bay->contexts[slot] = context;
    bay->counts[slot]++;
}

static void bay_remove(Bay *bay, ContextId context)
{
    for (size_t i = 0; i < MAX_RIVALS; i++)
        if (bay->counts[i] > 0 && bay->contexts[i] == context)
            bay->counts[i]--;
}

static void for_each_return(SuspendedStacks *suspended, const ContextTree *tree, ContextId top,
                            void (*act)(Bay *, ContextId))
{
    for (unsigned count = 0; top != ROOT_CONTEXT && count < MAX_FRAMES; count++) {
        const Context *frame = &tree->contexts[top];
        if (frame->kind == FRAME_CALL)
            act(bay_at(suspended, frame->site + frame->site_length), frame->parent);
        top = frame->parent;
    }
}

void suspended_stacks_add(SuspendedStacks *suspended, const ContextTree *tree, ContextId top)
{
    for_each_return(suspended, tree, top, bay_add);
}

ContextId suspended_stacks_resume(SuspendedStacks *suspended, const ContextTree *tree, Place place)
{
    Bay *bay = g_hash_table_lookup(suspended->bays, GSIZE_TO_POINTER(place));
    if (!bay || bay->overflowed)
        return ROOT_CONTEXT;
    ContextId found = ROOT_CONTEXT;
    for (size_t i = 0; i < MAX_RIVALS; i++) {
        if (bay->counts[i] > 0 && found != ROOT_CONTEXT)
            return ROOT_CONTEXT;
        if (bay->counts[i] > 0)
            found = bay->contexts[i];
    }
    bay_remove(bay, found);
    for_each_return(suspended, tree, found, bay_remove);
    return found;
}
