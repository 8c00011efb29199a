// The instructions that make up one unit.
#pragma once

#include "record/runtime/cache/cache.h"

enum {
    MAX_SOURCE_INSTRUCTIONS = 96
};

typedef struct {
    uint64_t pc;
    size_t size, count;
    bool is_generated;
    bool meets_trigger; // right after the last instruction
    Instruction instructions[MAX_SOURCE_INSTRUCTIONS];
    // A copy, as another thread may be writing the original. It is padded for the decoder.
    uint8_t bytes[MAX_SOURCE_SIZE + 33];
} Source;

// Reads from `pc` up to the first instruction that does not go on to the next, or a limit. False if not even
// one can be fetched; `size` then counts the bytes that could. Needs the lock.
bool source_read(Source *source, const Thread *thread, uint64_t pc);
