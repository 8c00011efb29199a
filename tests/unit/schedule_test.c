#include "model/session/schedule_build.h"
#include "tests/support/perf_builder.h"
#include "tests/support/recording_checks.h"

#include <inttypes.h>

enum {
    PID = 1,
    IN = 0,
    OUT = PERF_RECORD_MISC_SWITCH_OUT,
};

// A trace of CPUs 0 and 1, or else of the threads 7 and 8.
static PerfBuilder *traced(bool per_cpu, int32_t target)
{
    PerfBuilder *builder = perf_builder_new();
    perf_builder_pt_event(builder, 0, false);
    for (int32_t i = 0; i < 2; i++)
        perf_builder_trace(builder, per_cpu ? i : NO_ID, per_cpu ? target : 7 + i, 0, "trace", 5);
    return builder;
}

static void add(PerfBuilder *builder, uint64_t time, int32_t cpu, int32_t tid, uint32_t type, uint16_t misc,
                Words words)
{
    perf_builder_at(builder, time, cpu, tid > 0 ? PID : tid, tid);
    perf_builder_record(builder, type, misc, words, NULL);
}

static void add_switch(PerfBuilder *builder, uint64_t time, int32_t cpu, int32_t tid, uint16_t direction)
{
    add(builder, time, cpu, tid, PERF_RECORD_SWITCH_CPU_WIDE, direction, WORDS(0));
}

static void add_trace_start(PerfBuilder *builder, uint64_t time, int32_t cpu, int32_t tid)
{
    add(builder, time, cpu, tid, PERF_RECORD_ITRACE_START, 0, WORDS(PAIR(PID, tid)));
}

static void describe_bound(GString *text, uint64_t time, Bound bound)
{
    if (bound != BOUND_UNKNOWN)
        g_string_append_printf(text, "%s%" PRIu64, bound == BOUND_INFERRED ? "~" : "", time);
}

