// Finds which system call a `syscall` instruction made, from the instructions that ran before it. For
// example, in libc's generic wrapper:
//
//     mov edi, 202     3. edi is a constant: this is futex
//     call syscall
//     mov rax, rdi     2. rax is a copy, so now look for the last write to rdi
//     mov rdi, rsi
//     syscall          1. the number is in eax: look backwards for the last write to rax
//
// A number that comes from memory or from a computation, or from before a gap, stays unknown.
#pragma once

#include "decode/x86/system_call.h"
#include "model/pt/span.h"

// Whether the run ends by entering the kernel from user code.
bool run_makes_system_call(const Run *run);

// For a run of `span` that makes a system call: its number, or UNKNOWN_SYSTEM_CALL. This may decode the span
// before.
unsigned system_call_number(Session *session, const Span *span, const Run *run);

// Reads many system calls quickly, also from spans whose runs are not basic blocks. Start with all zeros but
// the session.
typedef struct {
    Session *session;
    GHashTable
        *numbers; // a basic block's place -> the number that the block alone proves, or UNKNOWN_SYSTEM_CALL
    const Span *span; // the last one that had to be searched
} SystemCallReader;

unsigned system_call_reader_read(SystemCallReader *reader, const Span *span, const Run *run);
void system_call_reader_clear(SystemCallReader *reader);
