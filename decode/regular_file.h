// Opens files whose names come from a trace or a binary, and so may name a device or a FIFO.
#pragma once

#include "decode/error.h"

// True when `path` exists and is something other than a regular file.
bool regular_file_is_not(const char *path);

// A descriptor for reading, or -1 with an error of the form "PATH: cause".
int regular_file_open(const char *path, GError **error);
GMappedFile *regular_file_map(const char *path, GError **error);
// The whole content, NUL-terminated, even of a file under /proc that states no size. The caller frees it.
char *regular_file_read(const char *path, size_t *size, GError **error);
