// CallTrees and context filters, on made-up trees. Their functions lie in missing binaries, whose code goes
// by the binary's name: "[a]", "[b]" and so on.
#include "model/contexts/call_tree.h"
#include "model/contexts/narrower.h"
#include "model/stacks/context_filter.h"
#include "tests/support/recording_checks.h"

#include <string.h>

#define FUNCTIONS 4

typedef struct {
    Recording *recording;
    Image *image;
    Place functions[FUNCTIONS];
    ContextTree *tree;
    GArray *weights; // uint64_t, by context
} Fixture;

static void set_up(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < FUNCTIONS; i++)
        g_string_append_printf(text,
                               "PERF_RECORD_MMAP2 1/1: [0x%d000(0x1000) @ 0 00:00 0 0]: r-xp /absent/%c\n",
                               i + 1, 'a' + i);
    g_autoptr(GBytes) content =
        g_string_free_to_bytes(g_string_append(text, " 1000 0x1000/0x1004/P/-/-/0\n"));
    fixture->recording = open_bytes(content);
    fixture->image = image_new(fixture->recording, &(ImageOptions){0}, NULL);
    for (uint64_t i = 0; i < FUNCTIONS; i++) {
        Place place = memory_map_place(image_memory_map(fixture->image, 1, NO_TIME), 0x1000 * (i + 1));
        fixture->functions[i] = image_function_entry(fixture->image, place);
    }
    fixture->tree = context_tree_new();
    fixture->weights = g_array_new(false, true, sizeof(uint64_t));
    g_array_set_size(fixture->weights, 1);
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    g_array_unref(fixture->weights);
    context_tree_free(fixture->tree);
    image_free(fixture->image);
    recording_free(fixture->recording);
}

static ContextId add(Fixture *fixture, ContextId parent, char name, uint64_t weight)
{
    g_array_append_val(fixture->weights, weight);
    return context_tree_add_unique(fixture->tree,
                                   &(Context){.callee = fixture->functions[name - 'a'], .parent = parent});
}

// Of what the pattern selects; NULL selects all.
static CallTree *call_tree_of(Fixture *fixture, const char *pattern)
{
    context_tree_seal(fixture->tree);
    g_autoptr(GArray) weights = g_array_copy(fixture->weights);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(ThreadCounts));
    g_array_append_vals(parts,
                        &(ThreadCounts){.tree = fixture->tree,
                                        .weights = (uint64_t *)weights->data,
                                        .ranges = counters_new(),
                                        .branches = counters_new()},
                        1);
    ContextCounts counts = {.parts = parts};
    g_autoptr(Selection) selection = selection_new();
    if (pattern)
        g_ptr_array_add(selection->contexts, g_strdup(pattern));
    g_autoptr(Narrower) narrower = narrower_new(selection, fixture->image);
    narrower_apply(narrower, &g_array_index(parts, ThreadCounts, 0), counts.unit);
    CallTree *call_tree = call_tree_new(&counts, selection, fixture->image);
    counters_free(g_array_index(parts, ThreadCounts, 0).ranges);
    counters_free(g_array_index(parts, ThreadCounts, 0).branches);
    return call_tree;
}

static uint64_t selected_weight(Fixture *fixture, const char *pattern)
{
    g_autoptr(CallTree) call_tree = call_tree_of(fixture, pattern);
    return call_tree_root(call_tree)->total;
}

