#include "model/pt/indexer.h"

#include "decode/sorted.h"
#include "model/pt/stack_index.h"
#include "model/stacks/dwarf_prefetch.h"
#include "model/work/pipeline.h"

typedef struct {
    Ledger *ledger;   // NULL for a thread that is left out
    History *history; // NULL without stacks
    Callstack stack;
} ThreadSurvey;

// Spans that follow each other in one execution, decoded and on their way to their thread.
typedef struct {
    uint64_t execution_start;
    GArray *records; // SpanRecord
    Ledger *ledger;
    Summary *summary;
} Parcel;

// Blocks of one stream that one worker takes together, so that their summaries can share contexts.
enum {
    BATCH_BYTES = 256 * 1024
};

typedef struct {
    Session *session;
    SurveyDepth depth;
    ThreadSurvey *threads;
    DebugReader *debug_reader;
    GPtrArray *batches; // GPtrArray of const TimedBlock *, by the turn of the first
    GSequence *waiting; // Parcel: until every block that may hold an earlier span of its thread is in
} Survey;

typedef struct {
    FlowDecoder *decoder;
    Summariser *summariser;
} Surveyor;

static History *history_new(bool with_ranges)
{
    History *history = g_new(History, 1);
    history->tree = context_tree_new();
    history->totals = (Totals){g_array_new(false, true, sizeof(uint64_t)),
                               g_array_new(false, true, sizeof(bool)), with_ranges ? counters_new() : NULL};
    history->verdicts = g_array_new(false, false, sizeof(Verdict));
    history->spans = g_array_new(false, false, sizeof(SpanRecord));
    return history;
}

void history_free(History *history)
{
    if (!history)
        return;
    context_tree_free(history->tree);
    g_array_unref(history->totals.weights);
    g_array_unref(history->totals.uncertain);
    counters_free(history->totals.ranges);
    g_array_unref(history->verdicts);
    g_array_unref(history->spans);
    g_free(history);
}

static int compare_records(const void *left, const void *right)
{
    const SpanRecord *a = left, *b = right;
    if (a->execution != b->execution)
        return sorted_compare(a->execution, b->execution);
    if (a->offset != b->offset)
        return sorted_compare(a->offset, b->offset);
    return sorted_compare(a->span, b->span);
}

const SpanRecord *history_find_span(const History *history, uint32_t execution, Position position)
{
    SpanRecord key = {.offset = position.offset, .execution = execution, .span = position.span};
    guint index = 0;
    return g_array_binary_search(history->spans, &key, compare_records, &index)
               ? &g_array_index(history->spans, SpanRecord, index)
               : NULL;
}

static void parcel_free(void *data)
{
    Parcel *parcel = data;
    g_array_unref(parcel->records);
    ledger_free(parcel->ledger);
    summary_free(parcel->summary);
    g_free(parcel);
}

static int compare_parcels(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    const Parcel *a = left, *b = right;
    if (a->execution_start != b->execution_start)
        return sorted_compare(a->execution_start, b->execution_start);
    return compare_records(a->records->data, b->records->data);
}

static ThreadSurvey *thread_of(const Survey *survey, uint32_t execution)
{
    return &survey->threads[schedule_execution(survey->session->schedule, execution)->thread];
}

static bool is_surveyed(const void *survey, uint32_t execution, const TimedBlock *block G_GNUC_UNUSED)
{
    return thread_of(survey, execution)->ledger != NULL;
}

static void *start_surveyor(void *data)
{
    const Survey *survey = data;
    Graph *graph = survey->session->trace->graph;
    Surveyor *surveyor = g_new(Surveyor, 1);
    *surveyor =
        (Surveyor){flow_decoder_new(graph), summariser_new(graph, survey->depth == SURVEY_INLINE_RANGES)};
    return surveyor;
}

static void finish_surveyor(void *data G_GNUC_UNUSED, void *worker)
{
    g_autofree Surveyor *surveyor = worker;
    flow_decoder_free(surveyor->decoder);
    summariser_free(surveyor->summariser);
}

static uint32_t parcel_execution(const Parcel *parcel)
{
    return g_array_index(parcel->records, SpanRecord, 0).execution;
}

static void close_parcel(GPtrArray *parcels, const Surveyor *surveyor)
{
    if (parcels->len > 0)
        ((Parcel *)parcels->pdata[parcels->len - 1])->summary = summariser_take(surveyor->summariser);
}

