// Some versions of perf print a frame as an offset in its file, and `brstackoff` does so for branch entries.
// Where the line names that file, its mapping gives the run-time address back.
#pragma once

#include "decode/input/script/address.h"
#include "decode/input/storage.h"

typedef struct FileOffsets FileOffsets;

FileOffsets *file_offsets_new(const Recording *recording);
void file_offsets_free(FileOffsets *offsets);

// Positive if the number fits its file only as an offset, negative if only as an address, else 0.
int file_offsets_vote(const FileOffsets *offsets, PrintedAddress printed);

// The run-time address, or the number unchanged if the mappings do not tell.
uint64_t file_offsets_resolve(const FileOffsets *offsets, PrintedAddress printed, int32_t pid, uint64_t time);
