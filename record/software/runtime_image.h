// The program that runs inside traced processes (record/runtime/). ptview carries it within itself, so it
// records wherever it is installed.
#pragma once

#include "record/base/failure.h"

// A descriptor for fexecve(), of a copy that knows the shared segment; or -1.
int runtime_image_open(int32_t segment_id, GError **error);
