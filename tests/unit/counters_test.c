// The logic behind the Counters view: the choice of binary, the list of functions, and each line's count.
#include "model/counters/function_list.h"
#include "model/counters/line_counts.h"
#include "model/open/open.h"
#include "tests/support/specimen.h"

typedef struct {
    Session *session;
    Binary *binary;
    BinaryCounts *counts;
    FunctionList *list;
} Fixture;

// `data` is the function of tests/support/profgen.py that records profiled.c: "trace" or "record" (for LBR).
static void set_up(Fixture *fixture, const void *data)
{
    g_autoptr(Selection) selection = selection_new();
    g_ptr_array_add(selection->contexts, g_strdup("play")); // so that some functions are idle
    g_autoptr(Notes) notes = notes_new();
    g_autofree char *path =
        specimen_run("python3 -c 'from tests.support import profgen; print(profgen.%s(\"lines\").data)'",
                     (const char *)data);
    fixture->session = session_open(g_strchomp(path), &(SessionOptions){.threads = 1}, NULL);
    g_assert_nonnull(fixture->session);

    fixture->binary = countable_binaries_default(fixture->session, selection);
    g_assert_nonnull(fixture->binary);

    fixture->counts =
        binary_counts_collect(fixture->session, selection, fixture->binary, NO_PLACE, notes, NULL, NULL);
    g_assert_nonnull(fixture->counts);
    fixture->list = function_list_new(fixture->counts, fixture->session->image, fixture->binary);
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    function_list_free(fixture->list);
    binary_counts_free(fixture->counts);
    session_free(fixture->session);
}

static const CountedFunction *function_at(const Fixture *fixture, size_t index)
{
    return &g_array_index(fixture->list->functions, CountedFunction, index);
}

static void test_the_program_comes_first(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    g_assert_cmpstr(binary_info(fixture->binary)->name, ==, "profiled");

    g_autoptr(GPtrArray) binaries = countable_binaries(fixture->session->image);
    g_assert_cmpuint(binaries->len, >, 1);
    g_assert_true(binaries->pdata[0] == binary_info(fixture->binary));
    for (guint i = 0; i < binaries->len; i++)
        g_assert_cmpint(((const BinaryInfo *)binaries->pdata[i])->status, ==, BINARY_FOUND);
}

static void test_functions_that_ran_come_first(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    const FunctionList *list = fixture->list;
    g_assert_cmpuint(list->ran, >, 0);
    g_assert_cmpuint(list->ran, <, list->functions->len);
    g_assert_cmpint(list->idle_coverage, ==, COVERAGE_EXACT);

    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    uint64_t sum = 0, previous = UINT64_MAX;
    for (size_t i = 0; i < list->functions->len; i++) {
        const CountedFunction *function = function_at(fixture, i);
        g_assert_true(g_hash_table_add(entries, GSIZE_TO_POINTER(function->entry)));
        g_assert_cmpuint(function->instructions, <=, previous);
        g_assert_cmpint(function->instructions > 0, ==, i < list->ran);
        previous = function->instructions;
        sum += function->instructions;
    }
    g_assert_cmpuint(sum, ==, list->instructions);
}

static void test_samples_say_nothing_of_idle_functions(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    g_assert_cmpint(fixture->list->idle_coverage, ==, COVERAGE_NONE);
}

// The instruction that should stand for a line, found by looking at every instruction.
static size_t expected_instruction(Binary *binary, const FunctionCounts *function, const LineCounts *counts,
                                   const SourceCopy *copy, uint32_t line)
{
    const InstructionCount *rows = (const InstructionCount *)function->instructions->data;
    size_t hottest_own = SIZE_MAX, first_inlined = SIZE_MAX, depth = copy->stack.count;
    for (size_t i = 0; i < function->instructions->len; i++) {
        SourceStack stack = debug_info_stack(binary, place_address(rows[i].place));
        bool is_on_line = stack.count >= depth && stack.frames[depth - 1].line == line &&
                          g_strcmp0(stack.frames[depth - 1].name, copy->stack.frames[depth - 1].name) == 0;
        for (size_t caller = 0; is_on_line && caller + 1 < depth; caller++)
            is_on_line = stack.frames[caller].line == copy->stack.frames[caller].line;
        if (!is_on_line)
            continue;

        if (stack.count > depth) {
            first_inlined = MIN(first_inlined, i);
            continue;
        }
        g_assert_true(counts->owners->pdata[i] == copy);
        if (hottest_own == SIZE_MAX || rows[i].count > rows[hottest_own].count)
            hottest_own = i;
    }
    return hottest_own != SIZE_MAX ? hottest_own : first_inlined;
}

static void test_a_line_takes_its_hottest_own_instruction(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    size_t inlined_lines = 0;
    for (size_t i = 0; i < fixture->list->ran; i++) {
        g_autoptr(FunctionCounts) function =
            binary_counts_of_function(fixture->counts, function_at(fixture, i)->entry, ALL_CONTEXTS);
        g_autoptr(LineCounts) counts = line_counts_new(fixture->binary, function);
        g_assert_cmpuint(counts->owners->len, ==, function->instructions->len);

        for (guint c = 0; c < counts->copies->len; c++) {
            const SourceCopy *copy = counts->copies->pdata[c];
            uint32_t previous = 0;
            for (guint l = 0; l < copy->lines->len; l++) {
                CountedLine counted = g_array_index(copy->lines, CountedLine, l);
                g_assert_cmpuint(counted.line, >, previous);
                g_assert_cmpuint(counted.instruction, ==,
                                 expected_instruction(fixture->binary, function, counts, copy, counted.line));
                previous = counted.line;
            }
            if (copy->stack.count > 1)
                inlined_lines += copy->lines->len;
        }
    }
    g_assert_cmpuint(inlined_lines, >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/counters/default-binary", Fixture, "trace", set_up, test_the_program_comes_first, tear_down);
    g_test_add("/counters/function-order", Fixture, "trace", set_up, test_functions_that_ran_come_first,
               tear_down);
    g_test_add("/counters/idle-in-samples", Fixture, "record", set_up,
               test_samples_say_nothing_of_idle_functions, tear_down);
    g_test_add("/counters/line-counts", Fixture, "trace", set_up,
               test_a_line_takes_its_hottest_own_instruction, tear_down);
    return g_test_run();
}
