#include "decode/elf/decompress.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define GUESSED_EXPANSION 8
#define LARGEST_GUESS (UINT64_C(1) << 30)

typedef enum {
    UNPACKED,
    UNPACK_NEEDS_ROOM,
    UNPACK_FAILED,
} Unpacking;

// Each of these unpacks into `out`, whose room *size is, and leaves there how much of it is filled.

static Unpacking unpack_zlib(Bytes packed, uint8_t *out, size_t *size)
{
    enum {
        ZLIB_OR_GZIP = MAX_WBITS + 32
    };
    z_stream stream = {
        .next_in = (uint8_t *)packed.at,
        .avail_in = (uInt)MIN(bytes_left(&packed), UINT_MAX),
        .next_out = out,
        .avail_out = (uInt)MIN(*size, UINT_MAX),
    };
    if (inflateInit2(&stream, ZLIB_OR_GZIP) != Z_OK)
        return UNPACK_FAILED;
    int status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);

    *size = stream.total_out;
    if (status == Z_STREAM_END)
        return UNPACKED;
    return status == Z_BUF_ERROR && stream.avail_out == 0 ? UNPACK_NEEDS_ROOM : UNPACK_FAILED;
}

static Unpacking unpack_zstd(Bytes packed, uint8_t *out, size_t *size)
{
    *size = ZSTD_decompress(out, *size, packed.at, bytes_left(&packed));
    if (!ZSTD_isError(*size))
        return UNPACKED;
    return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? UNPACK_NEEDS_ROOM : UNPACK_FAILED;
}

static Unpacking unpack_xz(Bytes packed, uint8_t *out, size_t *size)
{
    uint64_t most_memory = LARGEST_GUESS;
    size_t read = 0, room = *size;
    *size = 0;
    lzma_ret status = lzma_stream_buffer_decode(&most_memory, 0, NULL, packed.at, &read, bytes_left(&packed),
                                                out, size, room);
    if (status == LZMA_OK)
        return UNPACKED;
    return status == LZMA_BUF_ERROR ? UNPACK_NEEDS_ROOM : UNPACK_FAILED;
}

static bool begins_with(Bytes content, const char *magic)
{
    return bytes_left(&content) >= strlen(magic) && memcmp(content.at, magic, strlen(magic)) == 0;
}

Compression decompress_recognise(Bytes content)
{
    if (begins_with(content, "\x1f\x8b"))
        return COMPRESSION_ZLIB;
    if (begins_with(content, "\x28\xb5\x2f\xfd"))
        return COMPRESSION_ZSTD;
    return begins_with(content, "\3757zXZ") ? COMPRESSION_XZ : COMPRESSION_NONE;
}

GBytes *decompress(Compression compression, Bytes packed, uint64_t size)
{
    static Unpacking (*const unpackers[])(Bytes, uint8_t *, size_t *) = {
        [COMPRESSION_ZLIB] = unpack_zlib, [COMPRESSION_ZSTD] = unpack_zstd, [COMPRESSION_XZ] = unpack_xz};
    g_assert(compression != COMPRESSION_NONE);

    for (uint64_t room = size ? size : GUESSED_EXPANSION * bytes_left(&packed);; room *= 2) {
        g_autofree uint8_t *out = g_try_malloc(room);
        size_t filled = room;
        Unpacking result = out ? unpackers[compression](packed, out, &filled) : UNPACK_FAILED;
        if (result == UNPACKED && (!size || filled == size))
            return g_bytes_new_take(g_steal_pointer(&out), filled);
        if (result != UNPACK_NEEDS_ROOM || size || room > LARGEST_GUESS)
            return NULL;
    }
}
