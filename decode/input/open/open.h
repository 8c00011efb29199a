// Opens a recording of any format, by choosing its reader.
#pragma once

#include "decode/input/recording.h"

// Recognises the format by content. "-" is standard input.
Recording *recording_open(const char *path, GError **error);
// The same for a file that is in memory already. `path` serves messages and finds the files that it names.
Recording *recording_from_bytes(const char *path, GBytes *content, GError **error);
