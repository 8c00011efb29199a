// Opens a recording of any format, by choosing its reader.
#pragma once

#include "decode/input/recording.h"

// Recognises the format by content. "-" is standard input.
Recording *recording_open(const char *path, GError **error);
// Like recording_open(), for content in memory. `path` is for messages, and to find the files that it names.
Recording *recording_from_bytes(const char *path, GBytes *content, GError **error);
