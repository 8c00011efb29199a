#include "decode/x86/zydis_text.h"

#include <Zydis/Zydis.h>
#include <string.h>

#define LONGEST_TEXT 256

// How Zydis's spelling differs from capstone's, in the order in which the differences are undone.
static const struct {
    const char *pattern, *replacement;
} style_rules[] = {
    {"(?<=\\w)([-+])(?=\\w[^[]*\\])", " \\1 "}, // [rdi+rdx-0x20]
    {"\\b0x([0-9])\\b", "\\1"},                 // numbers below ten are decimal
    {" \\{1to", "{1to"},
    {" (\\{(r.-)?sae\\})", ", \\1"},
};

typedef struct {
    ZydisFormatter formatter;
    GRegex *rules[G_N_ELEMENTS(style_rules)];
} Style;

static void *make_style(void *unused G_GNUC_UNUSED)
{
    static const struct {
        ZydisFormatterProperty name;
        ZyanUPointer value;
    } properties[] = {
        {ZYDIS_FORMATTER_PROP_FORCE_SIZE, true},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true},
        {ZYDIS_FORMATTER_PROP_FORCE_SCALE_ONE, false},
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };
    static Style style;
    ZydisFormatterInit(&style.formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        ZydisFormatterSetProperty(&style.formatter, properties[i].name, properties[i].value);
    for (size_t i = 0; i < G_N_ELEMENTS(style_rules); i++)
        style.rules[i] = g_regex_new(style_rules[i].pattern, G_REGEX_RAW, 0, NULL);
    return &style;
}

// capstone has wrong operands for some AVX-512 instructions, and takes newer instructions that differ from
// an old one only by a prefix for the old one.
static bool capstone_may_be_wrong(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->meta.isa_ext) {
    case ZYDIS_ISA_EXT_AVX512EVEX:
    case ZYDIS_ISA_EXT_AVX512VEX:
    case ZYDIS_ISA_EXT_CET:
    case ZYDIS_ISA_EXT_CLDEMOTE:
    case ZYDIS_ISA_EXT_PT:
    case ZYDIS_ISA_EXT_RDPID:
    case ZYDIS_ISA_EXT_UINTR:
    case ZYDIS_ISA_EXT_WAITPKG:
        return true;
    default:
        return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    }
}

// The name of a comparison's immediate, or NULL if it has none.
static const char *predicate_name(bool is_integer, uint64_t immediate)
{
    static const char *const integer[] = {"eq", "lt", "le", NULL, "neq", "nlt", "nle"};
    static const char *const real[] = {
        "eq",    "lt",     "le",     "unord",    "neq",    "nlt",    "nle",    "ord",
        "eq_uq", "nge",    "ngt",    "false",    "neq_oq", "ge",     "gt",     "true",
        "eq_os", "lt_oq",  "le_oq",  "unord_s",  "neq_us", "nlt_uq", "nle_uq", "ord_s",
        "eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us",
    };
    if (is_integer)
        return immediate < G_N_ELEMENTS(integer) ? integer[immediate] : NULL;
    return immediate < G_N_ELEMENTS(real) ? real[immediate] : NULL;
}

// Turns "vpcmpb k0, ymm1, ymm2, 4" into "vpcmpneqb k0, ymm1, ymm2", as other disassemblers write it.
static void name_predicate(GString *text, const ZydisDecodedInstruction *instruction)
{
    bool is_integer = g_str_has_prefix(text->str, "vpcmp");
    if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX || !instruction->raw.imm[0].size ||
        !(is_integer || g_str_has_prefix(text->str, "vcmp")))
        return;
    const char *name = predicate_name(is_integer, instruction->raw.imm[0].value.u);
    if (!name)
        return;

    g_string_truncate(text, (size_t)(strrchr(text->str, ',') - text->str));
    g_string_insert(text, (gssize)strlen(is_integer ? "vpcmp" : "vcmp"), name);
}

char *zydis_text(const uint8_t *bytes, size_t length, uint64_t address, ExecutionMode mode,
                 bool only_preferred)
{
    static const ZydisMachineMode modes[] = {[MODE_64_BIT] = ZYDIS_MACHINE_MODE_LONG_64,
                                             [MODE_32_BIT] = ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                                             [MODE_16_BIT] = ZYDIS_MACHINE_MODE_LONG_COMPAT_16};
    static const ZydisStackWidth widths[] = {[MODE_64_BIT] = ZYDIS_STACK_WIDTH_64,
                                             [MODE_32_BIT] = ZYDIS_STACK_WIDTH_32,
                                             [MODE_16_BIT] = ZYDIS_STACK_WIDTH_16};
    static GOnce once = G_ONCE_INIT;
    const Style *style = g_once(&once, make_style, NULL);

    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    char buffer[LONGEST_TEXT];
    ZydisDecoderInit(&decoder, modes[mode], widths[mode]);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_KNC, false);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, length, &instruction, operands)) ||
        instruction.length != length || instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
        (only_preferred && !capstone_may_be_wrong(&instruction)))
        return NULL;
    if (ZYAN_FAILED(ZydisFormatterFormatInstruction(&style->formatter, &instruction, operands,
                                                    instruction.operand_count_visible, buffer, sizeof buffer,
                                                    address, NULL)))
        return NULL;

    GString *text = g_string_new(buffer);
    for (size_t i = 0; i < G_N_ELEMENTS(style_rules); i++) {
        g_autofree char *restyled =
            g_regex_replace(style->rules[i], text->str, -1, 0, style_rules[i].replacement, 0, NULL);
        g_string_assign(text, restyled);
    }
    name_predicate(text, &instruction);
    return g_string_free(text, false);
}
