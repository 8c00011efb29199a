// Builds a recording's PT streams, piece by piece.
#pragma once

#include "decode/input/storage.h"

// The result is valid until the next stream is added.
PtStream *pt_stream_add(Recording *recording, int32_t cpu, int32_t pid, int32_t tid);

// Adds nothing if `data` is empty.
void pt_stream_append(PtStream *stream, Bytes data, uint64_t reference_tsc, bool after_loss);
