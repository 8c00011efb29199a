#include "model/export/protobuf.h"

#include <zlib.h>

#define CHUNK_SIZE 65536
#define GZIP_WINDOW_BITS (MAX_WBITS + 16) // the 16 asks zlib for a gzip header

enum {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2
};

struct ProtobufFile {
    FILE *out;
    z_stream gzip;
    GString *pending;
};

void protobuf_add_varint(GString *bytes, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(bytes, (char)(value | 0x80));
    g_string_append_c(bytes, (char)value);
}

void protobuf_add_number(GString *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    protobuf_add_varint(message, field << 3 | WIRE_VARINT);
    protobuf_add_varint(message, value);
}

void protobuf_move(GString *message, unsigned field, GString *contents)
{
    protobuf_add_varint(message, field << 3 | WIRE_BYTES);
    protobuf_add_varint(message, contents->len);
    g_string_append_len(message, contents->str, (gssize)contents->len);
    g_string_truncate(contents, 0);
}

ProtobufFile *protobuf_file_new(FILE *out)
{
    ProtobufFile *file = g_new0(ProtobufFile, 1);
    file->out = out;
    file->pending = g_string_new(NULL);

    if (deflateInit2(&file->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("no memory for compression");
    return file;
}

static void write_pending(ProtobufFile *file, int flush)
{
    uint8_t chunk[CHUNK_SIZE];
    file->gzip.next_in = (uint8_t *)file->pending->str;
    file->gzip.avail_in = (uInt)file->pending->len;

    do {
        file->gzip.next_out = chunk;
        file->gzip.avail_out = sizeof chunk;
        deflate(&file->gzip, flush);
        fwrite(chunk, 1, sizeof chunk - file->gzip.avail_out, file->out);
    } while (file->gzip.avail_out == 0);

    g_string_truncate(file->pending, 0);
}

void protobuf_file_close(ProtobufFile *file)
{
    write_pending(file, Z_FINISH);
    deflateEnd(&file->gzip);
    g_string_free(file->pending, true);
    g_free(file);
}

void protobuf_file_move(ProtobufFile *file, unsigned field, GString *contents)
{
    protobuf_move(file->pending, field, contents);
    if (file->pending->len >= CHUNK_SIZE)
        write_pending(file, Z_NO_FLUSH);
}
