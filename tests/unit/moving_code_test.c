// Code that no ordinary file mapping supplies: the kernel's generated code and modules, a JIT's code, a vdso
// without a build id, and code that was moved to huge pages.
#include "decode/binary/debug_info.h"
#include "tests/support/specimen.h"

#include <elf.h>

#define KERNEL UINT64_C(0xffffffff81000000)
#define MODULE UINT64_C(0xffffffffc0000000)
#define GENERATED UINT64_C(0xffffffffc0400000)
#define JIT UINT64_C(0x7f0000000000)
#define HUGE_PAGE UINT64_C(0x200000)

static Place place_at(Scene *scene, uint64_t time, uint64_t address)
{
    return memory_map_place(image_memory_map(scene->image, SPECIMEN_PID, time), address);
}

static Binary *binary_at(Scene *scene, uint64_t time, uint64_t address)
{
    return image_binary(scene->image, place_binary(place_at(scene, time, address)));
}

static const char *name_at(Scene *scene, uint64_t time, uint64_t address)
{
    return image_function_name(scene->image, place_at(scene, time, address));
}

static const uint8_t *code_at(Scene *scene, uint64_t time, uint64_t address)
{
    size_t size;
    return binary_code(binary_at(scene, time, address), place_address(place_at(scene, time, address)), &size);
}

static void test_generated_kernel_code(void)
{
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(KernelSymbol));
    g_autoptr(GArray) patches = g_array_new(false, false, sizeof(CodePatch));
    g_array_append_vals(
        symbols, &(KernelSymbol){.time = 10, .address = GENERATED, .size = 3, .name = "ftrace_trampoline"},
        1);
    g_array_append_vals(
        patches,
        &(CodePatch){
            .time = 10, .address = GENERATED, .bytes = (const uint8_t *)"\x66\x90\xc3", .new_size = 3},
        1);
    g_array_append_vals(patches,
                        &(CodePatch){.time = 20,
                                     .address = GENERATED + 1,
                                     .bytes = (const uint8_t *)"\x90\x50",
                                     .old_size = 1,
                                     .new_size = 1},
                        1);
    scene->recording.kernel_symbols = symbols;
    scene->recording.patches = patches;
    scene_open(scene);

    g_assert_cmpstr(name_at(scene, 15, GENERATED + 2), ==, "ftrace_trampoline");
    g_assert_cmpstr(name_at(scene, 15, GENERATED + 3), ==, "[unknown]");
    Binary *binary = binary_at(scene, 15, GENERATED);
    PatchedCode before = binary_patched_code(binary, GENERATED, 15),
                after = binary_patched_code(binary, GENERATED, 20);
    g_assert_true(before.size == 3 && memcmp(before.bytes, "\x66\x90\xc3", 3) == 0);
    g_assert_true(after.size == 3 && memcmp(after.bytes, "\x66\x50\xc3", 3) == 0);
    g_assert_cmpuint(before.version, !=, after.version);
}

static uint64_t call_target(const uint8_t *call, uint64_t address)
{
    int32_t displacement;
    memcpy(&displacement, call + 1, sizeof displacement);
    return address + 5 + (uint64_t)displacement;
}

static void test_module(void)
{
    g_autoptr(Scene) scene = scene_new();
    const char *source = scene_write(scene, "disk.s",
                                     ".section .init.text, \"ax\"; init: ret\n"
                                     ".text; .type disk_read, @function\n"
                                     "disk_read: call __fentry__\n call printk\n call rare\n call elsewhere\n"
                                     ".section .text.unlikely, \"ax\"; .balign 32; .type rare, @function\n"
                                     "rare: ret\n"
                                     ".section .modinfo, \"a\"; .asciz \"name=disk\"\n",
                                     -1);
    const char *module = scene_path(scene, "disk.ko");
    g_free(specimen_run("cc -g -c %s -o %s", source, module));
    g_free(specimen_run("xz -k %s", module));
    scene_write(scene, "kallsyms", "ffffffff81000000 T _text\nffffffff81000040 T printk\n", -1);
    TaskChange *mapping = scene_map(scene, NO_ID, 0, "/lib/modules/1/disk.ko.xz", MODULE, 0x1000);
    mapping->is_kernel = true;
    scene_open(scene);

    const uint8_t *code = code_at(scene, 1, MODULE);
    g_assert_true(memcmp(code, "\x0f\x1f\x44\x00\x00", 5) == 0);
    g_assert_cmphex(call_target(code + 5, MODULE + 5), ==, KERNEL + 0x40);
    g_assert_cmpstr(name_at(scene, 1, call_target(code + 10, MODULE + 10)), ==, "rare");
    g_assert_cmphex(call_target(code + 10, MODULE + 10), ==, MODULE + 32);
    g_assert_cmpstr(name_at(scene, 1, call_target(code + 15, MODULE + 15)), ==, "[unknown]");

    // Where perf found no file, it names the module in brackets.
    mapping->name = "[disk]";
    scene->options.binaries = (char *[]){scene_copy(scene, module, "built/disk.ko"), NULL};
    g_assert_true(binary_info(scene_open(scene))->was_given);
    g_assert_cmpstr(name_at(scene, 1, MODULE + 5), ==, "disk_read");
}

