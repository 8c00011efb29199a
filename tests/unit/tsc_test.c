#include "decode/input/tsc.h"

#include <glib.h>

// The zero point is 100 s before the clock began, and the product needs 79 bits.
static void test_wrapped_zero_and_wide_product(void)
{
    TscClock clock = {.zero = -UINT64_C(100000000000), .multiplier = 3 << 29, .shift = 32};
    g_assert_cmpuint(tsc_to_ns(&clock, 400000000000000), ==, 149900000000000);
    g_assert_cmpuint(tsc_from_ns(&clock, 149900000000000), ==, 400000000000000);
}

static void test_round_trip_loses_less_than_a_nanosecond(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 10000; i++) {
        TscClock clock = {.zero = (uint64_t)g_rand_int(random) << 32, .shift = 31};
        clock.multiplier = (uint32_t)g_rand_int_range(random, 1 << 29, INT32_MAX); // 1 to 4 GHz
        uint64_t tsc = (uint64_t)g_rand_int(random) << 28 | g_rand_int(random);
        uint64_t back = tsc_from_ns(&clock, tsc_to_ns(&clock, tsc));
        g_assert_cmpuint(tsc - back, <=, 4);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tsc/wrapped-zero-and-wide-product", test_wrapped_zero_and_wide_product);
    g_test_add_func("/tsc/round-trip-loses-less-than-a-nanosecond",
                    test_round_trip_loses_less_than_a_nanosecond);
    return g_test_run();
}
