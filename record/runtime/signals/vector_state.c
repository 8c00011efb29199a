#include "record/runtime/signals/vector_state.h"

#include "record/runtime/thread/program_memory.h"

#include <string.h>

enum {
    // These mark a frame that has more than fxsave's part.
    XSAVE_START_MAGIC = 0x46505853,
    XSAVE_END_MAGIC = 0x46505845,
    FXSAVE_SIZE = 512,
    X87_AND_SSE_FEATURES = 3,
    PROTECTION_KEY_FEATURE = 1 << 9,
};

// With an empty xsave header after it, which stands for the initial state of all features.
typedef struct {
    _Alignas(VECTOR_STATE_ALIGNMENT) struct _libc_fpstate fxsave;
    uint8_t rest[MAX_VECTOR_STATE_SIZE - FXSAVE_SIZE];
} VectorState;

static const VectorState INITIAL_STATE = {.fxsave = {.cwd = 0x37f, .mxcsr = 0x1f80}};

static bool has_xsave(const VectorLayout *layout)
{
    return layout->magic == XSAVE_START_MAGIC;
}

size_t vector_state_size(const VectorLayout *layout)
{
    return has_xsave(layout) ? layout->frame_size : FXSAVE_SIZE;
}

bool vector_state_save(const VectorLayout *layout, uint64_t address)
{
    // This tries the memory out, and clears the header, which xsave does not.
    size_t size = vector_state_size(layout);
    if (size > sizeof INITIAL_STATE || !program_write(address, &INITIAL_STATE, size))
        return false;

    uint8_t *state = (uint8_t *)address;
    if (has_xsave(layout)) {
        __asm__ volatile("xsave64 (%0)"
                         :
                         : "r"(state), "a"(layout->features), "d"(layout->features >> 32)
                         : "memory");
        memcpy(state + layout->xsave_size, &(uint32_t){XSAVE_END_MAGIC}, sizeof(uint32_t));
        // Handlers that know only the old part expect their changes to it to count.
        state[FXSAVE_SIZE] |= X87_AND_SSE_FEATURES;
    } else {
        __asm__ volatile("fxsave64 (%0)" : : "r"(state) : "memory");
    }

    memcpy(state + VECTOR_LAYOUT_OFFSET, layout, sizeof *layout);
    return true;
}

void vector_state_reset(const VectorLayout *layout)
{
    uint64_t features = layout->features & ~(uint64_t)PROTECTION_KEY_FEATURE;
    if (has_xsave(layout))
        __asm__ volatile("xrstor64 %0" : : "m"(INITIAL_STATE), "a"(features), "d"(features >> 32));
    else
        __asm__ volatile("fxrstor64 %0" : : "m"(INITIAL_STATE));
}
