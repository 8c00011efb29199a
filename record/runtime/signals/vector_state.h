// The x87, SSE, AVX and AMX registers, which stay the program's throughout, in signal frames.
#pragma once

#include "record/runtime/thread/signal_state.h"

#include <stddef.h>

enum {
    VECTOR_STATE_ALIGNMENT = 64,
    VECTOR_LAYOUT_OFFSET = 464,
    MAX_VECTOR_STATE_SIZE = 16 << 10,
};

size_t vector_state_size(const VectorLayout *layout);
// Saves the registers as the kernel would. False if the memory cannot be written.
bool vector_state_save(const VectorLayout *layout, uint64_t address);
// Gives them the values that a signal handler starts with.
void vector_state_reset(const VectorLayout *layout);
