// The stacks that a thread has switched away from, as coroutines do, and the search for the one that it
// resumes.
//
// A trace does not say which task goes on, only where. All stacks that could go on there are candidates, and
// each later return rules out those with another caller. Tasks that wait under the very same stack cannot be
// told apart: their stack is still known, but not which of their calls goes on.
#pragma once

#include "unwind/resync_decision.h"
#include "unwind/stack_rules.h"

// The frames from `top` outwards, as far as `base`.
typedef struct {
    ContextId top;
    // A task that was started by a call lies on top of its creator's frames. They begin here, and are not its
    // own.
    ContextId base;
} TaskStack;

// Which frames can go on at a block.
typedef struct {
    const Block *to;
    bool by_function; // any frame of the block's function, as for a longjmp; else a frame that was to return
                      // there
    bool with_abandoned; // also in the stacks that were left as by a longjmp
} Landing;

// The innermost such frame of the stack, or ROOT_CONTEXT. Only the frames near the top are searched.
ContextId task_stack_find_landing(const StackFrames *frames, TaskStack stack, Landing landing);

typedef struct SuspendedStacks SuspendedStacks;

// The functions below take the last of `decisions` for the switch in hand, and fill in the TaskSwitch of any.
SuspendedStacks *suspended_stacks_new(const StackFrames *frames, GArray *decisions);
void suspended_stacks_free(SuspendedStacks *suspended);

// An abandoned stack was left by a jump to one of its own callers. Usually it is dead, but a scheduler that
// is built on longjmp comes back to it.
void suspended_stacks_add(SuspendedStacks *suspended, TaskStack stack, bool is_abandoned);
// With `may_miss_tasks`, tasks may be waiting that were never seen to be parked, so no switches are paired
// any more.
void suspended_stacks_forget(SuspendedStacks *suspended, bool may_miss_tasks);

bool suspended_stacks_have_landing(const SuspendedStacks *suspended, Landing landing);

// Begins a search, with every stack that has such a frame as a candidate.
void suspended_stacks_search(SuspendedStacks *suspended, Landing landing);
bool suspended_stacks_are_searching(const SuspendedStacks *suspended);
// The frame in which the task went on has returned to `place`. The search ends if no candidate would.
void suspended_stacks_narrow(SuspendedStacks *suspended, Place place);
// Ends the search if the candidates agree on the rest of the stack, and returns that stack, which is then no
// longer suspended. Otherwise its `top` is ROOT_CONTEXT.
TaskStack suspended_stacks_resume(SuspendedStacks *suspended);
// Ends the search without an answer.
void suspended_stacks_give_up(SuspendedStacks *suspended);
