#include "decode/address_index.h"

#include "decode/sorted.h"

typedef struct {
    uint64_t start, end;
} Range;

// Close ranges, with a far jump now and then, as from the kernel to its modules.
static GArray *random_ranges(GRand *random, unsigned count)
{
    GArray *ranges = g_array_new(false, false, sizeof(Range));
    uint64_t at = g_rand_boolean(random) ? 0 : UINT64_C(1) << 47;
    for (unsigned i = 0; i < count; i++) {
        at += (uint64_t)g_rand_int_range(random, 0, 3) << (g_rand_int_range(random, 0, 30) == 0 ? 55 : 2);
        Range range = {.start = at, .end = at + (uint64_t)g_rand_int_range(random, 1, 300)};
        g_array_append_val(ranges, range);
        at = range.end;
    }
    return ranges;
}

static void test_agrees_with_a_binary_search(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned count = 0; count < 200; count++) {
        g_autoptr(GArray) ranges = random_ranges(random, count);
        g_autofree AddressIndex *index = address_index_new(ranges);
        g_assert_null(address_index_find(index, UINT64_MAX));

        for (guint i = 0; i < ranges->len; i++) {
            Range range = g_array_index(ranges, Range, i);
            const uint64_t edges[] = {range.start - 1, range.start, range.end - 1, range.end};
            for (size_t k = 0; k < G_N_ELEMENTS(edges); k++)
                g_assert_true(address_index_find(index, edges[k]) == sorted_containing(ranges, edges[k]));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/address-index/agrees-with-a-binary-search", test_agrees_with_a_binary_search);
    return g_test_run();
}
