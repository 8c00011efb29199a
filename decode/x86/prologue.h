// Recognises the code with which a function sets up its frame. A JIT's symbols name only the first of a
// function's entries, so this is what tells the others from its exception handlers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Whether one of these 64-bit instructions saves the caller's rbp on the stack. `lengths` has their sizes.
bool prologue_saves_frame_pointer(const uint8_t *code, const uint8_t *lengths, size_t count);
