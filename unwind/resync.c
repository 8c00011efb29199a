#include "unwind/resync.h"

#include "unwind/suspended_stacks.h"

enum {
    // Each adoptive frame starts a subtree of its own. Past either limit, unseen frames no longer get
    // callers.
    MAX_ADOPTIVE_FRAMES = 1 << 16,
    MAX_CONTEXTS_TO_ADOPT = 1 << 20,
    MAX_GAP_FRAMES = 4, // missing libraries call back into code that calls them again
    MAX_SEARCHED_FRAMES = 1 << 17,
};

struct Recovery {
    Graph *graph;
    Frames frames;
    Parking *parking;
    unsigned adoptive_count;
    ContextId before_loss;    // what could be believed of the stack when trace was last lost
    GHashTable *sole_callers; // per function, the one that has called it; NULL if several have
    GHashTable *jumped_to;    // the functions that have been entered by a tail call
    ContextId noted;          // the contexts before it are in those tables
    bool has_switched;        // the thread is known to use several stacks
};

Recovery *recovery_new(Graph *graph, ContextTree *tree)
{
    Recovery *recovery = g_new(Recovery, 1);
    *recovery = (Recovery){.graph = graph,
                           .frames = {tree, graph->blocks},
                           .parking = parking_new(),
                           .sole_callers = g_hash_table_new(NULL, NULL),
                           .jumped_to = g_hash_table_new(NULL, NULL)};
    return recovery;
}

void recovery_free(Recovery *recovery)
{
    if (!recovery)
        return;
    parking_free(recovery->parking);
    g_hash_table_unref(recovery->sole_callers);
    g_hash_table_unref(recovery->jumped_to);
    g_free(recovery);
}

ContextId recovery_find_frame(const Frames *frames, ContextId top, const Block *block, bool past_known)
{
    for (unsigned count = 0; top != ROOT_CONTEXT && count < MAX_SEARCHED_FRAMES; count++) {
        const Context *frame = frames_at(frames, top);
        if (frame->callee == block_callee(block))
            return top;
        if (!past_known && frames_end_at(frames, top))
            break;
        if (context_returns_to(frame, block->place))
            return frame->parent;
        top = frame->parent;
    }
    return ROOT_CONTEXT;
}

static Context *frame_at(const Recovery *recovery, ContextId id)
{
    return &recovery->frames.tree->contexts[id];
}

static Verdict verdict_for(const Recovery *recovery, ContextId top, bool switched)
{
    bool has_callers = frame_at(recovery, top)->parent != ROOT_CONTEXT;
    return (Verdict){.top = top, .anchor = has_callers ? top : ROOT_CONTEXT, .switched = switched};
}

static bool can_adopt(const Recovery *recovery)
{
    return recovery->adoptive_count < MAX_ADOPTIVE_FRAMES &&
           recovery->frames.tree->count <= MAX_CONTEXTS_TO_ADOPT;
}

static ContextId add_unseen_frame(Recovery *recovery, ContextId parent, const Block *block, bool may_adopt)
{
    Context frame = {.parent = parent,
                     .callee = block->flags & BLOCK_NO_FUNCTION ? block->function : block_callee(block),
                     .kind = FRAME_UNCALLED};
    if (!may_adopt || !can_adopt(recovery))
        return context_tree_intern(recovery->frames.tree, &frame);
    recovery->adoptive_count++;
    frame.flags = CONTEXT_ADOPTIVE;
    return context_tree_add_unique(recovery->frames.tree, &frame);
}

// The frame that stands for the unknown ones between `top` and what runs now.
static ContextId gap_frame(Recovery *recovery, ContextId top, unsigned max_gaps)
{
    ContextId innermost = ROOT_CONTEXT;
    unsigned gaps = 0, count = 0;
    for (ContextId at = top; at != ROOT_CONTEXT && count++ < MAX_SEARCHED_FRAMES;
         at = frame_at(recovery, at)->parent)
        if (frame_at(recovery, at)->kind == FRAME_GAP && gaps++ == 0)
            innermost = at;
    if (innermost == top || gaps >= max_gaps)
        return innermost;
    return context_tree_intern(recovery->frames.tree, &(Context){.parent = top, .kind = FRAME_GAP});
}

static bool is_within(const Recovery *recovery, ContextId frame, ContextId outer)
{
    while (frame != ROOT_CONTEXT && frame != outer)
        frame = frame_at(recovery, frame)->parent;
    return frame == outer;
}

static void note_caller(Recovery *recovery, ContextId id)
{
    const Context *frame = frame_at(recovery, id);
    void *callee = GSIZE_TO_POINTER(frame->callee);
    void *caller = GSIZE_TO_POINTER(frame_at(recovery, frame->parent)->callee), *known = NULL;
    if (frame->kind == FRAME_UNCALLED || !callee)
        return;
    if (g_hash_table_lookup_extended(recovery->sole_callers, callee, NULL, &known) && known != caller)
        caller = NULL;
    g_hash_table_insert(recovery->sole_callers, callee, caller);
    if (frame->kind == FRAME_TAIL_CALL)
        g_hash_table_add(recovery->jumped_to, callee);
}

