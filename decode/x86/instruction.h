// The length and class of x86 instructions, from libipt, and their text, from capstone and Zydis.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    MODE_64_BIT,
    MODE_32_BIT,
    MODE_16_BIT,
} ExecutionMode;

typedef enum {
    INSTRUCTION_PLAIN,
    INSTRUCTION_CONDITIONAL,
    INSTRUCTION_JUMP,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_RETURN,
    INSTRUCTION_FAR_CALL,   // syscall, int and the like
    INSTRUCTION_FAR_RETURN, // sysret, iret and the like
    INSTRUCTION_FAR_JUMP,
    INSTRUCTION_PTWRITE,
} InstructionClass;

typedef struct {
    int32_t displacement; // of a conditional, jump or call: its target, counted from the instruction's end
    uint8_t length;
    uint8_t class; // InstructionClass
} Instruction;

// One thread at a time may use a reader.
typedef struct InstructionReader InstructionReader;

InstructionReader *instruction_reader_new(void);
void instruction_reader_free(InstructionReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InstructionReader, instruction_reader_free)

// Reads up to and including the first instruction that is not plain, and at most `capacity` of them.
// Stops before bytes that are not a whole instruction. Returns how many it read.
size_t instruction_read(InstructionReader *reader, const uint8_t *bytes, size_t size, ExecutionMode mode,
                        Instruction *instructions, size_t capacity);

// Intel syntax, as in "mov rdi, rax"; the bytes in hex for an instruction that neither library knows.
// Any thread may call it. The caller frees the text.
char *instruction_text(const uint8_t *bytes, size_t length, uint64_t address, ExecutionMode mode);
