// An example. In this program, the trace overflows while parse() runs under load(), and resumes in lex():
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

#include "unwind/resync_switch.h"

enum {
    MAX_GAP_FRAMES = 4 // missing libraries call back into code that calls them again
};

Resync *resync_new(Graph *graph, ContextTree *tree, GArray *decisions)
{
    Resync *resync = g_new(Resync, 1);
    *resync = (Resync){
        .graph = graph,
        .frames = {.tree = tree, .blocks = graph->blocks},
        .decisions = decisions,
        .calls_before = g_hash_table_new(NULL, NULL),
        .swaps_stacks = g_hash_table_new(NULL, NULL),
        .sole_callers = g_hash_table_new(NULL, NULL),
        .jumped_to = g_hash_table_new(NULL, NULL),
        .switch_places = g_hash_table_new(NULL, NULL),
    };
    resync->suspended = suspended_stacks_new(&resync->frames, decisions);
    return resync;
}

void resync_free(Resync *resync)
{
    if (!resync)
        return;
    suspended_stacks_free(resync->suspended);
    g_hash_table_unref(resync->calls_before);
    g_hash_table_unref(resync->swaps_stacks);
    g_hash_table_unref(resync->sole_callers);
    g_hash_table_unref(resync->jumped_to);
    g_hash_table_unref(resync->switch_places);
    g_free(resync);
}

// An old frame of the block's function, from before lost trace, may not be the call that runs now. An
// adoptive frame takes its place, and moves to its true caller if it returns. ROOT_CONTEXT if there is no old
// frame.
static ContextId guess_frame(Resync *resync, ContextId top, const Block *block)
{
    ContextId found = stack_find_frame(&resync->frames, top, block, true);
    if (found == ROOT_CONTEXT || !resync_can_adopt(resync))
        return found;

    return resync_add_unseen_frame(resync, resync_frame(resync, found)->parent, block, true);
}

// The frame to which the adoptive frame `orphan` returns at `to`.
static ContextId find_caller(Resync *resync, ContextId orphan, const Block *to)
{
    ContextId outer = resync_frame(resync, orphan)->parent;
    ContextId caller = guess_frame(resync, outer, to);
    if (caller == ROOT_CONTEXT && outer != ROOT_CONTEXT &&
        !resync_is_within(resync, resync->before_loss, orphan))
        caller = guess_frame(resync, resync->before_loss, to);

    if (caller != ROOT_CONTEXT)
        return caller;
    if (outer != ROOT_CONTEXT)
        outer = resync_gap_frame(resync, outer, 1);
    return resync_add_unseen_frame(resync, outer, to, true);
}

static ResyncDecision resume(Resync *resync, ContextId top, const Block *to)
{
    ContextId found = stack_find_frame(&resync->frames, top, to, true);
    if (found == ROOT_CONTEXT)
        found = resync_add_unseen_frame(resync, resync_gap_frame(resync, top, MAX_GAP_FRAMES), to, true);
    return resync_decision_for(resync, found, false);
}

static ResyncDecision resume_after_loss(Resync *resync, ContextId top, const Block *to)
{
    resync_forget_tasks(resync, true);
    resync->before_loss = resync_innermost_trusted(resync, top);
    ContextId found = guess_frame(resync, resync->before_loss, to);
    if (found == ROOT_CONTEXT)
        found = resync_add_unseen_frame(resync, resync_gap_frame(resync, resync->before_loss, 1), to, true);
    return resync_decision_for(resync, found, false);
}

// Begins a stack of which nothing is known.
static ResyncDecision start(Resync *resync, const Block *to, ResyncCause cause)
{
    resync_forget_tasks(resync, cause == RESYNC_HOLE);
    resync->before_loss = ROOT_CONTEXT;
    return resync_decision_for(resync,
                               resync_add_unseen_frame(resync, ROOT_CONTEXT, to, cause != RESYNC_EXEC), true);
}

// The frame in which flow at the block runs, on its way back to the kernel's scheduler.
static ResyncDecision approach_scheduler(Resync *resync, StackTip tip, const Block *to)
{
    stack_pop_to(&resync->frames, &tip, resync->scheduler);
    if (resync_frame(resync, tip.top)->callee == to->function) {
        resync->scheduler = ROOT_CONTEXT;
    } else {
        ContextId gap =
            context_tree_intern(resync->frames.tree, &(Context){.parent = tip.top, .kind = FRAME_GAP});
        tip.top = resync_add_unseen_frame(resync, gap, to, false);
    }
    return (ResyncDecision){.top = tip.top, .anchor = tip.anchor};
}

