// Unpacks compressed sections and files in memory.
#pragma once

#include "decode/bytes.h"

#include <glib.h>

typedef enum {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB, // or gzip
    COMPRESSION_ZSTD,
    COMPRESSION_XZ,
} Compression;

// By a file's first bytes.
Compression decompress_recognise(Bytes content);

// `size` is that of the result, or 0 if it is not known. NULL if the bytes are damaged or give another size.
GBytes *decompress(Compression compression, Bytes packed, uint64_t size);
