// Writes to a FIFO or a device, whose other end may keep the writer waiting, in a way that can be cancelled.
#pragma once

#include "model/work/progress.h"

#include <stdio.h>

// Waits until a FIFO has a reader. Gives NULL, with errno, if it fails or is cancelled; so do the writes.
FILE *pipe_open(const char *path, Progress *progress);
