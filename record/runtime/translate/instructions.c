#include "record/runtime/translate/instructions.h"

#include "record/log/log.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/trace/recorder.h"

static uint64_t next_pc(const Builder *builder, const Instruction *instruction)
{
    return builder->pc + instruction->size;
}

static uint64_t branch_target(const Builder *builder, const Instruction *instruction)
{
    return next_pc(builder, instruction) + (uint64_t)instruction->immediate;
}

static uint64_t operand_address(const Builder *builder, const Instruction *instruction)
{
    return next_pc(builder, instruction) + (uint64_t)instruction->displacement;
}

// Turns a rip-relative operand that is out of reach into one relative to a borrowed register.
static void build_far_copy(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    // No instruction with such an operand uses these three implicitly, and it names at most two registers.
    Register base = RBP + instruction->base_extension;
    while (instruction_names(instruction, base))
        base++;

    Emitter *code = &builder->code;
    emit_store(code, offsetof(Thread, displaced_other), base);
    emit_load_constant(code, base, next_pc(builder, instruction));
    build_place(builder, 0, base);

    uint8_t *modrm = code->next + instruction->modrm_offset;
    emit_copy(code, bytes, instruction->size);
    *modrm = (uint8_t)(0x80 | (*modrm & 0x38) | (base & 7));
    emit_load(code, base, offsetof(Thread, displaced_other));
}

static void build_copy(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    Emitter *code = &builder->code;
    if (instruction_names(instruction, R11))
        build_program_r11(builder);
    if (instruction->is_rip_relative && !is_within_reach(code->next, operand_address(builder, instruction))) {
        build_far_copy(builder, instruction, bytes);
        return;
    }

    if (builder->copied_code_end != code->next || builder->copied_source_end != builder->pc)
        build_place(builder, 0, RAX);
    uint8_t *displacement = code->next + instruction->modrm_offset + 1;
    emit_copy(code, bytes, instruction->size);
    builder->copied_code_end = code->next;
    builder->copied_source_end = next_pc(builder, instruction);

    if (instruction->is_rip_relative)
        emit_32(&(Emitter){displacement}, operand_address(builder, instruction) - (uint64_t)code->next);
}

// Whether it is a 64-bit mov or xchg to rsp. An epilogue has one too, but from rbp or from its own frame.
static bool loads_stack_pointer(const Instruction *instruction, const uint8_t *bytes)
{
    enum {
        REX_W = 0x48,
        OPCODE_XCHG = 0x87,
        OPCODE_STORE = 0x89,
        OPCODE_LOAD = 0x8b,
    };
    if (!instruction_names(instruction, RSP) || instruction->modrm_offset != 2 || (bytes[0] & 0xf8) != REX_W)
        return false;

    Register named = (bytes[2] >> 3 & 7) | (bytes[0] & 4) << 1;
    bool has_sib = instruction->has_memory_operand && (bytes[2] & 7) == RSP;
    Register other = (bytes[has_sib ? 3 : 2] & 7) | instruction->base_extension;
    bool is_rsp_other = !instruction->has_memory_operand && other == RSP;
    switch (bytes[1]) {
    case OPCODE_XCHG:
        return named == RSP || is_rsp_other;
    case OPCODE_STORE:
        return is_rsp_other && named != RBP;
    case OPCODE_LOAD:
        return named == RSP && (instruction->is_rip_relative || (other != RSP && other != RBP));
    default:
        return false;
    }
}

// Logs the stack pointer before and after, which tells user-level threads apart.
static void build_stack_load(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    emit_store(&builder->code, offsetof(Thread, replaced_rsp), RSP);
    build_copy(builder, instruction, bytes);
    build_flush(builder);
    emit_jump(&builder->code, builder->code.next);
    build_exit(builder, (Exit){.kind = EXIT_POLL_AFTER_STACK_LOAD, .target = next_pc(builder, instruction)});
}

// Single-stepping would show the program the cache, so it goes on untranslated if it sets the trap flag.
static void build_pop_flags(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    build_place(builder, 0, RAX);
    EMIT(&builder->code, 0xf6, 0x44, 0x24, 1, 1); // test byte [rsp + 1], 1
    emit_jump_if(&builder->code, CONDITION_NOT_EQUAL, builder->code.next);
    build_exit(builder, builder_exit(builder, EXIT_UNSUPPORTED, builder->pc));
    build_copy(builder, instruction, bytes);
}

// Every cycle has a branch backwards, and polling at each page bounds the log between two polls.
static EntryKind entry_for(const Builder *builder, uint64_t target)
{
    bool is_plain = target > builder->pc && page_floor(target) == page_floor(builder->unit->pc);
    return is_plain ? ENTRY_PLAIN : ENTRY_POLLED;
}

static void build_link(Builder *builder, uint64_t target, EntryKind entry)
{
    emit_branch_alignment(&builder->code, JUMP_SIZE);
    emit_jump(&builder->code, builder->code.next);
    build_exit(builder, (Exit){.kind = EXIT_BRANCH, .target = target, .entry = (uint8_t)entry});
}

