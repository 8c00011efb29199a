// The plain facts that are read from an ELF file: segments, sections, symbols and functions.
#pragma once

#include "decode/sorted.h"

typedef struct ElfFile ElfFile;

// A loadable segment with code.
typedef struct {
    uint64_t offset; // in the file
    uint64_t address, size;
    const uint8_t *bytes;
} Segment;
ASSERT_SORTED_BY(Segment, offset);

typedef struct {
    const char *name;
    uint64_t address, size;
    const uint8_t *bytes; // NULL when the file contains none
    uint64_t alignment;
    bool is_executable;
    bool is_compressed; // `size` and `bytes` are those of the compressed form
} Section;

// Of several names for one address, the one with the earlier binding is preferred.
typedef enum {
    BINDING_GLOBAL,
    BINDING_WEAK,
    BINDING_LOCAL,
    BINDING_OLD_VERSION, // kept only for programs that were linked long ago
} SymbolBinding;

typedef struct {
    uint64_t address, size;
    const char *name;
    uint32_t section; // an index into the binary's sections; 0 for none
    uint32_t unit;    // tells apart the object files of static symbols; 0 for other symbols
    uint8_t binding;  // SymbolBinding
    bool is_function;
    bool is_label; // has no type, as is common in assembly
} Symbol;
ASSERT_SORTED_BY(Symbol, address);

typedef enum {
    FUNCTION_ORDINARY,
    FUNCTION_STUB,        // only passes control on: a PLT entry, a retpoline or a return thunk
    FUNCTION_LAZY_STUB,   // the PLT's header, which enters the dynamic linker's resolver
    FUNCTION_TASK_SWITCH, // the kernel's __switch_to
} FunctionRole;

// The `entry` of a part whose function is not known. In stripped code, a part that starts with its frame
// already set up belongs to another function, but nothing says which. A jump there stays in the same frame.
#define UNKNOWN_ENTRY 0

// One contiguous part of a function.
typedef struct {
    uint64_t start, end;
    uint64_t entry;     // of the whole function: differs from `start` for a .cold or other split part
    const char *symbol; // as in the file; NULL when only the unwind tables know the function
    FunctionRole role;
} Function;
ASSERT_SORTED_BY(Function, start);

// Whether rbp points at the current function's frame.
typedef enum {
    FRAME_POINTER_UNKNOWN,
    FRAME_POINTER_SET,
    FRAME_POINTER_UNSET,
} FramePointer;