static void note_new_contexts(Recovery *recovery)
{
    for (; recovery->noted < recovery->frames.tree->count; recovery->noted++)
        note_caller(recovery, recovery->noted);
}

// Lost trace can hide any number of calls and returns. A frame from before it is believed only if its
// function, and each further out, has never been seen with another caller. Gives the innermost such frame
// from `top` out.
static ContextId innermost_believable(Recovery *recovery, ContextId top)
{
    note_new_contexts(recovery);
    ContextId believable = top;
    unsigned count = 0;
    for (ContextId at = top; at != ROOT_CONTEXT; at = frame_at(recovery, at)->parent) {
        const Context *frame = frame_at(recovery, at);
        if (++count == MAX_SEARCHED_FRAMES)
            return ROOT_CONTEXT;
        if (frame->callee != NO_PLACE && frame->kind != FRAME_UNCALLED &&
            !g_hash_table_lookup(recovery->sole_callers, GSIZE_TO_POINTER(frame->callee)))
            believable = frame->parent;
    }
    return believable;
}

// A frame of the block's function from before lost trace may not be the one that runs now. A new frame takes
// its place, and moves to its true caller if it returns.
static ContextId guess_frame(Recovery *recovery, ContextId top, const Block *block)
{
    ContextId found = recovery_find_frame(&recovery->frames, top, block, true);
    if (found == ROOT_CONTEXT || !can_adopt(recovery))
        return found;
    return add_unseen_frame(recovery, frame_at(recovery, found)->parent, block, true);
}

static ContextId find_caller(Recovery *recovery, ContextId orphan, const Block *to)
{
    ContextId outer = frame_at(recovery, orphan)->parent;
    ContextId caller = parking_resume(recovery->parking, recovery->frames.tree, to->place);
    if (caller == ROOT_CONTEXT || is_within(recovery, caller, orphan))
        caller = guess_frame(recovery, outer, to);
    if (caller == ROOT_CONTEXT && outer != ROOT_CONTEXT &&
        !is_within(recovery, recovery->before_loss, orphan))
        caller = guess_frame(recovery, recovery->before_loss, to);
    if (caller != ROOT_CONTEXT)
        return caller;
    return add_unseen_frame(recovery, outer == ROOT_CONTEXT ? outer : gap_frame(recovery, outer, 1), to,
                            true);
}

// How the call led to the function. If it went to another, that one has got there by tail calls.
static Context link_from(Recovery *recovery, ContextId caller, BlockId call_id, Place function)
{
    Graph *graph = recovery->graph;
    const Block *call = &graph->blocks[call_id];
    Context link = {.parent = caller, .site = block_last_place(call), .site_length = call->last_length};
    BlockId called = call->exit == INSTRUCTION_CALL ? graph_follow(graph, call_id, true) : NO_BLOCK;
    link.callee = block_callee(&graph->blocks[called]);
    if (called == NO_BLOCK || graph->blocks[called].flags & BLOCK_STUB) {
        // Nothing tells where this call went, so a function that is known to be jumped to may have been.
        note_new_contexts(recovery);
        if (!g_hash_table_contains(recovery->jumped_to, GSIZE_TO_POINTER(function)))
            return link;
        Context folded = {.parent = caller, .kind = FRAME_FOLDED};
        return (Context){.parent = context_tree_intern(recovery->frames.tree, &folded),
                         .kind = FRAME_TAIL_CALL};
    }
    if (link.callee == function || function == image_unknown_function(place_binary(function)))
        return link;
    ContextId parent = context_tree_intern(recovery->frames.tree, &link);
    if (!graph_only_jumps_to(graph, called, function))
        parent =
            context_tree_intern(recovery->frames.tree, &(Context){.parent = parent, .kind = FRAME_FOLDED});
    return (Context){.parent = parent, .kind = FRAME_TAIL_CALL};
}

// Gives a frame that was entered unseen the caller that it now returns to.
static Verdict adopt(Recovery *recovery, ContextId orphan, BlockId call, const Block *to)
{
    ContextId caller = find_caller(recovery, orphan, to);
    Context link = link_from(recovery, caller, call, frame_at(recovery, orphan)->callee);
    Context *frame = frame_at(recovery, orphan);
    link.callee = frame->callee;
    link.flags = frame->flags;
    *frame = link;
    note_caller(recovery, orphan);
    return verdict_for(recovery, caller, false);
}

static Verdict resume(Recovery *recovery, ContextId top, const Block *to)
{
    ContextId found = recovery_find_frame(&recovery->frames, top, to, true);
    if (found == ROOT_CONTEXT)
        found = add_unseen_frame(recovery, gap_frame(recovery, top, MAX_GAP_FRAMES), to, true);
    return verdict_for(recovery, found, false);
}

