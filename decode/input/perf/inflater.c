#include "decode/input/perf/inflater.h"

#include "decode/input/limits.h"

#include <zstd.h>

struct Inflater {
    Recording *recording;
    ZSTD_DStream *stream;
    FILE *spool;
    uint64_t size, most_size;
    bool is_damaged;
    uint8_t buffer[ZSTD_BLOCKSIZE_MAX];
};

Inflater *inflater_new(Recording *recording, uint64_t file_size, GError **error)
{
    FILE *spool = storage_new_spool(recording->path, error);
    if (!spool)
        return NULL;

    Inflater *inflater = g_new0(Inflater, 1);
    inflater->recording = recording;
    inflater->stream = ZSTD_createDStream();
    inflater->spool = spool;
    inflater->most_size = file_size * MOST_EXPANSION;
    return inflater;
}

void inflater_free(Inflater *inflater)
{
    if (!inflater)
        return;
    g_clear_pointer(&inflater->spool, fclose);
    ZSTD_freeDStream(inflater->stream);
    g_free(inflater);
}

bool inflater_feed(Inflater *inflater, Bytes piece, GError **error)
{
    ZSTD_inBuffer in = {.src = piece.at, .size = bytes_left(&piece)};
    bool has_more = in.size > 0;
    while (has_more && !inflater->is_damaged && !ferror(inflater->spool)) {
        ZSTD_outBuffer out = {.dst = inflater->buffer, .size = sizeof inflater->buffer};
        inflater->is_damaged = ZSTD_isError(ZSTD_decompressStream(inflater->stream, &out, &in));
        inflater->size += fwrite(out.dst, 1, out.pos, inflater->spool);
        if (inflater->size > inflater->most_size)
            return error_fail(error,
                              "%s: its compressed records expand past the limit of %d times the file's size",
                              inflater->recording->path, MOST_EXPANSION);
        has_more = in.pos < in.size || out.pos == out.size;
    }

    if (inflater->is_damaged)
        notes_count(inflater->recording->notes, in.size - in.pos,
                    "compressed bytes not read because they, or those before them, are damaged");
    return true;
}

bool inflater_finish(Inflater *inflater, Bytes *records, GError **error)
{
    g_autoptr(GBytes) content =
        storage_map_spool(g_steal_pointer(&inflater->spool), inflater->recording->path, error);
    if (!content)
        return false;
    *records = storage_keep(inflater->recording, content);
    return true;
}
