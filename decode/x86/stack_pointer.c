#include "decode/x86/stack_pointer.h"

enum {
    RSP = 4,
    RBP = 5,
    NO_REGISTER = 16,

    REX_W = 0x48,
    REX_B = 0x41,
    OPCODE_PUSH = 0x50, // plus the register
    OPCODE_POP = 0x58,  // plus the register
    OPCODE_XCHG = 0x87,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
    OPCODE_LEAVE = 0xc9,
    SHORTEST_MOVE = 3,
};

// A 64-bit mov, xchg or lea.
typedef struct {
    uint8_t opcode;
    unsigned reg;   // the register operand
    unsigned other; // the other register, or the base of the memory operand
    bool has_memory;
} Move;

// How far a function has come in taking down its frame.
typedef enum {
    EPILOGUE_NONE,
    EPILOGUE_LEFT,   // `leave` came last
    EPILOGUE_POPPED, // `leave` and a `pop` of the return address came last
} Epilogue;

// What a linear sweep knows at one instruction.
typedef struct {
    uint32_t copies;  // a bit for each register that contains a copy of the function's own stack pointer
    bool is_replaced; // since the last jump, call or return
    bool was_replaced;
    bool has_pushed; // since the last branch
    Epilogue epilogue;
} Sweep;

static bool read_move(const uint8_t *code, size_t size, Move *move)
{
    if (size < SHORTEST_MOVE || (code[0] & 0xf8) != REX_W)
        return false;

    unsigned rex = code[0], mod = code[2] >> 6, base = code[2] & 7;
    if (mod != 3 && base == RSP && size > SHORTEST_MOVE)
        base = code[3] & 7; // from the SIB byte
    *move = (Move){
        .opcode = code[1],
        .reg = (code[2] >> 3 & 7) | (rex & 4) << 1,
        .other = mod == 0 && base == RBP ? NO_REGISTER : base | (rex & 1) << 3,
        .has_memory = mod != 3,
    };
    return move->opcode == OPCODE_XCHG || move->opcode == OPCODE_STORE || move->opcode == OPCODE_LOAD ||
           move->opcode == OPCODE_LEA;
}

static bool writes_stack_pointer(const Move *move)
{
    return (move->opcode != OPCODE_STORE && move->reg == RSP) ||
           (move->opcode <= OPCODE_STORE && !move->has_memory && move->other == RSP);
}

// Whether the bytes begin as a move with rsp as its register operand would. One branch for all three tests,
// since REX.W alone is too common to predict.
static bool may_name_stack_pointer(const uint8_t *code)
{
    unsigned is_wide = (code[0] & 0xf8) == REX_W, is_move = code[1] >> 4 == OPCODE_LOAD >> 4;
    unsigned as_reg = (code[2] >> 3 & 7) == RSP, as_other = (code[2] & 0xc7) == (0xc0 | RSP);
    return is_wide & is_move & (as_reg | as_other);
}

// A quick test of every byte, which spares nearly all functions the sweep.
static bool may_load_stack_pointer(const uint8_t *code, size_t size)
{
    Move move;
    for (size_t at = 0; at + SHORTEST_MOVE <= size; at++)
        if (G_UNLIKELY(may_name_stack_pointer(code + at)) && read_move(code + at, size - at, &move) &&
            move.opcode != OPCODE_LEA && writes_stack_pointer(&move))
            return true;
    return false;
}

static bool is_pop(const uint8_t *code, size_t length)
{
    return (length == 1 || (length == 2 && code[0] == REX_B)) && (code[length - 1] & 0xf8) == OPCODE_POP;
}

bool stack_pointer_is_in_epilogue(const uint8_t *code, size_t offset)
{
    return code[0] == OPCODE_LEAVE && (offset == 1 || is_pop(code + 1, offset - 1));
}

