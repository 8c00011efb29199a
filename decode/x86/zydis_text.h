// The text of the instructions that capstone 4 lacks or gets wrong, from Zydis but in capstone's style.
#pragma once

#include "decode/x86/instruction.h"

// NULL if Zydis does not know the instruction. With `only_preferred`, also NULL if capstone's text can be
// trusted. The caller frees the text.
char *zydis_text(const uint8_t *bytes, size_t length, uint64_t address, ExecutionMode mode,
                 bool only_preferred);
