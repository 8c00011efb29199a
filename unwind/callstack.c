#include "unwind/callstack.h"

#include "unwind/jit_rules.h"

void callstack_init(Callstack *stack, Graph *graph, ContextTree *tree, GArray *decisions)
{
    *stack = (Callstack){
        .frames = {.tree = tree, .blocks = graph->blocks},
        .image = graph->image,
        .decisions = decisions,
        .resync = resync_new(graph, tree, decisions),
    };
}

void callstack_init_replay(Callstack *stack, const Graph *graph, const ContextTree *tree,
                           const GArray *decisions, const StackState *state)
{
    g_assert(tree->is_sealed);

    *stack = (Callstack){
        .state = *state,
        .frames = {.tree = (ContextTree *)tree, .blocks = graph->blocks, .is_replay = true},
        .image = graph->image,
        .decisions = (GArray *)decisions,
    };
}

void callstack_clear(Callstack *stack)
{
    g_clear_pointer(&stack->resync, resync_free);
}

static const Context *frame_at(const Callstack *stack, ContextId id)
{
    return stack_frames_at(&stack->frames, id);
}

static void pop_to(Callstack *stack, ContextId frame)
{
    stack_pop_to(&stack->frames, &stack->state.tip, frame);
}

// Moves to the stack that resync.c chooses. The first pass records the decision, and a replay reads it back.
static void resync(Callstack *stack, ResyncCause cause, BlockId to)
{
    StackState *state = &stack->state;
    if (stack->resync)
        resync_decide(stack->resync, cause, state->tip, to);

    // A replay runs out of decisions only if the trace file has changed since the first pass.
    if (state->decision >= stack->decisions->len)
        return;

    ResyncDecision decision = g_array_index(stack->decisions, ResyncDecision, state->decision++);
    state->tip.top = decision.top;
    state->tip.anchor = decision.anchor;
    state->tip.entered = to != NO_BLOCK && stack->frames.blocks[to].flags & BLOCK_ENTRY;
    state->switched |= decision.switched;
    if (decision.task_switch.is_possible)
        state->task_switch = state->decision;
}

static void doubt_callers(Callstack *stack)
{
    stack->state.tip.anchor = stack->state.tip.top;
}

// Pops a frame whose last instructions are not traced. Flow should come back at the frame's return address.
static void pop_and_expect(Callstack *stack, ContextId id)
{
    const Context *frame = frame_at(stack, id);
    stack->state.expected = frame->site + frame->site_length;
    stack->state.leave_length = frame->site_length;
    pop_to(stack, frame->parent);
}

// Pushes a system call, or a signal or interrupt handler, on the frame whose flow it suspends.
static void push_handler(Callstack *stack, FrameKind kind, const Block *to)
{
    StackState *state = &stack->state;
    Context frame = {
        .parent = state->tip.top,
        .site = state->expected - state->leave_length,
        .site_length = state->leave_length,
        .callee = block_callee(to),
        .kind = kind,
    };
    state->tip.top = stack_frames_child(&stack->frames, &frame);
    state->tip.entered = true;
}

static bool is_kernel(Place place)
{
    return address_is_kernel(place_address(place));
}

static bool is_handler(const Context *frame)
{
    return frame->kind == FRAME_INTERRUPT || frame->kind == FRAME_SYSTEM_CALL;
}

// An interrupt frame returns elsewhere than to where the interrupt came. False if the frame's caller was only
// a guess, so that the return may rather show the true one.
static bool leave_handler(Callstack *stack, ContextId handler, BlockId to_id)
{
    const Block *to = &stack->frames.blocks[to_id];
    bool makes_sigreturn = to->exit == INSTRUCTION_FAR_CALL;
    ContextId anchor = stack->state.tip.anchor;
    if (!makes_sigreturn && anchor != ROOT_CONTEXT && stack_frames_real(&stack->frames, anchor) == handler)
        return false;

    // It was no signal handler: tracing was paused, and came back at the entry of a function.
    if (!makes_sigreturn && !is_kernel(to->place)) {
        resync(stack, RESYNC_HOLE, to_id);
        return true;
    }

    // The trampoline takes over the handler's frame.
    Context trampoline = *frame_at(stack, handler);
    trampoline.callee = block_callee(to);
    trampoline.flags = CONTEXT_RETURNED;
    pop_to(stack, trampoline.parent);
    stack->state.tip.top = stack_frames_child(&stack->frames, &trampoline);
    return true;
}

