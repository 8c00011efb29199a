// A file of code that the recording maps. The file is looked for, and each of its tables read, at first use.
// Any thread may call these functions, and what they return lives as long as the image.
// Addresses are the ELF file's own (link-time) ones, as in a Place.
#pragma once

#include "decode/binary/binary_types.h"
#include "decode/elf/elf_types.h"
#include "decode/input/recording.h"
#include "decode/x86/instruction.h"

const BinaryInfo *binary_info(Binary *binary);
ExecutionMode binary_mode(Binary *binary);
// Whether a JIT made the code.
bool binary_is_generated(const Binary *binary);
const char *binary_status_name(BinaryStatus status);

// NULL unless the binary was found.
ElfFile *binary_file(Binary *binary);
// The separate file with the symbols or DWARF that were stripped from the binary, or NULL.
ElfFile *binary_debug_file(Binary *binary);

// Asks debuginfod for one of the binary's source files, and gives the copy's path or NULL. The caller frees
// it.
char *binary_download_source(Binary *binary, const char *path);

// The executable segments, by file offset. None unless the binary was found.
const Segment *binary_segments(Binary *binary, size_t *count);
// False for an offset outside the executable segments. In a missing binary, an offset is its own address.
bool binary_address_of_offset(Binary *binary, uint64_t file_offset, uint64_t *address);

// The bytes from `address` to the end of its executable segment; NULL if there is no x86 code there.
const uint8_t *binary_code(Binary *binary, uint64_t address, size_t *size);
// The same for code that may have been rewritten.
const uint8_t *binary_revised_code(Binary *binary, Revision revision, uint64_t address, size_t *size);

// The kernel patches its code as it runs, and binary_code() has it only as it was copied. This is how many
// bytes lie before the first instruction from `address` on that may have changed; UINT64_MAX if none has.
uint64_t binary_distance_to_patch(Binary *binary, uint64_t address);
// The instruction at an address whose distance is 0, as it was at `time`.
PatchedCode binary_patched_code(Binary *binary, uint64_t address, uint64_t time);

// Every defined symbol, aliases and data included, by address. The symbols of sections are named "".
const Symbol *binary_symbols(Binary *binary, size_t *count);
// Section 0 is empty. A file without sections gets a nameless one for each executable segment.
const Section *binary_sections(Binary *binary, size_t *count);
// Also looks in a separate debug file. NULL when absent.
const Section *binary_section(Binary *binary, const char *name);

// The parts of all functions, by address. They never overlap.
const Function *binary_functions(Binary *binary, size_t *count);
// The part that contains `address`, or NULL.
const Function *binary_function_at(Binary *binary, uint64_t address);

// The display name, interned. `function` must be one of binary_functions().
const char *binary_function_name(Binary *binary, const Function *function);
// A name for code that has none, as in "libc.so.6+0x2a1b0". Interned.
const char *binary_address_name(const Binary *binary, uint64_t address);

// Where an exception thrown through the call at `address` lands in its function; 0 if nowhere or unknown.
uint64_t binary_landing_pad(Binary *binary, uint64_t address);

// Whether the unwind tables find the frame through rbp just before the instruction runs. Not cached.
FramePointer binary_frame_pointer(Binary *binary, uint64_t address);
