// The stacks that a thread has switched away from, as coroutines do, by the places where they would go on.
#pragma once

#include "unwind/context_tree.h"

typedef struct SuspendedStacks SuspendedStacks;

SuspendedStacks *suspended_stacks_new(void);
void suspended_stacks_free(SuspendedStacks *suspended);

void suspended_stacks_add(SuspendedStacks *suspended, const ContextTree *tree, ContextId top);

// The context that goes on at `place`, if all parked stacks that could agree on it; else ROOT_CONTEXT.
ContextId suspended_stacks_resume(SuspendedStacks *suspended, const ContextTree *tree, Place place);
