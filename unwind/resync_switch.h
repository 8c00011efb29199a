// Decides where flow goes on after a jump or a return that leaves its stack: by longjmp, by an exception, or
// by a switch between user-level threads, such as goroutines and fibers.
#pragma once

#include "unwind/resync_state.h"

// `has_ended` says that the running task's outermost function has returned, so that nothing is left to
// suspend.
ResyncDecision resync_switch_stacks(Resync *resync, StackTip tip, BlockId to, bool has_ended);

// The frame `resync->unidentified` returns, and so tells more about which task is running.
ResyncDecision resync_identify_task(Resync *resync, BlockId to);

// After an exec no tasks wait. After lost trace it is not known which do, or where.
void resync_forget_tasks(Resync *resync, bool is_lost);
