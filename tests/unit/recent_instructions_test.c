// Instructions that are newer than libipt or capstone. LLVM's assembler supplies their bytes.
#include "decode/elf/elf_file.h"
#include "decode/x86/instruction.h"
#include "tests/support/specimen.h"

typedef struct {
    const char *source;
    InstructionClass class;
} Case;

// Assembles each case into a section of its own, whose size is then the instruction's length.
static ElfFile *assemble(Scene *scene, const Case *cases, size_t count)
{
    g_autoptr(GString) source = g_string_new(".intel_syntax noprefix\n");
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(source, ".section case%zu, \"ax\"\n%s\n", i, cases[i].source);
    const char *object = scene_path(scene, "cases.o");
    g_free(specimen_run("llvm-mc-19 -triple=x86_64 -filetype=obj -o %s %s", object,
                        scene_write(scene, "cases.s", source->str, -1)));
    return elf_file_open(object, NULL);
}

static const Section *case_section(const ElfFile *file, size_t index)
{
    g_autofree char *name = g_strdup_printf("case%zu", index);
    return elf_file_section(file, name);
}

static void test_lengths_and_classes(void)
{
    static const Case cases[] = {
        {"eretu", INSTRUCTION_FAR_RETURN},
        {"erets", INSTRUCTION_FAR_RETURN},
        {"uiret", INSTRUCTION_FAR_RETURN},
        {"clac", INSTRUCTION_PLAIN},
        {".byte 0xd5, 0, 0xa1; .quad 0x401000", INSTRUCTION_INDIRECT_JUMP}, // jmpabs
        {"call r16", INSTRUCTION_INDIRECT_CALL},
        {"jmp qword ptr [r31 + 8*r17 + 0x1000]", INSTRUCTION_INDIRECT_JUMP},
        {"movabs r16, 0x1122334455667788", INSTRUCTION_PLAIN},
        {"add r17w, 0x1234", INSTRUCTION_PLAIN},
        {"imul r18, qword ptr fs:[r19 + 8]", INSTRUCTION_PLAIN},
        {"pushp r20", INSTRUCTION_PLAIN},
        {"push2 r20, rax", INSTRUCTION_PLAIN},
        {"add r16, r17, qword ptr [rip + 0x100]", INSTRUCTION_PLAIN},
        {"add r16, r17, 0x12345678", INSTRUCTION_PLAIN},
        {"sub r16w, r17w, 0x1234", INSTRUCTION_PLAIN},
        {"and r16b, r17b, 7", INSTRUCTION_PLAIN},
        {"shld r16, r17, r18, 3", INSTRUCTION_PLAIN},
        {"{nf} imul r16, r17, 0x1234", INSTRUCTION_PLAIN},
        {"{nf} neg r16", INSTRUCTION_PLAIN},
        {"cteste {dfv=cf} r16, 0x1234", INSTRUCTION_PLAIN},
        {"cteste {dfv=cf} r16b, 0x12", INSTRUCTION_PLAIN},
        {"ccmpe {dfv=cf} r16, 1", INSTRUCTION_PLAIN},
        {"cfcmovb r16, r17, r18", INSTRUCTION_PLAIN},
        {"rorx r16, r17, 3", INSTRUCTION_PLAIN},
        {"vmovups zmm1, zmmword ptr [r16 + r17]", INSTRUCTION_PLAIN},
        {"vaddph zmm1, zmm2, zmmword ptr [rax + 0x1000]", INSTRUCTION_PLAIN},
        {"vfmadd132ph zmm1, zmm2, zmm3", INSTRUCTION_PLAIN},
        {"urdmsr rax, 0x1234", INSTRUCTION_PLAIN},
        {"urdmsr r16, 0x1234", INSTRUCTION_PLAIN},
    };
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(ElfFile) file = assemble(scene, cases, G_N_ELEMENTS(cases));
    g_autoptr(InstructionReader) reader = instruction_reader_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].source);
        const Section *section = case_section(file, i);
        uint8_t padded[32] = {0};
        memcpy(padded, section->bytes, section->size);

        Instruction read;
        g_assert_cmpuint(instruction_read(reader, padded, sizeof padded, MODE_64_BIT, &read, 1), ==, 1);
        g_assert_cmpuint(read.length, ==, section->size);
        g_assert_cmpuint(read.class, ==, cases[i].class);
        g_assert_cmpuint(instruction_read(reader, padded, section->size - 1, MODE_64_BIT, &read, 1), ==, 0);
    }
}

// Each is written as capstone would write it, and so must come back unchanged.
static void test_text(void)
{
    static const Case cases[] = {
        {.source = "vpxorq ymm17, ymm16, ymmword ptr [rdi + rdx - 0x20]"},
        {.source = "vpcmpeqb k1 {k2}, ymm16, ymmword ptr [rsi + rcx*4 + 0x40]"},
        {.source = "vpcmpltub k1, ymm17, ymm18"},
        {.source = "vcmpnltps k1, zmm1, zmm2"},
        {.source = "vpternlogd ymm20, ymm21, ymm22, 0xfe"},
        {.source = "vmovdqu8 zmm16 {k1} {z}, zmmword ptr [rip + 8]"},
        {.source = "vaddps zmm0, zmm1, dword ptr [rax]{1to16}"},
        {.source = "vaddps zmm0, zmm1, zmm2, {rn-sae}"},
        {.source = "kortestd k0, k1"},
        {.source = "kmovd eax, k0"},
        {.source = "incsspq rcx"},
        {.source = "tpause ecx"},
        {.source = "endbr64"},
        {.source = "serialize"},
        {.source = "eretu"},
        {.source = "erets"},
        {.source = "uiret"},
    };
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(ElfFile) file = assemble(scene, cases, G_N_ELEMENTS(cases));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Section *section = case_section(file, i);
        g_autofree char *text = instruction_text(section->bytes, section->size, 0, MODE_64_BIT);
        g_assert_cmpstr(text, ==, cases[i].source);
    }

    g_autofree char *jump =
        instruction_text((const uint8_t *)"\xd5\0\xa1\0\x10\x40\0\0\0\0\0", 11, 0, MODE_64_BIT);
    g_assert_cmpstr(jump, ==, "jmpabs 0x401000");
    // With APX's r16 as its base, this must not be shown with rax.
    g_autofree char *unknown =
        instruction_text((const uint8_t *)"\x62\xf9\x7c\x48\x10\x08", 6, 0, MODE_64_BIT);
    g_assert_cmpstr(unknown, ==, "62 f9 7c 48 10 08");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/recent-instructions/lengths-and-classes", test_lengths_and_classes);
    g_test_add_func("/recent-instructions/text", test_text);
    return g_test_run();
}
