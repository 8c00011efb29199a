#include "tests/support/recording_checks.h"

#define MAP_LINE "PERF_RECORD_MMAP2 7/7: [0x555000(0x1000) @ 0x2000 08:01 100 0]: r-xp /opt/my app\n"

static Recording *open_text(const char *text)
{
    g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
    return open_bytes(content);
}

static void assert_reads(const char *text, const char *samples)
{
    g_autoptr(Recording) recording = open_text(text);
    assert_samples(recording, samples);
    g_assert_cmpuint(notes_length(recording->notes), ==, 0);
}

static const SampleRef *sample_at(const Recording *recording, size_t index)
{
    return &g_array_index(recording->samples, SampleRef, index);
}

static void test_branches_only_after_empty_samples(void)
{
    assert_reads("          400001\n"
                 "          400002\n"
                 "          400003 0x10/0x20/P/-/-/1  0x30/0x40/M/X/A/2 \n"
                 "0x50/0x60\n",
                 "400001 []\n400002 []\n400003 [] 10>20 30>40\n0 [] 50>60\n");
}

static void test_hybrid_however_it_was_saved(void)
{
    const char *const texts[] = {
        "\n\t  a1\n\t  b1\n\n\n\t  400100\n\t  400200\n 0x10/0x20/P/-/-/0/  0x30/0x40/P/-/-/0/ \n",
        "\r\n\t  a1\r\n\t  b1\r\n\r\n\t  400100\r\n\t  400200\r\n 0x10/0x20/P/-/-/0  0x30/0x40/P/-/-/0\r\n",
        "\xef\xbb\xbf# header\n  A1 \n  B1 \n\n    400100 \n// why\n    400200 \n\n\t0X10/0X20\t0X30/0X40",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_reads(texts[i], "a1 [a1 b1]\n400100 [400100 400200] 10>20 30>40\n");
}

static void test_flags_and_repeat_counts(void)
{
    g_autoptr(Recording) recording =
        open_text("12\n  a1 0x10/0x20/M/X/A/35/COND/- 0x0/0x0/-/-/-/0\n  a2 0x1/0x2/P/-/-/0\n");
    g_assert_cmpuint(g_array_index(recording->events, Event, 0).branch_entries, ==, 3);
    g_auto(Sample) sample = {0};
    recording_read_sample(recording, sample_at(recording, 0), &sample);
    const BranchEntry *entry = sample.branches;
    g_assert_true(sample.repeat == 12 && sample.branch_count == 1);
    g_assert_true(entry->mispredicted && entry->in_transaction && entry->aborted && entry->cycles == 35);
    recording_read_sample(recording, sample_at(recording, 1), &sample);
    g_assert_true(sample.repeat == 1 && sample.branches[0].predicted);
}

static void test_default_columns(void)
{
    g_autoptr(Recording) recording = open_text(
        "             cc1     7 [001]    12.500000: PERF_RECORD_FORK(7:8):(7:7)\n"
        "    Web Worker 2     8 [003]    12.500001:        211 raw 0x20c4:u:            4000a1 f(int, "
        "char)+0x1 "
        "(/a (deleted)) 0x10(/a (deleted))/0x20([unknown])/P/-/-/0/ \n"
        "             cc1     7 [001]    12.600000001:      5 cycles:            4000a2 [unknown] (/a)\n");
    assert_samples(recording, "4000a1 [] 10>20\n4000a2 []\n");
    const SampleRef *first = sample_at(recording, 0);
    g_assert_true(first->pid == 7 && first->tid == 8 && first->cpu == 3 && first->time == 12500001000);
    g_assert_cmpuint(sample_at(recording, 1)->time, ==, 12600000001);
    g_assert_true(recording->samples_have_pid && recording->samples_have_cpu && recording->samples_have_time);
    g_assert_cmpstr(g_array_index(recording->events, Event, first->event).name, ==, "raw 0x20c4:u");
    g_assert_cmpstr(g_array_index(recording->events, Event, sample_at(recording, 1)->event).name, ==,
                    "cycles");
    g_assert_cmpstr(g_array_index(recording->changes, TaskChange, 1).name, ==, "Web Worker 2");
}

static void test_some_columns(void)
{
    static const struct {
        const char *text;
        int32_t pid, tid;
    } cases[] = {
        {"    0/0                   a1 0x1/0x2\n", 0, 0},
        {"   42               a1 0x1/0x2\n", NO_ID, 42},
        {"              dd    42        211               a1 0x1/0x2\n", NO_ID, 42},
        {"       211               a1 0x1/0x2\n", NO_ID, NO_ID},
        {"   42 \n\t  a1\n 0x1/0x2\n", NO_ID, 42},
        {"12345 \n\t  a1\n 0x1/0x2\n", NO_ID, 12345},
        {"kworker/0:1     5/6     \n\t  a1\n 0x1/0x2\n", 5, 6},
        {"shop \n\t  a1\n 0x1/0x2\n", NO_ID, NO_ID},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_reads(cases[i].text, strchr(cases[i].text, '\t') ? "a1 [a1] 1>2\n" : "a1 [] 1>2\n");
        g_autoptr(Recording) recording = open_text(cases[i].text);
        g_assert_cmpint(sample_at(recording, 0)->pid, ==, cases[i].pid);
        g_assert_cmpint(sample_at(recording, 0)->tid, ==, cases[i].tid);
        g_assert_cmpint(recording->samples_have_pid, ==, cases[i].pid != NO_ID);
    }
}

static void test_mappings_apply_from_their_line_on(void)
{
    g_autoptr(Recording) recording =
        open_text(" a1 0x1/0x2\n" MAP_LINE "PERF_RECORD_MMAP 7/7: [0x9000(0x1000) @ 0]: r /data\n"
                  "PERF_RECORD_MMAP2 7/7: [0x8000(0x1000) @ 0 <0a0b>]: r-xp /lib\n a2 0x1/0x2\n");
    g_assert_cmpuint(recording->changes->len, ==, 2);
    const TaskChange *map = &g_array_index(recording->changes, TaskChange, 0);
    g_assert_true(map->pid == 7 && map->start == 0x555000 && map->size == 0x1000 &&
                  map->file_offset == 0x2000);
    g_assert_cmpstr(map->name, ==, "/opt/my app");
    g_assert_true(map[1].build_id.size == 2 && map[1].build_id.bytes[1] == 0x0b);
    g_assert_cmpuint(recording_sample_map_time(recording, sample_at(recording, 0)), <, map[0].time);
    g_assert_cmpuint(recording_sample_map_time(recording, sample_at(recording, 1)), >, map[1].time);
}

static void test_frames_that_name_their_file(void)
{
    assert_reads(MAP_LINE
                 "PERF_RECORD_MMAP2 9/9: [0x777000(0x1000) @ 0x2000 08:01 100 0]: r-xp /opt/my app\n"
                 "7/7\n\t2010 inner (inlined)\n\t2010 f(int) (/opt/my app)\n\t30 g (/other)\n 0x1/0x2\n"
                 "9/9\n\t2010 f(int) (/opt/my app)\n\t2020 main (/opt/my app)\n 0x1/0x2\n",
                 "555010 [555010 30] 1>2\n777010 [777010 777020] 1>2\n");
    assert_reads(MAP_LINE "\t555010 f (/opt/my app)\n 0x1/0x2\n", "555010 [555010] 1>2\n");
}

static void test_junk_is_counted(void)
{
    g_autoptr(Recording) recording =
        open_text(" a1 0x1/0x2\nWarning:\nProcessed 5 events and lost 1\n a2 0x3/0x4\n");
    assert_samples(recording, "a1 [] 1>2\na2 [] 3>4\n");
    g_assert_cmpuint(note_count(recording, "first is line 2"), ==, 2);
}

static void test_malformed_entry_ends_the_list(void)
{
    g_autoptr(Recording) recording = open_text(" a1 0x1/0x2 0x3/0x4z 0x5/0x6\n");
    g_auto(Sample) sample = {0};
    recording_read_sample(recording, sample_at(recording, 0), &sample);
    g_assert_true(sample.branch_count == 1 && sample.is_damaged);
}

static void test_text_cut_within_an_address(void)
{
    g_autoptr(Recording) recording = open_text(" a1 0x1/0x2/P/-/-/0  0x400300/0x400");
    assert_samples(recording, "a1 [] 1>2\n");
    note_count(recording, "cut short");
}

static void test_other_text_is_refused(void)
{
    const char *const texts[] = {"Dear reader,\n  add\n", "main:10:1\n 1: 5\n 2: 5\n", "\n", MAP_LINE};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GBytes) content = g_bytes_new_static(texts[i], strlen(texts[i]));
        assert_refused(content, "no samples");
    }
}

