// Where a thread was at some time: its last code until then, and the stack of that code.
// These functions decode, so call them on a worker. Stacks are whole only if the thread has its stack index.
#pragma once

#include "decode/x86/system_call.h"
#include "model/pt/span.h"
#include "model/stacks/hiding.h"

// Steps backwards through a thread's code.
typedef struct {
    Session *session;
    const Progress *progress;
    const Span *span; // NULL once there is no earlier code
    const Run *run;   // of code
    bool
        skipped_gap; // a gap other than a missing kernel lies between the run and the time that was asked for
    // If an interrupt or fault came after that run, the thread stood before the instruction that had to wait.
    bool is_interrupted;
    Run interrupt; // its context is in the tree of `span`
} CodeWalk;

// Starts at the thread's last code at or before `time`.
CodeWalk code_walk_start(Session *session, uint32_t thread, uint64_t time, const Progress *progress);
void code_walk_back(CodeWalk *walk);
// The number of the system call that the walk's run makes or runs in, or UNKNOWN_SYSTEM_CALL.
unsigned code_walk_system_call(const CodeWalk *walk);
void code_walk_clear(CodeWalk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CodeWalk, code_walk_clear)

// Start with all zeros, which is the stack of a thread that has run no code.
typedef struct {
    GArray *frames; // Frame, outermost first; or NULL. It ends in "[gap]" if the flow is lost at that time.
    // How many of the innermost frames lie inside a system library or the kernel, below the function by which
    // the program's own code entered it. They say little about why a thread waits.
    guint library_frames;
    Position position;
    uint64_t time;   // of the code
    bool is_joining; // it is in a function that waits for a thread's end, even if that is hidden
    bool in_system_call;
    unsigned system_call; // its number, or UNKNOWN_SYSTEM_CALL
} ThreadStack;

// The stack at the walk's run. Frames that were last seen before a gap have MARK_UNCERTAIN.
ThreadStack thread_stack_at(const CodeWalk *walk, Hiding *hiding);
// The stack in which the thread blocked at the end of an execution. It has no frames if the thread did not
// block.
ThreadStack thread_stack_when_blocked(Session *session, uint32_t execution, Hiding *hiding,
                                      const Progress *progress);
void thread_stack_clear(ThreadStack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ThreadStack, thread_stack_clear)

// Whether the system call ends its thread, which may still leave the CPU and come back before it is gone.
bool system_call_exits(unsigned number);
// Whether a thread may die of a signal that it sends or unblocks by this system call.
bool system_call_may_kill(unsigned number);

// As in "futex in take_lock < handle_request": the system call, and the innermost `most` frames outside the
// library frames. Not escaped; the caller frees it.
char *thread_stack_describe(const ThreadStack *stack, guint most);