// An epilogue also sets the stack pointer, but from rbp, from the function's frame, or from a copy of its
// own. An interpreter's epilogue pops its return address first, and then restores its caller's stack pointer.
static void take_move(Sweep *sweep, const Move *move)
{
    if (move->opcode == OPCODE_XCHG) {
        sweep->is_replaced |= writes_stack_pointer(move);
        return;
    }
    if (move->opcode == OPCODE_STORE && move->has_memory)
        return;

    unsigned to = move->opcode == OPCODE_STORE ? move->other : move->reg;
    unsigned from = move->opcode == OPCODE_STORE ? move->reg : move->other;
    bool is_own = from == RSP || from == RBP ||
                  (!move->has_memory && (sweep->copies >> from & 1 || sweep->epilogue == EPILOGUE_POPPED));
    if (to != RSP && from == RSP && !move->has_memory)
        sweep->copies |= 1U << to;
    else if (to != RSP)
        sweep->copies &= ~(1U << to);
    else if (move->opcode != OPCODE_LEA)
        sweep->is_replaced = !is_own;
    else if (from == RBP)
        sweep->is_replaced = false;
}

static void take_instruction(Sweep *sweep, const uint8_t *code, Instruction instruction)
{
    Move move;
    if (read_move(code, instruction.length, &move))
        take_move(sweep, &move);
    sweep->was_replaced |= sweep->is_replaced;

    bool falls_through = instruction.class == INSTRUCTION_PLAIN ||
                         instruction.class == INSTRUCTION_CONDITIONAL ||
                         instruction.class == INSTRUCTION_FAR_CALL;
    if (!falls_through || code[0] == OPCODE_LEAVE)
        sweep->is_replaced = false;

    if (sweep->epilogue == EPILOGUE_LEFT && is_pop(code, instruction.length))
        sweep->epilogue = EPILOGUE_POPPED;
    else
        sweep->epilogue = code[0] == OPCODE_LEAVE ? EPILOGUE_LEFT : EPILOGUE_NONE;

    if (instruction.class != INSTRUCTION_PLAIN)
        sweep->has_pushed = false;
    else if ((code[0] & 0xf8) == OPCODE_PUSH)
        sweep->has_pushed = true;
}

bool stack_pointer_is_replaced(InstructionReader *reader, const uint8_t *code, size_t offset, bool is_return)
{
    if (!may_load_stack_pointer(code, offset))
        return false;

    Sweep sweep = {0};
    Instruction instruction;
    for (size_t at = 0; at < offset; at += instruction.length) {
        if (!instruction_read(reader, code + at, offset - at, MODE_64_BIT, &instruction, 1))
            return false;
        take_instruction(&sweep, code + at, instruction);
    }

    // swapcontext has several exits after its load. The usual exit pushes the address that it then returns
    // to.
    return sweep.is_replaced || (is_return && sweep.was_replaced && sweep.has_pushed);
}

// `pointers` has a bit for each register that points into the function's stack. Returns them after the move.
static uint32_t follow_pointers(uint32_t pointers, const Move *move)
{
    if (move->opcode == OPCODE_STORE && move->has_memory)
        return pointers;

    unsigned to = move->opcode == OPCODE_STORE ? move->other : move->reg;
    unsigned from = move->opcode == OPCODE_STORE ? move->reg : move->other;
    bool points = pointers >> from & 1 && (move->opcode == OPCODE_LEA || !move->has_memory);
    return points ? pointers | 1U << to : pointers & ~(1U << to);
}

bool stack_pointer_is_swapped(InstructionReader *reader, const uint8_t *code, size_t size)
{
    Sweep sweep = {0};
    uint32_t pointers = 1U << RSP;
    bool is_stored = false;
    Instruction instruction;
    for (size_t at = 0; at < size; at += instruction.length) {
        if (!instruction_read(reader, code + at, size - at, MODE_64_BIT, &instruction, 1))
            return false;

        Move move;
        if (read_move(code + at, instruction.length, &move)) {
            is_stored |= move.opcode <= OPCODE_STORE && move.has_memory && pointers >> move.reg & 1;
            pointers = follow_pointers(pointers, &move);
        }
        take_instruction(&sweep, code + at, instruction);
        if (sweep.is_replaced)
            return is_stored;
    }
    return false;
}
