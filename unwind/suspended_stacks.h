// The stacks that a thread has switched away from, as coroutines do, indexed by their return addresses.
#pragma once

#include "unwind/context_tree.h"

typedef struct SuspendedStacks SuspendedStacks;

SuspendedStacks *suspended_stacks_new(void);
void suspended_stacks_free(SuspendedStacks *suspended);

// Records that the thread has left the stack that ends at `top`.
void suspended_stacks_add(SuspendedStacks *suspended, const ContextTree *tree, ContextId top);

// The context that a return to `place` resumes, which is then no longer suspended. ROOT_CONTEXT if no
// suspended stack returns there, or if those that do differ.
ContextId suspended_stacks_resume(SuspendedStacks *suspended, const ContextTree *tree, Place place);