// Each node reads "PATTERN SELF/TOTAL", then its marks.
static void assert_nodes(CallTree *call_tree, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const CallTreeNode *node = call_tree_root(call_tree);
         (node = call_tree_next(call_tree, node, true));) {
        g_autofree char *pattern = call_tree_pattern(call_tree, node),
                        *marks = frames_describe_marks(node->marks);
        g_string_append_printf(text, "%s %d/%d%s%s\n", pattern, (int)node->self, (int)node->total,
                               *marks ? " " : "", marks);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_merges_by_name(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    ContextId a = add(fixture, ROOT_CONTEXT, 'a', 1);
    add(fixture, a, 'c', 5);
    add(fixture, add(fixture, a, 'b', 2), 'b', 1);
    add(fixture, a, 'b', 2);
    add(fixture, a, 'd', 0);
    g_autoptr(CallTree) top_down = call_tree_of(fixture, NULL);
    assert_nodes(top_down, "^[a] 1/11\n^[a];[b] 4/5\n^[a];[b];[b] 1/1\n^[a];[c] 5/5\n");
    g_autoptr(CallTree) bottom_up = call_tree_invert(top_down);
    assert_nodes(bottom_up,
                 "[b] 5/5\n[a];[b] 4/5\n[b];[b] 1/1\n[a];[b];[b] 1/1\n[c] 5/5\n[a];[c] 5/5\n[a] 1/11\n");
}

static void test_stubs_and_marks(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    ContextId a = add(fixture, ROOT_CONTEXT, 'a', 1), stub = add(fixture, a, 'd', 2);
    ContextId b = add(fixture, stub, 'b', 8), c = add(fixture, b, 'c', 4);
    ContextId lone_stub = add(fixture, ROOT_CONTEXT, 'd', 1), gap = add(fixture, a, 'a', 1);
    Context *contexts = fixture->tree->contexts;
    contexts[stub].flags = contexts[lone_stub].flags = CONTEXT_STUB;
    contexts[b].kind = contexts[c].kind = FRAME_TAIL_CALL;
    contexts[gap].kind = FRAME_GAP;
    g_autoptr(CallTree) call_tree = call_tree_of(fixture, NULL);
    assert_nodes(call_tree,
                 "^[a] 3/16\n^[a];[b] 8/12\n^[a];[b];[c] 4/4 tail call\n^[a];[gap] 1/1\n^[d] 1/1\n");
    g_assert_cmpuint(selected_weight(fixture, "[a];[b]"), ==, 12);
    g_assert_cmpuint(selected_weight(fixture, "[d]"), ==, 1);
    g_assert_cmpuint(selected_weight(fixture, "^[b]"), ==, 0);

    g_autoptr(GArray) frames = frames_of_stack(fixture->image, fixture->tree, c, NO_PLACE);
    g_assert_cmpuint(frames->len, ==, 3);
    g_assert_cmpstr(g_array_index(frames, Frame, 1).name, ==, "[b]");
}

static void assert_patterns_select_totals(Fixture *fixture, CallTree *call_tree)
{
    for (const CallTreeNode *node = call_tree_root(call_tree);
         (node = call_tree_next(call_tree, node, true));) {
        g_autofree char *pattern = call_tree_pattern(call_tree, node);
        g_assert_cmpuint(selected_weight(fixture, pattern), ==, node->total);
    }
}

static void test_pattern_selects_total(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int count = 1; count < 120; count++)
        add(fixture, (ContextId)g_rand_int_range(random, count / 2, count),
            (char)g_rand_int_range(random, 'a', 'd'), (uint64_t)g_rand_int_range(random, 0, 5));
    g_autoptr(CallTree) top_down = call_tree_of(fixture, NULL);
    g_autoptr(CallTree) bottom_up = call_tree_invert(top_down);
    assert_patterns_select_totals(fixture, top_down);
    assert_patterns_select_totals(fixture, bottom_up);
}

static void test_deep_stack(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    enum {
        DEPTH = 100000
    };
    ContextId leaf = ROOT_CONTEXT;
    for (int i = 0; i < DEPTH; i++)
        leaf = add(fixture, leaf, i % 2 ? 'b' : 'a', 1);
    g_autoptr(CallTree) top_down = call_tree_of(fixture, NULL);
    const CallTreeNode *node = call_tree_root(top_down);
    while (node->has_children)
        node = call_tree_next(top_down, node, true);
    g_assert_cmpuint(node->depth, ==, DEPTH);
    g_autofree char *pattern = call_tree_pattern(top_down, node);
    g_assert_cmpuint(selected_weight(fixture, pattern), ==, 1);

    g_autoptr(CallTree) bottom_up = call_tree_invert(top_down);
    const CallTreeNode *first = call_tree_next(bottom_up, call_tree_root(bottom_up), true);
    g_assert_cmpuint(first->self, ==, DEPTH / 2);
    g_assert_cmpuint(first->total, ==, DEPTH);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/outline/merges-by-name", Fixture, NULL, set_up, test_merges_by_name, tear_down);
    g_test_add("/outline/stubs-and-marks", Fixture, NULL, set_up, test_stubs_and_marks, tear_down);
    g_test_add("/outline/pattern-selects-total", Fixture, NULL, set_up, test_pattern_selects_total,
               tear_down);
    g_test_add("/outline/deep-stack", Fixture, NULL, set_up, test_deep_stack, tear_down);
    return g_test_run();
}
