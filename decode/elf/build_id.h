// Compares and prints build ids.
#pragma once

#include "decode/input/recording.h"

// A recording may have padded the file's id with zeros.
bool build_id_matches(const BuildId *recorded, const BuildId *actual);

// Lower-case hex, or NULL when there is no id. The caller frees the text.
char *build_id_text(const BuildId *id);
