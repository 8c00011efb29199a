// An example. Two tasks call yield(), whose swap() loads the other task's stack pointer and returns:
//
//     reader() { for (;;) { read(); yield(); } }       writer() { for (;;) { write(); yield(); } }
//
//     Flow                       Stack afterwards   Suspended afterwards
//     switch to writer's entry   writer             reader yield swap
//     swap returns into yield    yield'             reader yield swap, writer yield swap: both fit
//     return to reader           reader             writer yield swap
//
// The last return rules out the writer. So reader adopts yield', and the switch is paired with the one that
// parked the reader, which lets its calls be timed whole.
#include "unwind/resync_switch.h"

// A longjmp comes back from the call to setjmp, so it lands in a frame that has made that call.
static ResyncDecision find_setjmp_frame(Resync *resync, StackTip tip, BlockId to)
{
    Graph *graph = resync->graph;
    const Block *landing = &graph->blocks[to];
    BlockId call_id = resync_call_before(resync, to);
    const Block *call = &graph->blocks[call_id];
    bool is_direct = call_id != NO_BLOCK && call->exit == INSTRUCTION_CALL;
    const Block *called = &graph->blocks[is_direct ? graph_follow(graph, call_id, true) : NO_BLOCK];
    Context child = {.site = block_last_place(call),
                     .site_length = call->last_length,
                     .callee = block_callee(called),
                     .flags = called->flags & BLOCK_STUB ? CONTEXT_STUB : 0};

    // The candidates are the frames under which the tree has that call.
    ContextId found = stack_find_frame(&resync->frames, tip.top, landing, true);
    unsigned candidates = 0;
    for (child.parent = found; is_direct && child.parent != ROOT_CONTEXT;
         child.parent = resync_frame(resync, child.parent)->parent) {
        if (context_tree_find(resync->frames.tree, &child) == ROOT_CONTEXT)
            continue;
        if (candidates == 0)
            found = child.parent;
        candidates++;
    }

    if (candidates == 1 && tip.anchor == ROOT_CONTEXT)
        return (ResyncDecision){.top = found};
    return resync_decision_for(resync, found, false);
}

static TaskSwitch *current_switch(const Resync *resync)
{
    return task_switch_at(resync->decisions, resync->decisions->len);
}

// The same stack without adoptive frames. Each of those is unique, so tasks under them would never be
// grouped.
static ContextId copy_as_ordinary(Resync *resync, ContextId top)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(ContextId));
    context_tree_path(resync->frames.tree, top, NULL, NULL, path);

    ContextId copy = ROOT_CONTEXT;
    for (guint i = path->len; i-- > 0;) {
        Context frame = *resync_frame(resync, g_array_index(path, ContextId, i));
        frame.parent = copy;
        frame.flags &= (uint8_t)~CONTEXT_ADOPTIVE;
        copy = context_tree_intern(resync->frames.tree, &frame);
    }
    return copy;
}

static void leave_task(Resync *resync, ContextId top, bool has_ended)
{
    suspended_stacks_give_up(resync->suspended);
    if (!has_ended) {
        if (resync->unidentified != ROOT_CONTEXT)
            top = copy_as_ordinary(resync, top);
        suspended_stacks_add(resync->suspended, (TaskStack){.top = top, .base = resync->base}, false);
    }
    resync->unidentified = resync->base = ROOT_CONTEXT;
}

// The frame in which a resumed task runs at `to`: that of its suspended stack if the search has found the
// stack, and otherwise a new frame without callers.
static ContextId frame_of_resumed(Resync *resync, const Block *to)
{
    TaskStack stack = suspended_stacks_resume(resync->suspended);
    resync->base = stack.base;
    resync->unidentified = ROOT_CONTEXT;
    if (stack.top != ROOT_CONTEXT)
        return stack.top;

    // These frames mostly return at once, so only the size of the tree limits their number.
    unsigned adoptive_count = resync->adoptive_count;
    resync->unidentified = resync_add_unseen_frame(resync, ROOT_CONTEXT, to, true);
    resync->adoptive_count = adoptive_count;
    return resync->unidentified;
}

