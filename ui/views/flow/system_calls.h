// Names the system calls in Flow's rows.
#pragma once

#include "model/cursor/cursor_listing.h"

// As in "read, 12.5 us", for the row's first system call. NULL if it has none, or is too long to search.
// `cursor` is moved; using one for neighbouring rows saves decoding. The caller frees the text.
char *system_calls_describe(Cursor *cursor, const Row *row);
