// An example. An interpreter runs the compiled function f, which calls an interpreted one. An adapter moves
// the arguments each time:
//
//     Flow                                      Stack afterwards ("~" marks a tail call)
//     push a return address, jump to adapter    interpreter ~adapter
//     jump into the middle of f                 interpreter ~adapter ~f
//     call adapter                              interpreter ~adapter ~f adapter
//     jump into the middle of interpreter       interpreter ~adapter ~f adapter ~interpreter
//     jump to the call's return address         interpreter ~adapter ~f
//     return to the address that was pushed     interpreter
#include "unwind/jit_rules.h"

enum {
    MAX_HELPER_FRAMES = 64 // between generated code and a helper that it runs
};

static bool is_generated(const Image *image, Place place)
{
    return place != NO_PLACE && binary_is_generated(image_binary(image, place_binary(place)));
}

bool jit_rules_is_near_generated(const StackFrames *frames, const Image *image, ContextId top)
{
    for (unsigned count = 0; count < MAX_HELPER_FRAMES; count++) {
        const Context *frame = stack_frames_at(frames, top);
        if (is_generated(image, frame->callee))
            return true;
        if (stack_frames_end_at(frames, top))
            break;
        top = frame->parent;
    }
    return false;
}

// The innermost frame of the block's function in the chain of tail calls that ends at `top`, or ROOT_CONTEXT.
static ContextId find_in_chain(const StackFrames *frames, ContextId top, const Block *block)
{
    ContextId real = stack_frames_real(frames, top);
    for (;; top = stack_frames_at(frames, top)->parent) {
        if (stack_frames_at(frames, top)->callee == block_callee(block))
            return top;
        if (top == real)
            return ROOT_CONTEXT;
    }
}

// Goes on in a frame that other frames would fit as well, so its callers are uncertain.
static void guess(const StackFrames *frames, StackTip *tip, ContextId frame)
{
    stack_pop_to(frames, tip, frame);
    tip->anchor = frame;
}

// Flow comes back to a function that has jumped away, unless it goes on to a caller with the same function.
static void go_back_in_chain(const StackFrames *frames, StackTip *tip, ContextId frame, const Block *to)
{
    ContextId real = stack_frames_real(frames, frame);
    bool is_recursive =
        !stack_frames_end_at(frames, real) &&
        stack_frames_at(frames, stack_frames_at(frames, real)->parent)->callee == block_callee(to);
    if (is_recursive && !to->has_prologue)
        guess(frames, tip, frame);
    else
        stack_pop_to(frames, tip, frame);
}

// A return to an address that no call has pushed. A helper has chosen another place in its caller, such as an
// exception handler, or has replaced a compiled frame by the interpreter's. In that case the function that
// returns is gone, but it is not known which other frames are.
static void take_diverted_return(const StackFrames *frames, StackTip *tip, const Block *from, const Block *to)
{
    ContextId caller = stack_frames_at(frames, stack_frames_real(frames, tip->top))->parent;
    ContextId frame = find_in_chain(frames, caller, to);
    if (frame == caller) {
        stack_pop_to(frames, tip, caller);
    } else if (frame != ROOT_CONTEXT) {
        guess(frames, tip, frame);
    } else {
        stack_pop_to(frames, tip, stack_frames_at(frames, tip->top)->parent);
        stack_tail_call(frames, tip, from, to);
        tip->anchor = tip->top;
    }
}

// A jump that goes neither to a return address nor back in its chain.
static void take_jump(const StackFrames *frames, StackTip *tip, const Block *from, const Block *to)
{
    ContextId real = stack_frames_real(frames, tip->top), caller = stack_frames_at(frames, real)->parent;

    // Without names, nothing tells an exception handler from any other target.
    bool may_be_handler = !(to->flags & BLOCK_NO_FUNCTION);

    // An exception leaves one frame at a time. But where a frame was guessed, more may have gone already.
    bool was_guessed = tip->anchor != ROOT_CONTEXT && stack_frames_real(frames, tip->anchor) == real;
    ContextId outer =
        may_be_handler && was_guessed ? stack_find_frame(frames, caller, to, false) : ROOT_CONTEXT;
    if (may_be_handler && stack_frames_at(frames, caller)->callee == block_callee(to))
        stack_pop_to(frames, tip, caller);
    else if (outer != ROOT_CONTEXT)
        guess(frames, tip, outer);
    else
        stack_tail_call(frames, tip, from, to);
}

bool jit_rules_settle(const StackFrames *frames, StackTip *tip, const FlowEvent *event)
{
    const Block *from = &frames->blocks[event->from], *to = &frames->blocks[event->to];
    bool is_return = event->kind == FLOW_RETURN;
    if (from->flags & (BLOCK_SWITCHES_STACK | BLOCK_STUB) || from->mode != MODE_64_BIT)
        return false;

    ContextId real = stack_frames_real(frames, tip->top);
    const Context *called = stack_frames_at(frames, real);
    bool has_caller = !stack_frames_end_at(frames, real) && called->kind == FRAME_CALL;
    if (has_caller && context_returns_to(called, to->place)) {
        stack_pop_to(frames, tip, called->parent);
        return true;
    }

    // A return from the top frame into its own function is a recursion's, whose call may not be known.
    ContextId frame = find_in_chain(frames, tip->top, to);
    if (frame != ROOT_CONTEXT && frame != tip->top) {
        go_back_in_chain(frames, tip, frame, to);
        return true;
    }

    // A jump to a prologue enters the function anew.
    if (!is_return && to->has_prologue) {
        stack_tail_call(frames, tip, from, to);
        return true;
    }
    if (!has_caller)
        return false;

    ContextId skipping = stack_find_return(frames, real, to->place);
    if (skipping != ROOT_CONTEXT)
        stack_pop_to(frames, tip, stack_frames_at(frames, skipping)->parent);
    else if (is_return)
        take_diverted_return(frames, tip, from, to);
    else
        take_jump(frames, tip, from, to);
    return true;
}
