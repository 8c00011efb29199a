#include "decode/binary/debug_info.h"
#include "decode/binary/this_machine.h"
#include "decode/elf/build_id.h"
#include "tests/support/specimen.h"

#include <sys/stat.h>

#define APP SPECIMEN("parts-bfd")
#define REBUILT SPECIMEN("parts-rebuilt")
#define BASE UINT64_C(0x7f0000000000)

// Maps `path` with the build id of `build`, or with none if that is NULL.
static TaskChange *map_build(Scene *scene, const char *path, const char *build)
{
    TaskChange *change = scene_map(scene, SPECIMEN_PID, 1, path, BASE, 0x10000);
    if (build)
        change->build_id = specimen_build_id(build);
    return change;
}

static const char *cache_name(Scene *scene, BuildId id, const char *member)
{
    g_autofree char *hex = build_id_text(&id);
    return scene_path(scene, ".build-id/%.2s/%s%s", hex, hex + 2, member) + strlen(scene->folder);
}

static const BinaryInfo *open_info(Scene *scene)
{
    return binary_info(scene_open(scene));
}

static void test_order_of_places(void)
{
    g_autoptr(Scene) scene = scene_new();
    const char *recorded = scene_path(scene, "bin/app");
    map_build(scene, recorded, APP);
    const BinaryInfo *info = open_info(scene);
    g_assert_cmpint(info->status, ==, BINARY_MISSING);
    g_assert_cmpuint(info->tried->len, ==, 3);
    g_assert_true(g_str_has_prefix(info->tried->pdata[0], recorded));
    g_assert_nonnull(strstr(info->remedy, "--binary"));

    g_autofree char *under_symfs = g_build_filename("root", recorded, NULL);
    const char *names[] = {"app", cache_name(scene, specimen_build_id(APP), "/elf"), "bin/app", under_symfs};
    scene->options.symfs = scene_path(scene, "root/.");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *path = scene_copy(scene, APP, names[i]);
        info = open_info(scene);
        g_autofree char *found_at = g_canonicalize_filename(info->found_at, NULL);
        g_assert_cmpstr(found_at, ==, path);
        g_assert_true(info->is_verified && !info->remedy);
    }
}

static void test_wrong_build_id(void)
{
    g_autoptr(Scene) scene = scene_new();
    map_build(scene, scene_copy(scene, REBUILT, "bin/app"), APP);
    Binary *binary = scene_open(scene);
    size_t size;
    g_assert_null(binary_code(binary, 0x1000, &size));
    g_assert_cmpint(binary_info(binary)->status, ==, BINARY_MISMATCHED);
    g_assert_nonnull(strstr(binary_info(binary)->tried->pdata[0], binary_info(binary)->build_id));
    g_assert_true(scene_has_note(scene, "another build id"));

    scene_copy(scene, APP, cache_name(scene, specimen_build_id(APP), ""));
    g_assert_cmpint(open_info(scene)->status, ==, BINARY_FOUND);
    g_assert_false(scene_has_note(scene, "another build id"));
}

static void test_given(void)
{
    g_autoptr(Scene) scene = scene_new();
    map_build(scene, scene_copy(scene, APP, "bin/app"), APP);
    map_build(scene, "/absent/link", APP);
    scene->options.binaries = (char *[]){APP, APP, NULL};
    g_assert_cmpstr(open_info(scene)->found_at, ==, APP);
    g_assert_cmpuint(image_binary_count(scene->image), ==, 2);

    g_array_set_size(scene->recording.changes, 1);
    scene->options.binaries = (char *[]){scene_copy(scene, REBUILT, "new/app"), NULL};
    const BinaryInfo *info = open_info(scene);
    g_assert_true(info->was_given && info->status == BINARY_MISMATCHED);

    map_build(scene, "/absent/app", REBUILT); // so the given file is not meant for the first
    info = open_info(scene);
    g_assert_true(!info->was_given && info->status == BINARY_FOUND);
}

static void assert_refused(Scene *scene, ErrorCode code, const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(image_new(&scene->recording, &scene->options, &error));
    g_assert_error(error, PTVIEW_ERROR, (int)code);
    g_assert_nonnull(strstr(error->message, cause));
}

static void test_bad_options(void)
{
    g_autoptr(Scene) scene = scene_new();
    scene->options.memories = (char *[]){APP "@zero", NULL};
    assert_refused(scene, ERROR_USAGE, "FILE@ADDRESS");
    scene->options.binaries = (char *[]){"Makefile", NULL};
    assert_refused(scene, ERROR_FAILED, "Makefile: not an ELF file");
    scene->options.symfs = "Makefile";
    assert_refused(scene, ERROR_FAILED, "--symfs Makefile: not a directory");
}

