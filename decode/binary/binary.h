// A file of code that the recording maps. It is looked for, and each of its tables is read, at first use.
// Any thread may call these functions. What they return lives as long as the image.
// Addresses are those of places: the ELF's own.
#pragma once

#include "decode/input/recording.h"
#include "decode/place.h"
#include "decode/x86/instruction.h"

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
    bool is_mapped;       // false for a --binary that matches nothing in the recording
    bool is_verified;     // a recorded build id matched the file's
    bool is_32_bit;
} BinaryInfo;

const BinaryInfo *binary_info(Binary *binary);
ExecutionMode binary_mode(Binary *binary);
const char *binary_status_name(BinaryStatus status);

typedef struct {
    uint64_t offset, address, size;
    const uint8_t *bytes;
} Segment;

// The executable segments, by file offset. None unless the binary was found.
const Segment *binary_segments(Binary *binary, size_t *count);
// False for an offset outside them. In a missing binary, an offset is its own address.
bool binary_address_of_offset(Binary *binary, uint64_t file_offset, uint64_t *address);

// The bytes from `address` to the end of its executable segment; NULL when there are none, or none for x86.
const uint8_t *binary_code(Binary *binary, uint64_t address, size_t *size);

typedef enum {
    FUNCTION_ORDINARY,
    FUNCTION_STUB,        // only passes control on: a PLT entry, a retpoline or return thunk
    FUNCTION_LAZY_STUB,   // the PLT's header, which enters the dynamic linker's resolver
    FUNCTION_TASK_SWITCH, // the kernel's __switch_to
} FunctionRole;

// In stripped code, a part that starts with a frame already set up belongs to some other function, but
// nothing says to which. A jump into such a part stays in the current frame.
#define UNKNOWN_ENTRY 0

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

typedef enum {
    FRAME_POINTER_UNKNOWN,
    FRAME_POINTER_SET,
    FRAME_POINTER_UNSET,
} FramePointer;

// Whether the unwind tables find the frame through rbp just before the instruction runs. Not cached.
FramePointer binary_frame_pointer(Binary *binary, uint64_t address);

typedef enum {
    BINDING_GLOBAL,
    BINDING_WEAK,
    BINDING_LOCAL,
    BINDING_OLD_VERSION, // kept only for programs that were linked long ago
} SymbolBinding;

typedef struct {
    uint64_t address, size;
    const char *name;
    uint32_t section; // index into binary_sections(); 0 for none
    uint32_t unit;    // tells apart the object files of static symbols; 0 for the others
    uint8_t binding;  // SymbolBinding
    bool is_function;
    bool is_label; // has no type, as is common in assembly
} Symbol;

typedef struct {
    const char *name;
    uint64_t address, size;
    const uint8_t *bytes; // NULL when the file holds none
    bool is_executable;
} Section;

// Every defined symbol, aliases and data included, by address. Those of sections are named "".
const Symbol *binary_symbols(Binary *binary, size_t *count);
// Section 0 is empty. A file without sections gets a nameless one for each executable segment.
const Section *binary_sections(Binary *binary, size_t *count);
// Also looks in a separate debug file. NULL when absent.
const Section *binary_section(Binary *binary, const char *name);
