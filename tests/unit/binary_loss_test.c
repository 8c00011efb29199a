#include "model/overview/binary_loss.h"

static const BinaryInfo unused = {.id = 0, .status = BINARY_MISSING},
                        found = {.id = 1, .status = BINARY_FOUND},
                        mismatched = {.id = 2, .status = BINARY_MISMATCHED},
                        costly = {.id = 3, .status = BINARY_MISSING};
static BinaryCost costs[] = {[3] = {.gaps = 2, .branches = 1}};
static const uint64_t samples[] = {[1] = 900, [3] = 1200};
static const FlowStats stats = {.binaries = costs};
static const LossSources sources = {.stats = &stats, .samples = samples};

static void test_description(void)
{
    g_autofree char *text = binary_loss_describe(&sources, &costly);
    g_assert_cmpstr(text, ==, "1 branch not followed, 2 gaps, 1,200 samples taken in it");

    // Samples in a binary that was found are not lost, and nothing is lost before it has been counted.
    g_assert_null(binary_loss_describe(&sources, &found));
    g_assert_null(binary_loss_describe(&(LossSources){0}, &costly));
}

static void test_what_matters(void)
{
    g_assert_true(binary_loss_matters(&sources, &costly));
    g_assert_true(binary_loss_matters(&sources, &mismatched));
    g_assert_false(binary_loss_matters(&sources, &unused));

    g_autoptr(GPtrArray) binaries = g_ptr_array_new();
    g_ptr_array_add(binaries, (void *)&unused);
    g_ptr_array_add(binaries, (void *)&found);
    g_ptr_array_add(binaries, (void *)&costly);
    binary_loss_sort(&sources, binaries);
    g_assert_true(binaries->pdata[0] == &costly && binaries->pdata[1] == &found &&
                  binaries->pdata[2] == &unused);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/binary-loss/description", test_description);
    g_test_add_func("/binary-loss/what-matters", test_what_matters);
    return g_test_run();
}
