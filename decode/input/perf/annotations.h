// Reads the annotations of `ptview record`, which docs/recording-format.md describes.
#pragma once

#include "decode/input/perf/state.h"

// Takes the body of an EVENT_TYPE record, and skips one that is no annotation. False if it is damaged.
bool perf_annotations_read(PerfReader *reader, Bytes body);

// Applies them to the other records, once all are read. Fails for a format that is newer than this reader.
bool perf_annotations_finish(PerfReader *reader, GError **error);
