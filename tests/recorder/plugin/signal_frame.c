#include "tests/recorder/plugin/signal_frame.h"

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

#define MOST_HANDLER_WORDS 128 // between a handler's return address and its first call

static _Atomic uint64_t restorer;
static _Thread_local bool is_expected;
static _Thread_local const greg_t *saved_pc; // in the frame of the latest signal, until that returns
static _Thread_local greg_t interrupted_pc;

void signal_frame_set_restorer(uint64_t address)
{
    restorer = address;
}

void signal_frame_expect(void)
{
    is_expected = true;
    saved_pc = NULL;
}

void signal_frame_note_slot(uint64_t slot)
{
    if (!is_expected)
        return;
    is_expected = false;

    const uint64_t *words = (const uint64_t *)slot;
    for (size_t i = 0; i < MOST_HANDLER_WORDS; i++) {
        if (words[i] == restorer) {
            saved_pc = &((const ucontext_t *)&words[i + 1])->uc_mcontext.gregs[REG_RIP];
            interrupted_pc = *saved_pc;
            return;
        }
    }
}

uint64_t signal_frame_take_redirection(void)
{
    bool is_redirected = saved_pc && *saved_pc != interrupted_pc;
    saved_pc = NULL;
    return is_redirected ? (uint64_t)interrupted_pc : 0;
}
