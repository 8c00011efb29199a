// Makes text from a trace safe to show. Such text may contain any bytes, including control characters and
// sequences that are not UTF-8.
#pragma once

#include <glib.h>

// For the terminal: each byte that is not part of a printable character becomes \xHH.
void escape_append(GString *out, const char *text);
// The same as a new string, which the caller frees.
char *escape_text(const char *text);
// Like escape_append(), but also escapes each of the ASCII characters in `reserved`.
void escape_append_reserving(GString *out, const char *text, const char *reserved);

// A JSON string with its quotes, or null for NULL. Bytes that are not UTF-8 become U+FFFD.
void escape_append_json(GString *out, const char *text);

// The length of the printable ASCII at the text's start, which the terminal shows as it is, a byte to a
// column.
size_t escape_plain_length(const char *text);

// The terminal columns that escaped text takes.
size_t escape_width(const char *escaped);
