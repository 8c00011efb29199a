// Breaks a shell command into lines that a shell joins again, so that it can be copied from the screen.
#pragma once

#include <glib.h>

// Returns lines (char *) of at most `width` columns. The caller frees the array.
GPtrArray *command_lines_break(const char *command, int width);
