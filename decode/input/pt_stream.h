// Builds a recording's PT streams, piece by piece.
#pragma once

#include "decode/input/storage.h"

// The result is valid until the next stream is added. Fails if there are too many.
PtStream *pt_stream_add(Recording *recording, int32_t cpu, int32_t pid, int32_t tid, GError **error);

// Adds nothing if `data` is empty.
void pt_stream_append(PtStream *stream, Bytes data, uint64_t reference_tsc, bool after_loss);

// Steps to the next PSB. Without one it steps to the end and gives false.
bool pt_skip_to_psb(Bytes *data);

// Gives default settings and an event to PT that comes without its own.
void pt_assume_settings(Recording *recording);
