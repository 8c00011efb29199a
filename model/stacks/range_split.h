// Cuts a counter's range of instructions wherever the inlined frames change, so that each piece can be
// filtered or named by its first instruction. One thread at a time may use a splitter.
#pragma once

#include "decode/image/image.h"

typedef struct {
    Place from, to; // its first instruction and its last
    uint32_t instructions;
    bool is_inlined;
} RangePiece;

typedef struct RangeSplitter RangeSplitter;

// With `by_line` it also cuts where a frame's line changes.
RangeSplitter *range_splitter_new(const Image *image, bool by_line);
void range_splitter_free(RangeSplitter *splitter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RangeSplitter, range_splitter_free)

// The pieces in order, valid until the next call. There are none in a binary without debug info.
const RangePiece *range_split(RangeSplitter *splitter, Place from, Place to, size_t *count);
