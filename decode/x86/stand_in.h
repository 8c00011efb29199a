// libipt 2.0 predates APX, FRED, user interrupts and the newer VEX and EVEX opcode maps. For such a 64-bit
// instruction, this makes an older one of the same class, whose length differs by a known amount.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t bytes[16];   // the older instruction, followed by whatever fills the array
    size_t extra_length; // by which the real instruction is longer
} StandIn;

// `prefixes` is the number of legacy and REX prefixes at the start. False if libipt knows the instruction.
bool stand_in_make(const uint8_t *bytes, size_t size, size_t prefixes, StandIn *stand_in);

// Whether the bytes after any prefixes begin APX's JMPABS: three bytes, and then the 64-bit target.
bool stand_in_is_jmpabs(const uint8_t *bytes, size_t size);
#define JMPABS_LENGTH 11
