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

struct Parking {
    GHashTable *bays;
};

Parking *parking_new(void)
{
    Parking *parking = g_new(Parking, 1);
    parking->bays = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return parking;
}

void parking_free(Parking *parking)
{
    if (!parking)
        return;
    g_hash_table_unref(parking->bays);
    g_free(parking);
}

static Bay *bay_at(Parking *parking, Place place)
{
    Bay *bay = g_hash_table_lookup(parking->bays, GSIZE_TO_POINTER(place));
    if (!bay)
        g_hash_table_insert(parking->bays, GSIZE_TO_POINTER(place), bay = g_new0(Bay, 1));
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

static void for_each_return(Parking *parking, const ContextTree *tree, ContextId top,
                            void (*act)(Bay *, ContextId))
{
    for (unsigned count = 0; top != ROOT_CONTEXT && count < MAX_FRAMES; count++) {
        const Context *frame = &tree->contexts[top];
        if (frame->kind == FRAME_CALL)
            act(bay_at(parking, frame->site + frame->site_length), frame->parent);
        top = frame->parent;
    }
}

void parking_leave(Parking *parking, const ContextTree *tree, ContextId top)
{
    for_each_return(parking, tree, top, bay_add);
}

ContextId parking_resume(Parking *parking, const ContextTree *tree, Place place)
{
    Bay *bay = g_hash_table_lookup(parking->bays, GSIZE_TO_POINTER(place));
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
    for_each_return(parking, tree, found, bay_remove);
    return found;
}
