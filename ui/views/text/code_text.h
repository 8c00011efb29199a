// Code in words, for the views that list it. Binaries are read on the way, so use a worker.
#pragma once

#include "decode/binary/probes.h"
#include "decode/image/image.h"
#include "decode/x86/instruction.h"
#include "ui/views/text/styled_text.h"

typedef struct {
    const Image *image;
    GStringChunk *strings; // holds the text
} CodeWriter;

void code_add_address(CodeWriter writer, StyledText *styled, Place place);

// Where a branch at `from` leads: an address within the same function, and otherwise a name.
void code_add_target(CodeWriter writer, StyledText *styled, Place from, Place target);

// NO_PLACE for all but direct branches.
Place code_direct_target(Place place, Instruction instruction);

// Its mnemonic and operands, with a direct branch's target as above. Its binary must have the code.
void code_add_instruction(CodeWriter writer, StyledText *styled, Place place, Instruction instruction,
                          ExecutionMode mode);

// As in "1, tax:2 +3": the first `most` by number, those of inlined functions with their names.
const char *code_list_probes(CodeWriter writer, const Probe *probes, size_t count, size_t most);

// These two read nothing. The caller frees the expanded text.
char *code_expand_tabs(const char *text);
const char *code_file_name(const char *path);
