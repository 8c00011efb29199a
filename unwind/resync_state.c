#include "unwind/resync_state.h"

enum {
    // Each adoptive frame starts a subtree of its own. Past either limit, frames whose call was not seen no
    // longer get callers.
    MAX_ADOPTIVE_FRAMES = 1 << 16,
    MAX_CONTEXTS_TO_ADOPT = 1 << 20,
};

ResyncDecision resync_decision_for(const Resync *resync, ContextId top, bool switched)
{
    bool has_callers = resync_frame(resync, top)->parent != ROOT_CONTEXT;
    return (ResyncDecision){.top = top, .anchor = has_callers ? top : ROOT_CONTEXT, .switched = switched};
}

BlockId resync_call_before(Resync *resync, BlockId site)
{
    void *call;
    if (!g_hash_table_lookup_extended(resync->calls_before, GUINT_TO_POINTER(site), NULL, &call)) {
        call = GUINT_TO_POINTER(graph_call_before(resync->graph, site));
        g_hash_table_insert(resync->calls_before, GUINT_TO_POINTER(site), call);
    }
    return GPOINTER_TO_UINT(call);
}

bool resync_swaps_stacks(Resync *resync, BlockId entry)
{
    void *swaps;
    if (!g_hash_table_lookup_extended(resync->swaps_stacks, GUINT_TO_POINTER(entry), NULL, &swaps)) {
        swaps = GINT_TO_POINTER(graph_swaps_stacks(resync->graph, entry));
        g_hash_table_insert(resync->swaps_stacks, GUINT_TO_POINTER(entry), swaps);
    }
    return swaps != NULL;
}

bool resync_can_adopt(const Resync *resync)
{
    return resync->adoptive_count < MAX_ADOPTIVE_FRAMES &&
           resync->frames.tree->count <= MAX_CONTEXTS_TO_ADOPT;
}

ContextId resync_add_unseen_frame(Resync *resync, ContextId parent, const Block *block, bool may_adopt)
{
    Context frame = {.parent = parent,
                     .callee = block->flags & BLOCK_NO_FUNCTION ? block->function : block_callee(block),
                     .kind = FRAME_UNCALLED};
    if (!may_adopt || !resync_can_adopt(resync))
        return context_tree_intern(resync->frames.tree, &frame);

    resync->adoptive_count++;
    frame.flags = CONTEXT_ADOPTIVE;
    return context_tree_add_unique(resync->frames.tree, &frame);
}

ContextId resync_gap_frame(Resync *resync, ContextId top, unsigned max_gaps)
{
    ContextId innermost = ROOT_CONTEXT;
    unsigned gaps = 0, count = 0;
    for (ContextId at = top; at != ROOT_CONTEXT && count < MAX_SEARCHED_FRAMES;
         at = resync_frame(resync, at)->parent, count++) {
        if (resync_frame(resync, at)->kind != FRAME_GAP)
            continue;
        if (gaps == 0)
            innermost = at;
        gaps++;
    }

    if (innermost == top || gaps >= max_gaps)
        return innermost;
    return context_tree_intern(resync->frames.tree, &(Context){.parent = top, .kind = FRAME_GAP});
}

bool resync_is_within(const Resync *resync, ContextId frame, ContextId outer)
{
    while (frame != ROOT_CONTEXT && frame != outer)
        frame = resync_frame(resync, frame)->parent;
    return frame == outer;
}

static void note_caller(Resync *resync, ContextId id)
{
    const Context *frame = resync_frame(resync, id);
    void *callee = GSIZE_TO_POINTER(frame->callee);
    void *caller = GSIZE_TO_POINTER(resync_frame(resync, frame->parent)->callee), *known = NULL;
    if (frame->kind == FRAME_UNCALLED || !callee)
        return;

    if (g_hash_table_lookup_extended(resync->sole_callers, callee, NULL, &known) && known != caller)
        caller = NULL;
    g_hash_table_insert(resync->sole_callers, callee, caller);
    if (frame->kind == FRAME_TAIL_CALL)
        g_hash_table_add(resync->jumped_to, callee);
}

static void note_new_contexts(Resync *resync)
{
    for (; resync->noted < resync->frames.tree->count; resync->noted++)
        note_caller(resync, resync->noted);
}

ContextId resync_innermost_trusted(Resync *resync, ContextId top)
{
    note_new_contexts(resync);

    ContextId trusted = top;
    unsigned count = 0;
    for (ContextId at = top; at != ROOT_CONTEXT; at = resync_frame(resync, at)->parent) {
        const Context *frame = resync_frame(resync, at);
        if (++count == MAX_SEARCHED_FRAMES)
            return ROOT_CONTEXT;
        if (frame->callee != NO_PLACE && frame->kind != FRAME_UNCALLED &&
            !g_hash_table_lookup(resync->sole_callers, GSIZE_TO_POINTER(frame->callee)))
            trusted = frame->parent;
    }
    return trusted;
}

// The link from `caller` to a frame of `function`, through the call that ends the block `call_id`. If that
// call went to another function, tail calls must have led from there to `function`.
static Context link_from(Resync *resync, ContextId caller, BlockId call_id, Place function)
{
    Graph *graph = resync->graph;
    const Block *call = &graph->blocks[call_id];
    Context link = {.parent = caller, .site = block_last_place(call), .site_length = call->last_length};
    BlockId called = call->exit == INSTRUCTION_CALL ? graph_follow(graph, call_id, true) : NO_BLOCK;
    link.callee = block_callee(&graph->blocks[called]);

    if (called == NO_BLOCK || graph->blocks[called].flags & BLOCK_STUB) {
        // The call's target is unknown. A function that has been tail-called before may have been so again.
        note_new_contexts(resync);
        if (!g_hash_table_contains(resync->jumped_to, GSIZE_TO_POINTER(function)))
            return link;
        Context folded = {.parent = caller, .kind = FRAME_FOLDED};
        return (Context){.parent = context_tree_intern(resync->frames.tree, &folded),
                         .kind = FRAME_TAIL_CALL};
    }

    if (link.callee == function || function == image_unknown_function(place_binary(function)))
        return link;
    ContextId parent = context_tree_intern(resync->frames.tree, &link);
    if (!graph_only_jumps_to(graph, called, function))
        parent = context_tree_intern(resync->frames.tree, &(Context){.parent = parent, .kind = FRAME_FOLDED});
    return (Context){.parent = parent, .kind = FRAME_TAIL_CALL};
}

void resync_adopt(Resync *resync, ContextId orphan, ContextId caller, BlockId to)
{
    // A frame that no call led to was pushed by a signal handler, which is how Go preempts a goroutine.
    Context link = {.parent = caller, .site = resync->graph->blocks[to].place, .kind = FRAME_INTERRUPT};
    BlockId call = resync_call_before(resync, to);
    if (call != NO_BLOCK)
        link = link_from(resync, caller, call, resync_frame(resync, orphan)->callee);

    Context *frame = resync_frame(resync, orphan);
    link.callee = frame->callee;
    link.flags = frame->flags;
    *frame = link;
    note_caller(resync, orphan);
}
