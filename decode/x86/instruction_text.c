#include "decode/x86/instruction.h"

#include "decode/bytes.h"

#include <capstone.h>

#define LONGEST_INSTRUCTION 15
#define REX 0x40
#define REX_WIDE 0x48

static char *disassemble(const uint8_t *bytes, size_t length, uint64_t address, ExecutionMode mode)
{
    static const cs_mode modes[MODE_16_BIT + 1] = {CS_MODE_64, CS_MODE_32, CS_MODE_16};
    static csh handles[MODE_16_BIT + 1];
    static GMutex lock; // capstone fills global tables at first use

    g_mutex_lock(&lock);
    if (!handles[mode])
        cs_open(CS_ARCH_X86, modes[mode], &handles[mode]);

    char *text = NULL;
    cs_insn *insn = NULL;
    if (cs_disasm(handles[mode], bytes, length, address, 1, &insn)) {
        if (insn->size == length)
            text = g_strchomp(g_strdup_printf("%s %s", insn->mnemonic, insn->op_str));
        cs_free(insn, 1);
    }
    g_mutex_unlock(&lock);
    return text;
}

// An instruction that capstone lacks or mistakes for another: PREFIX [REX] 0F OPCODE, and one operand.
typedef struct {
    const char *name;
    uint8_t prefix, opcode, extension;
    bool takes_memory, is_always_wide;
} RecentInstruction;

static const RecentInstruction *find_recent(uint8_t prefix, uint8_t opcode, uint8_t modrm)
{
    static const RecentInstruction table[] = {
        {.name = "ptwrite", .prefix = 0xf3, .opcode = 0xae, .extension = 4, .takes_memory = true},
        {.name = "incssp", .prefix = 0xf3, .opcode = 0xae, .extension = 5},
        {.name = "umonitor", .prefix = 0xf3, .opcode = 0xae, .extension = 6, .is_always_wide = true},
        {.name = "umwait", .prefix = 0xf2, .opcode = 0xae, .extension = 6},
        {.name = "tpause", .prefix = 0x66, .opcode = 0xae, .extension = 6},
        {.name = "rdpid", .prefix = 0xf3, .opcode = 0xc7, .extension = 7, .is_always_wide = true},
    };
    for (const RecentInstruction *it = table; it < table + G_N_ELEMENTS(table); it++)
        if (it->prefix == prefix && it->opcode == opcode && it->extension == (modrm >> 3 & 7) &&
            (it->takes_memory || modrm >> 6 == 3))
            return it;
    return NULL;
}

// To spell the operand, capstone is given a `not` instruction (F7 /2) with the same one.
static char *disassemble_recent(Bytes bytes, ExecutionMode mode)
{
    uint8_t prefix = bytes_u8(&bytes);
    uint8_t rex = REX;
    if (mode == MODE_64_BIT && (bytes_peek(&bytes) & 0xf0) == REX)
        rex = bytes_u8(&bytes);
    uint8_t escape = bytes_u8(&bytes), opcode = bytes_u8(&bytes), modrm = bytes_u8(&bytes);
    const RecentInstruction *recent = escape == 0x0f ? find_recent(prefix, opcode, modrm) : NULL;
    if (!recent)
        return NULL;

    uint8_t stand_in[LONGEST_INSTRUCTION] = {recent->is_always_wide ? rex | REX_WIDE : rex, 0xf7,
                                             (uint8_t)((modrm & 0xc7) | 2 << 3)};
    size_t rest = MIN(bytes_left(&bytes), sizeof stand_in - 3), skipped = mode != MODE_64_BIT;
    bytes_copy(&bytes, stand_in + 3, rest);
    g_autofree char *text = disassemble(stand_in + skipped, 3 + rest - skipped, 0, mode);
    return text ? g_strconcat(recent->name, strchr(text, ' '), NULL) : NULL;
}

char *instruction_text(const uint8_t *bytes, size_t length, uint64_t address, ExecutionMode mode)
{
    char *text = disassemble_recent(bytes_of(bytes, length), mode);
    if (!text)
        text = disassemble(bytes, length, address, mode);
    if (text)
        return text;

    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < length; i++)
        g_string_append_printf(hex, i ? " %02x" : "%02x", bytes[i]);
    return g_string_free(hex, false);
}
