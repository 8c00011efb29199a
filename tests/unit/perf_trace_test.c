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
    return g_test_run();
}
