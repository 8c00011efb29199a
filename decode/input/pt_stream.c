#include "decode/input/pt_stream.h"

PtStream *pt_stream_add(Recording *recording, int32_t cpu, int32_t pid, int32_t tid)
{
    PtStream stream = {
        .cpu = cpu, .pid = pid, .tid = tid, .pieces = g_array_new(false, false, sizeof(PtPiece))};
    g_array_append_val(recording->streams, stream);
    return &g_array_index(recording->streams, PtStream, recording->streams->len - 1);
}

void pt_stream_append(PtStream *stream, Bytes data, uint64_t reference_tsc, bool after_loss)
{
    PtPiece piece = {data.at, bytes_left(&data), stream->size, reference_tsc, after_loss};
    if (piece.size == 0)
        return;
    g_array_append_val(stream->pieces, piece);
    stream->size += piece.size;
}
