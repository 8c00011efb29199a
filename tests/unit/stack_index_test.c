// Lazy decoding, and the parallel summary against one pass in order.
#include "model/contexts/collect.h"
#include "model/contexts/context_counts.h"
#include "model/open/open.h"
#include "model/pt/block_cache.h"
#include "model/pt/flow_stats.h"
#include "model/pt/indexer.h"
#include "model/pt/span.h"
#include "model/pt/span_find.h"
#include "model/pt/stack_index.h"
#include "model/pt/trace.h"
#include "tests/support/recorded.h"

enum {
    HANDFUL = 5
};

static void test_opening_decodes_nothing_and_an_end_little(void)
{
    static const char *const recordings[] = {"per-cpu psb_period=64 processes=6",
                                             "per-thread psb_period=64 processes=6",
                                             "system-wide psb_period=64 processes=6"};
    for (size_t i = 0; i < G_N_ELEMENTS(recordings); i++) {
        g_autoptr(Session) session = recorded_open(recordings[i], 0);
        g_assert_cmpuint(trace_count_blocks(session), >=, 1000);
        g_assert_cmpuint(trace_decoded_blocks(session), ==, 0);
        unsigned found = 0;
        for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
            if (schedule_thread(session->schedule, thread)->tid <= 0)
                continue;
            uint64_t before = trace_decoded_blocks(session);
            g_autoptr(HeldSpan) last = span_last_of_thread(session, thread, NULL);
            g_assert_cmpuint(trace_decoded_blocks(session) - before, <=, HANDFUL);
            found += last && last->is_partial && !span_next(session, last, NULL);
        }
        g_assert_cmpuint(found, >=, 4);
    }
}

static void test_a_new_selection_decodes_only_its_own(void)
{
    g_autoptr(Session) session = recorded_open("per-cpu psb_period=64", 0);
    g_autoptr(Selection) selection = selection_new();
    g_assert_true(indexer_index_stacks(session, selection, NULL, NULL));
    uint64_t whole = trace_decoded_blocks(session);
    g_assert_cmpuint(whole, <=, trace_count_blocks(session));

    g_autoptr(FlowStats) stats = flow_stats_collect(session, selection, NULL, NULL);
    g_assert_cmpuint(trace_decoded_blocks(session), ==, whole);

    const FlowCount *busy = &stats->executions[session->schedule->executions->len / 2];
    while (busy->instructions == 0)
        busy--;
    selection->from_time = busy->last_time;
    selection->to_time = busy->last_time + 100;
    g_autoptr(ContextCounts) part = context_counts_collect(session, selection, &(CountScope){0}, NULL, NULL);
    g_assert_cmpuint(context_counts_total(part), >, 0);
    g_assert_cmpuint(trace_decoded_blocks(session) - whole, <, whole / 10);
}

static void add_weight(GHashTable *weights, const ContextTree *tree, ContextId id, uint64_t weight)
{
    if (weight == 0)
        return;
    GString *path = g_string_new(NULL);
    for (; id != ROOT_CONTEXT; id = tree->contexts[id].parent) {
        const Context *frame = &tree->contexts[id];
        g_string_append_printf(path, "%lx>%lx/%u ", frame->site, frame->callee, frame->kind);
    }
    weight += GPOINTER_TO_SIZE(g_hash_table_lookup(weights, path->str));
    g_hash_table_insert(weights, g_string_free(path, false), GSIZE_TO_POINTER(weight));
}

static GHashTable *weights_by_path(const ContextTree *tree, const GArray *weights)
{
    GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (ContextId id = 0; id < weights->len; id++)
        add_weight(paths, tree, id, g_array_index(weights, uint64_t, id));
    return paths;
}

// Applies every event of the thread to one stack, with no summaries.
static GHashTable *unwind_in_order(Session *session, uint32_t thread)
{
    g_autoptr(ContextTree) tree = context_tree_new();
    g_autoptr(GArray) verdicts = g_array_new(false, false, sizeof(ResyncDecision));
    g_autoptr(GArray) weights = g_array_new(false, true, sizeof(uint64_t));
    Callstack stack;
    callstack_init(&stack, session->trace->graph, tree, verdicts);
    const GArray *records = ((const StackIndex *)session->trace->stack_indexes[thread])->spans;
    for (guint i = 0; i < records->len; i++) {
        const SpanRecord *record = &g_array_index(records, SpanRecord, i);
        TimedBlock timed = trace_block_at(
            session, schedule_execution(session->schedule, record->execution)->stream, record->offset);
        g_autoptr(DecodedBlock) block = block_cache_get(session, &timed);
        const FlowSpan *span = &g_array_index(block->flow.spans, FlowSpan, record->span);
        for (uint32_t k = span->first_event, counted = span->first_instruction; k < span->end_event; k++) {
            const FlowEvent *event = &block->flow.events[k];
            g_array_set_size(weights, tree->count);
            g_array_index(weights, uint64_t, stack.state.tip.top) += event->instructions - counted;
            counted = event->instructions;
            if (event->kind < FIRST_PASSIVE_EVENT)
                callstack_apply(&stack, event);
        }
    }
    callstack_clear(&stack);
    return weights_by_path(tree, weights);
}

