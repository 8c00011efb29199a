#include "decode/input/perf/buffers.h"

#include "decode/input/limits.h"
#include "decode/input/pt_stream.h"

enum {
    MOST_PADDING = 7,
    FINGERPRINT_SIZE = 64, // so many bytes are compared before two snapshots are compared in full
    MOST_COMPARISONS = 64, // keeps a buffer of identical blocks from taking quadratic time
};

static int compare_buffers(const void *left, const void *right)
{
    const TraceChunk *a = left, *b = right;
    if (a->cpu != b->cpu)
        return a->cpu < b->cpu ? -1 : 1;
    return (a->tid > b->tid) - (a->tid < b->tid);
}

static int compare_positions(const void *left, const void *right)
{
    const TraceChunk *a = left, *b = right;
    int order = compare_buffers(a, b);
    return order != 0 ? order : sorted_compare(a->offset, b->offset);
}

// A cursor on an array of chunks.
typedef struct {
    const TraceChunk *at;
    size_t count;
} ChunkCursor;

static ChunkCursor chunks_of(const GArray *array)
{
    return (ChunkCursor){.at = (const TraceChunk *)array->data, .count = array->len};
}

static const TraceChunk *take(ChunkCursor *chunks)
{
    chunks->count--;
    return chunks->at++;
}

// Takes the leading chunks that come from one buffer.
static ChunkCursor take_buffer(ChunkCursor *chunks)
{
    ChunkCursor buffer = {.at = chunks->at};
    for (; chunks->count > 0 && compare_buffers(buffer.at, chunks->at) == 0; buffer.count++)
        take(chunks);
    return buffer;
}

static PtStream *add_stream(Recording *recording, const TraceChunk *chunk, GError **error)
{
    return pt_stream_add(recording, chunk->cpu, NO_ID, chunk->tid, error);
}

// Appends a chunk as several pieces, cut at the losses that lie within it.
static void append_between_losses(PtStream *stream, TraceChunk chunk, bool after_loss, ChunkCursor *losses)
{
    TraceChunk end = chunk;
    end.offset += bytes_left(&chunk.data);
    while (losses->count > 0 && compare_positions(losses->at, &end) < 0) {
        const TraceChunk *loss = take(losses);
        if (compare_positions(loss, &chunk) < 0)
            continue;

        pt_stream_append(stream, bytes_cut(&chunk.data, loss->offset - chunk.offset), chunk.reference_tsc,
                         after_loss);
        chunk.offset = loss->offset;
        after_loss = true;
    }
    pt_stream_append(stream, chunk.data, chunk.reference_tsc, after_loss);
}

// perf pads each chunk to eight bytes, but the next one's offset does not count the padding.
static void join(PtStream *stream, ChunkCursor buffer, ChunkCursor *losses)
{
    for (bool after_loss = false; buffer.count > 0;) {
        TraceChunk chunk = *take(&buffer);
        uint64_t end = chunk.offset + bytes_left(&chunk.data);
        uint64_t next = buffer.count > 0 ? buffer.at->offset : end;
        if (next < end && end - next <= MOST_PADDING && next > chunk.offset)
            chunk.data = bytes_slice(chunk.data, 0, next - chunk.offset);

        append_between_losses(stream, chunk, after_loss, losses);
        after_loss = next > end;
        stream->ends_in_loss = losses->count > 0 && compare_buffers(losses->at, &chunk) == 0;
    }
}

bool buffers_join(Recording *recording, GArray *chunks, GArray *losses, GError **error)
{
    g_array_sort(chunks, compare_buffers);
    g_array_sort(losses, compare_positions);

    ChunkCursor later_losses = chunks_of(losses);
    for (ChunkCursor rest = chunks_of(chunks); rest.count > 0;) {
        PtStream *stream = add_stream(recording, rest.at, error);
        if (!stream)
            return false;
        join(stream, take_buffer(&rest), &later_losses);
    }
    return true;
}

// Padding cannot be told from zeros that were traced, so those at the end are taken from the later snapshot.
static Bytes without_last_zeros(Bytes data)
{
    while (bytes_left(&data) > 0 && data.end[-1] == 0)
        data.end--;
    return data;
}

// Whether a block reaches its PSBEND. Before that it may lack its time, and then looks like any other block.
static bool has_whole_header(Bytes block)
{
    static const uint8_t psb_end[] = {0x02, 0x23};
    return memmem(block.at, bytes_left(&block), psb_end, sizeof psb_end) != NULL;
}

// The size of the longest suffix of `older` that is a prefix of `newer`. Both begin with a PSB.
static size_t shared_size(Bytes older, Bytes newer)
{
    size_t comparisons = 0;
    for (; bytes_left(&older) > 0 && comparisons < MOST_COMPARISONS;
         bytes_skip(&older, 1), pt_skip_to_psb(&older)) {
        size_t size = bytes_left(&older);
        if (size > bytes_left(&newer) || memcmp(older.at, newer.at, MIN(size, FINGERPRINT_SIZE)) != 0)
            continue;
        comparisons++;
        if (memcmp(older.at, newer.at, size) == 0)
            return has_whole_header(older) ? size : 0;
    }
    return 0;
}

// Takes the next snapshot from its first PSB on, since it begins within some packet. Empty if none is left.
static TraceChunk take_snapshot(ChunkCursor *buffer)
{
    TraceChunk snapshot = {.data = bytes_of(NULL, 0)};
    while (buffer->count > 0 && bytes_left(&snapshot.data) == 0) {
        snapshot = *take(buffer);
        pt_skip_to_psb(&snapshot.data);
    }
    return snapshot;
}

// Appends each snapshot without the bytes that the one before it had too.
static void join_snapshots(PtStream *stream, TraceChunk snapshot, ChunkCursor later)
{
    for (size_t seen = 0; bytes_left(&snapshot.data) > 0;) {
        TraceChunk next = take_snapshot(&later);
        size_t shared = 0;
        if (bytes_left(&next.data) > 0)
            shared = shared_size(without_last_zeros(snapshot.data), next.data);

        Bytes unseen = shared > 0 ? without_last_zeros(snapshot.data) : snapshot.data;
        bytes_skip(&unseen, seen);
        pt_stream_append(stream, unseen, snapshot.reference_tsc, seen == 0 && stream->size > 0);
        snapshot = next;
        seen = shared;
    }
}

bool buffers_join_snapshots(Recording *recording, GArray *chunks, GError **error)
{
    g_array_sort(chunks, compare_positions);
    for (ChunkCursor rest = chunks_of(chunks); rest.count > 0;) {
        ChunkCursor buffer = take_buffer(&rest);
        TraceChunk first = take_snapshot(&buffer);
        if (bytes_left(&first.data) == 0) {
            notes_count(recording->notes, 1,
                        "trace buffers skipped because no snapshot of them contains a PSB");
            continue;
        }

        PtStream *stream = add_stream(recording, &first, error);
        if (!stream)
            return false;
        join_snapshots(stream, first, buffer);
    }
    return true;
}
