// What is known about a binary once the search for its file has ended.
#pragma once

#include "decode/place.h"

#include <glib.h>
#include <stdbool.h>

typedef struct Binary Binary;

#define LONGEST_INSTRUCTION 15

// An instruction that the kernel patched, as it was at some time.
typedef struct {
    uint8_t bytes[LONGEST_INSTRUCTION];
    size_t size;      // how many of them are known
    uint32_t version; // above 0; the same for all times between two patches
} PatchedCode;

typedef enum {
    BINARY_FOUND,
    BINARY_MISSING,
    BINARY_MISMATCHED, // only files with another build id were found; it counts as missing
} BinaryStatus;

typedef enum {
    BINARY_FILE,
    BINARY_KERNEL, // the kernel or one of its modules
    BINARY_VDSO,
    BINARY_ANONYMOUS, // JIT code and the like, which has bytes only from a jitdump file
    BINARY_MEMORY,    // bytes without a file: from --memory, or generated code that the recording saved
    BINARY_UNMAPPED,
} BinaryKind;

typedef struct {
    BinaryId id;
    BinaryKind kind;
    BinaryStatus status;
    const char *path;     // as recorded
    const char *name;     // the last component of the path
    const char *build_id; // in hex: the recorded one, else the found file's, else NULL
    const char *found_at; // NULL unless found
    GPtrArray *tried;     // const char *: "PATH: why not" for each place that was looked in
    const char *remedy;   // the option that would fix it; NULL when found
    bool is_main;         // some process's main executable
    bool was_given;       // by --binary
    bool is_mapped;       // false for a --binary that matches nothing in the recording
    bool is_verified;     // a recorded build id matched the file's
    bool is_32_bit;
} BinaryInfo;