static void test_padded_build_id(void)
{
    g_autoptr(Scene) scene = scene_new();
    BuildId *id = &map_build(scene, "/absent/app", SPECIMEN("parts-lld"))->build_id;
    g_assert_cmpuint(id->size, ==, 8);
    scene_copy(scene, SPECIMEN("parts-lld"), cache_name(scene, *id, "/elf"));
    id->size = sizeof id->bytes;
    g_assert_true(open_info(scene)->is_verified);
    g_assert_cmpuint(strlen(open_info(scene)->build_id), ==, 16);
}

static void test_deleted(void)
{
    g_autoptr(Scene) scene = scene_new();
    scene_copy(scene, APP, "bin/app");
    TaskChange *change = map_build(scene, scene_path(scene, "bin/app (deleted)"), NULL);
    g_assert_cmpint(open_info(scene)->status, ==, BINARY_MISSING);
    g_assert_cmpstr(open_info(scene)->name, ==, "app");
    change->build_id = specimen_build_id(APP);
    g_assert_cmpint(open_info(scene)->status, ==, BINARY_FOUND);
}

static void test_unchecked_file(void)
{
    g_autoptr(Scene) scene = scene_new();
    scene->recording.host = "some other host";
    TaskChange *change = map_build(scene, APP, NULL);
    g_assert_true(g_str_has_suffix(open_info(scene)->tried->pdata[0], "where the recorded one had it"));
    change->file_offset = 0x1000;
    const BinaryInfo *info = open_info(scene);
    g_assert_true(info->status == BINARY_FOUND && !info->is_verified && info->build_id);
    g_assert_true(scene_has_note(scene, "no build id"));
    scene->recording.arch = "i686";
    g_assert_cmpint(open_info(scene)->status, ==, BINARY_MISSING);
}

static void test_fifo(void)
{
    g_autoptr(Scene) scene = scene_new();
    g_assert_cmpint(mkfifo(scene_path(scene, "app"), 0600), ==, 0);
    const BinaryInfo *info = binary_info(scene_load(scene, scene_path(scene, "app")));
    g_assert_true(g_str_has_suffix(info->tried->pdata[0], "not a regular file"));
}

static void assert_has_lines(Binary *binary)
{
    SourceStack stack = debug_info_stack(binary, specimen_address(binary, "twin", 0));
    g_assert_cmpuint(stack.count, ==, 1);
    g_assert_true(g_str_has_suffix(stack.frames[0].file, "/twin.c"));
    g_assert_cmpstr(binary_function_at(binary, specimen_address(binary, "twin", 0))->symbol, ==, "twin");
}

static void test_debug_files(void)
{
    g_autoptr(Scene) scene = scene_new();
    assert_has_lines(scene_load(scene, APP ".stripped"));
    assert_has_lines(scene_load(scene, SPECIMEN("parts-anonymous.stripped")));

    scene_copy(scene, REBUILT, "parts-bfd.debug");
    scene_copy(scene, REBUILT, "parts-anonymous.debug");
    g_assert_false(
        debug_info_exists(scene_load(scene, scene_copy(scene, SPECIMEN("parts-anonymous.stripped"), "a"))));
    g_assert_false(debug_info_exists(scene_load(scene, scene_copy(scene, APP ".stripped", "app"))));
    scene->options.binaries = (char *[]){APP ".debug", NULL};
    assert_has_lines(scene_open(scene));

    scene->options = (ImageOptions){.symfs = scene->folder};
    g_autofree char *name =
        g_strconcat("usr/lib/debug", cache_name(scene, specimen_build_id(APP), ".debug"), NULL);
    scene_copy(scene, APP ".debug", name);
    assert_has_lines(scene_open(scene));
}

static void test_vdso(void)
{
    g_autoptr(ElfFile) running = this_machine_vdso();
    if (!running || !running->build_id.size) {
        g_test_skip("this kernel has no vdso with a build id");
        return;
    }
    g_autoptr(Scene) scene = scene_new();
    TaskChange *change = map_build(scene, "[vdso]", APP);
    g_assert_cmpint(open_info(scene)->status, ==, BINARY_MISSING);
    const char *cached = scene_copy(scene, APP, cache_name(scene, change->build_id, "/vdso"));
    g_assert_cmpstr(open_info(scene)->found_at, ==, cached);

    change->build_id = running->build_id;
    Binary *binary = scene_open(scene);
    g_assert_cmpstr(binary_function_at(binary, specimen_address(binary, "__vdso_time", 0))->symbol, ==,
                    "__vdso_time");
    change->start = 0xf7f00000;
    g_assert_cmpint(open_info(scene)->status, ==, BINARY_MISSING);
}

