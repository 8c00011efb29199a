// The translation of each kind of instruction.
#pragma once

#include "record/runtime/translate/builder.h"

// Builds the instruction at the builder's pc, whose `bytes` are padded. A call must be a unit of its own.
void build_instruction(Builder *builder, const Instruction *instruction, const uint8_t *bytes);

// Ends the unit with a jump to the unit for `target`.
void build_jump_to_entry(Builder *builder, uint64_t target, EntryKind entry);
// Ends the unit with an exit for the runtime to act on, at the builder's pc.
void build_request(Builder *builder, ExitKind kind, uint8_t size);
