// Turns instructions and addresses into styled text, for the views that list code. These functions read
// binaries, so call them on a worker.
#pragma once

#include "decode/binary/probes.h"
#include "decode/image/image.h"
#include "decode/x86/instruction.h"
#include "ui/views/text/styled_text.h"

typedef struct {
    const Image *image;
    GStringChunk *strings; // owns the text that the functions make
} CodeWriter;

void code_add_address(CodeWriter writer, StyledText *styled, Place place);

// Adds where a branch at `from` leads: an address within the same function, and otherwise a name.
void code_add_target(CodeWriter writer, StyledText *styled, Place from, Place target);

// The target of a direct branch. NO_PLACE for all other instructions.
Place code_direct_target(Place place, Instruction instruction);

// Adds the mnemonic and the operands, with a direct branch's target as above. The binary must have the code.
void code_add_instruction(CodeWriter writer, StyledText *styled, Place place, Revision revision,
                          Instruction instruction, ExecutionMode mode);

// Lists the first `most` probes by number, as in "1, tax:2 +3". Probes of inlined functions have their names.
const char *code_list_probes(CodeWriter writer, const Probe *probes, size_t count, size_t most);

// These two read no binary. The caller frees the expanded text.
char *code_expand_tabs(const char *text);
const char *code_file_name(const char *path);
