// The generated code of one process, put together from the pieces that a software recording has saved.
//
// A JIT rewrites its code and reuses addresses, so one place can have several sets of bytes. Each byte's
// first value is the binary's own, revision 0. A piece that differs from that is a revision by itself.
#pragma once

#include "decode/elf/elf_types.h"
#include "decode/place.h"

typedef struct SavedCode SavedCode;

SavedCode *saved_code_new(void);
void saved_code_free(SavedCode *code);

// Returns the piece's revision. `overhang` more bytes follow it, for an instruction that begins in it and
// ends beyond. The bytes must outlive `code`.
Revision saved_code_add(SavedCode *code, uint64_t address, const uint8_t *bytes, uint64_t size,
                        uint64_t overhang);

// Revision 0 as Segment, by address, which is their offset too. One may reach past the start of the next.
GArray *saved_code_segments(const SavedCode *code);
// The bytes of a later revision from `address` on; NULL outside it.
const uint8_t *saved_code_revised(const SavedCode *code, Revision revision, uint64_t address, size_t *size);
