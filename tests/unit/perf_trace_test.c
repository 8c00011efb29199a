#include "decode/input/limits.h"
#include "tests/support/perf_builder.h"
#include "tests/support/recording_checks.h"

enum {
    CONFIG_PASS_THROUGH = 1,
    CONFIG_USUAL = 0x300e601, // TSC, branches, and an MTC every 8 crystal ticks
};

static PerfBuilder *pt_builder(uint64_t config, bool is_snapshot)
{
    PerfBuilder *builder = perf_builder_new();
    perf_builder_pt_event(builder, config, is_snapshot);
    return builder;
}

static void add_trace(PerfBuilder *builder, int32_t cpu, int32_t tid, uint64_t offset, const char *text)
{
    perf_builder_trace(builder, cpu, tid, offset, text, strlen(text));
}

static const PtStream *stream_at(const Recording *recording, size_t index)
{
    return &g_array_index(recording->streams, PtStream, index);
}

// A loss reads '|' and a zero byte '.'.
static void assert_stream(const Recording *recording, size_t index, const char *expected)
{
    const PtStream *stream = stream_at(recording, index);
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t offset = 0;
    for (size_t i = 0; i < stream->pieces->len; i++) {
        const PtPiece *piece = &g_array_index(stream->pieces, PtPiece, i);
        g_assert_cmpuint(piece->offset, ==, offset);
        g_string_append(text, piece->after_loss ? "|" : "");
        for (size_t j = 0; j < piece->size; j++)
            g_string_append_c(text, piece->bytes[j] ? (char)piece->bytes[j] : '.');
        offset += piece->size;
    }
    g_assert_cmpuint(stream->size, ==, offset);
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_settings(void)
{
    g_autoptr(PerfBuilder) builder = pt_builder(CONFIG_USUAL, false);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    const PtConfig *pt = &recording->pt;
    g_assert_true(g_array_index(recording->events, Event, 0).is_pt);
    g_assert_true(pt->has_flow && pt->has_tsc && pt->has_mtc && !pt->has_cyc && !pt->traces_kernel);
    g_assert_false(pt->has_all_returns);
    g_assert_true(pt->mtc_period == 3 && pt->ctc_numerator == 100 && pt->ctc_denominator == 2);
    g_assert_cmpuint(tsc_to_ns(&pt->clock, 100), ==, PT_TIME_ZERO + 100);
    g_assert_cmpuint(pt->nominal_ratio, ==, 10);
}

static void test_flow_needs_branch_packets(void)
{
    const uint64_t configs[] = {0, CONFIG_PASS_THROUGH, CONFIG_USUAL | UINT64_C(1) << 55};
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++) {
        g_autoptr(PerfBuilder) builder = pt_builder(configs[i], false);
        g_autoptr(Recording) recording = perf_builder_open(builder);
        g_assert_cmpint(recording->pt.has_flow, ==, i == 0);
    }
}

static void test_chunks_of_a_cpu_join_without_padding(void)
{
    g_autoptr(PerfBuilder) builder = pt_builder(CONFIG_USUAL, false);
    add_trace(builder, 3, 77, 0, "abc");
    add_trace(builder, 1, 77, 0, "12345678");
    add_trace(builder, 3, 77, 3, "defghijk");
    add_trace(builder, 3, 77, 50, "xyz");
    g_autoptr(Recording) recording = perf_builder_open(builder);
    g_assert_cmpuint(recording->streams->len, ==, 2);
    g_assert_true(stream_at(recording, 1)->cpu == 3 && stream_at(recording, 1)->tid == NO_ID);
    assert_stream(recording, 0, "12345678");
    assert_stream(recording, 1, "abcdefghijk|xyz.....");
}

static void test_buffer_of_a_thread_knows_its_process(void)
{
    g_autoptr(PerfBuilder) builder = pt_builder(CONFIG_USUAL, false);
    perf_builder_record(builder, PERF_RECORD_COMM, 0, WORDS(PAIR(7, 8)), "worker");
    add_trace(builder, NO_ID, 8, 0, "abcdefgh");
    g_autoptr(Recording) recording = perf_builder_open(builder);
    const PtStream *stream = stream_at(recording, 0);
    g_assert_true(stream->cpu == NO_ID && stream->pid == 7 && stream->tid == 8);
}

