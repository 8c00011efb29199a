#include "decode/x86/register_source.h"
#include "decode/x86/system_call.h"

#include <glib.h>
#include <sys/syscall.h>

#define RDI 7
#define R8 8

static void test_sources_of_rax(void)
{
    static const struct {
        const char *text, *bytes;
        size_t length;
        SourceKind kind;
        uint32_t value;
    } cases[] = {
        {"mov eax, 202", "\xb8\xca\0\0\0", 5, SOURCE_CONSTANT, 202},
        {"mov rax, 15", "\x48\xc7\xc0\x0f\0\0\0", 7, SOURCE_CONSTANT, 15},
        {"xor eax, eax", "\x31\xc0", 2, SOURCE_CONSTANT, 0},
        {"mov rax, rdi", "\x48\x89\xf8", 3, SOURCE_REGISTER, RDI},
        {"mov eax, r8d", "\x44\x89\xc0", 3, SOURCE_REGISTER, R8},
        {"movsxd rax, edi", "\x48\x63\xc7", 3, SOURCE_REGISTER, RDI},
        {"mov edi, eax", "\x89\xc7", 2, SOURCE_UNCHANGED, 0},
        {"test eax, eax", "\x85\xc0", 2, SOURCE_UNCHANGED, 0},
        {"mov [rax], edi", "\x89\x38", 2, SOURCE_UNCHANGED, 0},
        {"mov al, 1", "\xb0\x01", 2, SOURCE_UNKNOWN, 0},
        {"mov ah, 1", "\xb4\x01", 2, SOURCE_UNKNOWN, 0},
        {"mov eax, [rdi]", "\x8b\x07", 2, SOURCE_UNKNOWN, 0},
        {"xor eax, edi", "\x31\xf8", 2, SOURCE_UNKNOWN, 0},
        {"cmove eax, edi", "\x0f\x44\xc7", 3, SOURCE_UNKNOWN, 0},
        {"xchg edi, eax", "\x97", 1, SOURCE_UNKNOWN, 0},
        {"lock cmpxchg [rdi], edx", "\xf0\x0f\xb1\x17", 4, SOURCE_UNKNOWN, 0},
        {"cpuid", "\x0f\xa2", 2, SOURCE_UNKNOWN, 0},
        {"pop rax", "\x58", 1, SOURCE_UNKNOWN, 0},
        {"syscall", "\x0f\x05", 2, SOURCE_UNKNOWN, 0},
        {"half an instruction", "\xb8\xca", 2, SOURCE_UNKNOWN, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RegisterSource source =
            register_source((const uint8_t *)cases[i].bytes, cases[i].length, REGISTER_RAX);
        if (source.kind != cases[i].kind || source.value != cases[i].value)
            g_test_fail_printf("%s gives kind %d, value %u", cases[i].text, source.kind, source.value);
    }
}

static void test_names(void)
{
    g_assert_cmpstr(system_call_name(SYS_read), ==, "read");
    g_assert_cmpstr(system_call_name(SYS_futex), ==, "futex");
    g_assert_cmpstr(system_call_name(SYS_rseq), ==, "rseq");
    g_assert_cmpstr(system_call_label(SYS_clone3), ==, "[syscall clone3]");
    g_assert_cmpstr(system_call_label(400), ==, "[syscall 400]");
    g_assert_cmpstr(system_call_label(UNKNOWN_SYSTEM_CALL), ==, "[syscall]");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/system-call/sources-of-rax", test_sources_of_rax);
    g_test_add_func("/system-call/names", test_names);
    return g_test_run();
}
