// Writes to standard output, and warnings and errors to standard error. One thread at a time may write.
#pragma once

#include "decode/error.h"
#include "decode/notes.h"

#include <stdio.h>

// Writes at once. After a failure it writes nothing more, and returns false.
bool output_write(const char *bytes, size_t size);
// Fails if any write did.
bool output_check(GError **error);
// Whether a write failed because the reader has gone, as `head` does once it has enough.
bool output_was_closed(void);
// Writes the text, and then checks as output_check() does.
bool output_finish(const GString *text, GError **error);

// Standard output as a stream. The caller must flush it and check it for errors.
FILE *output_open_stream(void);
void output_close_stream(FILE *stream);

// Both escape their text, so that each message stays on one line.
void output_warnings(const Notes *notes);
void output_error(const char *message);

// Sets `line` to the text after this many spaces, and returns its characters.
const char *output_indent(GString *line, size_t spaces, const char *text);