static void test_file_cut_within_a_chunk(void)
{
    g_autoptr(PerfBuilder) builder = pt_builder(CONFIG_USUAL, false);
    add_trace(builder, 0, NO_ID, 0, "abcdefgh");
    g_autoptr(GBytes) file = perf_builder_file(builder);
    g_autoptr(GBytes) part = g_bytes_new_from_bytes(file, 0, g_bytes_get_size(file) - 3);
    g_autoptr(Recording) recording = open_bytes(part);
    assert_stream(recording, 0, "abcde");
    note_count(recording, "cut short");
}

static void test_full_buffer_breaks_the_stream(void)
{
    g_autoptr(PerfBuilder) builder = pt_builder(CONFIG_USUAL, false);
    for (int32_t cpu = 0; cpu < 2; cpu++) {
        add_trace(builder, cpu, NO_ID, 0, "abcdefgh");
        add_trace(builder, cpu, NO_ID, 8, "ijklmnop");
    }
    perf_builder_at(builder, 10, 1, 7, 7);
    perf_builder_record(builder, PERF_RECORD_AUX, 0, WORDS(0, 3, PERF_AUX_FLAG_TRUNCATED), NULL);
    perf_builder_record(builder, PERF_RECORD_AUX, 0, WORDS(3, 5, PERF_AUX_FLAG_TRUNCATED), NULL);
    perf_builder_record(builder, PERF_RECORD_AUX, 0, WORDS(8, 2, 0), NULL);
    perf_builder_record(builder, PERF_RECORD_AUX, 0, WORDS(10, 6, PERF_AUX_FLAG_TRUNCATED), NULL);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_stream(recording, 0, "abcdefghijklmnop");
    assert_stream(recording, 1, "abc|defgh|ijklmnop");
    g_assert_cmpuint(note_count(recording, "buffer was full"), ==, 3);
    g_assert_true(!stream_at(recording, 0)->ends_in_loss && stream_at(recording, 1)->ends_in_loss);
}

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define BLOCK(time) PSB time "\x02\x23"

static void assert_snapshots(const char *const *snapshots, const char *expected)
{
    g_autoptr(PerfBuilder) builder = pt_builder(CONFIG_USUAL, true);
    for (; *snapshots; snapshots++)
        add_trace(builder, 0, NO_ID, 0, *snapshots);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_stream(recording, 0, expected);
}

#define SNAPSHOTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void test_overlapping_snapshots_count_once(void)
{
    assert_snapshots(SNAPSHOTS("xy" BLOCK("1") "gh" BLOCK("2") "i", "h" BLOCK("2") "ijkl"),
                     BLOCK("1") "gh" BLOCK("2") "ijkl");
    assert_snapshots(SNAPSHOTS(BLOCK("1") "g", BLOCK("1") "g", "no PSB", BLOCK("1") "ghijk"),
                     BLOCK("1") "ghijk");
}

static void test_snapshots_apart_leave_a_gap(void)
{
    assert_snapshots(SNAPSHOTS(BLOCK("1") "ghijk", BLOCK("2") "ghijk"),
                     BLOCK("1") "ghijk|" BLOCK("2") "ghijk");
    assert_snapshots(SNAPSHOTS(BLOCK("1") "ghijk" PSB, BLOCK("9") "ghijk"),
                     BLOCK("1") "ghijk" PSB "|" BLOCK("9") "ghijk");
}

static void add_sampled_trace(PerfBuilder *builder, uint64_t time, const char *trace)
{
    uint64_t words[16] = {1, 0xaa, 0xbb, 8, 0xcc, 8, strlen(trace)}; // registers and stack come first
    memcpy(words + 7, trace, words[6]);
    perf_builder_at(builder, time, 3, 7, 8);
    perf_builder_sample(builder, 0x10, (Words){words, 7 + words[6] / 8});
}

