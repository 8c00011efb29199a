#include "decode/binary/debug_info.h"
#include "tests/support/specimen.h"

#include <inttypes.h>
#include <json.h>
#include <sys/stat.h>

typedef struct {
    size_t inlined, discriminators, call_discriminators;
} Seen;

static const char *text_at(json_object *object, const char *key)
{
    return json_object_get_string(json_object_object_get(object, key));
}

static uint32_t number_at(json_object *object, const char *key)
{
    return (uint32_t)json_object_get_int64(json_object_object_get(object, key));
}

static void compare_stack(Binary *binary, json_object *answer, Seen *seen)
{
    g_test_message("%s", json_object_to_json_string(answer));
    SourceStack stack = debug_info_stack(binary, g_ascii_strtoull(text_at(answer, "Address"), NULL, 16));
    json_object *frames = json_object_object_get(answer, "Symbol");
    size_t count = json_object_array_length(frames);
    json_object *outermost = json_object_array_get_idx(frames, count - 1);
    bool has_dwarf = number_at(outermost, "StartLine") || number_at(outermost, "Line");
    g_assert_cmpuint(stack.count, ==, has_dwarf ? count : 0);
    for (size_t i = 0; i < stack.count; i++) {
        const SourceFrame *frame = &stack.frames[i];
        json_object *expected = json_object_array_get_idx(frames, count - 1 - i);
        // The outermost name is the symbol table's there, which may have a suffix.
        g_assert_true(g_str_has_prefix(text_at(expected, "FunctionName"), frame->symbol));
        g_assert_cmpstr(frame->file, ==, text_at(expected, "FileName"));
        g_assert_cmpuint(frame->line, ==, number_at(expected, "Line"));
        g_assert_cmpuint(frame->discriminator, ==, number_at(expected, "Discriminator"));
        g_assert_cmpuint(frame->declaration_line, ==, number_at(expected, "StartLine"));
        seen->inlined += i > 1;
        *(i + 1 < count ? &seen->call_discriminators : &seen->discriminators) += frame->discriminator != 0;
    }
}

static void test_equals_symbolizer(const void *path)
{
    g_autoptr(Scene) scene = scene_new();
    Binary *binary = scene_load(scene, path);
    g_assert_true(debug_info_exists(binary));
    const Section *text = binary_section(binary, ".text");
    g_autoptr(GString) addresses = g_string_new(NULL);
    for (uint64_t address = text->address; address < text->address + text->size; address++)
        if (binary_function_at(binary, address))
            g_string_append_printf(addresses, " 0x%" PRIx64, address);
    g_autofree char *output =
        specimen_run("llvm-symbolizer-19 --no-debuginfod --output-style=JSON --no-demangle -e %s %s",
                     (const char *)path, addresses->str);
    json_object *answers = json_tokener_parse(output);
    Seen seen = {0};
    for (size_t i = 0; i < json_object_array_length(answers); i++)
        compare_stack(binary, json_object_array_get_idx(answers, i), &seen);
    json_object_put(answers);
    g_assert_true(seen.inlined || strstr(path, "mixed"));
    g_assert_true(!strstr(path, "clang") || (seen.discriminators && seen.call_discriminators));
}

static size_t count_ranges(Binary *binary, const char *symbol)
{
    size_t count, matches = 0;
    const DebugRange *ranges = debug_info_ranges(binary, &count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(ranges[i].symbol, symbol) != 0)
            continue;
        g_assert_cmpuint(binary_function_at(binary, ranges[i].start)->end, ==, ranges[i].end);
        matches++;
    }
    return matches;
}

static void test_ranges(void)
{
    g_autoptr(Scene) scene = scene_new();
    g_assert_cmpuint(count_ranges(scene_load(scene, SPECIMEN("parts-bfd")), "check"), ==, 4);
    Binary *collected = scene_load(scene, SPECIMEN("inlines-clang-5"));
    g_assert_cmpuint(count_ranges(collected, "_ZN4shop6settleEl"), ==, 1);
    g_assert_cmpuint(count_ranges(collected, "_ZN4shop12never_calledEl"), ==, 0);
}

static void test_split_file_is_a_fifo(void)
{
    g_autoptr(Scene) scene = scene_new();
    g_assert_cmpint(mkfifo(scene_path(scene, "inlines.dwo"), 0600), ==, 0);
    Binary *binary = scene_load(scene, scene_copy(scene, SPECIMEN("split-clang-5/split"), "app"));

    // Opening it would block. It is passed over for the file in the directory of the compilation.
    SourceStack stack = debug_info_stack(binary, specimen_address(binary, "main", 0));
    g_assert_cmpuint(stack.count, ==, 1);
    g_assert_cmpstr(stack.frames[0].name, ==, "main");
    g_assert_null(debug_info_problem(binary));
}

static void *ask_everything(void *binary)
{
    const Section *text = binary_section(binary, ".text");
    GPtrArray *answers = g_ptr_array_new();
    for (uint64_t address = text->address; address < text->address + text->size; address++) {
        g_ptr_array_add(answers, (void *)debug_info_stack(binary, address).frames);
        g_ptr_array_add(answers, (void *)binary_function_at(binary, address));
    }
    return answers;
}

static void test_threads_share_answers(void)
{
    g_autoptr(Scene) scene = scene_new();
    Binary *binary = scene_load(scene, SPECIMEN("inlines-gcc-5"));
    GThread *other = g_thread_new("other", ask_everything, binary);
    g_autoptr(GPtrArray) mine = ask_everything(binary);
    g_autoptr(GPtrArray) theirs = g_thread_join(other);
    for (guint i = 0; i < mine->len; i++)
        g_assert_true(mine->pdata[i] == theirs->pdata[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    static const char *const paths[] = {
        SPECIMEN("inlines-gcc-4"),       SPECIMEN("inlines-gcc-5"),       SPECIMEN("inlines-clang-4"),
        SPECIMEN("inlines-clang-5"),     SPECIMEN("split-gcc-4/split"),   SPECIMEN("split-gcc-5/split"),
        SPECIMEN("split-clang-4/split"), SPECIMEN("split-clang-5/split"), SPECIMEN("mixed")};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autofree char *name =
            g_strconcat("/debug-info/equals-symbolizer/", paths[i] + strlen(SPECIMEN("")), NULL);
        g_test_add_data_func(name, paths[i], test_equals_symbolizer);
    }
    g_test_add_func("/debug-info/split-file-is-a-fifo", test_split_file_is_a_fifo);
    g_test_add_func("/debug-info/ranges", test_ranges);
    g_test_add_func("/debug-info/threads-share-answers", test_threads_share_answers);
    return g_test_run();
}