void build_jump_to_entry(Builder *builder, uint64_t target, EntryKind entry)
{
    build_flush(builder);
    build_link(builder, target, entry);
}

static void build_jump(Builder *builder, uint64_t target)
{
    build_jump_to_entry(builder, target, entry_for(builder, target));
}

// A branch that is not taken costs nothing. The code that logs a taken one is made when it is first needed.
static void build_taken_exit(Builder *builder, uint64_t target)
{
    Exit exit = builder_exit(builder, EXIT_BRANCH, target);
    exit.entry = (uint8_t)entry_for(builder, target);
    exit.tag |= LOG_TAKEN;
    build_exit(builder, exit);
}

static void build_conditional(Builder *builder, const Instruction *instruction)
{
    Emitter *code = &builder->code;
    uint64_t target = branch_target(builder, instruction);
    unsigned condition = instruction->opcode & 15;
    if (target > builder->pc) {
        emit_branch_alignment(code, JUMP_IF_SIZE);
        emit_jump_if(code, condition, code->next);
        build_taken_exit(builder, target);
        return;
    }

    // A branch backwards is mostly taken, so that side is kept in line.
    emit_branch_alignment(code, SHORT_JUMP_SIZE);
    EMIT(code, (uint8_t)(0x70 | (condition ^ 1)), 0);
    uint8_t *taken_side = code->next;
    if (builder->is_log_saved)
        emit_log_r11(code);
    emit_log_tag(code, log_not_taken(builder->not_taken) | LOG_TAKEN);
    build_link(builder, target, ENTRY_POLLED);
    taken_side[-1] = (uint8_t)(code->next - taken_side);
}

static void build_counted(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    Emitter *code = &builder->code;
    emit_copy(code, bytes, instruction->size - 1u);
    EMIT(code, 2, 0xeb, 0); // if taken, skip the short jump over the exit

    uint8_t *taken_side = code->next;
    emit_branch_alignment(code, JUMP_SIZE);
    emit_jump(code, code->next);
    build_taken_exit(builder, branch_target(builder, instruction));
    taken_side[-1] = (uint8_t)(code->next - taken_side);
}

// The stack holds the program's own return addresses, so unwinders and longjmp need no help.
static void build_push_of_return(Builder *builder, uint64_t address)
{
    if (address <= INT32_MAX) {
        EMIT(&builder->code, 0x68); // push address
        emit_32(&builder->code, address);
    } else {
        EMIT(&builder->code, 0xff, 0x35); // push [literal]
        emit_relative(&builder->code, build_literal(builder, address));
    }
}

static void build_call(Builder *builder, const Instruction *instruction)
{
    build_place(builder, 0, RAX);
    build_push_of_return(builder, next_pc(builder, instruction));

    emit_branch_alignment(&builder->code, JUMP_SIZE);
    build_place(builder, SKEW_PUSHED, RAX);
    EMIT(&builder->code, 0xe8); // call
    emit_relative(&builder->code, builder->code.next);
    build_exit(builder, (Exit){.kind = EXIT_BRANCH,
                               .target = branch_target(builder, instruction),
                               .entry = ENTRY_CALL,
                               .skew = SKEW_PUSHED});
}

// Makes `mov rax, operand` of an indirect jump or call.
static void build_load_of_operand(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    Emitter *code = &builder->code;
    if (instruction->is_rip_relative && !is_within_reach(code->next, operand_address(builder, instruction))) {
        emit_load_constant(code, RAX, operand_address(builder, instruction));
        EMIT(code, 0x48, 0x8b, 0x00); // mov rax, [rax]
        return;
    }

    if (instruction->has_fs)
        EMIT(code, 0x64);
    if (instruction->has_short_address)
        EMIT(code, 0x67);
    const uint8_t *modrm = bytes + instruction->modrm_offset;
    uint8_t rex = (uint8_t)(0x48 | instruction->index_extension >> 2 | instruction->base_extension >> 3);
    EMIT(code, rex, 0x8b, *modrm & 0xc7);
    if (instruction->is_rip_relative)
        emit_relative(code, (const void *)operand_address(builder, instruction));
    else
        emit_copy(code, modrm + 1, instruction->size - instruction->modrm_offset - 1u);
}

// Leaves an indirect branch's target in the log, without its tag yet, and its index in the tables in rax.
static void build_target(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    Emitter *code = &builder->code;
    if (instruction_names(instruction, R11))
        build_program_r11(builder);
    emit_store(code, offsetof(Thread, displaced_rax), RAX);
    build_place(builder, SKEW_RAX_DISPLACED, RAX);
    if (instruction->flow == FLOW_RETURN)
        EMIT(code, 0x48, 0x8b, 0x04, 0x24); // mov rax, [rsp]
    else
        build_load_of_operand(builder, instruction, bytes);

    if (builder->is_log_saved) {
        emit_log_r11(code);
        builder->is_log_saved = false;
        build_place(builder, SKEW_RAX_DISPLACED, RAX);
    }
    EMIT(code, 0x49, 0x89, 0x43, 1); // mov [r11 + 1], rax
    EMIT(code, 0x0f, 0xb7, 0xc0);    // movzx eax, ax
}

