// What calls, returns and jumps do to a shadow stack, as far as its innermost frames tell. A stack is a
// context in a tree. The same rules serve a span that does not know its callers and a thread that does.
#pragma once

#include "decode/pt/flow.h"
#include "unwind/context_tree.h"

typedef struct {
    ContextTree *tree;
    const Block *blocks;
    bool is_replay; // the tree is sealed, and has every context that will be needed
} StackFrames;

typedef struct {
    ContextId top;
    ContextId anchor; // the outermost frame seen since a gap; ROOT_CONTEXT when all frames are certain
    bool entered;     // the top frame is new and has not run yet
} StackTip;

// Stands for all of a span's unknown callers. No rule looks past it.
static const Context unknown_callers = {.kind = FRAME_UNCALLED, .flags = CONTEXT_ADOPTIVE};

static inline const Context *stack_frames_at(const StackFrames *frames, ContextId id)
{
    return &frames->tree->contexts[id];
}

// An adoptive frame's parent and site change when it returns, so only that return may depend on them.
static inline bool stack_frames_end_at(const StackFrames *frames, ContextId id)
{
    return id == ROOT_CONTEXT || stack_frames_at(frames, id)->flags & CONTEXT_ADOPTIVE;
}

static inline bool context_returns_to(const Context *context, Place place)
{
    return context->site + context->site_length == place && context->kind != FRAME_TAIL_CALL;
}

ContextId stack_frames_child(const StackFrames *frames, const Context *context);

// The frame that is on the real stack: the one below any tail calls.
ContextId stack_frames_real(const StackFrames *frames, ContextId top);

// What a frame that begins at the block is a frame of.
static inline Place block_callee(const Block *block)
{
    return block->flags & (BLOCK_NO_FUNCTION | BLOCK_SPLIT_OFF) ? block->place : block->function;
}

void stack_pop_to(const StackFrames *frames, StackTip *tip, ContextId frame);

// Applies a call, return or jump. False, with the tip as it was, if that takes a search of the stack.
bool stack_settle(const StackFrames *frames, StackTip *tip, const FlowEvent *event);

// Applies a jump as a tail call, whatever its target.
void stack_tail_call(const StackFrames *frames, StackTip *tip, const Block *from, const Block *to);
