// The trace buffers in perf.data: how PT was set up, and one stream for each buffer.
#pragma once

#include "decode/input/perf/state.h"

// Both give false if the record is damaged. A chunk's bytes follow its record, in `rest`.
bool perf_trace_read_settings(PerfReader *reader, Bytes body);
bool perf_trace_read_chunk(PerfReader *reader, Bytes body, Bytes *rest);

// Fills the recording's `pt` and `streams`.
bool perf_trace_finish(PerfReader *reader, GError **error);