// When only some tasks are traced, the kernel stops tracing as it switches a task out, and starts again as it
// switches the task back in. Both happen within one call of __schedule(), whose callers therefore still
// stand.
static ResyncDecision resume_in_kernel(Resync *resync, StackTip tip, const Block *to)
{
    for (ContextId at = tip.top; at != ROOT_CONTEXT; at = resync_frame(resync, at)->parent) {
        const Context *frame = resync_frame(resync, at);
        if (frame->callee != NO_PLACE &&
            strcmp(image_callee_name(resync->graph->image, frame->callee), "__schedule") == 0) {
            resync->scheduler = at;
            return approach_scheduler(resync, tip, to);
        }
        if (frame->kind == FRAME_INTERRUPT || frame->kind == FRAME_SYSTEM_CALL)
            break;
    }

    ResyncDecision decision = resume_after_loss(resync, tip.top, to);
    decision.switched = true;
    return decision;
}

static ResyncDecision decide_return(Resync *resync, StackTip tip, BlockId to_id)
{
    const Block *to = &resync->graph->blocks[to_id];
    ContextId real = stack_frames_real(&resync->frames, tip.top);
    const Context frame = *resync_frame(resync, real);
    if (real != ROOT_CONTEXT && real == resync->unidentified)
        return resync_identify_task(resync, to_id);
    if (resync->scheduler != ROOT_CONTEXT && frame.kind == FRAME_UNCALLED &&
        resync_frame(resync, frame.parent)->parent == resync->scheduler)
        return approach_scheduler(resync, tip, to);

    bool is_orphan = frame.kind == FRAME_UNCALLED && frame.flags & CONTEXT_ADOPTIVE;
    if (is_orphan && resync_call_before(resync, to_id) != NO_BLOCK) {
        ContextId caller = find_caller(resync, real, to);
        resync_adopt(resync, real, caller, to_id);
        return resync_decision_for(resync, caller, false);
    }
    if (real != ROOT_CONTEXT && context_returns_to(&frame, to->place))
        return resync_decision_for(resync, frame.parent, false);

    // A frame that was last seen before a gap may since have been called from elsewhere.
    bool was_guessed = tip.anchor != ROOT_CONTEXT && stack_frames_real(&resync->frames, tip.anchor) == real;
    if (was_guessed && !(to->flags & BLOCK_ENTRY) && !resync->has_switched)
        return resume_after_loss(resync, frame.parent, to);

    // A return to another task's caller shows that the last switch went to that task after all.
    bool has_ended = frame.kind == FRAME_UNCALLED && frame.parent == ROOT_CONTEXT;
    if (!has_ended && resync->last_landing != NO_PLACE)
        g_hash_table_add(resync->switch_places, GSIZE_TO_POINTER(resync->last_landing));
    return resync_switch_stacks(resync, tip, to_id, has_ended);
}

static ResyncDecision replace_stub(Resync *resync, StackTip tip, const Block *to)
{
    Context *frame = resync_frame(resync, tip.top);
    if (!(frame->flags & CONTEXT_ADOPTIVE))
        return resync_decision_for(resync, resync_add_unseen_frame(resync, frame->parent, to, false), false);

    frame->callee = block_callee(to);
    return (ResyncDecision){.top = tip.top, .anchor = tip.anchor};
}

static ResyncDecision decide(Resync *resync, ResyncCause cause, StackTip tip, BlockId to)
{
    const Block *block = &resync->graph->blocks[to];
    switch (cause) {
    case RESYNC_START:
    case RESYNC_EXEC:
    case RESYNC_HOLE:
        return start(resync, block, cause);
    case RESYNC_RETURN:
        return decide_return(resync, tip, to);
    case RESYNC_SWITCH:
        return resync_switch_stacks(resync, tip, to, false);
    case RESYNC_RESUME:
        return resume(resync, tip.top, block);
    case RESYNC_LOST:
        return resume_after_loss(resync, tip.top, block);
    case RESYNC_KERNEL:
        return resume_in_kernel(resync, tip, block);
    case RESYNC_EXIT:
        return resync_decision_for(
            resync, resync_frame(resync, stack_frames_real(&resync->frames, tip.top))->parent, false);
    case RESYNC_STUB:
        return replace_stub(resync, tip, block);
    }
    g_assert_not_reached();
}

void resync_decide(Resync *resync, ResyncCause cause, StackTip tip, BlockId to)
{
    // The decision is listed before it is made, so that the search for a task can fill in its TaskSwitch.
    g_array_append_val(resync->decisions, (ResyncDecision){0});
    ResyncDecision decision = decide(resync, cause, tip, to);

    ResyncDecision *listed = &g_array_index(resync->decisions, ResyncDecision, resync->decisions->len - 1);
    decision.task_switch = listed->task_switch;
    *listed = decision;
}
