// What a call, return or jump does to a shadow stack, in the cases that the innermost frames decide. A stack
// is a context in a tree. The same rules serve a span that does not know its callers and a thread that does.
#pragma once

#include "decode/pt/flow.h"
#include "unwind/context_tree.h"

// A search of a stack gives up after this many frames, so that runaway recursion cannot make each one slow.
#define MAX_SEARCHED_FRAMES (1 << 17)

// The tree in which the stacks lie, and the basic blocks that flow events refer to.
typedef struct {
    ContextTree *tree;
    const Block *blocks;
    bool is_replay; // the tree is sealed, and has every context that will be needed
} StackFrames;

// The running end of a stack.
typedef struct {
    ContextId top;
    // The outermost frame in which flow has been seen since a gap. Its callers are uncertain. ROOT_CONTEXT
    // when all frames are certain.
    ContextId anchor;
    bool entered; // the top frame is new and has not run yet
} StackTip;

// One frame that stands for all of a span's unknown callers. No rule looks past this frame.
static const Context unknown_callers = {.kind = FRAME_UNCALLED, .flags = CONTEXT_ADOPTIVE};

static inline const Context *stack_frames_at(const StackFrames *frames, ContextId id)
{
    return &frames->tree->contexts[id];
}

// Whether the known frames end at `id`. An adoptive frame's parent and site change when the frame returns, so
// nothing before that return may depend on them.
static inline bool stack_frames_end_at(const StackFrames *frames, ContextId id)
{
    return id == ROOT_CONTEXT || stack_frames_at(frames, id)->flags & CONTEXT_ADOPTIVE;
}

static inline bool context_returns_to(const Context *context, Place place)
{
    return context->site + context->site_length == place && context->kind != FRAME_TAIL_CALL;
}

// The id of `context`, which the first pass adds and a replay looks up.
ContextId stack_frames_child(const StackFrames *frames, const Context *context);

// The frame that is on the machine's stack: the frame that began the chain of tail calls ending at `top`.
ContextId stack_frames_real(const StackFrames *frames, ContextId top);

// The Context.callee of a frame that begins at the block.
static inline Place block_callee(const Block *block)
{
    return block->flags & (BLOCK_NO_FUNCTION | BLOCK_SPLIT_OFF) ? block->place : block->function;
}

// Makes `frame`, a caller of the top frame, the top.
void stack_pop_to(const StackFrames *frames, StackTip *tip, ContextId frame);

// Applies a call, return or jump. Returns false, with the tip unchanged, if the event needs a search of the
// stack.
bool stack_settle(const StackFrames *frames, StackTip *tip, const FlowEvent *event);

// The innermost known frame, from `top` outwards, whose return address is `place`; ROOT_CONTEXT if none.
ContextId stack_find_return(const StackFrames *frames, ContextId top, Place place);

// The innermost frame, from `top` outwards, in which flow at the block could go on; ROOT_CONTEXT if none.
// The search ends at the first adoptive frame, unless `past_known` is set.
ContextId stack_find_frame(const StackFrames *frames, ContextId top, const Block *block, bool past_known);

// Applies a jump as a tail call, whatever its target.
void stack_tail_call(const StackFrames *frames, StackTip *tip, const Block *from, const Block *to);
