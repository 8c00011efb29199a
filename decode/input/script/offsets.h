// Some versions of perf print a frame as an offset in its file. Where the line names that file, its mapping
// gives the run-time address back.
#pragma once

#include "decode/input/storage.h"

typedef struct FileOffsets FileOffsets;

FileOffsets *file_offsets_new(const Recording *recording);
void file_offsets_free(FileOffsets *offsets);

// The frame as printed: its number, and the symbol and "(FILE)" after it.
typedef struct {
    uint64_t number;
    Bytes label;
} PrintedFrame;

// Positive if the frame fits its file only as an offset, negative if only as an address, else 0.
int file_offsets_vote(const FileOffsets *offsets, PrintedFrame frame);

// The frame's run-time address, or its number unchanged if the mappings do not tell.
uint64_t file_offsets_resolve(const FileOffsets *offsets, PrintedFrame frame, int32_t pid, uint64_t time);