ResyncDecision resync_identify_task(Resync *resync, BlockId to_id)
{
    const Block *to = &resync->graph->blocks[to_id];
    ContextId orphan = resync->unidentified;
    if (suspended_stacks_are_searching(resync->suspended))
        suspended_stacks_narrow(resync->suspended, to->place);

    // A task's first function returns into a trampoline, which never called it.
    if (!suspended_stacks_are_searching(resync->suspended) && resync_call_before(resync, to_id) == NO_BLOCK) {
        resync->unidentified = ROOT_CONTEXT;
        return resync_switch_stacks(resync, (StackTip){.top = orphan}, to_id, true);
    }

    ContextId caller = frame_of_resumed(resync, to);
    if (resync_frame(resync, orphan)->flags & CONTEXT_ADOPTIVE)
        resync_adopt(resync, orphan, caller, to_id);
    return resync_decision_for(resync, caller, false);
}

// The innermost frame of the block's function in the running task, or ROOT_CONTEXT.
static ContextId find_own_frame(const Resync *resync, ContextId top, const Block *to)
{
    ContextId frame = stack_find_frame(&resync->frames, top, to, true);
    return resync_is_within(resync, resync->base, frame) ? ROOT_CONTEXT : frame;
}

static ResyncDecision pop_to(const Resync *resync, StackTip tip, ContextId frame)
{
    stack_pop_to(&resync->frames, &tip, frame);
    return (ResyncDecision){.top = tip.top, .anchor = tip.anchor};
}

// Flow goes on in `frame` or in a caller with the same function, as after a longjmp or an exception.
static ResyncDecision unwind_to(Resync *resync, StackTip tip, ContextId frame, BlockId to)
{
    ResyncDecision decision = pop_to(resync, tip, frame);
    if (stack_find_frame(&resync->frames, resync_frame(resync, frame)->parent, &resync->graph->blocks[to],
                         true) != ROOT_CONTEXT &&
        !stack_frames_end_at(&resync->frames, frame))
        decision = find_setjmp_frame(resync, tip, to);

    if (decision.top != tip.top)
        suspended_stacks_add(resync->suspended, (TaskStack){.top = tip.top, .base = decision.top}, true);
    return decision;
}

// Go grows a goroutine's stack on another stack, and comes back by the same jump that resumes a goroutine. As
// it also preempts goroutines at those places, only the caller of that jump can tell the two apart.
static bool has_grown_stack(const Resync *resync, ContextId top)
{
    Place caller =
        resync_frame(resync, resync_frame(resync, stack_frames_real(&resync->frames, top))->parent)->callee;
    return caller != NO_PLACE &&
           strcmp(image_callee_name(resync->graph->image, caller), "runtime.newstack") == 0;
}

static ResyncDecision resume_task(Resync *resync, StackTip tip, Landing landing, bool has_ended)
{
    resync->has_switched = resync->has_tasks = true;
    g_hash_table_add(resync->switch_places, GSIZE_TO_POINTER(landing.to->place));

    // The task that is left is a candidate too: a scheduler may pick the same one again.
    leave_task(resync, tip.top, has_ended);
    suspended_stacks_search(resync->suspended, landing);
    return resync_decision_for(resync, frame_of_resumed(resync, landing.to), !has_ended);
}

// No known stack goes on at the block.
static ResyncDecision enter_unknown_task(Resync *resync, StackTip tip, BlockId to_id, bool has_ended)
{
    const Block *to = &resync->graph->blocks[to_id];
    bool is_new = to->flags & BLOCK_ENTRY;
    resync->has_switched = true;
    resync->has_tasks |= is_new;
    leave_task(resync, tip.top, has_ended);

    if (is_new || resync_call_before(resync, to_id) == NO_BLOCK) {
        ContextId root = resync_add_unseen_frame(resync, ROOT_CONTEXT, to, !is_new && !has_ended);
        return resync_decision_for(resync, root, !has_ended);
    }

    current_switch(resync)->is_foreign = !has_ended;
    g_hash_table_add(resync->switch_places, GSIZE_TO_POINTER(to->place));
    return resync_decision_for(resync, frame_of_resumed(resync, to), !has_ended);
}

// The target of the direct call that returns to `site`, or NO_BLOCK.
static BlockId called_before(Resync *resync, BlockId site)
{
    BlockId call = site == NO_BLOCK ? NO_BLOCK : resync_call_before(resync, site);
    bool is_direct = call != NO_BLOCK && resync->graph->blocks[call].exit == INSTRUCTION_CALL;
    return is_direct ? graph_follow(resync->graph, call, true) : NO_BLOCK;
}