// Sums the runs that the explorer would show, each span replayed from its kept stack.
static GHashTable *unwind_by_spans(Session *session, uint32_t thread, const ContextTree *tree)
{
    g_autoptr(GArray) weights = g_array_new(false, true, sizeof(uint64_t));
    g_array_set_size(weights, tree->count);
    for (const Span *next = span_last_of_thread(session, thread, NULL); next;) {
        g_autoptr(HeldSpan) span = next;
        g_assert_true(span->tree == tree);
        for (size_t i = 0; i < span->run_count; i++)
            g_array_index(weights, uint64_t, span->runs[i].context) += span->runs[i].instructions;
        next = span_previous(session, span, NULL);
    }
    return weights_by_path(tree, weights);
}

static GHashTable *count_by_joining(Session *session, uint32_t thread)
{
    g_autoptr(Selection) selection = selection_new();
    g_array_append_val(selection->tids, schedule_thread(session->schedule, thread)->tid);
    g_autoptr(ContextCounts) counts =
        context_counts_collect(session, selection, &(CountScope){0}, NULL, NULL);
    const ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, 0);
    while (part->thread != thread)
        part++;

    g_autoptr(GArray) weights = g_array_new(false, false, sizeof(uint64_t));
    return weights_by_path(part->tree, g_array_append_vals(weights, part->weights, part->tree->count));
}

static void assert_same_weights(GHashTable *actual, GHashTable *expected)
{
    GHashTableIter entries;
    void *path, *weight;
    for (g_hash_table_iter_init(&entries, expected); g_hash_table_iter_next(&entries, &path, &weight);)
        g_assert_cmpuint(GPOINTER_TO_SIZE(g_hash_table_lookup(actual, path)), ==, GPOINTER_TO_SIZE(weight));
    g_assert_cmpuint(g_hash_table_size(actual), ==, g_hash_table_size(expected));
}

static void test_join_equals_one_pass(const void *recording)
{
    g_autoptr(GPtrArray) first = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    static const unsigned periods[] = {64, 200, 4096, 1 << 20};
    for (size_t i = 0; i < G_N_ELEMENTS(periods); i++) {
        g_autofree char *description =
            g_strdup_printf("%s psb_period=%u", (const char *)recording, periods[i]);
        g_autoptr(Session) session = recorded_open(description, 1 + (unsigned)i % 3);
        g_autoptr(Selection) everything = selection_new();
        g_assert_true(indexer_index_stacks(session, everything, NULL, NULL));
        guint rank = 0;
        for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
            const StackIndex *stack_index = session->trace->stack_indexes[thread];
            if (!stack_index || stack_index->spans->len == 0)
                continue;
            g_autoptr(GHashTable) joined = count_by_joining(session, thread);
            g_autoptr(GHashTable) in_order = unwind_in_order(session, thread);
            g_autoptr(GHashTable) replayed = unwind_by_spans(session, thread, stack_index->tree);
            assert_same_weights(joined, in_order);
            assert_same_weights(replayed, in_order);
            if (i == 0)
                g_ptr_array_add(first, g_hash_table_ref(joined));
            assert_same_weights(joined, first->pdata[rank++]);
        }
        g_assert_cmpuint(rank, >=, 1);
    }
}

static void test_cancelled_work_leaves_nothing_behind(void)
{
    g_autoptr(Session) session = recorded_open("per-cpu", 0);
    g_autoptr(Selection) everything = selection_new();
    g_autoptr(GError) error = NULL;
    trace_count_blocks(session);
    g_assert_false(indexer_index_stacks(session, everything, &(Progress){.cancelled = true}, &error));
    g_assert_error(error, PTVIEW_ERROR, ERROR_CANCELLED);
    uint32_t thread = schedule_find_thread(session->schedule, 4001, NO_ID);
    g_assert_false(stack_index_is_ready(session, thread));
    g_assert_true(indexer_index_stacks(session, everything, NULL, NULL));
    g_assert_true(stack_index_is_ready(session, thread));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/history/lazy", test_opening_decodes_nothing_and_an_end_little);
    g_test_add_func("/history/selection", test_a_new_selection_decodes_only_its_own);
    g_test_add_data_func("/history/join/per-cpu", "per-cpu", test_join_equals_one_pass);
    g_test_add_data_func("/history/join/system-wide", "system-wide", test_join_equals_one_pass);
    g_test_add_func("/history/cancelled", test_cancelled_work_leaves_nothing_behind);
    return g_test_run();
}
