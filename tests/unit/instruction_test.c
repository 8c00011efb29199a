#include "decode/x86/instruction.h"

#include <string.h>

#define ROOM 32

static void test_classes(void)
{
    static const struct {
        const char *bytes;
        ExecutionMode mode;
        Instruction expected;
    } cases[] = {
        {"\x48\x89\xc7", MODE_64_BIT, {0, 3, INSTRUCTION_PLAIN}},
        {"\x48\x89\xc7", MODE_32_BIT, {0, 1, INSTRUCTION_PLAIN}},
        {"\x62\xf1\x7c\x48\x10\x07", MODE_64_BIT, {0, 6, INSTRUCTION_PLAIN}},
        {"\x74\xfe", MODE_64_BIT, {-2, 2, INSTRUCTION_CONDITIONAL}},
        {"\x3e\x0f\x85\x01\x02\x03\x04", MODE_64_BIT, {0x04030201, 7, INSTRUCTION_CONDITIONAL}},
        {"\xe2\x10", MODE_64_BIT, {16, 2, INSTRUCTION_CONDITIONAL}},
        {"\xf2\xe9\xf0\xff\xff\xff", MODE_64_BIT, {-16, 6, INSTRUCTION_JUMP}},
        {"\x66\x66\x48\xe8\x01\x01\x01\x01", MODE_64_BIT, {0x01010101, 8, INSTRUCTION_CALL}},
        {"\xe8\xf0\xff", MODE_16_BIT, {-16, 3, INSTRUCTION_CALL}},
        {"\x3e\xff\xe0", MODE_64_BIT, {0, 3, INSTRUCTION_INDIRECT_JUMP}},
        {"\x41\xff\xd3", MODE_64_BIT, {0, 3, INSTRUCTION_INDIRECT_CALL}},
        {"\xf3\xc3", MODE_64_BIT, {0, 2, INSTRUCTION_RETURN}},
        {"\x0f\x05", MODE_64_BIT, {0, 2, INSTRUCTION_FAR_CALL}},
        {"\x48\xcf", MODE_64_BIT, {0, 2, INSTRUCTION_FAR_RETURN}},
        {"\xff\x28", MODE_64_BIT, {0, 2, INSTRUCTION_FAR_JUMP}},
        {"\xf3\x48\x0f\xae\xe7", MODE_64_BIT, {0, 5, INSTRUCTION_PTWRITE}},
    };
    g_autoptr(InstructionReader) reader = instruction_reader_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Instruction read;
        const uint8_t *bytes = (const uint8_t *)cases[i].bytes;
        g_assert_cmpuint(instruction_read(reader, bytes, strlen(cases[i].bytes), cases[i].mode, &read, 1), ==,
                         1);
        g_assert_cmpuint(read.length, ==, cases[i].expected.length);
        g_assert_cmpuint(read.class, ==, cases[i].expected.class);
        g_assert_cmpint(read.displacement, ==, cases[i].expected.displacement);
    }
}

static void test_stops(void)
{
    static const uint8_t code[] = {0x90, 0x90, 0xc3, 0x90, 0xe8, 0x01};
    g_autoptr(InstructionReader) reader = instruction_reader_new();
    Instruction read[ROOM];
    g_assert_cmpuint(instruction_read(reader, code, sizeof code, MODE_64_BIT, read, ROOM), ==, 3);
    g_assert_cmpuint(instruction_read(reader, code, sizeof code, MODE_64_BIT, read, 2), ==, 2);
    g_assert_cmpuint(instruction_read(reader, code + 3, 3, MODE_64_BIT, read, ROOM), ==, 1);
    g_assert_cmpuint(instruction_read(reader, code, 0, MODE_64_BIT, read, ROOM), ==, 0);
}

// With fewer than 15 bytes at hand, the reader always asks libipt.
static void test_remembered_equals_asked(void)
{
    static const uint8_t leads[] = {0x66, 0xf2, 0xf3, 0x48, 0x41, 0x0f, 0x0f, 0x67, 0x04, 0x25};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(InstructionReader) reader = instruction_reader_new();
    for (int round = 0; round < 1000000; round++) {
        uint8_t bytes[ROOM] = {0};
        for (size_t i = 0; i < 6; i++) {
            uint32_t dice = g_rand_int(random);
            bytes[i] = dice & 0x100 ? (uint8_t)dice : leads[(dice >> 9) % sizeof leads];
        }
        Instruction asked = {0}, remembered = {0};
        instruction_read(reader, bytes, 14, MODE_64_BIT, &asked, 1);
        instruction_read(reader, bytes, ROOM, MODE_64_BIT, &remembered, 1);
        if (remembered.length == 15)
            continue;
        if (remembered.length != asked.length || remembered.class != asked.class)
            g_error("%02x %02x %02x %02x %02x %02x has %d bytes, not %d", bytes[0], bytes[1], bytes[2],
                    bytes[3], bytes[4], bytes[5], asked.length, remembered.length);
    }
}

static void assert_text(const char *bytes, const char *expected)
{
    g_autofree char *text = instruction_text((const uint8_t *)bytes, strlen(bytes), 0x1000, MODE_64_BIT);
    g_assert_cmpstr(text, ==, expected);
}

static void test_text(void)
{
    assert_text("\x48\x89\xc7", "mov rdi, rax");
    assert_text("\xc3", "ret");
    assert_text("\xf3\x48\x0f\xae\xe0", "ptwrite rax");
    assert_text("\xf3\x0f\xae\x67\x08", "ptwrite dword ptr [rdi + 8]");
    assert_text("\xf3\x0f\xc7\xf9", "rdpid rcx");
    assert_text("\x66\x0f\xae\x37", "clwb byte ptr [rdi]");
    assert_text("\xeb\x10", "jmp 0x1012");
    assert_text("\x0f\x04", "0f 04");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/instruction/classes", test_classes);
    g_test_add_func("/instruction/stops", test_stops);
    g_test_add_func("/instruction/remembered-equals-asked", test_remembered_equals_asked);
    g_test_add_func("/instruction/text", test_text);
    return g_test_run();
}
