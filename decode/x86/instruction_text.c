#include "decode/x86/instruction.h"

#include "decode/bytes.h"
#include "decode/x86/stand_in.h"
#include "decode/x86/zydis_text.h"

#include <capstone.h>
#include <inttypes.h>

#define PREFIX_EVEX 0x62

static char *capstone_text(const uint8_t *bytes, size_t length, uint64_t address, ExecutionMode mode)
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

// The branches that are newer than both libraries, which take FRED's returns for `clac`.
static char *newest_text(const uint8_t *bytes, size_t length)
{
    if (length == 4 && memcmp(bytes, "\xf3\x0f\x01\xca", length) == 0)
        return g_strdup("eretu");
    if (length == 4 && memcmp(bytes, "\xf2\x0f\x01\xca", length) == 0)
        return g_strdup("erets");
    if (length != JMPABS_LENGTH || !stand_in_is_jmpabs(bytes, length))
        return NULL;

    Bytes target = bytes_of(bytes + length - sizeof(uint64_t), sizeof(uint64_t));
    return g_strdup_printf("jmpabs 0x%" PRIx64, bytes_u64(&target));
}

char *instruction_text(const uint8_t *bytes, size_t length, uint64_t address, ExecutionMode mode)
{
    char *text = mode == MODE_64_BIT ? newest_text(bytes, length) : NULL;
    if (!text)
        text = zydis_text(bytes, length, address, mode, true);
    // An EVEX instruction that Zydis refuses uses APX's bits, which capstone would ignore.
    if (!text && !(mode == MODE_64_BIT && length > 0 && bytes[0] == PREFIX_EVEX))
        text = capstone_text(bytes, length, address, mode);
    if (!text)
        text = zydis_text(bytes, length, address, mode, false);
    if (text)
        return text;

    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < length; i++)
        g_string_append_printf(hex, i ? " %02x" : "%02x", bytes[i]);
    return g_string_free(hex, false);
}
