#include "decode/elf/elf_file.h"
#include "decode/range_map.h"
#include "tests/support/specimen.h"

#define PAGE UINT64_C(0x1000)
#define BASE UINT64_C(0x7f0000000000)
#define KERNEL UINT64_C(0xffffffff81000000)

static const char *name_at(Scene *scene, int32_t pid, uint64_t time, uint64_t address)
{
    Region region = memory_map_region(image_memory_map(scene->image, pid, time), address);
    g_assert_cmpuint(address - region.start, <, region.end - region.start);
    return binary_info(image_binary(scene->image, region.binary))->name;
}

static void test_range_map_versions(void)
{
    enum {
        SIZE = 64,
        VERSIONS = 200
    };
    static char values[SIZE];
    static const void *expected[VERSIONS][SIZE];
    RangeMap *maps[VERSIONS] = {NULL};
    RangePool *pool = range_pool_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int version = 1; version < VERSIONS; version++) {
        int parent = g_rand_int_range(random, MAX(version - 3, 0), version);
        maps[version] = maps[parent];
        memcpy(expected[version], expected[parent], sizeof *expected);
        for (int change = 0; change < 3; change++) {
            uint32_t start = g_rand_int(random) % (SIZE - 8), end = start + g_rand_int(random) % 8;
            const void *value = change ? &values[start] : NULL;
            maps[version] = range_map_put(pool, maps[version], start, end, value);
            while (start < end)
                expected[version][start++] = value;
        }
        range_pool_keep(pool);
    }
    for (int version = 0; version < VERSIONS; version++)
        for (uint64_t address = 0; address < SIZE; address++)
            g_assert_true(range_map_find(maps[version], address).value == expected[version][address]);
    range_pool_free(pool);
}

static void test_replacement_starts_a_memory_map(void)
{
    g_autoptr(Scene) scene = scene_new();
    scene_map(scene, 1, 10, "/absent/old", BASE, 3 * PAGE);
    scene_map(scene, 1, 20, "/absent/added", BASE + 8 * PAGE, PAGE);
    scene_map(scene, 1, 25, "/absent/old", BASE + PAGE, PAGE)->file_offset = PAGE;
    scene_map(scene, 1, 30, "/absent/new", BASE + PAGE, PAGE);
    scene_open(scene);
    g_assert_cmpuint(memory_map_until(image_memory_map(scene->image, 1, 5)), ==, 30);
    g_assert_cmpuint(memory_map_until(image_memory_map(scene->image, 1, 30)), ==, END_OF_TIME);
    g_assert_cmpstr(name_at(scene, 1, 5, BASE + 8 * PAGE), ==, "added");
    g_assert_cmpstr(name_at(scene, 1, 29, BASE + PAGE), ==, "old");
    g_assert_cmpstr(name_at(scene, 1, 30, BASE + PAGE), ==, "new");
    g_assert_cmpstr(name_at(scene, 1, NO_TIME, BASE + PAGE), ==, "new");

    const MemoryMap *last = image_memory_map(scene->image, 1, NO_TIME);
    g_assert_cmpuint(memory_map_place(last, BASE + 2 * PAGE + 5), ==, place_make(1, 2 * PAGE + 5));
    Region hole = memory_map_region(last, BASE + 4 * PAGE);
    g_assert_true(hole.start == BASE + 3 * PAGE && hole.end == BASE + 8 * PAGE && !hole.bias && !hole.binary);
}

static void test_fork_and_exec(void)
{
    g_autoptr(Scene) scene = scene_new();
    scene_map(scene, 1, 10, "/absent/shell", BASE, PAGE);
    scene_fork(scene, 1, 2, 20);
    scene_map(scene, 1, 30, "/absent/late", BASE + PAGE, PAGE);
    scene_add(scene, (TaskChange){40, TASK_EXEC, 2, 2, .name = "renamed"});
    scene_map(scene, 2, 41, "/absent/tool", BASE + 2 * PAGE, PAGE);
    scene_fork(scene, 1, 2, 50);
    scene_add(scene, (TaskChange){60, TASK_FORK, 3, 3, .parent_pid = 1, .synthesized = true});
    scene_open(scene);
    g_assert_cmpstr(name_at(scene, 2, 35, BASE), ==, "shell");
    g_assert_cmpstr(name_at(scene, 2, 35, BASE + PAGE), ==, "[unknown]");
    g_assert_cmpstr(name_at(scene, 2, 40, BASE), ==, "[unknown]");
    g_assert_cmpstr(name_at(scene, 2, 40, BASE + 2 * PAGE), ==, "tool");
    g_assert_cmpstr(name_at(scene, 2, 50, BASE + PAGE), ==, "late");
    g_assert_cmpstr(name_at(scene, 3, 70, BASE), ==, "[unknown]");
    g_assert_cmpuint(memory_map_until(image_memory_map(scene->image, 2, 35)), ==, 40);
    g_assert_cmpuint(memory_map_generation(image_memory_map(scene->image, 2, 45)), ==, 1);
    for (BinaryId id = 1; id <= 3; id++)
        g_assert_cmpint(binary_info(image_binary(scene->image, id))->is_main, ==, id != 2);
}

