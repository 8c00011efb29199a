// An example. In this program, trace is lost while parse() runs under load(), and resumes in lex():
//
//     main()  { load(); eval(); }         load() { parse(); }
//     parse() { lex(); }                  eval() { parse(); }
//
//     Flow                  Stack afterwards           Why
//     ... call parse        main load parse
//     gap, arrival in lex   main load parse [gap] lex  Each function has had only one caller so far, so
//                                                      the old frames stay, as uncertain. The call of
//                                                      lex was not seen, so its frame is adoptive.
//     return to parse       main load parse'           This may be another call of parse, so a new
//                                                      adoptive frame replaces the old, and adopts lex.
//     return to eval        main load [gap] eval       eval adopts parse', and is adoptive in turn.
//     return to main        main'                      main' adopts eval.
//
// An adoption changes the frame's parent in the tree, and so moves all that ran under the frame. In the end,
// lex's instructions count for main;eval;parse;lex, although that stack was not known when they ran.
#include "unwind/resync.h"

#include "unwind/suspended_stacks.h"

enum {
    // Each adoptive frame starts a subtree of its own. Past either limit, frames whose call was not seen no
    // longer get callers.
    MAX_ADOPTIVE_FRAMES = 1 << 16,
    MAX_CONTEXTS_TO_ADOPT = 1 << 20,
    MAX_GAP_FRAMES = 4, // missing libraries call back into code that calls them again
    MAX_SEARCHED_FRAMES = 1 << 17,
};

struct Resync {
    Graph *graph;
    StackFrames frames;
    SuspendedStacks *suspended;
    unsigned adoptive_count;
    ContextId before_loss;    // the innermost frame that was still trusted when trace was last lost
    GHashTable *sole_callers; // by function: the only function that has called it, or NULL if several have
    GHashTable *jumped_to;    // a set of the functions that have been entered by a tail call
    ContextId noted;          // the two tables cover the contexts with lower ids
    bool has_switched;        // the thread is known to use several stacks
};

Resync *resync_new(Graph *graph, ContextTree *tree)
{
    Resync *resync = g_new(Resync, 1);
    *resync = (Resync){.graph = graph,
                       .frames = {.tree = tree, .blocks = graph->blocks},
                       .suspended = suspended_stacks_new(),
                       .sole_callers = g_hash_table_new(NULL, NULL),
                       .jumped_to = g_hash_table_new(NULL, NULL)};
    return resync;
}

void resync_free(Resync *resync)
{
    if (!resync)
        return;
    suspended_stacks_free(resync->suspended);
    g_hash_table_unref(resync->sole_callers);
    g_hash_table_unref(resync->jumped_to);
    g_free(resync);
}

ContextId resync_find_frame(const StackFrames *frames, ContextId top, const Block *block, bool past_known)
{
    for (unsigned count = 0; top != ROOT_CONTEXT && count < MAX_SEARCHED_FRAMES; count++) {
        const Context *frame = stack_frames_at(frames, top);
        if (frame->callee == block_callee(block))
            return top;
        if (!past_known && stack_frames_end_at(frames, top))
            break;
        if (context_returns_to(frame, block->place))
            return frame->parent;
        top = frame->parent;
    }
    return ROOT_CONTEXT;
}

static Context *frame_at(const Resync *resync, ContextId id)
{
    return &resync->frames.tree->contexts[id];
}

// A decision that trusts `top` alone: its callers are uncertain.
static ResyncDecision decision_for(const Resync *resync, ContextId top, bool switched)
{
    bool has_callers = frame_at(resync, top)->parent != ROOT_CONTEXT;
    return (ResyncDecision){.top = top, .anchor = has_callers ? top : ROOT_CONTEXT, .switched = switched};
}

static bool can_adopt(const Resync *resync)
{
    return resync->adoptive_count < MAX_ADOPTIVE_FRAMES &&
           resync->frames.tree->count <= MAX_CONTEXTS_TO_ADOPT;
}

// Adds a frame of the block's function, whose call was not traced.
static ContextId add_unseen_frame(Resync *resync, ContextId parent, const Block *block, bool may_adopt)
{
    Context frame = {.parent = parent,
                     .callee = block->flags & BLOCK_NO_FUNCTION ? block->function : block_callee(block),
                     .kind = FRAME_UNCALLED};
    if (!may_adopt || !can_adopt(resync))
        return context_tree_intern(resync->frames.tree, &frame);

    resync->adoptive_count++;
    frame.flags = CONTEXT_ADOPTIVE;
    return context_tree_add_unique(resync->frames.tree, &frame);
}