static void build_indirect_tag(Builder *builder)
{
    EMIT(&builder->code, 0x41, 0xc6, 0x03,
         LOG_INDIRECT | log_not_taken(builder->not_taken));    // mov [r11], tag
    EMIT(&builder->code, 0x4d, 0x8d, 0x5b, LOG_INDIRECT_SIZE); // lea r11, [r11 + size]
}

// push, jmp or call [table + rax * 8], for a return, a jump and a call.
static void build_table_access(Builder *builder, EntryKind table)
{
    enum {
        SIZE = 7
    };
    static const uint8_t MODRM[] = {
        [ENTRY_RETURN] = 0x34, [ENTRY_INDIRECT_JUMP] = 0x24, [ENTRY_INDIRECT_CALL] = 0x14};
    if (table != ENTRY_RETURN)
        emit_branch_alignment(&builder->code, SIZE);
    EMIT(&builder->code, 0xff, MODRM[table], 0xc5);
    emit_32(&builder->code, (uint64_t)cache_table(builder->cache, table));
}

static void build_indirect_jump(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    build_target(builder, instruction, bytes);
    build_indirect_tag(builder);
    build_table_access(builder, ENTRY_INDIRECT_JUMP);
}

static void build_indirect_call(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    build_target(builder, instruction, bytes);
    build_push_of_return(builder, next_pc(builder, instruction));
    build_indirect_tag(builder);
    build_place(builder, SKEW_RAX_DISPLACED | SKEW_PUSHED | SKEW_LOGGED, RAX);
    build_table_access(builder, ENTRY_INDIRECT_CALL);
}

// A real return, to what the table holds. That is the code after the real call, as the processor predicts.
static void build_return(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    if (shared && shared->clock == CLOCK_AT_CALLS)
        build_clock_reading(builder);

    build_target(builder, instruction, bytes);
    build_table_access(builder, ENTRY_RETURN);
    build_indirect_tag(builder);

    uint16_t popped = (uint16_t)(8 + instruction->immediate);
    emit_flags_to_rax(&builder->code);
    build_exit_past_limit(
        builder, (Exit){.kind = EXIT_POLL_IN_RETURN, .skew = SKEW_IN_CHECK | SKEW_PUSHED, .size = popped});
    emit_branch_alignment(&builder->code, 1 + sizeof popped);
    EMIT(&builder->code, 0xc2, (uint8_t)popped, (uint8_t)(popped >> 8)); // ret popped
}

void build_request(Builder *builder, ExitKind kind, uint8_t size)
{
    Exit exit = builder_exit(builder, kind, builder->pc);
    exit.size = size;
    emit_jump(&builder->code, builder->code.next);
    build_exit(builder, exit);
}

void build_instruction(Builder *builder, const Instruction *instruction, const uint8_t *bytes)
{
    switch (instruction->flow) {
    case FLOW_NEXT:
        // The interpreters that a JIT generates load the stack pointer at every return.
        if (!builder->unit->is_generated && loads_stack_pointer(instruction, bytes))
            build_stack_load(builder, instruction, bytes);
        else
            build_copy(builder, instruction, bytes);
        break;
    case FLOW_FAULT:
        build_copy(builder, instruction, bytes);
        break;
    case FLOW_POP_FLAGS:
        build_pop_flags(builder, instruction, bytes);
        break;
    case FLOW_CONDITIONAL:
        build_conditional(builder, instruction);
        builder->not_taken++;
        break;
    case FLOW_COUNTED:
        build_counted(builder, instruction, bytes);
        builder->not_taken++;
        break;
    case FLOW_JUMP:
        build_jump(builder, branch_target(builder, instruction));
        break;
    case FLOW_CALL:
        build_call(builder, instruction);
        break;
    case FLOW_INDIRECT_JUMP:
        build_indirect_jump(builder, instruction, bytes);
        break;
    case FLOW_INDIRECT_CALL:
        build_indirect_call(builder, instruction, bytes);
        break;
    case FLOW_RETURN:
        build_return(builder, instruction, bytes);
        break;
    case FLOW_SYSCALL:
        build_request(builder, EXIT_SYSCALL, instruction->size);
        break;
    case FLOW_SYSCALL_32:
        build_request(builder, EXIT_SYSCALL_32, instruction->size);
        break;
    case FLOW_BREAKPOINT:
        build_request(builder, EXIT_BREAKPOINT, instruction->size);
        break;
    case FLOW_TRANSACTION:
        build_request(builder, EXIT_TRANSACTION, instruction->size);
        break;
    case FLOW_UNSUPPORTED:
        build_request(builder, EXIT_UNSUPPORTED, instruction->size);
        break;
    case FLOW_INVALID:
        build_place(builder, 0, RAX);
        EMIT(&builder->code, 0x0f, 0x0b); // ud2
        break;
    }
}
