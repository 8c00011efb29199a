#include "decode/input/psb.h"

#include <string.h>

enum {
    PSB_SIZE = 16,
    PREFETCH_DISTANCE = 2048,
    BACKWARD_STRIDE = 16 * 1024, // a backward search goes forward through windows of this size
};

static const uint8_t psb_pattern[PSB_SIZE] = {2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
                                              2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82};

static const PtPiece *pieces_end(const PtStream *stream)
{
    return &g_array_index(stream->pieces, PtPiece, stream->pieces->len);
}

typedef struct {
    const PtPiece *pieces;
    uint64_t offset;
} PieceSearch;

static bool starts_at_or_before(const void *data, size_t index)
{
    const PieceSearch *search = data;
    return search->pieces[index].offset <= search->offset;
}

const PtPiece *psb_piece_at(const PtStream *stream, uint64_t offset)
{
    PieceSearch search = {.pieces = &g_array_index(stream->pieces, PtPiece, 0), .offset = offset};
    size_t count = sorted_lower_bound(stream->pieces->len, starts_at_or_before, &search);
    return &search.pieces[count ? count - 1 : 0];
}

// Copies up to `size` bytes, as far as the stream goes on without loss, and returns how many it copied.
static size_t copy_unbroken(const PtStream *stream, uint64_t offset, uint8_t *into, size_t size)
{
    size_t copied = 0;
    for (const PtPiece *piece = psb_piece_at(stream, offset); piece < pieces_end(stream); piece++) {
        if (copied == size || (copied > 0 && piece->after_loss))
            break;
        uint64_t skip = offset + copied - piece->offset;
        size_t part = MIN(size - copied, piece->size - skip);
        memcpy(into + copied, piece->bytes + skip, part);
        copied += part;
    }
    return copied;
}

const uint8_t *psb_bytes(const PtStream *stream, uint64_t offset, uint64_t size, GByteArray *scratch)
{
    const PtPiece *piece = psb_piece_at(stream, offset);
    if (offset + size <= piece->offset + piece->size)
        return piece->bytes + (offset - piece->offset);

    g_byte_array_set_size(scratch, (guint)size);
    size_t copied = copy_unbroken(stream, offset, scratch->data, size);
    memset(scratch->data + copied, 0, size - copied);
    return scratch->data;
}

// The packet before a PSB may end in the same bytes, so the PSB is the end of the pattern's run.
static bool is_psb(const PtStream *stream, uint64_t offset)
{
    uint8_t bytes[PSB_SIZE + 2] = {0};
    copy_unbroken(stream, offset, bytes, sizeof bytes);
    return memcmp(bytes, psb_pattern, PSB_SIZE) == 0 && memcmp(bytes + PSB_SIZE, psb_pattern, 2) != 0;
}

// A PSB is 16 bytes long, so it covers a whole one of any run of 8-byte words. Only those words are tested.
static uint64_t find_in_piece(const PtStream *stream, const PtPiece *piece, uint64_t from, uint64_t until)
{
    const uint64_t even = UINT64_C(0x8202820282028202), odd = UINT64_C(0x0282028202820282);
    const uint8_t *bytes = piece->bytes;
    uint64_t at = from - piece->offset, end = MIN(until - piece->offset, piece->size);

    for (; at < end && at + PSB_SIZE <= piece->size; at += 8) {
        uint64_t word;
        __builtin_prefetch(bytes + at + PREFETCH_DISTANCE); // the CPU's own prefetching stops at each page
        memcpy(&word, bytes + at + 8, sizeof word);
        if (G_LIKELY(word != even && word != odd))
            continue;
        for (uint64_t start = at; start < MIN(at + 8, end); start++)
            if (is_psb(stream, piece->offset + start))
                return piece->offset + start;
    }

    // A PSB at the very end may go on in the next piece.
    for (; at < end; at++)
        if (bytes[at] == psb_pattern[0] && is_psb(stream, piece->offset + at))
            return piece->offset + at;
    return NO_OFFSET;
}

uint64_t psb_find_between(const PtStream *stream, uint64_t offset, uint64_t until)
{
    if (offset >= stream->size)
        return NO_OFFSET;

    for (const PtPiece *piece = psb_piece_at(stream, offset);
         piece < pieces_end(stream) && piece->offset < until; piece++) {
        uint64_t found = find_in_piece(stream, piece, MAX(offset, piece->offset), until);
        if (found != NO_OFFSET)
            return found;
    }
    return NO_OFFSET;
}

uint64_t psb_find_from(const PtStream *stream, uint64_t offset)
{
    return psb_find_between(stream, offset, stream->size);
}

uint64_t psb_find_before(const PtStream *stream, uint64_t offset)
{
    for (uint64_t until = MIN(offset, stream->size); until > 0; until -= MIN(until, BACKWARD_STRIDE)) {
        uint64_t last = NO_OFFSET;
        uint64_t at = psb_find_between(stream, until - MIN(until, BACKWARD_STRIDE), until);
        for (; at != NO_OFFSET; at = psb_find_between(stream, at + 1, until))
            last = at;
        if (last != NO_OFFSET)
            return last;
    }
    return NO_OFFSET;
}

PsbBlock psb_block_at(const PtStream *stream, uint64_t offset)
{
    PsbBlock block = {.offset = offset, .next = psb_find_from(stream, offset + PSB_SIZE)};
    block.continues = block.next != NO_OFFSET;

    uint64_t end = MIN(block.next, stream->size);
    for (const PtPiece *piece = psb_piece_at(stream, offset) + 1;
         piece < pieces_end(stream) && piece->offset <= end; piece++) {
        if (piece->after_loss) {
            end = piece->offset;
            block.continues = false;
        }
    }
    block.size = end - offset;
    return block;
}

bool psb_follows_loss(const PtStream *stream, uint64_t offset)
{
    const PtPiece *first = &g_array_index(stream->pieces, PtPiece, 0);
    for (const PtPiece *piece = psb_piece_at(stream, offset); piece > first; piece--) {
        if (psb_find_between(stream, piece->offset, offset) != NO_OFFSET)
            return false;
        if (piece->after_loss)
            return psb_find_before(stream, piece->offset) != NO_OFFSET;
    }
    return false;
}

GArray *psb_blocks(const PtStream *stream)
{
    GArray *blocks = g_array_new(false, false, sizeof(PsbBlock));
    for (uint64_t offset = psb_find_from(stream, 0); offset != NO_OFFSET;) {
        PsbBlock block = psb_block_at(stream, offset);
        g_array_append_val(blocks, block);
        offset = block.next;
    }
    return blocks;
}
