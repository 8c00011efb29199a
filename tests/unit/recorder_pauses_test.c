#include "decode/input/software.h"

enum {
    TID = 7,
    PAUSES = 100,
};

static bool is_paused(const RecorderPause *pauses, uint64_t time)
{
    for (size_t i = 0; i < PAUSES; i++)
        if (pauses[i].start <= time && time < pauses[i].end)
            return true;
    return false;
}

static void test_sums_and_searches_agree_with_the_list(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    RecorderPause pauses[PAUSES];
    uint64_t end = 5;
    for (size_t i = 0; i < PAUSES; i++) {
        pauses[i].start = end + g_rand_int(random) % 3;
        pauses[i].end = end = pauses[i].start + 1 + g_rand_int(random) % 3;
    }

    SoftwareFacts *facts = software_facts_new();
    const size_t first_record = 37;
    g_assert_true(software_add_pauses(facts, TID, bytes_of(pauses, first_record * sizeof *pauses)));
    g_assert_true(software_add_pauses(
        facts, TID, bytes_of(pauses + first_record, (PAUSES - first_record) * sizeof *pauses)));

    const GArray *kept = software_pauses(facts, TID);
    uint64_t paused = 0;
    size_t next = 0;
    for (uint64_t time = 0; time <= end; time++) {
        g_assert_cmpuint(software_time_paused(kept, 0, time), ==, paused);
        paused += is_paused(pauses, time);

        next += pauses[next].end == time;
        RecorderPause found;
        g_assert_cmpint(software_pause_after(kept, time, &found), ==, next < PAUSES);
        if (next < PAUSES)
            g_assert_cmpuint(found.start, ==, pauses[next].start);
    }
    g_assert_cmpuint(software_total_paused(facts), ==, paused);
    software_facts_free(facts);
}

static void test_a_pause_out_of_order_is_left_out(void)
{
    const RecorderPause pauses[] = {{10, 20}, {15, 25}, {30, 29}, {40, 45}};
    SoftwareFacts *facts = software_facts_new();
    g_assert_false(software_add_pauses(facts, TID, bytes_of(pauses, sizeof pauses)));
    g_assert_false(software_add_pauses(facts, TID, bytes_of(pauses, sizeof *pauses - 1)));
    g_assert_cmpuint(software_total_paused(facts), ==, 15);
    software_facts_free(facts);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/recorder-pauses/agree-with-the-list", test_sums_and_searches_agree_with_the_list);
    g_test_add_func("/recorder-pauses/out-of-order", test_a_pause_out_of_order_is_left_out);
    return g_test_run();
}
