// The kernel's types for signals, which differ from the C library's, and a thread's share of signal handling.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ucontext.h>

enum {
    SIGNAL_COUNT = 64
};

typedef uint64_t SignalSet;

#define SIGNAL_BIT(number) ((SignalSet)1 << ((number) - 1))
// The runtime always handles these and never blocks them, so that a crash is traced to its instruction.
#define FAULT_SIGNALS                                                                                        \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP))

typedef struct {
    uint64_t handler, flags, restorer;
    SignalSet mask;
} SignalAction;

// What the program asked for, by signal number, wherever the kernel has the runtime's handler instead.
typedef struct {
    SignalAction of[SIGNAL_COUNT + 1];
} SignalActions;

typedef struct {
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    SignalSet mask;
} KernelContext;

// How the kernel lays out the vector state in this thread's signal frames. It lies within that state.
typedef struct {
    uint32_t magic, frame_size;
    uint64_t features;
    uint32_t xsave_size, padding[7];
} VectorLayout;

// What the kernel passed to the runtime's handler.
typedef struct {
    siginfo_t info;
    KernelContext context;
    VectorLayout vector_layout;
} CaughtSignal;

typedef struct {
    SignalActions *actions;    // shared by threads as the kernel's are
    SignalActions own_actions; // those of a process that this thread was the first of
    SignalSet blocked_faults;  // those of FAULT_SIGNALS that the program has blocked
    stack_t stack;             // the program's alternate stack
    bool is_holding;           // see signals_hold()
    bool has_wait_mask;        // a call like sigsuspend has replaced the mask with:
    SignalSet wait_mask;
    CaughtSignal caught; // with `has_signal`
    CaughtSignal fault;  // the latest
} SignalState;
