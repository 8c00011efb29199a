#include "unwind/stack_rules.h"

// A threaded interpreter is one endless chain of tail calls, whose orders would not fit in memory. It shows
// by coming back to a function after several jumps through pointers. A chain of filters never does.
enum {
    MAX_INDIRECT_JUMPS_IN_CYCLE = 3,
    MAX_TAIL_CALLS = 64, // for an interpreter that is slow to repeat itself
};

ContextId stack_frames_child(const StackFrames *frames, const Context *context)
{
    if (frames->is_replay)
        return context_tree_find(frames->tree, context);
    return context_tree_intern(frames->tree, context);
}

static bool is_in_chain(const StackFrames *frames, ContextId id)
{
    FrameKind kind = stack_frames_at(frames, id)->kind;
    return (kind == FRAME_TAIL_CALL || kind == FRAME_FOLDED) && !stack_frames_end_at(frames, id);
}

ContextId stack_frames_real(const StackFrames *frames, ContextId top)
{
    while (is_in_chain(frames, top))
        top = stack_frames_at(frames, top)->parent;
    return top;
}

void stack_pop_to(const StackFrames *frames, StackTip *tip, ContextId frame)
{
    for (ContextId at = tip->top; tip->anchor != ROOT_CONTEXT && at != frame;
         at = stack_frames_at(frames, at)->parent)
        if (at == tip->anchor)
            tip->anchor = frame;
    tip->top = frame;
}

static void push(const StackFrames *frames, StackTip *tip, Context frame, const Block *to)
{
    frame.parent = tip->top;
    frame.callee = block_callee(to);
    if (to->flags & BLOCK_STUB)
        frame.flags = (frame.flags & CONTEXT_INDIRECT) | CONTEXT_STUB;
    if (to->is_generated && !(to->flags & (BLOCK_ENTRY | BLOCK_NO_FUNCTION)))
        frame.flags |= CONTEXT_SIDE_ENTRY;

    tip->top = stack_frames_child(frames, &frame);
    tip->entered = !(to->flags & BLOCK_STUB);
}

static Context frame_from(const Block *from, FrameKind kind)
{
    return (Context){.site = block_last_place(from), .site_length = from->last_length, .kind = kind};
}

// Whether the frame's function is not known, as at the root of a span.
static bool is_unknown(const StackFrames *frames, ContextId id)
{
    return id == ROOT_CONTEXT ||
           (stack_frames_end_at(frames, id) && stack_frames_at(frames, id)->callee == NO_PLACE);
}

// Adds a tail call to the chain at the top. A jump to a function that is already in the chain goes back to
// that function's frame. An interpreter's chain is folded, and from then on keeps only its first and last
// frames.
static void extend_chain(const StackFrames *frames, StackTip *tip, Context frame, const Block *to)
{
    unsigned length = 1, indirect = (frame.flags & CONTEXT_INDIRECT) != 0;
    bool folds = false;
    ContextId at = tip->top;
    for (;; at = stack_frames_at(frames, at)->parent) {
        const Context *link = stack_frames_at(frames, at);
        // One symbol may cover two routines, such as a JIT's adapters into and out of its interpreter.
        bool is_other_routine = link->flags & CONTEXT_SIDE_ENTRY && to->flags & BLOCK_ENTRY;
        bool repeats = link->callee == block_callee(to) && !is_other_routine;
        if (repeats && (indirect <= MAX_INDIRECT_JUMPS_IN_CYCLE || !is_in_chain(frames, at))) {
            tip->entered = at != tip->top && to->flags & BLOCK_ENTRY;
            stack_pop_to(frames, tip, at);
            return;
        }
        if (!is_in_chain(frames, at))
            break;

        length++;
        indirect += (link->flags & CONTEXT_INDIRECT) != 0;
        folds |= repeats || link->flags & CONTEXT_DISPATCHED || length > MAX_TAIL_CALLS;
    }

    if (folds && !(to->flags & BLOCK_STUB)) {
        stack_pop_to(frames, tip, at);
        Context folded = {.parent = at, .kind = FRAME_FOLDED, .flags = CONTEXT_DISPATCHED};
        tip->top = stack_frames_child(frames, &folded);
        frame = (Context){.kind = FRAME_TAIL_CALL};
    }
    push(frames, tip, frame, to);
}

static Context tail_frame_from(const Block *from)
{
    Context frame = frame_from(from, FRAME_TAIL_CALL);
    if (from->exit == INSTRUCTION_INDIRECT_JUMP || from->exit == INSTRUCTION_RETURN)
        frame.flags = CONTEXT_INDIRECT;
    return frame;
}