static void test_perf_map(void)
{
    g_autoptr(Scene) scene = scene_new();
    scene_write(scene, "perf-100.map", "7f0000000000 40 old\njunk\n0x7f0000000000 0x20 JS:*f a@b.js:1\r\n",
                -1);
    map_build(scene, "//anon", NULL);
    g_assert_cmpint(open_info(scene)->status, ==, BINARY_MISSING);
    const MemoryMap *memory_map = image_memory_map(scene->image, SPECIMEN_PID, 1);
    g_assert_cmpstr(image_function_name(scene->image, memory_map_place(memory_map, BASE + 0x1f)), ==,
                    "JS:*f a@b.js:1");
    g_assert_cmpstr(image_function_name(scene->image, memory_map_place(memory_map, BASE + 0x20)), ==, "old");
    g_assert_cmpstr(image_function_name(scene->image, memory_map_place(memory_map, BASE + 0x40)), ==,
                    "[JIT of 100]");
}

static void test_other_machines(void)
{
    g_autoptr(Scene) scene = scene_new();
    size_t size, count;
    Binary *arm = scene_load(scene, SPECIMEN("aarch64"));
    uint64_t address = specimen_address(arm, "__switch_to", 0);
    g_assert_cmpstr(binary_function_at(arm, address)->symbol, ==, "__switch_to");
    g_assert_null(binary_code(arm, address, &size));

    Binary *small = scene_load(scene, SPECIMEN("i386"));
    address = specimen_address(small, "_text", 0);
    g_assert_true(binary_info(small)->is_32_bit && binary_code(small, address, &size));
    g_assert_cmpuint(debug_info_stack(small, address).frames[0].declaration_line, ==, 5);

    const Function *functions = binary_functions(scene_load(scene, SPECIMEN("i386.so")), &count);
    g_assert_cmpuint(count, ==, 5); // the last, which gets the program counter, has no symbol
    g_assert_cmpint(functions[0].role, ==, FUNCTION_LAZY_STUB);
    g_assert_cmpstr(functions[1].symbol, ==, "__switch_to@plt");
}

static size_t use_fully(Binary *binary)
{
    size_t count, size, frames = 0;
    const Function *functions = binary_functions(binary, &count);
    for (size_t i = 0; i < count; i++) {
        g_assert_true(functions[i].start < functions[i].end &&
                      (!i || functions[i - 1].end <= functions[i].start));
        uint64_t middle = functions[i].start + (functions[i].end - functions[i].start) / 2;
        const uint8_t *code = binary_code(binary, middle, &size);
        g_assert_true(!code || memchr(code, code[size - 1], size));
        binary_landing_pad(binary, middle);
        binary_frame_pointer(binary, middle);
        frames += debug_info_stack(binary, middle).count;
    }
    debug_info_ranges(binary, &count);
    return frames;
}

static void test_damaged_files(const void *path)
{
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(ElfFile) whole = elf_file_open(path, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    size_t frames = 0;
    for (int round = 0; round < (g_test_thorough() ? 20000 : 200); round++) {
        g_autofree char *bytes = g_memdup2(whole->bytes, whole->size);
        for (int i = 0; i < 1 << round % 8; i++)
            bytes[g_rand_int(random) % whole->size] = (char)(i % 2 ? 0xff : g_rand_int(random));
        size_t size = round % 16 ? whole->size : g_rand_int(random) % whole->size;
        frames += use_fully(scene_load(scene, scene_write(scene, "damaged", bytes, (gssize)size)));
    }
    g_assert_cmpuint(frames, >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/search/order-of-places", test_order_of_places);
    g_test_add_func("/search/wrong-build-id", test_wrong_build_id);
    g_test_add_func("/search/given", test_given);
    g_test_add_func("/search/bad-options", test_bad_options);
    g_test_add_func("/search/padded-build-id", test_padded_build_id);
    g_test_add_func("/search/deleted", test_deleted);
    g_test_add_func("/search/unchecked-file", test_unchecked_file);
    g_test_add_func("/search/fifo", test_fifo);
    g_test_add_func("/search/debug-files", test_debug_files);
    g_test_add_func("/search/vdso", test_vdso);
    g_test_add_func("/search/perf-map", test_perf_map);
    g_test_add_func("/search/other-machines", test_other_machines);
    g_test_add_data_func("/search/damaged-files/gcc", SPECIMEN("inlines-gcc-4"), test_damaged_files);
    g_test_add_data_func("/search/damaged-files/clang", SPECIMEN("inlines-clang-5"), test_damaged_files);
    return g_test_run();
}
