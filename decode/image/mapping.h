// Where a binary lies in memory, and how run-time addresses there turn into its own.
#pragma once

#include "decode/binary/binary.h"

// Run-time addresses in [start, end) are the places of `binary` at address - bias.
typedef struct {
    uint64_t start, end, bias;
    BinaryId binary;
    Revision revision;
} Region;

typedef enum {
    MAPPING_OF_FILE,   // `origin` is where the file's first byte would lie
    MAPPING_OF_MODULE, // `origin` is where the file's lowest segment lies
    MAPPING_IN_PLACE,  // run-time addresses are the binary's own
} MappingKind;

typedef struct {
    uint64_t start, end, origin;
    Binary *binary;
    MappingKind kind;
    int32_t pid;
    Revision revision;
} Mapping;

Mapping mapping_of_change(const TaskChange *change, Binary *binary);

// The size of a MAPPING_OF_MODULE is in its file, so this may open the file.
uint64_t mapping_end(const Mapping *mapping);

bool mapping_is_same_code(const Mapping *a, const Mapping *b);
// False only when [start, end) is known to contain none of the mapping's code.
bool mapping_may_have_code(const Mapping *mapping, uint64_t start, uint64_t end);

// The part of [start, end) around `address` that has one bias.
Region mapping_region(const Mapping *mapping, uint64_t address, uint64_t start, uint64_t end);
