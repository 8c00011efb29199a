// Writes to a FIFO or a device, whose other end may keep the writer waiting, in a way that can be cancelled.
#pragma once

#include "model/work/progress.h"

#include <stdio.h>

// Waits until a FIFO has a reader. Returns NULL and sets errno on failure or cancellation. Writes to the
// stream fail in the same way.
FILE *pipe_open(const char *path, Progress *progress);
