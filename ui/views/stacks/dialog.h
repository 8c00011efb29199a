// The dialog that shows every thread's state and stack at one moment.
#pragma once

#include "ui/shell/shell.h"

// The moment is the end of the thread's longest wait in [from, to], and the likely waker comes first. If the
// thread did not wait then, the moment is `from`.
void stacks_dialog_open(Shell *shell, uint32_t thread, uint64_t from, uint64_t to);
