// Turns any text into characters that the terminal can show.
#pragma once

#include <glib.h>
#include <wchar.h>

// Call it once the locale is set.
void glyphs_start(void);

// An array of wchar_t, each with a width, and a terminator after them. The caller frees it.
GArray *glyphs_of(const char *text);
// One of the explorer's own symbols, which are one cell wide.
wchar_t glyphs_symbol(const char *symbol);
