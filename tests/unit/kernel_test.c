#include "decode/binary/debug_info.h"
#include "decode/elf/build_id.h"
#include "tests/support/specimen.h"

#include <elf.h>
#include <inttypes.h>

#define LINKED UINT64_C(0xffffffff81000000)
#define TEXT UINT64_C(0xffffffff9a000000)
#define MODULE UINT64_C(0xffffffffc0000000)
#define SIZE 0x100
#define KERNEL_BYTE 0xcc
#define MODULE_BYTE 0x90

static Scene *kernel_scene(void)
{
    Scene *scene = scene_new();
    TaskChange *kernel = scene_map(scene, NO_ID, 0, "[kernel.kallsyms]_text", TEXT, SIZE);
    kernel->is_kernel = true;
    kernel->file_offset = TEXT;
    kernel->build_id = specimen_build_id(SPECIMEN("vmlinux"));
    scene_map(scene, NO_ID, 0, "/lib/modules/1/disk.ko", MODULE, SIZE)->is_kernel = true;
    scene->recording.pt.traces_kernel = true;
    return scene;
}

static void write_kallsyms(Scene *scene, const char *folder, uint64_t text)
{
    g_autofree char *name = g_build_filename(folder, "kallsyms", NULL);
    g_autofree char *lines = g_strdup_printf("0000000000000000 A per_cpu_start\n%" PRIx64 " T _text\n%" PRIx64
                                             " T startup\n%" PRIx64 " T __switch_to\n%" PRIx64
                                             " D data\n%" PRIx64 " t disk_read\t[disk]\n",
                                             text, text, text + 0x20, text + 0x40, MODULE);
    scene_write(scene, name, lines, -1);
}

static void write_kcore(Scene *scene, const char *folder, uint64_t text)
{
    struct Core {
        Elf64_Ehdr header;
        Elf64_Phdr segments[2];
        uint8_t kernel[SIZE], module[SIZE];
    } core = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_CORE,
         EM_X86_64,
         EV_CURRENT,
         .e_phoff = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 2},
        .segments = {{PT_LOAD, PF_R | PF_X, offsetof(struct Core, kernel), text, 0, SIZE, SIZE, 1},
                     {PT_LOAD, PF_R | PF_X, offsetof(struct Core, module), MODULE, 0, SIZE, SIZE, 1}},
    };
    memset(core.kernel, KERNEL_BYTE, SIZE);
    memset(core.module, MODULE_BYTE, SIZE);
    g_autofree char *name = g_build_filename(folder, "kcore", NULL);
    scene_write(scene, name, (const char *)&core, sizeof core);
    write_kallsyms(scene, folder, text);
}

static Place place_at(Scene *scene, uint64_t address)
{
    return memory_map_place(image_memory_map(scene->image, 1, 1), address);
}

static const char *name_at(Scene *scene, uint64_t address)
{
    return image_function_name(scene->image, place_at(scene, address));
}

// -1 when there is no code.
static int byte_at(Scene *scene, uint64_t address)
{
    Place place = place_at(scene, address);
    size_t size;
    const uint8_t *code =
        binary_code(image_binary(scene->image, place_binary(place)), place_address(place), &size);
    return code ? *code : -1;
}

static void test_kcore(void)
{
    g_autoptr(Scene) scene = kernel_scene();
    write_kcore(scene, "kcore_dir", TEXT);
    scene->recording.kcore_dir = scene_path(scene, "kcore_dir");
    Binary *kernel = scene_open(scene);
    g_assert_cmpint(byte_at(scene, TEXT + 1), ==, KERNEL_BYTE);
    g_assert_cmpint(byte_at(scene, MODULE + 1), ==, MODULE_BYTE);
    g_assert_cmpstr(name_at(scene, TEXT + 0x1f), ==, "startup");
    g_assert_cmpstr(name_at(scene, TEXT + 0x40), ==, "[kernel.kallsyms]");
    g_assert_cmpstr(name_at(scene, MODULE + 1), ==, "disk_read");
    g_assert_cmpint(binary_function_at(kernel, TEXT + 0x20)->role, ==, FUNCTION_TASK_SWITCH);

    scene_copy(scene, SPECIMEN("vmlinux"), "vmlinux");
    kernel = scene_open(scene);
    g_assert_cmpint(byte_at(scene, TEXT + 1), ==, KERNEL_BYTE);
    g_assert_cmpstr(debug_info_stack(kernel, place_address(place_at(scene, TEXT))).frames[0].symbol, ==,
                    "_text");
    g_assert_false(scene_has_note(scene, "--kcore"));
}

static void test_cached_kcore(void)
{
    g_autoptr(Scene) scene = kernel_scene();
    BuildId id = specimen_build_id(SPECIMEN("vmlinux"));
    g_autofree char *hex = build_id_text(&id);
    g_autofree char *earlier = g_build_filename("[kernel.kcore]", hex, "1", NULL);
    write_kcore(scene, earlier, LINKED);
    const BinaryInfo *info = binary_info(scene_open(scene));
    g_assert_cmpint(info->status, ==, BINARY_MISSING);
    g_assert_true(g_str_has_suffix(info->tried->pdata[0], "another boot"));

    g_autofree char *later = g_build_filename("[kernel.kcore]", hex, "2", NULL);
    write_kcore(scene, later, TEXT);
    scene_open(scene);
    g_assert_cmpint(byte_at(scene, TEXT), ==, KERNEL_BYTE);
}

static void test_vmlinux(void)
{
    g_autoptr(Scene) scene = kernel_scene();
    scene->options.binaries = (char *[]){SPECIMEN("vmlinux"), NULL};
    Binary *kernel = scene_open(scene);
    uint64_t switch_to = specimen_address(kernel, "__switch_to", 0);
    g_assert_cmphex(place_at(scene, switch_to - LINKED + TEXT), ==, place_make(1, switch_to));
    g_assert_cmpint(binary_function_at(kernel, switch_to)->role, ==, FUNCTION_TASK_SWITCH);
    g_assert_cmpint(byte_at(scene, MODULE), ==, -1);
    g_assert_true(scene_has_note(scene, "--kcore"));

    scene->options.binaries = (char *[]){scene_copy(scene, SPECIMEN("vmlinux.stripped"), "stripped"), NULL};
    write_kallsyms(scene, ".", TEXT);
    scene_open(scene);
    g_assert_cmpint(byte_at(scene, TEXT), ==, 0x55);
    g_assert_cmpstr(name_at(scene, TEXT), ==, "startup");
}

static void test_kallsyms_of_another_boot(void)
{
    g_autoptr(Scene) scene = kernel_scene();
    write_kallsyms(scene, ".", LINKED);
    g_assert_cmpint(binary_info(scene_open(scene))->status, ==, BINARY_MISSING);
    g_assert_cmpstr(name_at(scene, TEXT + 0x20), ==, "__switch_to");
    g_assert_cmpstr(name_at(scene, MODULE), ==, "[disk.ko]");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kernel/kcore", test_kcore);
    g_test_add_func("/kernel/cached-kcore", test_cached_kcore);
    g_test_add_func("/kernel/vmlinux", test_vmlinux);
    g_test_add_func("/kernel/kallsyms-of-another-boot", test_kallsyms_of_another_boot);
    return g_test_run();
}
