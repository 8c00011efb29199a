// The memoised decoder against the plain one, block by block, and the counts that rest on it.
#include "model/contexts/collect.h"
#include "model/contexts/count_flat.h"
#include "model/open/open.h"
#include "model/pt/flow_stats.h"
#include "tests/support/flow_memo_check.h"
#include "tests/support/recorded.h"

static const char *const recordings[] = {
    "per-cpu",
    "system-wide timing=cyc",
    "per-thread long_tnt no_return_compression",
    "static-per-thread deferred_tips",
    "per-cpu psb_period=64 interrupt_period=300",
    "static overflow_period=2000",
    "per-cpu misplace=libc.so.6",
};

static void test_flow(const void *recording)
{
    g_autoptr(Session) session = recorded_open(recording, 1);
    g_assert_cmpuint(flow_memo_check(session), >, 1000);
}

// The counters of all threads, without their contexts.
static Counters *flattened(const ContextCounts *counts, bool branches)
{
    Counters *flat = counters_new();
    for (guint i = 0; i < counts->parts->len; i++) {
        const ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, i);
        const Counters *counters = branches ? part->branches : part->ranges;
        for (const Counter *item = counters->items; item < counters->items + counters->count; item++)
            counters_add(flat, ROOT_CONTEXT, item->from, item->to, item->count);
    }
    return flat;
}

static void assert_same_counters(const Counters *actual, const Counters *expected)
{
    g_assert_cmpuint(actual->count, ==, expected->count);
    g_autofree Counter *ours = counters_sorted(actual);
    g_autofree Counter *theirs = counters_sorted(expected);
    for (uint32_t i = 0; i < expected->count; i++) {
        g_assert_cmpuint(ours[i].context, ==, theirs[i].context);
        g_assert_cmphex(ours[i].from, ==, theirs[i].from);
        g_assert_cmphex(ours[i].to, ==, theirs[i].to);
        g_assert_cmpuint(ours[i].count, ==, theirs[i].count);
    }
}

static void assert_same_counts(const ContextCounts *actual, const ContextCounts *expected)
{
    g_assert_cmpuint(actual->parts->len, ==, expected->parts->len);
    for (guint i = 0; i < expected->parts->len; i++) {
        const ThreadCounts *ours = &g_array_index(actual->parts, ThreadCounts, i);
        const ThreadCounts *theirs = &g_array_index(expected->parts, ThreadCounts, i);
        g_assert_cmpuint(ours->tree->count, ==, theirs->tree->count);
        for (ContextId id = 0; id < theirs->tree->count; id++)
            g_assert_cmpuint(ours->weights[id], ==, theirs->weights[id]);
        assert_same_counters(ours->ranges, theirs->ranges);
        assert_same_counters(ours->branches, theirs->branches);
    }
}

static void assert_flat_agrees(Session *session, const Selection *selection, const CountScope *scope,
                               const ContextCounts *expected)
{
    g_autoptr(ContextCounts) flat = count_flat(session, selection, scope, NULL, NULL);
    for (int branches = 0; branches < 2; branches++) {
        g_autoptr(Counters) ours = flattened(flat, branches);
        g_autoptr(Counters) theirs = flattened(expected, branches);
        g_assert_cmpuint(theirs->count, >, 0);
        assert_same_counters(ours, theirs);
    }
}

static BinaryId program_of(const Session *session)
{
    BinaryId id = 0;
    while (!g_str_equal(binary_info(image_binary(session->image, id))->name, "workers"))
        id++;
    return id;
}

// A time range makes the count replay each span, which shares no counting code with the indexer's pass.
static void test_counts(const void *recording)
{
    g_autoptr(Session) session = recorded_open(recording, 2);
    CountScope scope = {.everywhere = true, .in_binary = true, .binary = program_of(session)};
    g_autoptr(Selection) selection = selection_new();
    g_autoptr(ContextCounts) memoised = context_counts_collect(session, selection, &scope, NULL, NULL);
    assert_flat_agrees(session, selection, &scope, memoised);

    session->trace->without_memo = true;
    g_autoptr(ContextCounts) plain = context_counts_collect(session, selection, &scope, NULL, NULL);
    assert_same_counts(memoised, plain);
    session->trace->without_memo = false;

    selection->to_time = END_OF_TIME - 1;
    g_autoptr(ContextCounts) replayed = context_counts_collect(session, selection, &scope, NULL, NULL);
    assert_same_counts(memoised, replayed);

    selection->to_time = session->end_time - (session->end_time - session->start_time) / 20;
    selection->from_time = session->start_time + (session->end_time - session->start_time) / 3;
    g_autoptr(ContextCounts) cut = context_counts_collect(session, selection, &scope, NULL, NULL);
    assert_flat_agrees(session, selection, &scope, cut);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(recordings); i++) {
        g_autofree char *flow = g_strdup_printf("/memo/flow/%zu", i),
                        *counts = g_strdup_printf("/memo/counts/%zu", i);
        g_test_add_data_func(flow, recordings[i], test_flow);
        g_test_add_data_func(counts, recordings[i], test_counts);
    }
    return g_test_run();
}
