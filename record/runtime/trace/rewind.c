#include "record/runtime/trace/rewind.h"

#include "record/runtime/thread/program_memory.h"
#include "record/runtime/trace/writer.h"

enum {
    MAX_STEPS = 1 << 20
}; // between two branches, should the code have changed since it ran

static size_t record_size(uint8_t tag)
{
    if (tag == LOG_TIME)
        return LOG_TIME_SIZE;
    if (tag == LOG_STACK_LOAD)
        return sizeof(LogStackLoad);
    return tag & LOG_INDIRECT ? LOG_INDIRECT_SIZE : 1;
}

// Moves `pc` on to the next branch that the log decides. False if there is none.
static bool walk_to_branch(uint64_t *pc, Instruction *instruction)
{
    for (int step = 0; step < MAX_STEPS; step++) {
        uint8_t bytes[48] = {0};
        if (!instruction_decode(bytes, program_read_some(bytes, *pc, MAX_INSTRUCTION_SIZE), instruction))
            return false;

        bool is_direct = instruction->flow == FLOW_JUMP || instruction->flow == FLOW_CALL;
        if (instruction->flow >= FLOW_CONDITIONAL && !is_direct)
            return instruction->flow <= FLOW_RETURN;
        *pc += instruction->size + (is_direct ? (uint64_t)instruction->immediate : 0);
    }
    return false;
}

static bool replay_conditionals(uint64_t *pc, uint8_t tag)
{
    for (int bit = LOG_MAX_NOT_TAKEN; bit >= 0; bit--) {
        Instruction branch;
        if (!(tag >> bit & 1))
            continue;
        if (!walk_to_branch(pc, &branch))
            return false;
        *pc += branch.size + (bit == 0 ? (uint64_t)branch.immediate : 0);
    }
    return true;
}

void rewind_indirect_branch(Thread *thread)
{
    if (!thread->trace.shared)
        return;

    // The replay starts at the last address that the log holds before the branch.
    uint8_t *last = thread->log - LOG_INDIRECT_SIZE, *next = thread->trace.start, *first = next;
    uint64_t pc = thread->trace.start_pc;
    while (next < last) {
        uint8_t tag = *next;
        next += record_size(tag);
        if (tag & LOG_INDIRECT) {
            memcpy(&pc, next - (LOG_INDIRECT_SIZE - 1), LOG_INDIRECT_SIZE - 1);
            first = next;
        }
    }
    if (next != last)
        return;

    Instruction branch;
    for (next = first; next <= last; next++)
        if (!replay_conditionals(&pc, *next))
            return;
    if (!walk_to_branch(&pc, &branch))
        return;

    thread->pc = pc;
    if (branch.flow == FLOW_RETURN)
        thread->registers[RSP] -= 8 + (uint64_t)branch.immediate;
    else if (branch.flow == FLOW_INDIRECT_CALL)
        thread->registers[RSP] += 8;

    *last &= (uint8_t)~LOG_INDIRECT;
    memset(last + 1, LOG_END, LOG_INDIRECT_SIZE - 1);
    thread->log = last + (*last != LOG_END);
}
