// Word wrapping for plain text on standard output.
#pragma once

#include <glib.h>

// Appends the sentences as lines that fit an 80-column terminal, and a final newline. The caller has already
// filled the first `indent` columns of the first line; later lines are indented to match.
void wrap_append(GString *text, const char *sentences, int indent);
