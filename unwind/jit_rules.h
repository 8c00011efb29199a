// What the jumps and returns of a JIT's code do to a shadow stack. Such code makes calls and returns by hand,
// enters functions past their first instruction, and replaces frames as it changes between interpreted and
// compiled code. Other code does the like only to leave its stack. A JIT has left its stack only if it has
// loaded the stack pointer.
#pragma once

#include "unwind/stack_rules.h"

// Whether one of the innermost frames from `top` outwards is of generated code.
bool jit_rules_is_near_generated(const StackFrames *frames, const Image *image, ContextId top);

// Applies a JIT's return or indirect jump that stack_settle() has refused. Returns false, with the tip
// unchanged, if the event may leave the stack, or needs callers that are not known.
bool jit_rules_settle(const StackFrames *frames, StackTip *tip, const FlowEvent *event);
