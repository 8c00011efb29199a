#include "model/overview/lanes.h"

#define THREADS 3
#define START 1000

static void clear_thread(void *data)
{
    Thread *thread = data;
    g_array_unref(thread->executions);
}

// Executions on one CPU, some without length and some back to back. The last thread was not traced.
static Schedule random_schedule(GRand *random, uint64_t *end)
{
    Schedule schedule = {.threads = g_array_new(false, false, sizeof(Thread)),
                         .executions = g_array_new(false, false, sizeof(Execution)),
                         .cpus = g_array_new(false, true, sizeof(int32_t))};
    g_array_set_clear_func(schedule.threads, clear_thread);
    g_array_set_size(schedule.cpus, 1);
    for (int32_t tid = 1; tid <= THREADS; tid++) {
        Thread thread = {.tid = tid,
                         .executions = g_array_new(false, false, sizeof(uint32_t)),
                         .may_have_flow = tid < THREADS};
        g_array_append_val(schedule.threads, thread);
    }
    *end = START;
    for (uint32_t i = 0; i < 60; i++) {
        Execution execution = {.start = *end + (uint64_t)g_rand_int_range(random, 0, 4)};
        execution.end = *end = execution.start + (uint64_t)g_rand_int_range(random, 0, 6);
        execution.thread = i < THREADS ? i : (uint32_t)g_rand_int_range(random, 0, THREADS);
        g_array_append_val(schedule.executions, execution);
    }
    return schedule;
}

static LaneStretch measure_one_by_one(const Lanes *lanes, const Lane *lane, uint64_t from, uint64_t to)
{
    LaneStretch stretch = {0};
    for (size_t row = 0; row < lane->items->len; row++) {
        const Execution *execution =
            schedule_execution(lanes->session->schedule, g_array_index(lane->items, uint32_t, row));
        if (execution->start >= to || (execution->start < from && execution->end <= from))
            continue;
        stretch.first_row = stretch.count++ ? stretch.first_row : row;
        stretch.running_ns += MIN(execution->end, to) - MAX(execution->start, from);
    }
    return stretch;
}

static void check_stretches(const Lanes *lanes, const Lane *lane, GRand *random)
{
    for (uint64_t from = START - 2; from < lanes->end + 2; from++) {
        uint64_t to = from + (uint64_t)g_rand_int_range(random, 1, 30);
        LaneStretch found = lane_measure(lanes, lane, from, to),
                    expected = measure_one_by_one(lanes, lane, from, to);
        g_assert_cmpuint(found.count, ==, expected.count);
        g_assert_cmpuint(found.running_ns, ==, expected.running_ns);
        if (expected.count > 0)
            g_assert_cmpuint(found.first_row, ==, expected.first_row);
    }
}

static void test_stretches_equal_a_plain_count(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(SampleRef));
    for (unsigned round = 0; round < 40; round++) {
        Session session = {.recording = &(Recording){.samples = samples}, .start_time = START};
        Schedule schedule = random_schedule(random, &session.end_time);
        session.schedule = &schedule;
        LaneOptions options = {.by_cpu = round & 1, .all_tasks = round & 2};
        g_autoptr(Lanes) lanes = lanes_new(&session, NULL, options);
        g_assert_cmpuint(lanes->lanes->len, ==,
                         options.by_cpu      ? 1
                         : options.all_tasks ? THREADS
                                             : THREADS - 1);
        for (guint i = 0; i < lanes->lanes->len; i++)
            check_stretches(lanes, &g_array_index(lanes->lanes, Lane, i), random);
        g_array_unref(schedule.threads);
        g_array_unref(schedule.executions);
        g_array_unref(schedule.cpus);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lanes/stretches-equal-a-plain-count", test_stretches_equal_a_plain_count);
    return g_test_run();
}