// Each reads TID@CPU:START-END, with '~' before an inferred time and nothing for an unknown one.
static void assert_executions(const PerfBuilder *builder, const char *expected)
{
    g_autoptr(Recording) recording = perf_builder_open(builder);
    g_autoptr(Schedule) schedule = schedule_new(recording);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < schedule->executions->len - recording->streams->len; i++) {
        const Execution *execution = schedule_execution(schedule, i);
        g_string_append_printf(text, "%s%d@%d:", i > 0 ? " " : "",
                               schedule_thread(schedule, execution->thread)->tid, execution->cpu);
        describe_bound(text, execution->start, execution->start_bound);
        g_string_append_c(text, '-');
        describe_bound(text, execution->end, execution->end_bound);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_pairs_and_open_ends(void)
{
    g_autoptr(PerfBuilder) builder = traced(true, NO_ID);
    add_switch(builder, 40, 1, 7, IN);
    add_switch(builder, 10, 0, 8, OUT);
    add(builder, 20, 0, 7, PERF_RECORD_SWITCH, IN, NO_WORDS);
    add(builder, 30, 0, 7, PERF_RECORD_SWITCH, OUT, NO_WORDS);
    assert_executions(builder, "8@0:-10 7@0:20-30 7@1:40-");
}

static void test_missing_out_and_missing_in(void)
{
    g_autoptr(PerfBuilder) builder = traced(true, NO_ID);
    add_switch(builder, 10, 0, 7, IN);
    add_switch(builder, 20, 0, 8, IN);
    add_switch(builder, 30, 0, 8, OUT);
    add_switch(builder, 40, 0, 9, OUT);
    assert_executions(builder, "7@0:10-~19 8@0:20-30 9@0:~31-40");
}

static void test_thread_is_never_on_two_cpus(void)
{
    g_autoptr(PerfBuilder) builder = traced(true, NO_ID);
    add_switch(builder, 10, 0, 7, IN);
    add_switch(builder, 20, 1, 7, IN);
    add_switch(builder, 30, 1, 7, OUT);
    add_switch(builder, 40, 0, 7, OUT);
    assert_executions(builder, "7@0:10-~19 7@1:20-30 7@0:~31-40");
}

static void test_hidden_switch_belongs_to_nobody(void)
{
    g_autoptr(PerfBuilder) builder = traced(true, NO_ID);
    add_switch(builder, 10, 0, 7, IN);
    add_switch(builder, 20, 0, 8, OUT);
    add_switch(builder, 30, 0, 0, IN);
    add_switch(builder, 40, 0, 7, OUT);
    add_switch(builder, 50, 0, 8, IN);
    add_switch(builder, 60, 0, 0, OUT);
    assert_executions(builder,
                      "7@0:10-~10 -1@0:~11-~19 8@0:~20-20 0@0:30-~30 7@0:~31-40 8@0:50-~59 0@0:~60-60");
}

static void test_task_that_exits(void)
{
    g_autoptr(PerfBuilder) builder = traced(true, NO_ID);
    for (int32_t cpu = 0; cpu < 2; cpu++) {
        add_switch(builder, 10, cpu, 7 + cpu, IN);
        add(builder, 20, cpu, 7 + cpu, PERF_RECORD_EXIT, 0, WORDS(PAIR(PID, PID), PAIR(7 + cpu, PID), 20));
    }
    add_switch(builder, 25, 1, NO_ID, OUT);
    add_switch(builder, 90, 0, 9, IN);
    assert_executions(builder, "7@0:10-~20 8@1:10-25 9@0:90-");
}

static void test_task_running_when_tracing_starts(void)
{
    g_autoptr(PerfBuilder) builder = traced(true, 7);
    add_trace_start(builder, 10, 0, 7);
    add_trace_start(builder, 19, 1, 8);
    add_switch(builder, 20, 1, 8, IN);
    add_trace_start(builder, 21, 1, 8);
    assert_executions(builder, "7@0:~10- 8@1:20-");
}

static void test_handovers_stand_in_for_switches(void)
{
    for (int32_t target = NO_ID; target <= 7; target += 8) {
        g_autoptr(PerfBuilder) builder = traced(true, target);
        add_trace_start(builder, 10, 0, 7);
        add(builder, 20, 0, 7, PERF_RECORD_AUX, 0, WORDS(0, 2, 0));
        add(builder, 30, 0, 8, PERF_RECORD_AUX, 0, WORDS(2, 3, 0));
        // When whole CPUs are traced, they do not follow the switches.
        assert_executions(builder, target == NO_ID ? "" : "7@0:~10-~20 8@0:~21-~30");
    }
}

static void test_other_records_among_many_switches(void)
{
    enum {
        ROUNDS = 3000,
        DAMAGED_ROUND = 1000,
        LOSSY_ROUND = 2000
    };
    g_autoptr(PerfBuilder) builder = traced(true, 7);
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        add_switch(builder, 10 * round, 0, 7, IN);
        if (round == DAMAGED_ROUND)
            add(builder, 10 * round + 1, 0, 7, PERF_RECORD_SWITCH_CPU_WIDE, OUT, NO_WORDS);
        add_switch(builder, 10 * round + 5, 0, 7, OUT);
        add(builder, 10 * round + 6, 0, 7, PERF_RECORD_AUX, 0,
            WORDS(0, 5, round == LOSSY_ROUND ? PERF_AUX_FLAG_TRUNCATED : 0));
    }

    g_autoptr(Recording) recording = perf_builder_open(builder);
    g_assert_cmpuint(recording->end_time, ==, 10 * ROUNDS + 6);
    g_assert_cmpuint(note_count(recording, "buffer was full"), ==, 1);
    g_assert_cmpuint(note_count(recording, "damaged"), ==, 1);

    g_autoptr(Schedule) schedule = schedule_new(recording);
    const GArray *executions =
        schedule_thread(schedule, schedule_find_thread(schedule, 7, NO_ID))->executions;
    g_assert_cmpuint(executions->len, ==, ROUNDS);
    for (uint64_t i = 0; i < executions->len; i++) {
        const Execution *execution = schedule_execution(schedule, g_array_index(executions, uint32_t, i));
        g_assert_cmpuint(execution->start, ==, 10 * (i + 1));
        g_assert_cmpuint(execution->end, ==, execution->start + 5);
    }
}

static void test_buffer_of_a_thread_has_an_execution(void)
{
    g_autoptr(PerfBuilder) builder = traced(false, NO_ID);
    add_trace_start(builder, 10, 0, 8);
    assert_executions(builder, "7@-1:- 8@-1:~10-");
    g_autoptr(Recording) recording = perf_builder_open(builder);
    g_autoptr(Schedule) schedule = schedule_new(recording);
    g_assert_true(schedule_execution(schedule, 0)->stream == 0 &&
                  schedule_execution(schedule, 1)->stream == 1);
}

