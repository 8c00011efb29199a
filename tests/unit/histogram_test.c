#include "model/calls/histogram.h"

#include <glib.h>

static int compare_values(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void test_quantiles_are_close(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t count = 1; count < 3000; count = count * 3 / 2 + 1) {
        Histogram histogram = {0};
        g_autofree uint64_t *values = g_new(uint64_t, count);
        for (size_t i = 0; i < count; i++) {
            values[i] = ((uint64_t)g_rand_int(random) << 16) >> g_rand_int_range(random, 0, 48);
            histogram_add(&histogram, values[i]);
        }
        qsort(values, count, sizeof *values, compare_values);
        for (unsigned percent = 0; percent < 100; percent++) {
            uint64_t exact = values[count * percent / 100], found = histogram_quantile(&histogram, percent);
            g_assert_cmpuint(MAX(exact, found) - MIN(exact, found), <=, exact / 64);
        }
        g_assert_cmpuint(histogram.most, ==, values[count - 1]);
        histogram_clear(&histogram);
    }
}

static void test_p99_shows_one_in_a_hundred(void)
{
    Histogram histogram = {0};
    for (int i = 0; i < 100000; i++)
        histogram_add(&histogram, i % 100 == 0 ? 28501 : 209);
    g_assert_cmpuint(histogram_quantile(&histogram, 50), ==, 209);
    g_assert_cmpuint(histogram_quantile(&histogram, 99), ==, 28501);
    g_assert_cmpuint(histogram.bucket_count, ==, 2);
    histogram_clear(&histogram);
}

static void test_one_in_a_million_is_drawn(void)
{
    Histogram histogram = {0};
    for (int i = 0; i < 1000000; i++)
        histogram_add(&histogram, i == 0 ? 999 : 0);
    Scale scale = {.least = 0, .most = 999, .resolution = 1, .columns = 3};
    g_autofree double *heights = histogram_heights(&histogram, &scale);
    g_assert_cmpfloat(heights[0], ==, 1);
    g_assert_cmpfloat(heights[1], ==, 0);
    g_assert_cmpfloat(heights[2], >, 0.04);
    g_assert_cmpuint(scale_value(&scale, 2), ==, 99);
    g_assert_cmpuint(scale_column(&scale, 50), ==, 1);
    histogram_clear(&histogram);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/histogram/quantiles-are-close", test_quantiles_are_close);
    g_test_add_func("/histogram/p99-shows-one-in-a-hundred", test_p99_shows_one_in_a_hundred);
    g_test_add_func("/histogram/one-in-a-million-is-drawn", test_one_in_a_million_is_drawn);
    return g_test_run();
}