static void test_carriage_returns_alone_are_refused(void)
{
    static const char text[] = "2\r\t400100\r 0x1/0x2\r";
    g_autoptr(GBytes) content = g_bytes_new_static(text, strlen(text));
    assert_refused(content, "CR alone");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-script/branches-only-after-empty-samples", test_branches_only_after_empty_samples);
    g_test_add_func("/perf-script/hybrid-however-it-was-saved", test_hybrid_however_it_was_saved);
    g_test_add_func("/perf-script/flags-and-repeat-counts", test_flags_and_repeat_counts);
    g_test_add_func("/perf-script/default-columns", test_default_columns);
    g_test_add_func("/perf-script/some-columns", test_some_columns);
    g_test_add_func("/perf-script/mappings-apply-from-their-line-on", test_mappings_apply_from_their_line_on);
    g_test_add_func("/perf-script/frames-that-name-their-file", test_frames_that_name_their_file);
    g_test_add_func("/perf-script/junk-is-counted", test_junk_is_counted);
    g_test_add_func("/perf-script/malformed-entry-ends-the-list", test_malformed_entry_ends_the_list);
    g_test_add_func("/perf-script/text-cut-within-an-address", test_text_cut_within_an_address);
    g_test_add_func("/perf-script/other-text-is-refused", test_other_text_is_refused);
    g_test_add_func("/perf-script/carriage-returns-alone-are-refused",
                    test_carriage_returns_alone_are_refused);
    return g_test_run();
}