static void test_trace_within_samples(void)
{
    for (int has_switches = 0; has_switches < 2; has_switches++) {
        g_autoptr(PerfBuilder) builder = pt_builder(CONFIG_USUAL, false);
        uint64_t fields = USUAL_FIELDS | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_AUX;
        perf_builder_event(builder,
                           (struct perf_event_attr){.sample_type = fields, .sample_regs_user = 0x81});
        builder->event = 1;
        add_sampled_trace(builder, 200, BLOCK("1") "ghijk");
        add_sampled_trace(builder, 100, "xyz" BLOCK("1") "gh");
        if (has_switches)
            perf_builder_record(builder, PERF_RECORD_SWITCH, 0, NO_WORDS, NULL);
        g_autoptr(Recording) recording = perf_builder_open(builder);
        assert_stream(recording, 0, BLOCK("1") "ghijk");
        const PtStream *stream = stream_at(recording, 0);
        g_assert_true(has_switches ? stream->cpu == 3 && stream->tid == NO_ID
                                   : stream->cpu == NO_ID && stream->tid == 8);
        g_assert_cmpuint(g_array_index(stream->pieces, PtPiece, 0).reference_tsc, ==, 100 - PT_TIME_ZERO);
    }
}

static void test_other_kinds_of_trace_are_named(void)
{
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    perf_builder_event(builder, (struct perf_event_attr){.type = 9, .sample_type = USUAL_FIELDS});
    perf_builder_record(builder, 70, 0, WORDS(PAIR(3, 0)), NULL);
    add_trace(builder, 0, NO_ID, 0, "abcdefgh");
    g_autoptr(Recording) recording = perf_builder_open(builder);
    g_assert_cmpuint(recording->streams->len, ==, 0);
    note_count(recording, "CoreSight");
}

static void test_too_many_buffers(void)
{
    g_autoptr(PerfBuilder) builder = pt_builder(CONFIG_USUAL, false);
    for (int32_t cpu = 0; cpu <= MOST_STREAMS; cpu++)
        add_trace(builder, cpu, NO_ID, 0, "abcdefgh");
    g_autoptr(GBytes) file = perf_builder_file(builder);
    assert_refused(file, "limit of 262144 trace buffers");
}

static void test_raw_trace(void)
{
    static const char trace[] = "{ text?" BLOCK("1");
    g_autoptr(GBytes) content = g_bytes_new_static(trace, strlen(trace));
    g_autoptr(Recording) recording = open_bytes(content);
    g_assert_true(recording->format == FORMAT_RAW && recording->pt.has_flow);
    assert_stream(recording, 0, trace);

    g_autoptr(GBytes) program = g_bytes_new_static("\177ELF" PSB, 20);
    assert_refused(program, "--binary");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-trace/settings", test_settings);
    g_test_add_func("/perf-trace/flow-needs-branch-packets", test_flow_needs_branch_packets);
    g_test_add_func("/perf-trace/chunks-of-a-cpu-join-without-padding",
                    test_chunks_of_a_cpu_join_without_padding);
    g_test_add_func("/perf-trace/buffer-of-a-thread-knows-its-process",
                    test_buffer_of_a_thread_knows_its_process);
    g_test_add_func("/perf-trace/file-cut-within-a-chunk", test_file_cut_within_a_chunk);
    g_test_add_func("/perf-trace/full-buffer-breaks-the-stream", test_full_buffer_breaks_the_stream);
    g_test_add_func("/perf-trace/overlapping-snapshots-count-once", test_overlapping_snapshots_count_once);
    g_test_add_func("/perf-trace/snapshots-apart-leave-a-gap", test_snapshots_apart_leave_a_gap);
    g_test_add_func("/perf-trace/trace-within-samples", test_trace_within_samples);
    g_test_add_func("/perf-trace/other-kinds-of-trace-are-named", test_other_kinds_of_trace_are_named);
    g_test_add_func("/perf-trace/too-many-buffers", test_too_many_buffers);
    g_test_add_func("/perf-trace/raw-trace", test_raw_trace);
    return g_test_run();
}