// The frame that stands for the unknown frames between `top` and what runs now. A stack that has `max_gaps`
// such frames reuses its innermost.
static ContextId gap_frame(Resync *resync, ContextId top, unsigned max_gaps)
{
    ContextId innermost = ROOT_CONTEXT;
    unsigned gaps = 0, count = 0;
    for (ContextId at = top; at != ROOT_CONTEXT && count < MAX_SEARCHED_FRAMES;
         at = frame_at(resync, at)->parent, count++) {
        if (frame_at(resync, at)->kind != FRAME_GAP)
            continue;
        if (gaps == 0)
            innermost = at;
        gaps++;
    }

    if (innermost == top || gaps >= max_gaps)
        return innermost;
    return context_tree_intern(resync->frames.tree, &(Context){.parent = top, .kind = FRAME_GAP});
}

static bool is_within(const Resync *resync, ContextId frame, ContextId outer)
{
    while (frame != ROOT_CONTEXT && frame != outer)
        frame = frame_at(resync, frame)->parent;
    return frame == outer;
}

static void note_caller(Resync *resync, ContextId id)
{
    const Context *frame = frame_at(resync, id);
    void *callee = GSIZE_TO_POINTER(frame->callee);
    void *caller = GSIZE_TO_POINTER(frame_at(resync, frame->parent)->callee), *known = NULL;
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

// Lost trace can hide any number of calls and returns. A frame from before the loss is trusted only if its
// function, and each function further out, has only ever had one caller. Returns the innermost such frame
// from `top` outwards.
static ContextId innermost_trusted(Resync *resync, ContextId top)
{
    note_new_contexts(resync);

    ContextId trusted = top;
    unsigned count = 0;
    for (ContextId at = top; at != ROOT_CONTEXT; at = frame_at(resync, at)->parent) {
        const Context *frame = frame_at(resync, at);
        if (++count == MAX_SEARCHED_FRAMES)
            return ROOT_CONTEXT;
        if (frame->callee != NO_PLACE && frame->kind != FRAME_UNCALLED &&
            !g_hash_table_lookup(resync->sole_callers, GSIZE_TO_POINTER(frame->callee)))
            trusted = frame->parent;
    }
    return trusted;
}

// An old frame of the block's function, from before lost trace, may not be the call that runs now. An
// adoptive frame takes its place, and moves to its true caller if it returns. ROOT_CONTEXT if there is no old
// frame.
static ContextId guess_frame(Resync *resync, ContextId top, const Block *block)
{
    ContextId found = resync_find_frame(&resync->frames, top, block, true);
    if (found == ROOT_CONTEXT || !can_adopt(resync))
        return found;

    return add_unseen_frame(resync, frame_at(resync, found)->parent, block, true);
}

// The frame to which the adoptive frame `orphan` returns at `to`.
static ContextId find_caller(Resync *resync, ContextId orphan, const Block *to)
{
    ContextId outer = frame_at(resync, orphan)->parent;
    ContextId caller = suspended_stacks_resume(resync->suspended, resync->frames.tree, to->place);
    if (caller == ROOT_CONTEXT || is_within(resync, caller, orphan))
        caller = guess_frame(resync, outer, to);
    if (caller == ROOT_CONTEXT && outer != ROOT_CONTEXT && !is_within(resync, resync->before_loss, orphan))
        caller = guess_frame(resync, resync->before_loss, to);

    if (caller != ROOT_CONTEXT)
        return caller;
    if (outer != ROOT_CONTEXT)
        outer = gap_frame(resync, outer, 1);
    return add_unseen_frame(resync, outer, to, true);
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

// Gives an adoptive frame the caller that it now returns to.
static ResyncDecision adopt(Resync *resync, ContextId orphan, BlockId call, const Block *to)
{
    ContextId caller = find_caller(resync, orphan, to);

    Context link = link_from(resync, caller, call, frame_at(resync, orphan)->callee);
    Context *frame = frame_at(resync, orphan);
    link.callee = frame->callee;
    link.flags = frame->flags;
    *frame = link;
    note_caller(resync, orphan);
    return decision_for(resync, caller, false);
}

static ResyncDecision resume(Resync *resync, ContextId top, const Block *to)
{
    ContextId found = resync_find_frame(&resync->frames, top, to, true);
    if (found == ROOT_CONTEXT)
        found = add_unseen_frame(resync, gap_frame(resync, top, MAX_GAP_FRAMES), to, true);
    return decision_for(resync, found, false);
}

static ResyncDecision resume_after_loss(Resync *resync, ContextId top, const Block *to)
{
    resync->before_loss = innermost_trusted(resync, top);
    ContextId found = guess_frame(resync, resync->before_loss, to);
    if (found == ROOT_CONTEXT)
        found = add_unseen_frame(resync, gap_frame(resync, resync->before_loss, 1), to, true);
    return decision_for(resync, found, false);
}

// When every frame is certain, flow that fits none of them must be on another stack.
static ResyncDecision change_stack(Resync *resync, StackTip tip, const Block *to)
{
    ContextId found = suspended_stacks_resume(resync->suspended, resync->frames.tree, to->place);
    if (found == ROOT_CONTEXT && !(to->flags & BLOCK_ENTRY))
        found = resync_find_frame(&resync->frames, frame_at(resync, tip.top)->parent, to, true);

    suspended_stacks_add(resync->suspended, resync->frames.tree, tip.top);
    if (found == ROOT_CONTEXT)
        found = add_unseen_frame(resync, ROOT_CONTEXT, to, !(to->flags & BLOCK_ENTRY));
    return decision_for(resync, found, true);
}

static ResyncDecision decide_return(Resync *resync, StackTip tip, BlockId to_id)
{
    const Block *to = &resync->graph->blocks[to_id];
    ContextId real = stack_frames_real(&resync->frames, tip.top);
    const Context frame = *frame_at(resync, real);
    bool is_orphan = frame.kind == FRAME_UNCALLED && frame.flags & CONTEXT_ADOPTIVE;
    BlockId call = is_orphan ? graph_call_before(resync->graph, to_id) : NO_BLOCK;
    if (call != NO_BLOCK)
        return adopt(resync, real, call, to);

    if (real != ROOT_CONTEXT && context_returns_to(&frame, to->place))
        return decision_for(resync, frame.parent, false);

    // A frame that was last seen before a gap may since have been called from elsewhere.
    bool was_guessed = tip.anchor != ROOT_CONTEXT && stack_frames_real(&resync->frames, tip.anchor) == real;
    if (was_guessed && !(to->flags & BLOCK_ENTRY) && !resync->has_switched)
        return resume_after_loss(resync, frame.parent, to);

    resync->has_switched = true;
    return change_stack(resync, tip, to);
}

// A longjmp comes back from the call to setjmp, so it lands in a frame that has made that call.
static ResyncDecision find_setjmp_frame(Resync *resync, StackTip tip, BlockId to)
{
    Graph *graph = resync->graph;
    const Block *landing = &graph->blocks[to];
    BlockId call_id = graph_call_before(graph, to);
    const Block *call = &graph->blocks[call_id];
    bool is_direct = call_id != NO_BLOCK && call->exit == INSTRUCTION_CALL;
    const Block *called = &graph->blocks[is_direct ? graph_follow(graph, call_id, true) : NO_BLOCK];
    Context child = {.site = block_last_place(call),
                     .site_length = call->last_length,
                     .callee = block_callee(called),
                     .flags = called->flags & BLOCK_STUB ? CONTEXT_STUB : 0};

    // The candidates are the frames under which the tree has that call.
    ContextId found = resync_find_frame(&resync->frames, tip.top, landing, true);
    unsigned candidates = 0;
    for (child.parent = found; is_direct && child.parent != ROOT_CONTEXT;
         child.parent = frame_at(resync, child.parent)->parent) {
        if (context_tree_find(resync->frames.tree, &child) == ROOT_CONTEXT)
            continue;
        if (candidates == 0)
            found = child.parent;
        candidates++;
    }

    if (candidates == 1 && tip.anchor == ROOT_CONTEXT)
        return (ResyncDecision){.top = found};
    return decision_for(resync, found, false);
}

static ResyncDecision replace_stub(Resync *resync, StackTip tip, const Block *to)
{
    Context *frame = frame_at(resync, tip.top);
    if (!(frame->flags & CONTEXT_ADOPTIVE))
        return decision_for(resync, add_unseen_frame(resync, frame->parent, to, false), false);

    frame->callee = block_callee(to);
    return (ResyncDecision){.top = tip.top, .anchor = tip.anchor};
}

ResyncDecision resync_decide(Resync *resync, ResyncCause cause, StackTip tip, BlockId to)
{
    const Block *block = &resync->graph->blocks[to];
    switch (cause) {
    case RESYNC_START:
    case RESYNC_EXEC:
        return decision_for(resync, add_unseen_frame(resync, ROOT_CONTEXT, block, cause == RESYNC_START),
                            true);
    case RESYNC_RETURN:
        return decide_return(resync, tip, to);
    case RESYNC_JUMP:
        return change_stack(resync, tip, block);
    case RESYNC_RESUME:
        return resume(resync, tip.top, block);
    case RESYNC_LOST:
        return resume_after_loss(resync, tip.top, block);
    case RESYNC_LANDING:
        return find_setjmp_frame(resync, tip, to);
    case RESYNC_EXIT:
        return decision_for(resync, frame_at(resync, stack_frames_real(&resync->frames, tip.top))->parent,
                            false);
    case RESYNC_STUB:
        return replace_stub(resync, tip, block);
    }
    g_assert_not_reached();
}