static void test_threads(void)
{
    g_autoptr(PerfBuilder) builder = traced(true, 7);
    perf_builder_record(builder, PERF_RECORD_COMM, 0, WORDS(PAIR(PID, 7)), "parent");
    add(builder, 5, 0, 7, PERF_RECORD_FORK, 0, WORDS(PAIR(PID, PID), PAIR(8, 7), 5));
    add_trace_start(builder, 10, 0, 8);
    perf_builder_sample(builder, 0x10, NO_WORDS);
    add_switch(builder, 20, 1, 0, OUT);
    add_switch(builder, 20, 5, 0, OUT);
    perf_builder_at(builder, 21, 1, 50, 50);
    perf_builder_record(builder, PERF_RECORD_SWITCH, IN, NO_WORDS, NULL);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    g_autoptr(Schedule) schedule = schedule_new(recording);

    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        const Thread *thread = schedule_thread(schedule, i);
        g_string_append_printf(text, "%d@%d %s%s;", thread->tid, thread->cpu,
                               thread->comm ? thread->comm : "?", thread->may_have_flow ? " traced" : "");
    }
    g_assert_cmpstr(text->str, ==, "0@1 swapper;0@5 swapper;8@-1 parent traced;50@-1 ?;-1@0 ?;-1@1 ?;");
    g_assert_cmpuint(schedule_sample_thread(schedule, &g_array_index(recording->samples, SampleRef, 0)), ==,
                     2);
    g_assert_cmpuint(schedule_thread(schedule, 2)->samples, ==, 1);
    g_assert_true(schedule->cpus->len == 3 && g_array_index(schedule->cpus, int32_t, 2) == 5);
}

static void assert_in_order(const Schedule *schedule, const GArray *executions)
{
    uint64_t time = NO_TIME;
    for (size_t i = 0; i < executions->len; i++) {
        const Execution *execution = schedule_execution(schedule, g_array_index(executions, uint32_t, i));
        g_assert_cmpuint(time, <=, execution->start);
        g_assert_cmpuint(execution->start, <=, execution->end);
        time = execution->end;
    }
}

static void test_no_overlap_whatever_the_records(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(PerfBuilder) builder = traced(round % 4 > 0, NO_ID);
        for (uint64_t time = 1; time < 20; time += g_rand_int(random) % 3) {
            int32_t cpu = g_rand_int_range(random, 0, 3),
                    tid = (int32_t[]){NO_ID, 0, 7, 8, 9}[g_rand_int(random) % 5];
            uint32_t kind = g_rand_int(random) % 8;
            if (kind == 0)
                add_trace_start(builder, time, cpu, tid);
            else if (kind == 1)
                add(builder, time, cpu, tid, PERF_RECORD_EXIT, 0,
                    WORDS(PAIR(PID, PID), PAIR(tid, PID), time));
            else
                add_switch(builder, time, cpu, tid, kind % 2 ? IN : OUT);
        }
        g_autoptr(Recording) recording = perf_builder_open(builder);
        g_autoptr(Schedule) schedule = schedule_new(recording);
        for (uint32_t i = 0; i < schedule->threads->len; i++)
            if (schedule_thread(schedule, i)->tid != NO_ID)
                assert_in_order(schedule, schedule_thread(schedule, i)->executions);
        for (uint32_t i = 0; i < schedule->owners->len; i++)
            assert_in_order(schedule, g_array_index(schedule->owners, StreamOwners, i).executions);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/schedule/pairs-and-open-ends", test_pairs_and_open_ends);
    g_test_add_func("/schedule/missing-out-and-missing-in", test_missing_out_and_missing_in);
    g_test_add_func("/schedule/thread-is-never-on-two-cpus", test_thread_is_never_on_two_cpus);
    g_test_add_func("/schedule/hidden-switch-belongs-to-nobody", test_hidden_switch_belongs_to_nobody);
    g_test_add_func("/schedule/task-that-exits", test_task_that_exits);
    g_test_add_func("/schedule/task-running-when-tracing-starts", test_task_running_when_tracing_starts);
    g_test_add_func("/schedule/handovers-stand-in-for-switches", test_handovers_stand_in_for_switches);
    g_test_add_func("/schedule/buffer-of-a-thread-has-an-execution",
                    test_buffer_of_a_thread_has_an_execution);
    g_test_add_func("/schedule/other-records-among-many-switches", test_other_records_among_many_switches);
    g_test_add_func("/schedule/threads", test_threads);
    g_test_add_func("/schedule/no-overlap-whatever-the-records", test_no_overlap_whatever_the_records);
    return g_test_run();
}
