// Finds a stream's PSB blocks on demand. A PSB is PT's synchronisation packet. A block runs from a PSB to the
// next, or to where trace was lost, and can be decoded without the bytes before it. Any thread may call.
#pragma once

#include "decode/input/recording.h"

#define NO_OFFSET UINT64_MAX

typedef struct {
    uint64_t offset, size; // in the stream
    uint64_t next;         // the next block's offset, or NO_OFFSET
    bool continues;        // the next block follows with nothing lost in between
} PsbBlock;

// The offset of the first PSB that starts at or after `offset`, or NO_OFFSET.
uint64_t psb_find_from(const PtStream *stream, uint64_t offset);
// Like psb_find_from(), for a PSB that starts before `until`.
uint64_t psb_find_between(const PtStream *stream, uint64_t offset, uint64_t until);
// The offset of the last PSB that starts before `offset`, or NO_OFFSET.
uint64_t psb_find_before(const PtStream *stream, uint64_t offset);

// `offset` is that of a PSB.
PsbBlock psb_block_at(const PtStream *stream, uint64_t offset);

// Whether trace was lost between this block and the one before it, if there is one.
bool psb_follows_loss(const PtStream *stream, uint64_t offset);

// All of a stream's blocks (PsbBlock), which takes a scan of its bytes.
GArray *psb_blocks(const PtStream *stream);

// The piece that contains `offset`, which must lie within the stream.
const PtPiece *psb_piece_at(const PtStream *stream, uint64_t offset);

// Gives `size` contiguous bytes of the stream. They are copied to `scratch` if they lie in several pieces.
const uint8_t *psb_bytes(const PtStream *stream, uint64_t offset, uint64_t size, GByteArray *scratch);