// Whether the block follows a call that parks its caller, such as one of swapcontext or of Go's mcall. Unlike
// setjmp, such a call comes back only once, so the task that goes on there still has the call open.
static bool follows_parking_call(Resync *resync, ContextId top, BlockId to)
{
    Graph *graph = resync->graph;
    BlockId called = called_before(resync, to);
    if (called == NO_BLOCK || !(graph->blocks[called].flags & BLOCK_STUB))
        return resync_swaps_stacks(resync, called);

    // A stub's function is known if the running task has just called it too.
    const Context *frame = resync_frame(resync, stack_frames_real(&resync->frames, top));
    if (frame->kind != FRAME_CALL)
        return false;
    BlockId own_site = graph_block(graph, frame->site + frame->site_length, 0, MODE_64_BIT);
    return called_before(resync, own_site) == called &&
           resync_swaps_stacks(resync, graph_block(graph, frame->callee, 0, MODE_64_BIT));
}

// `own` is the running task's frame of the function in which the jump lands, or ROOT_CONTEXT.
static bool may_jump_to_other_task(Resync *resync, ContextId own, BlockId to)
{
    // A longjmp goes on after a call of setjmp, which has long returned.
    if (resync_call_before(resync, to) != NO_BLOCK)
        return own == ROOT_CONTEXT || resync->has_tasks;

    // The compiler's builtin longjmp goes on at a label. So may an exception, in a caller that is not known.
    bool lacks_callers =
        resync->unidentified != ROOT_CONTEXT && !suspended_stacks_are_searching(resync->suspended);
    return own == ROOT_CONTEXT && !lacks_callers;
}

ResyncDecision resync_switch_stacks(Resync *resync, StackTip tip, BlockId to_id, bool has_ended)
{
    const Block *to = &resync->graph->blocks[to_id];
    resync->last_landing = to->place;
    if (to->flags & BLOCK_ENTRY)
        return enter_unknown_task(resync, tip, to_id, has_ended);

    // A switch of coroutines goes on at a return address. Where only the running stack has that address, and
    // no other task has ever gone on there, code has merely borrowed another stack, as Go's runtime does.
    // But once tasks are about, a scheduler that is left by a jump may have taken one from another thread.
    Landing landing = {.to = to};
    ContextId own =
        task_stack_find_landing(&resync->frames, (TaskStack){.top = tip.top, .base = resync->base}, landing);
    bool may_have_borrowed = !resync->has_switched ||
                             own == resync_frame(resync, stack_frames_real(&resync->frames, tip.top))->parent;
    if (own != ROOT_CONTEXT && may_have_borrowed &&
        !suspended_stacks_have_landing(resync->suspended, landing) &&
        !g_hash_table_contains(resync->switch_places, GSIZE_TO_POINTER(to->place)))
        return pop_to(resync, tip, own);
    if (own != ROOT_CONTEXT && has_grown_stack(resync, tip.top))
        return pop_to(resync, tip, own);
    if (own != ROOT_CONTEXT)
        return resume_task(resync, tip, landing, has_ended);

    own = has_ended ? ROOT_CONTEXT : find_own_frame(resync, tip.top, to);
    landing.with_abandoned = own == ROOT_CONTEXT;
    if (suspended_stacks_have_landing(resync->suspended, landing))
        return resume_task(resync, tip, landing, has_ended);

    // No stack here has that call open, so its task comes from elsewhere, whatever functions these have.
    if (follows_parking_call(resync, tip.top, to_id))
        return enter_unknown_task(resync, tip, to_id, has_ended);

    landing.by_function = true;
    if (!has_ended && may_jump_to_other_task(resync, own, to_id) &&
        suspended_stacks_have_landing(resync->suspended, landing))
        return resume_task(resync, tip, landing, has_ended);

    if (own != ROOT_CONTEXT)
        return unwind_to(resync, tip, own, to_id);
    return enter_unknown_task(resync, tip, to_id, has_ended);
}

void resync_forget_tasks(Resync *resync, bool is_lost)
{
    suspended_stacks_forget(resync->suspended, is_lost);
    resync->unidentified = resync->base = ROOT_CONTEXT;
}
