// Finds the thread that crashed. Only ptview's software engine records a fatal fault. Otherwise this goes by
// how a thread that exited ended: on a branch to unmapped memory, before an instruction that can fault, or by
// sending a signal, as abort() does. A signal from outside that happens to stop a thread before such an
// instruction looks the same. If a handler passes the signal on as it returns, this goes by where the handler
// began.
#pragma once

#include "model/session/position.h"
#include "model/session/session.h"
#include "model/work/progress.h"

typedef enum {
    CRASH_FAULT,       // the instruction could not run
    CRASH_WILD_BRANCH, // the instruction ran, and went to `bad_address`
    CRASH_ABORT,       // the instruction is the system call by which the thread signalled itself
} CrashKind;

typedef struct {
    CrashKind kind;
    Place place;          // of the instruction
    uint64_t address;     // the same at run time
    uint64_t bad_address; // the target of a wild branch, or the data that a recorded fault could not access
    bool has_bad_address;
    int signal;    // 0 unless the recording has it
    uint64_t time; // of the thread's last code in user mode
    Revision revision;
    ExecutionMode mode;
    Position last; // the last instruction that ran in user mode
} Crash;

// Decodes the end of the thread and, if that looks like a crash, the ends of the process's other threads.
bool crash_find(Session *session, uint32_t thread, Crash *crash, const Progress *progress);

// "fault", "wild-branch" or "abort".
const char *crash_kind_name(CrashKind kind);

// The instruction in Intel syntax; empty if its code is missing. The caller frees the text.
char *crash_instruction(const Session *session, const Crash *crash);

// As in "fault at 40100b in finish: call qword ptr [rdi + 0x10]". The caller frees the text.
char *crash_describe(const Session *session, const Crash *crash);
