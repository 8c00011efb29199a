// A file of code that the recording maps. It is looked for, and each of its tables is read, at first use.
// Any thread may call these functions. What they return lives as long as the image.
// Addresses are those of places: the ELF's own.
#pragma once

#include "decode/image/place.h"
#include "decode/input/recording.h"

typedef struct Binary Binary;

typedef enum {
    BINARY_FOUND,
    BINARY_MISSING,
    BINARY_MISMATCHED, // only files with another build id were found; it counts as missing
} BinaryStatus;

typedef enum {
    BINARY_FILE,
    BINARY_KERNEL, // the kernel or one of its modules
    BINARY_VDSO,
    BINARY_ANONYMOUS, // JIT code and the like: at most names, never bytes
    BINARY_MEMORY,    // from --memory
    BINARY_UNMAPPED,
} BinaryKind;

typedef struct {
    BinaryId id;
    BinaryKind kind;
    BinaryStatus status;
    const char *path;     // as recorded
    const char *name;     // its last component
    const char *build_id; // in hex: the recorded one, else the found file's, else NULL
    const char *found_at; // NULL unless found
    GPtrArray *tried;     // const char *: "PATH: why not" for each place that was looked in
    const char *remedy;   // the option that would mend it; NULL when found
    bool is_main;         // some process's main executable
    bool was_given;       // by --binary
    bool is_verified;     // a recorded build id matched the file's
    bool is_32_bit;
} BinaryInfo;

const BinaryInfo *binary_info(Binary *binary);
const char *binary_status_name(BinaryStatus status);

// The bytes from `address` to the end of its segment; NULL when there are none.
const uint8_t *binary_code(Binary *binary, uint64_t address, size_t *size);

typedef enum {
    ROLE_ORDINARY,
    ROLE_STUB,        // only passes control on: a PLT entry, a retpoline or return thunk
    ROLE_LAZY_STUB,   // the PLT's header, which enters the dynamic linker's resolver
    ROLE_TASK_SWITCH, // the kernel's __switch_to
} FunctionRole;

// One contiguous part of a function.
typedef struct {
    uint64_t start, end;
    uint64_t entry;     // of the function it belongs to: differs from `start` for a .cold or other split part
    const char *symbol; // as in the file; NULL when only the unwind tables know the function
    FunctionRole role;
} Function;

// Parts never overlap. NULL when none holds the address.
const Function *binary_function_at(Binary *binary, uint64_t address);
// All parts, by address.
const Function *binary_functions(Binary *binary, size_t *count);

// Where an exception thrown through the call at `address` lands in its function; 0 if nowhere or unknown.
uint64_t binary_landing_pad(Binary *binary, uint64_t address);

typedef struct {
    const char *name;
    uint64_t address, size;
    uint32_t section; // index into binary_sections()
    bool is_function;
} Symbol;

typedef struct {
    const char *name;
    uint64_t address, size;
    const uint8_t *bytes; // NULL when the file holds none
    bool is_executable;
} Section;

// Every defined symbol, aliases and data included, by address.
const Symbol *binary_symbols(Binary *binary, size_t *count);
const Section *binary_sections(Binary *binary, size_t *count);
// Also looks in a separate debug file. NULL when absent.
const Section *binary_section(Binary *binary, const char *name);
