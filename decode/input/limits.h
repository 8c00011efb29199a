// Limits on what a trace may contain, far above real use. docs/inputs.md lists them.
#pragma once

enum {
    MOST_EVENTS = 1 << 16,
    MOST_STREAMS = 1 << 18,
    MOST_DATA_FILES = 1 << 14,
    MOST_RECORDS = 1 << 30,
    MOST_EXPANSION = 10000, // of compressed records, as a multiple of the file's size
    MOST_JSON_SIZE = 64 << 20,
    MOST_BYTES_BEFORE_PSB = 256 << 20,
};
