// Takes over the terminal, waits for its input, and restores it on every way out, crashes included.
#pragma once

#include "decode/error.h"
#include "ui/shell/view.h"

// While the terminal is open, a fatal signal first restores it and then goes to its earlier handler, so that
// handler prints on a sane terminal.
bool terminal_open(GError **error);
void terminal_close(void);

// Stops the process as Ctrl-Z does, and returns once it is continued.
void terminal_suspend(void);

// Sleeps until there is input, the size changes or terminal_wake() is called; -1 sets no time limit.
// False once the terminal is gone.
bool terminal_wait(int timeout_ms);
// Any thread may call this, even after the terminal is closed.
void terminal_wake(void);

// Starts a blank frame and returns the whole screen.
Rect terminal_begin_frame(void);
// Shows the text cursor in this frame.
void terminal_place_cursor(int x, int y);
void terminal_show_frame(void);
// Makes the next frame repaint every cell.
void terminal_invalidate(void);
void terminal_set_title(const char *title);
