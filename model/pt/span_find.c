#include "model/pt/span_find.h"

#include "decode/sorted.h"
#include "model/pt/block_cache.h"
#include "model/pt/flow_log.h"
#include "model/pt/span_build.h"

// A search for an execution's next span in one direction.
typedef struct {
    Session *session;
    const Progress *progress;
    bool backwards;
    uint32_t execution;
} SpanSearch;

// For `beyond` below: search all of the block's spans.
#define FROM_BLOCK_EDGE INT64_MIN

static bool is_sought(const void *search, uint32_t execution, const TimedBlock *block G_GNUC_UNUSED)
{
    return ((const SpanSearch *)search)->execution == execution;
}

// Finds the execution's first span in the block that lies beyond the span with index `beyond`.
static const Span *search_block(SpanSearch *search, const TimedBlock *timed, int64_t beyond)
{
    if (!trace_block_may_contain(search->session, timed, is_sought, search))
        return NULL;

    g_autoptr(DecodedBlock) decoded = block_cache_get(search->session, timed);
    const GArray *spans = decoded->flow.spans;
    int64_t stride = search->backwards ? -1 : 1;
    if (beyond == FROM_BLOCK_EDGE)
        beyond = search->backwards ? (int64_t)spans->len : -1;

    for (int64_t i = beyond + stride; i >= 0 && i < spans->len; i += stride) {
        if (trace_span_execution(search->session, timed->stream, &g_array_index(spans, FlowSpan, i)) !=
            search->execution)
            continue;
        const Span *span = span_build(search->session, timed, &decoded->flow, (uint32_t)i, SPAN_BLOCKS, NULL);
        if (span)
            return span;
    }
    return NULL;
}

// Searches block after block from `offset` on, for as long as the blocks' times overlap the execution.
static const Span *search_stream(SpanSearch *search, uint64_t offset, int64_t beyond)
{
    uint32_t stream = schedule_execution(search->session->schedule, search->execution)->stream;
    TimeWindow window = trace_execution_window(search->session, search->execution);
    for (; offset != NO_OFFSET && progress_check(search->progress, NULL); beyond = FROM_BLOCK_EDGE) {
        TimedBlock timed = trace_block_at(search->session, stream, offset);
        if (search->backwards ? timed.end_time < window.from : timed.time > window.to)
            break;
        const Span *span = search_block(search, &timed, beyond);
        if (span)
            return span;

        if (search->backwards)
            offset = psb_find_before(trace_stream(search->session, stream), offset);
        else
            offset = timed.block.next;
    }
    return NULL;
}

// The last PSB block that begins before `time`, or else the first block. Reads a few PSBs, and decodes
// nothing.
static uint64_t block_before_time(const Session *session, uint32_t index, uint64_t time)
{
    const PtStream *stream = trace_stream(session, index);
    uint64_t low = psb_find_from(stream, 0), high = stream->size;
    while (low != NO_OFFSET && time != NO_TIME && high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t found = psb_find_between(stream, middle, high);
        if (found != NO_OFFSET && trace_psb_time(session, index, found) < time)
            low = found;
        else
            high = middle;
    }
    return low;
}

static int compare_entries(const void *a, const void *b)
{
    return sorted_compare(((const FlowLogEntry *)a)->execution, ((const FlowLogEntry *)b)->execution);
}

static bool may_have_flow(const Session *session, uint32_t index)
{
    const Execution *execution = schedule_execution(session->schedule, index);
    const FlowLog *flow_log = session->trace->flow_logs[execution->thread];
    if (flow_log)
        return g_array_binary_search(flow_log->entries, &(FlowLogEntry){.execution = index}, compare_entries,
                                     NULL);

    const Thread *thread = schedule_thread(session->schedule, execution->thread);
    return execution->stream != NO_INDEX && (thread->may_have_flow || thread->tid == NO_ID);
}

static const Span *search_execution(SpanSearch *search)
{
    if (!may_have_flow(search->session, search->execution))
        return NULL;

    uint32_t stream = schedule_execution(search->session->schedule, search->execution)->stream;
    TimeWindow window = trace_execution_window(search->session, search->execution);
    uint64_t time = search->backwards ? window.to + (window.to != END_OF_TIME) : window.from;
    return search_stream(search, block_before_time(search->session, stream, time), FROM_BLOCK_EDGE);
}

// Tries the thread's executions from `rank` on. A rank is an index into Thread.executions.
static const Span *search_thread(SpanSearch *search, uint32_t thread, int64_t rank)
{
    const GArray *executions = schedule_thread(search->session->schedule, thread)->executions;
    for (; rank >= 0 && rank < executions->len && progress_check(search->progress, NULL);
         rank += search->backwards ? -1 : 1) {
        search->execution = g_array_index(executions, uint32_t, rank);
        const Span *span = search_execution(search);
        if (span)
            return span;
    }
    return NULL;
}

