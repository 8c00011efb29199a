// Takes the terminal over and gives it back, on every way out.
#pragma once

#include "decode/error.h"

// While the terminal is open, a fatal signal restores it and then takes the course that it had before, so a
// handler that was installed earlier prints on a sane terminal.
bool terminal_open(GError **error);
void terminal_close(void);

// Stops the process as Ctrl-Z does, and returns once it is continued.
void terminal_suspend(void);
