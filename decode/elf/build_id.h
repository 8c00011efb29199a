// Compares and prints build ids.
#pragma once

#include "decode/input/recording.h"

// False if `actual` is empty. `recorded` may be padded with zeros, as older recordings have it.
bool build_id_matches(const BuildId *recorded, const BuildId *actual);

// Lower-case hex, or NULL when there is no id. The caller frees the text.
char *build_id_text(const BuildId *id);