static void test_kernel_is_shared(void)
{
    g_autoptr(Scene) scene = scene_new();
    TaskChange *kernel = scene_map(scene, NO_ID, 0, "[kernel.kallsyms]_text", 0, KERNEL + 16 * PAGE);
    kernel->is_kernel = true;
    kernel->file_offset = KERNEL;
    scene_map(scene, NO_ID, 0, "/absent/first.ko", KERNEL + 16 * PAGE, PAGE)->is_kernel = true;
    scene_map(scene, 1, 10, "/absent/app", BASE, PAGE);
    scene_map(scene, NO_ID, 20, "/absent/second.ko", KERNEL + 16 * PAGE, PAGE)->is_kernel = true;
    scene_open(scene);
    g_assert_cmpstr(name_at(scene, 1, 15, KERNEL), ==, "[kernel.kallsyms]");
    g_assert_cmpstr(name_at(scene, 77, 15, KERNEL + 16 * PAGE), ==, "first.ko");
    g_assert_cmpstr(name_at(scene, 1, 20, KERNEL + 16 * PAGE), ==, "second.ko");
    g_assert_cmpstr(name_at(scene, 1, 15, PAGE), ==, "[unknown]");
    g_assert_cmpuint(place_address(memory_map_place(image_memory_map(scene->image, 1, 15), KERNEL)), ==,
                     KERNEL);
}

static void test_moved_kernel_is_not_user_space(void)
{
    const uint64_t distance = 0x15600000;
    g_autoptr(Scene) scene = scene_new();
    TaskChange *kernel = scene_map(scene, NO_ID, 0, "[kernel.kallsyms]_stext", distance, -PAGE - distance);
    kernel->is_kernel = true;
    kernel->file_offset = KERNEL + distance;
    scene_open(scene);
    g_assert_cmpstr(name_at(scene, 1, 15, KERNEL + distance), ==, "[kernel.kallsyms]");
    g_assert_cmpstr(name_at(scene, 1, 15, BASE), ==, "[unknown]");
}

static void test_without_a_pid(void)
{
    g_autoptr(Scene) scene = scene_new();
    scene_map(scene, 1, 10, "/absent/agreed", BASE, PAGE);
    scene_map(scene, 2, 11, "/absent/agreed", BASE, PAGE);
    scene_map(scene, 1, 12, "/absent/mine", BASE + PAGE, 2 * PAGE);
    scene_map(scene, 2, 13, "/absent/theirs", BASE + PAGE, PAGE);
    scene_map(scene, 3, 14, "/absent/theirs", BASE + PAGE, PAGE);
    scene_open(scene);
    g_assert_cmpstr(name_at(scene, NO_ID, NO_TIME, BASE), ==, "agreed");
    g_assert_cmpstr(name_at(scene, NO_ID, NO_TIME, BASE + PAGE), ==, "[unknown]");
    g_assert_cmpstr(name_at(scene, NO_ID, NO_TIME, BASE + 2 * PAGE), ==, "mine");
    g_assert_cmpstr(name_at(scene, NO_ID, 12, BASE + PAGE), ==, "mine");

    scene->recording.format = FORMAT_PERF_SCRIPT;
    g_assert_cmpstr(name_at(scene, 9, 20, BASE), ==, "[unknown]");
    scene->recording.samples_have_pid = true;
    g_assert_cmpstr(name_at(scene, 9, 20, BASE), ==, "agreed");
}

static void assert_main_at(Scene *scene, int32_t pid, uint64_t bias)
{
    uint64_t main = specimen_address(image_binary(scene->image, 1), "main", 0);
    g_assert_cmphex(memory_map_place(image_memory_map(scene->image, pid, NO_TIME), main + bias), ==,
                    place_make(1, main));
}

static void test_load_addresses(const void *path)
{
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(ElfFile) file = elf_file_open(path, NULL);
    const Segment *code = &g_array_index(file->code, Segment, 0);
    uint64_t page = code->offset & -PAGE, start = code->address & -PAGE;
    scene_map(scene, 1, 1, path, BASE + start, 2 * PAGE)->file_offset = page;
    scene_map(scene, 2, 1, path, BASE + start - page, 64 * PAGE);
    scene_map(scene, 3, 0, "/absent/below", BASE + file->base - PAGE, 0)->is_whole_module = true;
    scene_map(scene, 3, 0, path, BASE + file->base, 0)->is_whole_module = true;
    scene_open(scene);
    for (int32_t pid = 1; pid <= 3; pid++)
        assert_main_at(scene, pid, BASE);
    uint64_t address;
    Binary *binary = image_binary(scene->image, 1);
    g_assert_true(binary_address_of_offset(binary, code->offset + 1, &address) &&
                  address == code->address + 1);
    g_assert_false(binary_address_of_offset(binary, code->offset + code->size, &address));
    g_assert_cmpstr(name_at(scene, 3, 1, BASE + file->base - 1), ==, "below");
    g_assert_cmpstr(name_at(scene, 3, 1, BASE + file->end), ==, "[unknown]");
}

