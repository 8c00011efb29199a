// The address ranges that a recording was limited to with `perf record --filter`.
#pragma once

#include "decode/image/image.h"

typedef struct {
    Place start;
    uint64_t size;
} FilterRange;

// `text` is as perf records it, as in "filter 0x1130/0x2c@/bin/ls", and may be NULL. The result (FilterRange)
// is empty unless every part of the text is a range in a known binary.
GArray *filter_ranges(Image *image, const char *text);

// Whether the ranges show that the code was not traced.
bool filter_excludes(const GArray *ranges, Place place);