void stack_tail_call(const StackFrames *frames, StackTip *tip, const Block *from, const Block *to)
{
    extend_chain(frames, tip, tail_frame_from(from), to);
}

// Replaces the stub at the top by its target, as if the branch to the stub had gone to the target.
static bool leave_stub(const StackFrames *frames, StackTip *tip, const Block *from, const Block *to)
{
    Context frame = *stack_frames_at(frames, tip->top);
    bool is_call = frame.kind == FRAME_CALL;
    if (!is_call && is_unknown(frames, stack_frames_real(frames, frame.parent)))
        return false;

    stack_pop_to(frames, tip, frame.parent);
    frame.flags &= CONTEXT_INDIRECT;
    if (!is_call && from->exit == INSTRUCTION_RETURN)
        frame.flags |= CONTEXT_INDIRECT;
    if (from->flags & BLOCK_LAZY_STUB)
        frame.flags |= CONTEXT_RESOLVER;

    if (is_call || from->flags & BLOCK_LAZY_STUB)
        push(frames, tip, frame, to);
    else if (!(to->flags & BLOCK_SPLIT_OFF))
        extend_chain(frames, tip, frame, to);
    return true;
}

static bool settle_jump(const StackFrames *frames, StackTip *tip, const Block *from, const Block *to)
{
    const Context *top = stack_frames_at(frames, tip->top);
    if (top->flags & (CONTEXT_STUB | CONTEXT_RESOLVER))
        return leave_stub(frames, tip, from, to);
    if (from->flags & (BLOCK_STUB | BLOCK_SWITCHES_STACK) || is_unknown(frames, tip->top))
        return false;

    // Flow stays in the frame if it goes to another part of the same function. The owner of a split-off part
    // is not known, so any direct branch to such a part counts.
    if (to->flags & BLOCK_SPLIT_OFF) {
        if (!block_needs_trace(from) || from->exit == INSTRUCTION_CONDITIONAL)
            return true;
    } else if (top->callee == to->function) {
        return true;
    }

    // An indirect jump into the middle of a function is a longjmp or an exception.
    Context frame = tail_frame_from(from);
    bool lands = frame.flags & CONTEXT_INDIRECT && !(to->flags & (BLOCK_ENTRY | BLOCK_STUB));
    if (lands || is_unknown(frames, stack_frames_real(frames, tip->top)))
        return false;

    extend_chain(frames, tip, frame, to);
    return true;
}

// A retpoline calls into itself, and replaces that call's return address by its target. The return is a jump.
static bool leave_retpoline(const StackFrames *frames, StackTip *tip, const Block *from, const Block *to)
{
    const Context *inner = stack_frames_at(frames, tip->top);
    if (!(from->flags & BLOCK_STUB && inner->flags & CONTEXT_STUB && inner->kind == FRAME_CALL &&
          stack_frames_at(frames, inner->parent)->flags & CONTEXT_STUB))
        return false;

    StackTip outer = *tip;
    stack_pop_to(frames, &outer, inner->parent);
    if (!leave_stub(frames, &outer, from, to))
        return false;
    *tip = outer;
    return true;
}

static bool settle_return(const StackFrames *frames, StackTip *tip, const Block *from, const Block *to)
{
    ContextId real = stack_frames_real(frames, tip->top);
    const Context *frame = stack_frames_at(frames, real);
    if (stack_frames_end_at(frames, real) || frame->kind != FRAME_CALL || from->flags & BLOCK_SWITCHES_STACK)
        return false;
    if (!context_returns_to(frame, to->place))
        return leave_retpoline(frames, tip, from, to);

    stack_pop_to(frames, tip, frame->parent);
    return true;
}

bool stack_settle(const StackFrames *frames, StackTip *tip, const FlowEvent *event)
{
    if (event->kind > FLOW_JUMP)
        return false;

    const Block *from = &frames->blocks[event->from], *to = &frames->blocks[event->to];
    if (event->kind == FLOW_RETURN)
        return settle_return(frames, tip, from, to);
    if (event->kind == FLOW_JUMP)
        return settle_jump(frames, tip, from, to);
    push(frames, tip, frame_from(from, FRAME_CALL), to);
    return true;
}

ContextId stack_find_return(const StackFrames *frames, ContextId top, Place place)
{
    for (; !stack_frames_end_at(frames, top); top = stack_frames_at(frames, top)->parent)
        if (context_returns_to(stack_frames_at(frames, top), place))
            return top;
    return ROOT_CONTEXT;
}

ContextId stack_find_frame(const StackFrames *frames, ContextId top, const Block *block, bool past_known)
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
