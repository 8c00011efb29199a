// Turns any text into characters that the terminal can show.
#pragma once

#include <glib.h>
#include <wchar.h>

// Call this once the locale is set.
void glyphs_start(void);

// The text as a zero-terminated array of wchar_t, all of which the terminal can show. The caller frees it.
GArray *glyphs_of(const char *text);
// The glyph for one of the explorer's own symbols, which are one cell wide.
wchar_t glyphs_symbol(const char *symbol);
