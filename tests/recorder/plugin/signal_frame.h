// Finds out whether a signal handler changes the address at which its thread goes on, as Go's does to preempt
// a goroutine. qemu shows a plugin no registers, so the address is read from the signal's frame on the stack,
// at the handler's first call. A handler that changes it before any call is not noticed.
#pragma once

#include <stdint.h>

// `address` is what handlers return to, from a call of rt_sigaction.
void signal_frame_set_restorer(uint64_t address);
// A handler begins.
void signal_frame_expect(void);
// A call or a return has used this address on the stack.
void signal_frame_note_slot(uint64_t slot);
// At sigreturn: where the latest signal came, if its handler has changed that; else 0.
uint64_t signal_frame_take_redirection(void);