static void test_mapping_into_a_hole(void)
{
    g_autoptr(Scene) scene = scene_new();
    scene_map(scene, 1, 10, SPECIMEN("parts-bfd"), BASE, 64 * PAGE);
    scene_map(scene, 1, 20, "/absent/later", BASE + 32 * PAGE, PAGE);
    scene_open(scene);
    g_assert_cmpstr(name_at(scene, 1, 10, BASE + 32 * PAGE), ==, "later");
}

static void test_options_lie_on_top(void)
{
    g_autoptr(Scene) scene = scene_new();
    g_autofree char *memory = g_strconcat(scene_write(scene, "a@b", "\x90\xc3", 2), "@0x1000", NULL);
    scene->options.memories = (char *[]){memory, NULL};
    scene->options.binaries = (char *[]){SPECIMEN("parts-fixed"), NULL};
    scene->recording.format = FORMAT_PERF_SCRIPT;
    scene_open(scene);
    assert_main_at(scene, NO_ID, 0);
    g_assert_false(scene_has_note(scene, "matches no mapping"));

    scene_map(scene, 1, 1, "/absent/everywhere", 0, BASE);
    scene_open(scene);
    g_assert_cmpstr(name_at(scene, 1, 1, 0x401000), ==, "parts-fixed");
    g_assert_cmpstr(name_at(scene, 1, 1, 0x1002), ==, "everywhere");
    Place place = memory_map_place(image_memory_map(scene->image, 1, 1), 0x1001);
    size_t size;
    const uint8_t *code =
        binary_code(image_binary(scene->image, place_binary(place)), place_address(place), &size);
    g_assert_true(size == 1 && *code == 0xc3);

    scene->recording.format = FORMAT_PERF_DATA;
    scene_open(scene);
    g_assert_cmpstr(name_at(scene, 1, 1, 0x401000), ==, "everywhere");
    g_assert_true(scene_has_note(scene, "matches no mapping"));
}

// Were layouts copies of their mappings, this would take ten billion of them.
static void test_many_processes_and_mappings(void)
{
    enum {
        COUNT = 100000
    };
    g_autoptr(Scene) scene = scene_new();
    for (uint64_t i = 0; i < COUNT; i++)
        scene_map(scene, 1, 1, "/absent/library", BASE + i * PAGE, PAGE);
    for (int32_t pid = 1; pid < COUNT; pid++)
        scene_fork(scene, pid, pid + 1, 2);
    for (uint64_t i = 0; i < 1000; i++)
        scene_map(scene, COUNT, 10 + i, "/absent/plugin", BASE + i * PAGE, PAGE);
    scene_open(scene);
    g_assert_cmpstr(name_at(scene, COUNT, 510, BASE + 500 * PAGE), ==, "plugin");
    g_assert_cmpstr(name_at(scene, COUNT, 510, BASE + 501 * PAGE), ==, "library");
    g_assert_cmpstr(name_at(scene, COUNT / 2, 510, BASE), ==, "library");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/layout/range-map-versions", test_range_map_versions);
    g_test_add_func("/layout/replacement-starts-a-layout", test_replacement_starts_a_memory_map);
    g_test_add_func("/layout/fork-and-exec", test_fork_and_exec);
    g_test_add_func("/layout/kernel-is-shared", test_kernel_is_shared);
    g_test_add_func("/layout/moved-kernel-is-not-user-space", test_moved_kernel_is_not_user_space);
    g_test_add_func("/layout/without-a-pid", test_without_a_pid);
    g_test_add_data_func("/layout/load-addresses/bfd", SPECIMEN("parts-bfd"), test_load_addresses);
    g_test_add_data_func("/layout/load-addresses/lld", SPECIMEN("parts-lld"), test_load_addresses);
    g_test_add_data_func("/layout/load-addresses/fixed", SPECIMEN("parts-fixed"), test_load_addresses);
    g_test_add_func("/layout/mapping-into-a-hole", test_mapping_into_a_hole);
    g_test_add_func("/layout/options-lie-on-top", test_options_lie_on_top);
    g_test_add_func("/layout/many-processes-and-mappings", test_many_processes_and_mappings);
    return g_test_run();
}