typedef struct {
    const Schedule *schedule;
    const GArray *executions; // the thread's
    uint32_t least_index;
    uint64_t least_end;
} RankSearch;

static bool is_too_early(const void *data, size_t rank)
{
    const RankSearch *search = data;
    uint32_t index = g_array_index(search->executions, uint32_t, rank);
    return index < search->least_index ||
           schedule_execution(search->schedule, index)->end < search->least_end;
}

// The rank of the thread's first execution whose index is at least `index` and whose end is at least `time`.
static int64_t rank_from(const Schedule *schedule, uint32_t thread, uint32_t index, uint64_t time)
{
    RankSearch search = {
        .schedule = schedule,
        .executions = schedule_thread(schedule, thread)->executions,
        .least_index = index,
        .least_end = time,
    };
    return (int64_t)sorted_lower_bound(search.executions->len, is_too_early, &search);
}

static const Span *neighbour(Session *session, const Span *span, bool backwards, const Progress *progress)
{
    const Span *found = span_within_execution(session, span, backwards, progress);
    if (found)
        return found;

    SpanSearch search = {.session = session, .progress = progress, .backwards = backwards};
    int64_t rank = rank_from(session->schedule, span->thread, span->execution, NO_TIME);
    return search_thread(&search, span->thread, backwards ? rank - 1 : rank + 1);
}

const Span *span_next(Session *session, const Span *span, const Progress *progress)
{
    return neighbour(session, span, false, progress);
}

const Span *span_previous(Session *session, const Span *span, const Progress *progress)
{
    return neighbour(session, span, true, progress);
}

const Span *span_within_execution(Session *session, const Span *span, bool backwards,
                                  const Progress *progress)
{
    SpanSearch search = {
        .session = session, .progress = progress, .backwards = backwards, .execution = span->execution};
    return search_stream(&search, span->position.offset, span->position.span);
}

const Span *span_first_of_thread(Session *session, uint32_t thread, const Progress *progress)
{
    return search_thread(&(SpanSearch){.session = session, .progress = progress}, thread, 0);
}

const Span *span_last_of_thread(Session *session, uint32_t thread, const Progress *progress)
{
    int64_t count = schedule_thread(session->schedule, thread)->executions->len;
    return search_thread(&(SpanSearch){.session = session, .progress = progress, .backwards = true}, thread,
                         count - 1);
}

const Span *span_first_of_execution(Session *session, uint32_t execution, const Progress *progress)
{
    return search_execution(&(SpanSearch){.session = session, .progress = progress, .execution = execution});
}

const Span *span_last_of_execution(Session *session, uint32_t execution, const Progress *progress)
{
    return search_execution(
        &(SpanSearch){.session = session, .progress = progress, .backwards = true, .execution = execution});
}

// A starting point for span_at_time(): the span that it looks for, or a span shortly before.
static const Span *span_near_time(SpanSearch *search, uint32_t thread, uint64_t time)
{
    const Schedule *schedule = search->session->schedule;
    const GArray *executions = schedule_thread(schedule, thread)->executions;
    int64_t rank = rank_from(schedule, thread, 0, time);
    if (rank == executions->len)
        return NULL;

    search->execution = g_array_index(executions, uint32_t, rank);
    const Execution *execution = schedule_execution(schedule, search->execution);
    if (time <= execution->start || !may_have_flow(search->session, search->execution))
        return search_thread(search, thread, rank);

    const Span *span =
        search_stream(search, block_before_time(search->session, execution->stream, time), FROM_BLOCK_EDGE);
    if (span)
        return span;
    return search_thread(search, thread, rank + 1);
}

const Span *span_at_time(Session *session, uint32_t thread, uint64_t time, const Progress *progress)
{
    const Span *span = span_near_time(&(SpanSearch){.session = session, .progress = progress}, thread, time);
    while (span && span->runs[span->run_count - 1].time < time) {
        g_autoptr(HeldSpan) early = span;
        span = early->runs[0].time == NO_TIME ? NULL : span_next(session, early, progress);
    }
    if (span)
        return span;
    return span_last_of_thread(session, thread, progress);
}

const Span *span_at(Session *session, Position position)
{
    if (position.stream >= session->recording->streams->len ||
        psb_find_between(trace_stream(session, position.stream), position.offset, position.offset + 1) ==
            NO_OFFSET)
        return NULL;

    TimedBlock timed = trace_block_at(session, position.stream, position.offset);
    g_autoptr(DecodedBlock) decoded = block_cache_get(session, &timed);
    if (position.span >= decoded->flow.spans->len)
        return NULL;
    return span_build(session, &timed, &decoded->flow, position.span, SPAN_BLOCKS, NULL);
}