static void take_return(Callstack *stack, const Block *from, BlockId to_id)
{
    const Block *to = &stack->frames.blocks[to_id];
    ContextId real = stack_frames_real(&stack->frames, stack->state.tip.top);
    bool is_known = !stack_frames_end_at(&stack->frames, real);
    if (is_known && from->flags & BLOCK_SWITCHES_STACK) {
        resync(stack, RESYNC_SWITCH, to_id);
        return;
    }

    if (is_known && frame_at(stack, real)->kind == FRAME_INTERRUPT &&
        !context_returns_to(frame_at(stack, real), to->place) && leave_handler(stack, real, to_id))
        return;

    // A return may skip frames.
    ContextId returning = stack_find_return(&stack->frames, real, to->place);
    if (returning != ROOT_CONTEXT)
        pop_to(stack, frame_at(stack, returning)->parent);
    else
        resync(stack, RESYNC_RETURN, to_id);
}

// The frame in which an exception lands at `to`: the innermost whose pending call has this landing pad.
// ROOT_CONTEXT if the exception tables name none.
static ContextId find_catching_frame(const Callstack *stack, const Block *to)
{
    Binary *binary = image_binary(stack->image, place_binary(to->place));
    for (ContextId at = stack->state.tip.top; !stack_frames_end_at(&stack->frames, at);
         at = frame_at(stack, at)->parent) {
        const Context *frame = frame_at(stack, at);
        bool may_own_pad =
            to->flags & BLOCK_SPLIT_OFF || frame_at(stack, frame->parent)->callee == to->function;
        if (frame->kind == FRAME_CALL && may_own_pad &&
            place_binary(frame->site) == place_binary(to->place) &&
            binary_landing_pad(binary, place_address(frame->site)) == place_address(to->place))
            return frame->parent;
    }
    return ROOT_CONTEXT;
}

// The innermost frame, from the caller of `top` outwards, that has made its call from the block's split-off
// part.
static ContextId find_frame_in_part(const Callstack *stack, ContextId top, const Block *block)
{
    unsigned count = 0;
    for (; !stack_frames_end_at(&stack->frames, top) && count < MAX_SEARCHED_FRAMES; count++) {
        const Context *frame = frame_at(stack, top);
        if (frame->site != NO_PLACE && image_function_entry(stack->image, frame->site) == block->function)
            return frame->parent;
        top = frame->parent;
    }
    return ROOT_CONTEXT;
}

// An exception or a longjmp lands in code whose function is not known, such as an interpreter in assembly.
static void land_in_split_off_part(Callstack *stack, BlockId to_id)
{
    const Block *to = &stack->frames.blocks[to_id];
    ContextId frame = find_frame_in_part(stack, stack->state.tip.top, to);
    if (frame == ROOT_CONTEXT) {
        resync(stack, RESYNC_LOST, to_id);
        stack->state.switched = true;
        return;
    }

    pop_to(stack, frame);
    if (find_frame_in_part(stack, frame, to) != ROOT_CONTEXT)
        doubt_callers(stack);
}

// Takes a jump into the middle of another function or onto another stack, as longjmp and exceptions make.
static void take_nonlocal_jump(Callstack *stack, const Block *from, BlockId to_id)
{
    const Block *to = &stack->frames.blocks[to_id];
    ContextId frame = find_catching_frame(stack, to);

    if (frame != ROOT_CONTEXT) {
        pop_to(stack, frame);
        return;
    }

    if (from->flags & BLOCK_SWITCHES_STACK && !(to->flags & BLOCK_NO_FUNCTION)) {
        if (to->flags & BLOCK_SPLIT_OFF)
            land_in_split_off_part(stack, to_id);
        else
            resync(stack, RESYNC_SWITCH, to_id);
        return;
    }

    frame = stack_find_frame(&stack->frames, stack->state.tip.top, to, false);
    if (frame != ROOT_CONTEXT) {
        if (!stack_frames_end_at(&stack->frames, frame) &&
            stack_find_frame(&stack->frames, frame_at(stack, frame)->parent, to, false) != ROOT_CONTEXT)
            resync(stack, RESYNC_SWITCH, to_id);
        else
            pop_to(stack, frame);
    } else if (to->flags & BLOCK_NO_FUNCTION) {
        stack_tail_call(&stack->frames, &stack->state.tip, from, to);
    } else if (!(to->flags & BLOCK_SPLIT_OFF)) {
        resync(stack, RESYNC_SWITCH, to_id);
    }
}

static void take_jump(Callstack *stack, const FlowEvent *event)
{
    const Block *from = &stack->frames.blocks[event->from], *to = &stack->frames.blocks[event->to];
    ContextId top = stack->state.tip.top;
    if (from->flags & BLOCK_STUB &&
        (stack_frames_end_at(&stack->frames, top) || frame_at(stack, top)->kind == FRAME_UNCALLED))
        resync(stack, RESYNC_STUB, event->to);
    else if (to->flags & BLOCK_STUB || (to->flags & BLOCK_ENTRY && !(from->flags & BLOCK_SWITCHES_STACK)))
        stack_tail_call(&stack->frames, &stack->state.tip, from, to);
    else
        take_nonlocal_jump(stack, from, event->to);
}