static void test_lines_of_a_module(void)
{
    g_autoptr(Scene) scene = scene_new();
    const char *source =
        scene_write(scene, "net.c",
                    "__attribute__((section(\".modinfo\"))) const char name[] = \"name=net\";\n"
                    "int first(void) { return 1; }\n"
                    "int second(void) { return 2; }\n",
                    -1);
    g_free(specimen_run("cc -g -gz -ffunction-sections -c %s -o %s", source, scene_path(scene, "net.ko")));
    scene_map(scene, NO_ID, 0, "[net]", MODULE, 0x1000)->is_kernel = true;
    Binary *binary = scene_open(scene);

    SourceStack stack = debug_info_stack(binary, specimen_address(binary, "second", 0));
    g_assert_cmpuint(stack.count, ==, 1);
    g_assert_cmpstr(stack.frames[0].name, ==, "second");
    g_assert_cmpuint(stack.frames[0].line, ==, 3);
}

static void append_words(GByteArray *dump, const uint64_t *words, size_t count)
{
    g_byte_array_append(dump, (const uint8_t *)words, (guint)(count * sizeof *words));
}

// A function of one byte, whose name is one letter.
static void append_load(GByteArray *dump, uint64_t time, uint64_t address, uint64_t number, char name,
                        uint8_t code)
{
    append_words(dump, (uint64_t[]){UINT64_C(59) << 32, time, 0, address, address, 1, number}, 7);
    g_byte_array_append(dump, (uint8_t[]){(uint8_t)name, 0, code}, 3);
}

static void test_jitdump(void)
{
    g_autoptr(GByteArray) dump = g_byte_array_new();
    append_words(dump, (uint64_t[]){UINT64_C(0x14a695444), (uint64_t)EM_X86_64 << 32 | 40, 0, 10, 0}, 5);
    append_load(dump, 20, JIT, 1, 'a', 0x90);
    append_load(dump, 30, JIT + 16, 2, 'b', 0x50);
    append_load(dump, 40, JIT + 16, 3, 'c', 0x58);
    append_words(dump, (uint64_t[]){UINT64_C(64) << 32 | 1, 50, 0, 0, JIT, JIT + 32, 1, 1}, 8); // moves `a`

    g_autoptr(Scene) scene = scene_new();
    scene_map(scene, SPECIMEN_PID, 10, "/home/user/jit-100.dump", 0x1000, 0x1000);
    scene_map(scene, SPECIMEN_PID, 35, "//anon", JIT, 0x1000);
    scene_open(scene);
    g_assert_true(scene_has_note(scene, "jit-100.dump: No such file"));

    scene_write(scene, "jit-100.dump", (const char *)dump->data, dump->len);
    scene_open(scene);
    g_assert_false(scene_has_note(scene, "jit-100.dump"));
    g_assert_cmpstr(name_at(scene, 36, JIT), ==, "a");
    g_assert_cmpstr(name_at(scene, 36, JIT + 16), ==, "b");
    g_assert_cmpstr(name_at(scene, 40, JIT + 16), ==, "c");
    g_assert_cmpstr(name_at(scene, 50, JIT + 32), ==, "a");
    g_assert_cmphex(*code_at(scene, 36, JIT + 16), ==, 0x50);
    g_assert_cmphex(*code_at(scene, 40, JIT + 16), ==, 0x58);
    g_assert_cmphex(*code_at(scene, 50, JIT + 32), ==, 0x90);
    g_assert_null(code_at(scene, 50, JIT + 1));

    scene_write(scene, "jit-100.dump", (const char *)dump->data, dump->len - 9);
    scene_open(scene);
    g_assert_true(scene_has_note(scene, "cut short"));
    g_assert_cmpstr(name_at(scene, 40, JIT + 16), ==, "c");
}

