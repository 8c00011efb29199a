#include "record/runtime/translate/source.h"

#include "record/runtime/cache/code_map.h"
#include "record/runtime/thread/program_memory.h"

// The further a unit runs past branches, the more of it is never used, or is translated again in other units.
enum {
    MAX_CONDITIONALS = 3
};

static bool is_around(uint64_t address, uint64_t pc)
{
    return address - (pc - MAX_SOURCE_SIZE) < 3 * (uint64_t)MAX_SOURCE_SIZE;
}

// A unit checks its source only at its start. So one that looks able to rewrite itself ends after each
// instruction that may do so: when a register points near it, or it takes an address near itself.
static bool has_pointer_to_itself(const Thread *thread, uint64_t pc)
{
    for (Register name = RAX; name < REGISTER_COUNT; name++)
        if (name != RSP && is_around(thread->registers[name], pc))
            return true;
    return false;
}

static bool may_rewrite_unit(const Instruction *instruction, uint64_t next_pc, bool has_pointer)
{
    bool is_string_store = instruction->opcode >= 0xa4 && instruction->opcode <= 0xab;
    if (instruction->is_rip_relative)
        return is_around(next_pc + (uint64_t)instruction->displacement, next_pc);
    return has_pointer && (instruction->has_memory_operand || is_string_store);
}

bool source_read(Source *source, const Thread *thread, uint64_t pc)
{
    size_t available = MAX_SOURCE_SIZE;
    source->pc = pc;
    source->is_generated = code_map_find(pc, &available) == CODE_GENERATED;
    available = program_read_some(source->bytes, pc, available);

    uint64_t trigger = code_map_next_trigger(pc);
    bool has_pointer = source->is_generated && has_pointer_to_itself(thread, pc);
    unsigned conditionals = 0;
    source->size = source->count = 0;
    source->meets_trigger = false;
    while (source->count < MAX_SOURCE_INSTRUCTIONS && conditionals < MAX_CONDITIONALS) {
        if (pc + source->size == trigger) {
            source->meets_trigger = true;
            return true;
        }

        Instruction *instruction = &source->instructions[source->count];
        if (!instruction_decode(source->bytes + source->size, available - source->size, instruction))
            break;
        source->size += instruction->size;
        source->count++;

        if (instruction->flow >= FLOW_JUMP ||
            (source->is_generated && may_rewrite_unit(instruction, pc + source->size, has_pointer)))
            break;
        conditionals += instruction->flow >= FLOW_CONDITIONAL;
    }

    if (source->count == 0)
        source->size = available;
    return source->count > 0;
}
