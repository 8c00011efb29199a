// Standard output, and the lines on standard error. One thread at a time may write.
#pragma once

#include "decode/error.h"
#include "decode/notes.h"

#include <stdio.h>

// Writes at once. After a failure it writes nothing more, and returns false.
bool output_write(const char *bytes, size_t size);
// Fails if any write did.
bool output_check(GError **error);
// Both in one.
bool output_finish(const GString *text, GError **error);

// For writers that want a stream. They must flush it and check it for errors.
FILE *output_open_stream(void);
void output_close_stream(FILE *stream);

// Each escapes its text, and keeps it to one line.
void output_warnings(const Notes *notes);
void output_error(const char *message);
