// The processor refuses a branch to a non-canonical address, such as a return over a smashed stack, at the
// branch itself. Translated code finds out only after it has logged the target, and no longer knows the
// source.
#pragma once

#include "record/runtime/thread/thread.h"

// Takes back the indirect branch that is last in the log, which it finds by replaying the log. Does nothing
// for a thread that is not recorded.
void rewind_indirect_branch(Thread *thread);