static Parcel *parcel_for(GPtrArray *parcels, const Survey *survey, const Surveyor *surveyor,
                          uint32_t execution)
{
    Parcel *parcel = parcels->len ? parcels->pdata[parcels->len - 1] : NULL;
    if (parcel && parcel_execution(parcel) == execution)
        return parcel;
    close_parcel(parcels, surveyor);
    parcel = g_new(Parcel, 1);
    *parcel = (Parcel){schedule_execution(survey->session->schedule, execution)->start,
                       g_array_new(false, false, sizeof(SpanRecord)), ledger_new(), .summary = NULL};
    g_ptr_array_add(parcels, parcel);
    return parcel;
}

static void survey_block(const Survey *survey, const Surveyor *surveyor, const TimedBlock *timed,
                         GPtrArray *parcels)
{
    const Flow *flow = trace_decode(survey->session, surveyor->decoder, timed);
    for (uint32_t i = 0; i < flow->spans->len; i++) {
        const FlowSpan *span = &g_array_index(flow->spans, FlowSpan, i);
        uint32_t execution = trace_span_execution(survey->session, timed->stream, span);
        if (!is_surveyed(survey, execution, timed))
            continue;
        Parcel *parcel = parcel_for(parcels, survey, surveyor, execution);
        SpanRecord record = {timed->block.offset, execution, i, .times = {span->start_time, span->end_time}};
        g_array_append_val(parcel->records, record);
        ledger_add_span(parcel->ledger, survey->session, timed->stream, flow, i);
        if (survey->depth != SURVEY_COUNTS)
            summariser_add(surveyor->summariser, flow, span);
    }
}

static void *survey_batch(void *data, void *surveyor, size_t index)
{
    const Survey *survey = data;
    const GPtrArray *batch = survey->batches->pdata[index];
    GPtrArray *parcels = g_ptr_array_new_with_free_func(parcel_free);
    for (guint i = 0; i < batch->len; i++)
        survey_block(survey, surveyor, batch->pdata[i], parcels);
    close_parcel(parcels, surveyor);
    return parcels;
}

static void deliver(const Survey *survey, Parcel *parcel)
{
    ThreadSurvey *thread = thread_of(survey, parcel_execution(parcel));
    ledger_append(thread->ledger, parcel->ledger);
    if (!thread->history)
        return;
    g_autofree StackState *starts = g_new(StackState, parcel->records->len);
    Totals *totals = &thread->history->totals;
    uint32_t known_ranges = totals->ranges ? totals->ranges->count : 0;
    summary_join(parcel->summary, &thread->stack, totals, starts);
    if (totals->ranges)
        debug_reader_expect_frames(survey->debug_reader, totals->ranges, known_ranges);
    for (guint i = 0; i < parcel->records->len; i++)
        g_array_index(parcel->records, SpanRecord, i).start = starts[i];
    g_array_append_vals(thread->history->spans, parcel->records->data, parcel->records->len);
}

// A thread's earlier executions lie in blocks that begin no later than this one does. Untimed trace has no
// order but that of its stream.
static bool take_parcels(void *data, size_t index, void *result)
{
    const Survey *survey = data;
    g_autoptr(GPtrArray) parcels = result;
    while (parcels->len > 0)
        g_sequence_insert_sorted(survey->waiting, g_ptr_array_steal_index_fast(parcels, 0), compare_parcels,
                                 NULL);
    const GPtrArray *batches = survey->batches;
    const TimedBlock *next =
        index + 1 < batches->len ? ((GPtrArray *)batches->pdata[index + 1])->pdata[0] : NULL;
    while (!g_sequence_is_empty(survey->waiting)) {
        GSequenceIter *first = g_sequence_get_begin_iter(survey->waiting);
        Parcel *parcel = g_sequence_get(first);
        if (next && next->turn != NO_TIME && parcel->execution_start >= next->turn)
            break;
        deliver(survey, parcel);
        g_sequence_remove(first);
    }
    return true;
}

static bool begin_threads(Survey *survey, const bool *touched)
{
    Trace *trace = survey->session->trace;
    bool has_work = false;
    for (uint32_t i = 0; i < survey->session->schedule->threads->len; i++) {
        ThreadSurvey *thread = &survey->threads[i];
        if (!touched[i] ||
            (survey->depth == SURVEY_COUNTS ? trace->ledgers[i] != NULL : trace->histories[i] != NULL))
            continue;
        has_work = true;
        thread->ledger = ledger_new();
        if (survey->depth == SURVEY_COUNTS)
            continue;
        thread->history = history_new(survey->depth == SURVEY_INLINE_RANGES);
        callstack_init(&thread->stack, trace->graph, thread->history->tree, thread->history->verdicts);
    }
    return has_work;
}