// Takes a jump or return that follows a JIT's conventions; false for any other event. The helpers with which
// a JIT rebuilds frames lie in its own binary, so their returns count too.
static bool take_jit_branch(Callstack *stack, const FlowEvent *event)
{
    StackState *state = &stack->state;
    const StackFrames *frames = &stack->frames;
    bool is_return = event->kind == FLOW_RETURN;
    if (!is_return && event->kind != FLOW_JUMP)
        return false;

    bool is_generated = frames->blocks[event->from].is_generated || frames->blocks[event->to].is_generated;
    state->has_jit = state->has_jit || is_generated ||
                     (is_return && jit_rules_is_near_generated(frames, stack->image, state->tip.top));
    return (is_generated || (is_return && state->has_jit)) && jit_rules_settle(frames, &state->tip, event);
}

// Flow leaves the trace: into the kernel, into filtered code, or only for a PSB.
static void take_leave(Callstack *stack, const FlowEvent *event)
{
    StackState *state = &stack->state;
    state->expected = event->value;
    state->leave_length = event->last_length;
    state->is_far_return = false;
    state->visibility = event->is_call || event->value == NO_PLACE ? VISIBILITY_OUTSIDE : VISIBILITY_PAUSED;

    // A stub that jumps out of the trace leaves the return to its target.
    if (event->value == NO_PLACE &&
        frame_at(stack, state->tip.top)->flags & (CONTEXT_STUB | CONTEXT_RESOLVER))
        pop_and_expect(stack, state->tip.top);
}

// A return leaves the trace.
static void take_exit(Callstack *stack)
{
    StackState *state = &stack->state;
    ContextId real = stack_frames_real(&stack->frames, state->tip.top);
    state->visibility = VISIBILITY_OUTSIDE;

    state->expected = NO_PLACE;
    if (stack_frames_end_at(&stack->frames, real))
        resync(stack, RESYNC_EXIT, NO_BLOCK);
    else
        pop_and_expect(stack, real);
}

// A system call or an interrupt handler ends.
static void take_far_return(Callstack *stack)
{
    StackState *state = &stack->state;
    ContextId at = state->tip.top;
    while (!stack_frames_end_at(&stack->frames, at) && !is_handler(frame_at(stack, at)))
        at = frame_at(stack, at)->parent;

    state->expected = NO_PLACE;
    if (stack_frames_end_at(&stack->frames, at)) {
        state->visibility = state->tip.anchor == ROOT_CONTEXT ? VISIBILITY_NONE_YET : VISIBILITY_LOST;
        return;
    }

    pop_and_expect(stack, at);
    state->visibility = VISIBILITY_PAUSED;
    state->is_far_return = true;
}

static void take_gap(Callstack *stack, const FlowEvent *event)
{
    StackState *state = &stack->state;
    bool is_missing = event->cause == GAP_MISSING_CODE;
    // To user code, a kernel that is missing is the same as one that is not traced.
    bool hides_kernel = is_missing && state->visibility == VISIBILITY_PAUSED && !is_kernel(state->expected) &&
                        (event->value == NO_PLACE || is_kernel(event->value));
    if (state->visibility == VISIBILITY_NONE_YET || state->visibility == VISIBILITY_HOLE || hides_kernel)
        return;
    if (gap_may_be_long(event->cause)) {
        state->visibility = VISIBILITY_HOLE;
        return;
    }

    // A return whose address the decoder has lost hides no packets, so the callers are still on the stack.
    bool keeps_callers =
        is_missing || event->cause == GAP_UNKNOWN_RETURN || event->cause == GAP_UNCOUNTED_LOOP;
    state->visibility =
        keeps_callers && state->visibility != VISIBILITY_LOST ? VISIBILITY_MISSING : VISIBILITY_LOST;
}

static void resume_after_gap(Callstack *stack, BlockId to_id)
{
    StackState *state = &stack->state;
    const Block *to = &stack->frames.blocks[to_id];
    if (state->visibility == VISIBILITY_LOST || state->visibility == VISIBILITY_PAUSED) {
        resync(stack, RESYNC_LOST, to_id);
        state->switched = true;
        return;
    }

    ContextId frame = state->tip.top;
    if (to->place != state->expected)
        frame = stack_find_frame(&stack->frames, state->tip.top, to, false);
    if (frame == ROOT_CONTEXT) {
        resync(stack, RESYNC_RESUME, to_id);
        return;
    }

    pop_to(stack, frame);
    state->tip.entered |= to->flags & BLOCK_ENTRY && to->place != state->expected;
    if (state->visibility != VISIBILITY_OUTSIDE)
        doubt_callers(stack);
}

