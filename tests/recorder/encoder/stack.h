// A thread's true stack. Frames are known by the stack address that holds their return address, so nothing
// here guesses from the order of calls and returns, as a trace decoder must.
#pragma once

#include "tests/recorder/encoder/run.h"

typedef enum {
    ENTRY_ROOT,
    ENTRY_CALL,
    ENTRY_JUMP,
    ENTRY_SIGNAL,
} EntryKind;

typedef struct Context {
    struct Context *parent;
    const Function *function;
    EntryKind entry;
    int32_t tid;
    uint32_t index;
    uint64_t calls, instructions, sampled;
} Context;

// How far a thread has come.
typedef struct {
    uint64_t time, instructions;
} Progress;

typedef struct {
    int32_t tid;
    Context *context;   // NULL until the first instruction
    uint64_t top;       // the slot of the innermost frame, or 0
    bool is_signalled;  // the next instruction is the first of a handler, or of the code that it returns to
    GHashTable *frames; // by slot, of all the thread's stacks
} Stack;

Stack stack_new(int32_t tid);

// Gives a new process the frames of the one that forked it.
void stack_inherit(Stack *stack, const Stack *parent);

void stack_enter_signal(Stack *stack);
void stack_leave_signal(Stack *stack);

// The next instruction starts a new stack.
void stack_abandon(Stack *stack);

// The thread goes on at `target`, by any means but a call.
void stack_go_to(Stack *stack, const Instruction *target);

void stack_call(Stack *stack, uint64_t slot, uint64_t return_address, const Instruction *target,
                Progress now);
void stack_return(Stack *stack, uint64_t slot, const Instruction *target, uint64_t target_address,
                  Progress now);

// Drops the frames that the next call or return, from `ahead` on, shows to have been left by a jump.
void stack_drop_dead_frames(Stack *stack, Cursor ahead);

// Innermost first. Returns how many it wrote.
size_t stack_return_addresses(const Stack *stack, uint64_t *addresses, size_t most);

void stack_open_tables(void);
void stack_close_tables(void);
