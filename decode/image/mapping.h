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
    MAPPING_IN_PLACE,  // `origin`, which is mostly 0, is where the binary's own address 0 lies
} MappingKind;

typedef struct {
    uint64_t start, end, origin;
    Binary *binary;
    MappingKind kind;
    int32_t pid;
    Revision revision;
    bool is_huge; // its name says that it is on huge pages
} Mapping;

Mapping mapping_of_change(const TaskChange *change, Binary *binary);

// The size of a MAPPING_OF_MODULE is in its file, so this may open the file.
uint64_t mapping_end(const Mapping *mapping);

bool mapping_is_same_code(const Mapping *a, const Mapping *b);
// False only when [start, end) is known to contain none of the mapping's code.
bool mapping_may_have_code(const Mapping *mapping, uint64_t start, uint64_t end);

// Programs move their code to huge pages by copying it, and putting the copy at the same addresses. Whether
// `anonymous` is such a copy of `file`'s code. `file` is what lies at its start, or else just below that.
bool mapping_is_copy_of(const Mapping *anonymous, const Mapping *file);

// The part of [start, end) around `address` that has one bias.
Region mapping_region(const Mapping *mapping, uint64_t address, uint64_t start, uint64_t end);