// Flow may also come back one instruction early: a system call that a signal cut short runs again.
static bool was_expected(const StackState *state, Place place)
{
    return place == state->expected || place == state->expected - state->leave_length;
}

static void resume_after_pause(Callstack *stack, BlockId to_id)
{
    StackState *state = &stack->state;
    const Block *to = &stack->frames.blocks[to_id];

    // After sigreturn, flow goes on where the signal came.
    bool ends_signal = frame_at(stack, state->tip.top)->flags & CONTEXT_RETURNED;
    if (!was_expected(state, to->place) && ends_signal)
        pop_and_expect(stack, state->tip.top);

    // A JIT's handler sends a fault on to other generated code. Without names, that would pass for a new
    // signal.
    if (was_expected(state, to->place) || (ends_signal && to->is_generated && to->flags & BLOCK_NO_FUNCTION))
        return;

    if (is_kernel(state->expected) && is_kernel(to->place)) {
        // The kernel fixes up its own faults by returning to other code of the function that faulted.
        if (!state->is_far_return)
            resync(stack, RESYNC_KERNEL, to_id);
    } else if (to->flags & (BLOCK_ENTRY | BLOCK_NO_FUNCTION)) {
        push_handler(stack, FRAME_INTERRUPT, to);
    } else if (frame_at(stack, state->tip.top)->callee != to->function) {
        // Within one function, this is the abort of a restartable sequence, or a handler that skips an
        // instruction.
        resume_after_gap(stack, to_id);
    }
}

// An aborted transaction undoes its calls and returns.
static void roll_back(Callstack *stack)
{
    StackState *state = &stack->state;
    state->switched |= state->tip.top != state->transaction;
    state->tip.top = state->transaction;
    if (state->tip.anchor != ROOT_CONTEXT)
        doubt_callers(stack);
}

// Flow comes back into the trace.
static void take_arrival(Callstack *stack, BlockId to_id)
{
    StackState *state = &stack->state;
    Place place = stack->frames.blocks[to_id].place;
    bool is_new_program = state->was_replaced && !is_kernel(place) && place != state->expected;
    state->was_replaced &= is_kernel(place);
    state->has_jit &= !is_new_program;

    if (is_new_program && state->visibility == VISIBILITY_PAUSED)
        resync(stack, RESYNC_EXEC, to_id);
    else if (state->visibility == VISIBILITY_HOLE)
        resync(stack, RESYNC_HOLE, to_id);
    else if (is_new_program || state->visibility == VISIBILITY_NONE_YET)
        resync(stack, RESYNC_START, to_id);
    else if (state->was_aborted && state->transaction != ROOT_CONTEXT)
        roll_back(stack);
    else if (state->visibility == VISIBILITY_PAUSED && !state->was_aborted)
        resume_after_pause(stack, to_id);
    else
        resume_after_gap(stack, to_id);

    if (state->was_aborted)
        state->transaction = ROOT_CONTEXT;
    state->was_aborted = false;
    state->visibility = VISIBILITY_FOLLOWED;
    state->expected = NO_PLACE;
}

void callstack_apply(Callstack *stack, const FlowEvent *event)
{
    StackState *state = &stack->state;
    if (stack_settle(&stack->frames, &state->tip, event) || take_jit_branch(stack, event))
        return;

    switch (event->kind) {
    case FLOW_RETURN:
        take_return(stack, &stack->frames.blocks[event->from], event->to);
        break;
    case FLOW_JUMP:
        take_jump(stack, event);
        break;
    case FLOW_ENTER:
        push_handler(stack, state->leave_length ? FRAME_SYSTEM_CALL : FRAME_INTERRUPT,
                     &stack->frames.blocks[event->to]);
        state->visibility = VISIBILITY_FOLLOWED;
        break;
    case FLOW_LEAVE:
        take_leave(stack, event);
        break;
    case FLOW_EXIT:
        take_exit(stack);
        break;
    case FLOW_FAR_RETURN:
        take_far_return(stack);
        break;
    case FLOW_GAP:
        take_gap(stack, event);
        break;
    case FLOW_ARRIVE:
        take_arrival(stack, event->to);
        break;
    case FLOW_PROGRAM:
        state->was_replaced |= state->visibility != VISIBILITY_NONE_YET && state->program != event->value;
        state->program = (uint32_t)event->value;
        break;
    case FLOW_TRANSACTION_BEGIN:
    case FLOW_TRANSACTION_COMMIT:
        state->transaction = event->kind == FLOW_TRANSACTION_BEGIN ? state->tip.top : ROOT_CONTEXT;
        break;
    case FLOW_TRANSACTION_ABORT:
        state->was_aborted = true;
        break;
    default:
        g_assert_not_reached();
    }
}