// What `perf inject --jit` writes: with no segment up to perf 6.0, and then with one that is too short.
static void test_injected_function(void)
{
    g_autoptr(Scene) scene = scene_new();
    const char *path = scene_path(scene, "jitted-100-1.so");
    g_free(specimen_run("cc -shared -nostdlib -Wl,-z,noseparate-code %s -o %s",
                        scene_write(scene, "f.s", ".globl f; .type f, @function; f: nop; ret\n", -1), path));
    const Section text = *binary_section(scene_load(scene, path), ".text");

    g_autofree char *content = NULL;
    size_t size;
    g_assert_true(g_file_get_contents(path, &content, &size, NULL));
    Elf64_Ehdr *header = (Elf64_Ehdr *)content;
    ((Elf64_Phdr *)(content + header->e_phoff))->p_filesz = text.size;
    for (uint16_t segments = 0; segments <= 1; segments++) {
        header->e_phnum = segments;
        g_array_set_size(scene->recording.changes, 0);
        scene_map(scene, SPECIMEN_PID, 1,
                  scene_write(scene, segments ? "new.so" : "old.so", content, (gssize)size), JIT, text.size)
            ->file_offset = text.address;
        scene_open(scene);
        g_assert_cmpstr(name_at(scene, 1, JIT + 1), ==, "f");
        g_assert_cmphex(*code_at(scene, 1, JIT + 1), ==, 0xc3);
    }
}

static void test_vdso_without_build_id(void)
{
    g_autoptr(Scene) scene = scene_new();
    char *path = scene_path(scene, "copied");
    g_free(specimen_run("cc -shared -nostdlib -Wl,-soname,linux-vdso.so.1 %s -o %s",
                        scene_write(scene, "v.s", "ret\n", -1), path));
    scene_map(scene, SPECIMEN_PID, 1, "[vdso]", JIT, 0x2000);
    scene->options.binaries = (char *[]){path, NULL};
    g_assert_cmpstr(binary_info(scene_open(scene))->found_at, ==, path);
    g_assert_cmpstr(binary_info(binary_at(scene, 1, JIT))->path, ==, "[vdso]");
}

static void test_huge_pages(void)
{
    static const struct {
        const char *file, *anonymous;
        uint64_t size;
        bool is_copy;
    } cases[] = {
        {"/opt/app", "//anon", 0x1000, true},
        {"/opt/libx.so", "/anon_hugepage (deleted)", HUGE_PAGE, true},
        {"/opt/libx.so", "/dev/hugepages/libhugetlbfs.tmp.AbCdEf (deleted)", HUGE_PAGE, true},
        {"/opt/libx.so", "//anon", HUGE_PAGE, true},
        {"/opt/libx.so", "//anon", 0x1000, false}, // a JIT's, where the library was
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scene) scene = scene_new();
        scene_map(scene, SPECIMEN_PID, 1, cases[i].file, JIT - 0x1000, 2 * HUGE_PAGE);
        scene_map(scene, SPECIMEN_PID, 2, cases[i].anonymous, JIT, cases[i].size);
        scene_open(scene);
        g_assert_cmpint(place_at(scene, 3, JIT) == place_at(scene, 1, JIT), ==, cases[i].is_copy);
        g_assert_cmpint(scene_has_note(scene, "huge pages"), ==, cases[i].is_copy);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/moving-code/generated-kernel-code", test_generated_kernel_code);
    g_test_add_func("/moving-code/module", test_module);
    g_test_add_func("/moving-code/lines-of-a-module", test_lines_of_a_module);
    g_test_add_func("/moving-code/jitdump", test_jitdump);
    g_test_add_func("/moving-code/injected-function", test_injected_function);
    g_test_add_func("/moving-code/vdso", test_vdso_without_build_id);
    g_test_add_func("/moving-code/huge-pages", test_huge_pages);
    return g_test_run();
}
