// Reads the text that `perf script` prints. Opening only lists the samples; their addresses are read on
// demand.
#pragma once

#include "decode/input/storage.h"

bool script_read(Recording *recording, Bytes text, GError **error);
