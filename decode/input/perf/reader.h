// Walks the records of a perf.data file, and hands each to the part of the reader that knows its type.
#pragma once

#include "decode/input/perf/state.h"

// The recording owns the reader, which also reads its samples later.
PerfReader *perf_reader_new(Recording *recording);

// Reads a run of records, as far as they are whole.
bool perf_reader_walk(PerfReader *reader, Bytes area, GError **error);

// Completes the recording, once all records and features are read.
bool perf_reader_finish(PerfReader *reader, GError **error);
