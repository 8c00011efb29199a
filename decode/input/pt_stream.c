#include "decode/input/pt_stream.h"

#include "decode/input/limits.h"
#include "decode/input/psb.h"

static GArray *pieces_new(void)
{
    return g_array_new(false, false, sizeof(PtPiece));
}

PtStream *pt_stream_add(Recording *recording, int32_t cpu, int32_t pid, int32_t tid, GError **error)
{
    if (recording->streams->len == MOST_STREAMS) {
        error_fail(error, "%s: more than the limit of %d trace buffers", recording->path, MOST_STREAMS);
        return NULL;
    }

    PtStream stream = {.cpu = cpu, .pid = pid, .tid = tid, .pieces = pieces_new()};
    g_array_append_val(recording->streams, stream);
    return &g_array_index(recording->streams, PtStream, recording->streams->len - 1);
}

void pt_stream_append(PtStream *stream, Bytes data, uint64_t reference_tsc, bool after_loss)
{
    PtPiece piece = {
        .bytes = data.at,
        .size = bytes_left(&data),
        .offset = stream->size,
        .reference_tsc = reference_tsc,
        .after_loss = after_loss,
    };
    if (piece.size == 0)
        return;

    g_array_append_val(stream->pieces, piece);
    stream->size += piece.size;
}

bool pt_skip_to_psb(Bytes *data)
{
    g_autoptr(GArray) pieces = pieces_new();
    PtStream stream = {.pieces = pieces};
    pt_stream_append(&stream, *data, 0, false);

    uint64_t offset = psb_find_from(&stream, 0);
    bytes_skip(data, MIN(offset, bytes_left(data)));
    return offset != NO_OFFSET;
}

void pt_assume_settings(Recording *recording)
{
    Event event = {.name = "intel_pt", .is_pt = true};
    g_array_append_val(recording->events, event);
    recording->pt.has_flow = recording->pt.has_tsc = true;
}
