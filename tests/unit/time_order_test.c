#include "decode/sorted.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t time, arrival;
} Item;

static void test_sorts_and_keeps_ties_in_order(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint64_t count = 0; count < 200; count++) {
        g_autoptr(GArray) items = g_array_new(false, false, sizeof(Item));
        for (uint64_t i = 0; i < count; i++)
            g_array_append_vals(items, &(Item){i / 4 + g_rand_int(random) % 16, i}, 1);
        sorted_order_runs(items);
        for (size_t i = 1; i < count; i++) {
            Item a = g_array_index(items, Item, i - 1), b = g_array_index(items, Item, i);
            g_assert_true(a.time < b.time || (a.time == b.time && a.arrival < b.arrival));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/time-order/sorts-and-keeps-ties-in-order", test_sorts_and_keeps_ties_in_order);
    return g_test_run();
}
