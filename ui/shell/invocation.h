// How the explorer was started. The export dialog shows command lines that open the same trace with the same
// binaries, and needs these options for them.
#pragma once

#include "model/open/open.h"

typedef struct {
    const SessionOptions *opened_with;
    const char *target; // --target, or NULL
} Invocation;