static Verdict resume_after_loss(Recovery *recovery, ContextId top, const Block *to)
{
    recovery->before_loss = innermost_believable(recovery, top);
    ContextId found = guess_frame(recovery, recovery->before_loss, to);
    if (found == ROOT_CONTEXT)
        found = add_unseen_frame(recovery, gap_frame(recovery, recovery->before_loss, 1), to, true);
    return verdict_for(recovery, found, false);
}

// With every frame certain, flow that fits none of them is on another stack.
static Verdict change_stack(Recovery *recovery, StackTip tip, const Block *to)
{
    ContextId found = parking_resume(recovery->parking, recovery->frames.tree, to->place);
    if (found == ROOT_CONTEXT && !(to->flags & BLOCK_ENTRY))
        found = recovery_find_frame(&recovery->frames, frame_at(recovery, tip.top)->parent, to, true);
    parking_leave(recovery->parking, recovery->frames.tree, tip.top);
    if (found == ROOT_CONTEXT)
        found = add_unseen_frame(recovery, ROOT_CONTEXT, to, !(to->flags & BLOCK_ENTRY));
    return verdict_for(recovery, found, true);
}

static Verdict decide_return(Recovery *recovery, StackTip tip, BlockId to_id)
{
    const Block *to = &recovery->graph->blocks[to_id];
    ContextId real = frames_real(&recovery->frames, tip.top);
    const Context frame = *frame_at(recovery, real);
    bool is_orphan = frame.kind == FRAME_UNCALLED && frame.flags & CONTEXT_ADOPTIVE;
    BlockId call = is_orphan ? graph_call_before(recovery->graph, to_id) : NO_BLOCK;
    if (call != NO_BLOCK)
        return adopt(recovery, real, call, to);
    if (real != ROOT_CONTEXT && context_returns_to(&frame, to->place))
        return verdict_for(recovery, frame.parent, false);
    // A frame that was last seen before a gap may since have been called from elsewhere.
    bool was_guessed = tip.anchor != ROOT_CONTEXT && frames_real(&recovery->frames, tip.anchor) == real;
    if (was_guessed && !(to->flags & BLOCK_ENTRY) && !recovery->has_switched)
        return resume_after_loss(recovery, frame.parent, to);
    recovery->has_switched = true;
    return change_stack(recovery, tip, to);
}

// A longjmp comes back from the call to setjmp, so it lands in a frame that has made that call.
static Verdict find_setjmp_frame(Recovery *recovery, StackTip tip, BlockId to)
{
    Graph *graph = recovery->graph;
    const Block *landing = &graph->blocks[to];
    BlockId call_id = graph_call_before(graph, to);
    const Block *call = &graph->blocks[call_id];
    bool is_direct = call_id != NO_BLOCK && call->exit == INSTRUCTION_CALL;
    const Block *called = &graph->blocks[is_direct ? graph_follow(graph, call_id, true) : NO_BLOCK];
    Context child = {.site = block_last_place(call),
                     .site_length = call->last_length,
                     .callee = block_callee(called),
                     .flags = called->flags & BLOCK_STUB ? CONTEXT_STUB : 0};
    ContextId found = recovery_find_frame(&recovery->frames, tip.top, landing, true);
    unsigned candidates = 0;
    for (child.parent = found; is_direct && child.parent != ROOT_CONTEXT;
         child.parent = frame_at(recovery, child.parent)->parent)
        if (context_tree_find(recovery->frames.tree, &child) != ROOT_CONTEXT && candidates++ == 0)
            found = child.parent;
    if (candidates == 1 && tip.anchor == ROOT_CONTEXT)
        return (Verdict){.top = found};
    return verdict_for(recovery, found, false);
}

static Verdict replace_stub(Recovery *recovery, StackTip tip, const Block *to)
{
    Context *frame = frame_at(recovery, tip.top);
    if (!(frame->flags & CONTEXT_ADOPTIVE))
        return verdict_for(recovery, add_unseen_frame(recovery, frame->parent, to, false), false);
    frame->callee = block_callee(to);
    return (Verdict){.top = tip.top, .anchor = tip.anchor};
}

Verdict recovery_decide(Recovery *recovery, Puzzle puzzle, StackTip tip, BlockId to)
{
    const Block *block = &recovery->graph->blocks[to];
    switch (puzzle) {
    case PUZZLE_START:
    case PUZZLE_EXEC:
        return verdict_for(recovery, add_unseen_frame(recovery, ROOT_CONTEXT, block, puzzle == PUZZLE_START),
                           true);
    case PUZZLE_RETURN:
        return decide_return(recovery, tip, to);
    case PUZZLE_JUMP:
        return change_stack(recovery, tip, block);
    case PUZZLE_RESUME:
        return resume(recovery, tip.top, block);
    case PUZZLE_LOST:
        return resume_after_loss(recovery, tip.top, block);
    case PUZZLE_LANDING:
        return find_setjmp_frame(recovery, tip, to);
    case PUZZLE_EXIT:
        return verdict_for(recovery, frame_at(recovery, frames_real(&recovery->frames, tip.top))->parent,
                           false);
    case PUZZLE_STUB:
        return replace_stub(recovery, tip, block);
    }
    g_assert_not_reached();
}