static void end_thread(Trace *trace, uint32_t index, ThreadSurvey *thread, bool is_complete)
{
    History *history = thread->history;
    callstack_clear(&thread->stack);
    if (is_complete && thread->ledger && !trace->ledgers[index])
        trace->ledgers[index] = g_steal_pointer(&thread->ledger);
    ledger_free(thread->ledger);
    if (!is_complete || !history) {
        history_free(history);
        return;
    }
    context_tree_seal(history->tree);
    g_array_set_size(history->totals.weights, history->tree->count);
    g_array_set_size(history->totals.uncertain, history->tree->count);
    g_array_sort(history->spans, compare_records); // they are in order, unless the clock ran backwards
    trace->histories[index] = history;
}

static GPtrArray *make_batches(const Session *session, const GPtrArray *blocks)
{
    GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autofree GPtrArray **open = g_new0(GPtrArray *, session->recording->streams->len);
    for (guint i = 0; i < blocks->len; i++) {
        const TimedBlock *timed = blocks->pdata[i];
        GPtrArray **batch = &open[timed->stream];
        if (!*batch || timed->block.offset - ((TimedBlock *)(*batch)->pdata[0])->block.offset >= BATCH_BYTES)
            g_ptr_array_add(batches, *batch = g_ptr_array_new());
        g_ptr_array_add(*batch, blocks->pdata[i]);
    }
    return batches;
}

static bool survey_blocks(Survey *survey, Progress *progress, GError **error)
{
    g_autoptr(GPtrArray) blocks = trace_blocks_holding(survey->session, is_surveyed, survey, progress, error);
    if (!blocks)
        return false;
    g_autoptr(GSequence) waiting = g_sequence_new(parcel_free);
    g_autoptr(GPtrArray) batches = make_batches(survey->session, blocks);
    g_autoptr(DebugReader) debug_reader =
        survey->depth == SURVEY_INLINE_RANGES ? debug_reader_new(survey->session) : NULL;
    survey->debug_reader = debug_reader;
    survey->batches = batches;
    survey->waiting = waiting;
    Pipeline pipeline = {batches->len,
                         survey,
                         start_surveyor,
                         finish_surveyor,
                         survey_batch,
                         take_parcels,
                         (GDestroyNotify)g_ptr_array_unref};
    progress_begin(progress, survey->depth == SURVEY_COUNTS ? "decoding" : "summarising", batches->len);
    return pipeline_run(&pipeline, survey->session->threads, progress, error);
}

// Waits for another survey to end, but not past being cancelled.
static bool take_turn(Trace *trace, const Progress *progress, GError **error)
{
    const gint64 patience = 20 * G_TIME_SPAN_MILLISECOND;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&trace->survey_lock);
    while (trace->is_surveying) {
        if (!progress_check(progress, error))
            return false;
        g_cond_wait_until(&trace->survey_ended, &trace->survey_lock, g_get_monotonic_time() + patience);
    }
    return trace->is_surveying = true;
}

static void end_turn(Trace *trace)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&trace->survey_lock);
    trace->is_surveying = false;
    g_cond_broadcast(&trace->survey_ended);
}

bool survey_run(Session *session, const Extent *extent, SurveyDepth depth, Progress *progress, GError **error)
{
    Trace *trace = session->trace;
    if (!take_turn(trace, progress, error))
        return false;
    uint32_t count = session->schedule->threads->len;
    g_autofree ThreadSurvey *threads = g_new0(ThreadSurvey, count);
    Survey survey = {.session = session, .depth = depth, .threads = threads};
    bool is_complete = !begin_threads(&survey, extent->threads) || survey_blocks(&survey, progress, error);
    for (uint32_t i = 0; i < count; i++)
        end_thread(trace, i, &threads[i], is_complete);
    end_turn(trace);
    return is_complete;
}

bool history_build(Session *session, const Selection *selection, Progress *progress, GError **error)
{
    if (session->recording->streams->len == 0)
        return true;
    g_auto(Extent) extent = {0};
    return extent_init(&extent, session, selection, error) &&
           survey_run(session, &extent, SURVEY_STACKS, progress, error);
}

bool history_is_ready(const Session *session, uint32_t thread)
{
    return session->trace->histories[thread] != NULL;
}
