// A position names one instruction of a PT trace, and can be found by decoding a single PSB block.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t offset; // of the PSB block in its stream
    uint32_t stream;
    uint32_t span; // its index within the PSB block
    uint32_t step; // the number of instructions before this one in the span
} Position;

// The text is STREAM.OFFSET.SPAN.STEP, the offset in hex. The caller frees it.
char *position_format(Position position);
bool position_parse(const char *text, Position *position);

static inline bool position_in_same_span(Position a, Position b)
{
    return a.stream == b.stream && a.offset == b.offset && a.span == b.span;
}

static inline bool position_equal(Position a, Position b)
{
    return position_in_same_span(a, b) && a.step == b.step;
}
