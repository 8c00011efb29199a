#include "decode/input/perf/buffers.h"

#include "decode/input/limits.h"
#include "decode/input/pt_stream.h"

enum {
    MOST_PADDING = 7,
    FINGERPRINT_SIZE = 64,
    MOST_COMPARISONS = 64, // keeps a buffer of identical blocks from taking quadratic time
};

static int compare_buffers(const void *left, const void *right)
{
    const TraceChunk *a = left, *b = right;
    return a->cpu != b->cpu ? (a->cpu > b->cpu) - (a->cpu < b->cpu) : (a->tid > b->tid) - (a->tid < b->tid);
}

static int compare_places(const void *left, const void *right)
{
    const TraceChunk *a = left, *b = right;
    int order = compare_buffers(a, b);
    return order != 0 ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

typedef struct {
    const TraceChunk *at;
    size_t count;
} Chunks;

static Chunks chunks_of(const GArray *array)
{
    return (Chunks){(const TraceChunk *)array->data, array->len};
}

static const TraceChunk *take(Chunks *chunks)
{
    chunks->count--;
    return chunks->at++;
}

static Chunks take_buffer(Chunks *chunks)
{
    Chunks buffer = {chunks->at, 0};
    for (; chunks->count > 0 && compare_buffers(buffer.at, chunks->at) == 0; buffer.count++)
        take(chunks);
    return buffer;
}

static PtStream *add_stream(Recording *recording, const TraceChunk *chunk, GError **error)
{
    return pt_stream_add(recording, chunk->cpu, NO_ID, chunk->tid, error);
}

static void append_between_losses(PtStream *stream, TraceChunk chunk, bool after_loss, Chunks *losses)
{
    TraceChunk end = chunk;
    end.offset += bytes_left(&chunk.data);
    while (losses->count > 0 && compare_places(losses->at, &end) < 0) {
        const TraceChunk *loss = take(losses);
        if (compare_places(loss, &chunk) < 0)
            continue;
        pt_stream_append(stream, bytes_cut(&chunk.data, loss->offset - chunk.offset), chunk.reference_tsc,
                         after_loss);
        chunk.offset = loss->offset;
        after_loss = true;
    }
    pt_stream_append(stream, chunk.data, chunk.reference_tsc, after_loss);
}

// perf pads each chunk to eight bytes, but the next one's offset does not count the padding.
static void join(PtStream *stream, Chunks buffer, Chunks *losses)
{
    for (bool after_loss = false; buffer.count > 0;) {
        TraceChunk chunk = *take(&buffer);
        uint64_t end = chunk.offset + bytes_left(&chunk.data),
                 next = buffer.count > 0 ? buffer.at->offset : end;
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
    g_array_sort(losses, compare_places);
    Chunks later_losses = chunks_of(losses);
    for (Chunks rest = chunks_of(chunks); rest.count > 0;) {
        PtStream *stream = add_stream(recording, rest.at, error);
        if (!stream)
            return false;
        join(stream, take_buffer(&rest), &later_losses);
    }
    return true;
}

// Padding cannot be told from zeros that were traced, so the later snapshot decides.
static Bytes without_last_zeros(Bytes data)
{
    while (bytes_left(&data) > 0 && data.end[-1] == 0)
        data.end--;
    return data;
}

// Until its PSBEND, and so perhaps without its time, one PSB looks like any other.
static bool has_whole_header(Bytes block)
{
    static const uint8_t psb_end[] = {0x02, 0x23};
    return memmem(block.at, bytes_left(&block), psb_end, sizeof psb_end) != NULL;
}

// The size of the longest end of `older` with which `newer` begins. Both begin with a PSB.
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

// A snapshot begins within some packet, and can only be read from its first PSB on. No data if none is left.
static TraceChunk take_snapshot(Chunks *buffer)
{
    TraceChunk snapshot = {.data = bytes_of(NULL, 0)};
    while (buffer->count > 0 && bytes_left(&snapshot.data) == 0) {
        snapshot = *take(buffer);
        pt_skip_to_psb(&snapshot.data);
    }
    return snapshot;
}

static void join_snapshots(PtStream *stream, TraceChunk snapshot, Chunks later)
{
    for (size_t seen = 0; bytes_left(&snapshot.data) > 0;) {
        TraceChunk next = take_snapshot(&later);
        size_t shared =
            bytes_left(&next.data) > 0 ? shared_size(without_last_zeros(snapshot.data), next.data) : 0;
        Bytes unseen = shared > 0 ? without_last_zeros(snapshot.data) : snapshot.data;
        bytes_skip(&unseen, seen);
        pt_stream_append(stream, unseen, snapshot.reference_tsc, seen == 0 && stream->size > 0);
        snapshot = next;
        seen = shared;
    }
}

bool buffers_join_snapshots(Recording *recording, GArray *chunks, GError **error)
{
    g_array_sort(chunks, compare_places);
    for (Chunks rest = chunks_of(chunks); rest.count > 0;) {
        Chunks buffer = take_buffer(&rest);
        TraceChunk first = take_snapshot(&buffer);
        if (bytes_left(&first.data) == 0) {
            notes_count(recording->notes, 1, "trace buffers skipped because no snapshot of them holds a PSB");
            continue;
        }
        PtStream *stream = add_stream(recording, &first, error);
        if (!stream)
            return false;
        join_snapshots(stream, first, buffer);
    }
    return true;
}
