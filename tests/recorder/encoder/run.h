// Reads the run that the plugin logged. Code is moved to where Linux would put it, and by a different
// amount in each copy of the run.
#pragma once

#include "tests/recorder/encoder/module.h"
#include "tests/recorder/log.h"

typedef struct {
    const Module *module;
    uint64_t bias;      // added to link addresses in the first copy
    uint64_t copy_step; // and once more for each further copy
} Mapping;

typedef struct {
    uint64_t address;
    const Function *function;
    uint16_t copy_step;
    uint16_t index;
    uint8_t length;
    uint8_t class; // InstructionClass
    bool starts_function;
} Instruction;

typedef enum {
    STEP_CODE,
    STEP_EVENT,
    STEP_END,
} StepKind;

typedef struct {
    StepKind kind;
    uint32_t count; // STEP_CODE: so many instructions from `first` on completed, perhaps none
    bool is_cut;    // the one after them began, and did not complete
    const Instruction *first;
    uint64_t slot;     // the stack address that the last one touched, if it is a call or a return
    const void *event; // STEP_EVENT: read it with step_event()
} Step;

// A position in one thread's log. Copy it to look ahead.
typedef struct {
    Step step;
    const uint32_t *next, *end;
    uint32_t unfinished; // where the thread was as the process died, or 0
} Cursor;

void run_load(void);
const Mapping *run_mapping(uint64_t id);
// By its address under qemu. NULL if it never ran.
const Instruction *run_instruction_at(uint64_t logged_address);

// At the first step of a thread; tid 0 is the run's first thread.
Cursor run_thread(uint64_t tid);
void cursor_advance(Cursor *cursor);
LogEvent step_event(const Step *step);

static inline uint64_t instruction_address(const Instruction *instruction, uint32_t copy)
{
    return instruction->address + (uint64_t)instruction->copy_step * copy;
}

static inline InstructionClass step_last_class(const Step *step)
{
    return step->kind == STEP_CODE && step->count ? step->first[step->count - 1].class : CLASS_PLAIN;
}
