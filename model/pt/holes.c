#include "model/pt/holes.h"

#include "decode/hash.h"

enum {
    // Tracing starts about when the switch-in record is written, and no user code runs this soon after.
    START_SLACK_NS = 1000,
    // Flow can go on for one tick of the clock after a stream's last time. This is longer than the usual
    // ticks.
    END_SLACK_NS = 100 * 1000,
};

typedef struct {
    Position position; // of the span after the hole
    GapCause cause;
} Hole;

struct Holes {
    StreamCoverage *coverage; // by stream
    GMutex lock;
    GHashTable *found; // a set of Hole
};

static bool is_long_gap(const FlowEvent *event)
{
    return event->kind == FLOW_GAP && gap_may_be_long(event->cause);
}

SpanEnds span_ends_of(const Flow *flow, Position position, uint32_t execution)
{
    const FlowSpan *span = &g_array_index(flow->spans, FlowSpan, position.span);
    const FlowEvent *first = flow->events + span->first_event, *end = flow->events + span->end_event;
    SpanEnds ends = {.position = position, .execution = execution, .departure = departure_find(first, end)};

    for (; first < end && (first->kind == FLOW_PROGRAM || first->kind >= FIRST_PASSIVE_EVENT); first++)
        if (first->kind == FLOW_PROGRAM)
            ends.program = (uint32_t)first->value;
    while (end > first && end[-1].kind >= FIRST_PASSIVE_EVENT)
        end--;
    if (first == end)
        return ends;

    ends.has_flow = true;
    ends.arrival = first->kind == FLOW_ARRIVE ? first->to : NO_BLOCK;
    ends.begins_lost = is_long_gap(first);
    ends.ends_lost = is_long_gap(end - 1);
    return ends;
}

static guint hole_hash(const void *key)
{
    const Position *position = key;
    return hash_three(position->offset, position->stream, position->span);
}

static gboolean hole_equal(const void *a, const void *b)
{
    return position_equal(((const Hole *)a)->position, ((const Hole *)b)->position);
}

Holes *holes_new(StreamCoverage *coverage)
{
    Holes *holes = g_new(Holes, 1);
    holes->coverage = coverage;
    g_mutex_init(&holes->lock);
    holes->found = g_hash_table_new_full(hole_hash, hole_equal, g_free, NULL);
    return holes;
}

void holes_free(Holes *holes)
{
    if (!holes)
        return;
    g_free(holes->coverage);
    g_mutex_clear(&holes->lock);
    g_hash_table_unref(holes->found);
    g_free(holes);
}

static bool misses_since(const Session *session, uint32_t index, uint64_t time)
{
    const Execution *execution = schedule_execution(session->schedule, index);
    if (execution->stream == NO_INDEX)
        return true;
    const StreamCoverage *coverage = &session->trace->holes->coverage[execution->stream];
    if (coverage->from == NO_TIME || execution->start_bound != BOUND_RECORDED)
        return false;

    if (coverage->from > MAX(time, execution->start + (coverage->starts_running ? 0 : START_SLACK_NS)))
        return true;
    // Without MTC, a stream can go on for any time after its last timing packet.
    return session->recording->pt.has_mtc && execution->start > coverage->to + END_SLACK_NS;
}

bool holes_miss_execution(const Session *session, uint32_t execution)
{
    return misses_since(session, execution, NO_TIME);
}

bool holes_miss_time(const Session *session, uint32_t index, uint64_t time)
{
    if (misses_since(session, index, time))
        return true;

    // A start that was not recorded proves no flow, but a buffer that has wrapped still says nothing of it.
    const Execution *execution = schedule_execution(session->schedule, index);
    const StreamCoverage *coverage = &session->trace->holes->coverage[execution->stream];
    return coverage->starts_running && coverage->from > MAX(time, execution->start);
}

typedef struct {
    const GArray *executions; // uint32_t: one thread's
    uint32_t last;
} RankQuery;

static bool is_up_to_last(const void *data, size_t rank)
{
    const RankQuery *query = data;
    return g_array_index(query->executions, uint32_t, rank) <= query->last;
}

// Whether the trace misses any of the thread's executions after `before`, up to the start of `after`.
static bool misses_executions(const Session *session, const Thread *thread, uint32_t before, uint32_t after)
{
    RankQuery query = {.executions = thread->executions, .last = before};
    for (size_t rank = sorted_lower_bound(thread->executions->len, is_up_to_last, &query);
         rank < thread->executions->len && g_array_index(thread->executions, uint32_t, rank) <= after; rank++)
        if (holes_miss_execution(session, g_array_index(thread->executions, uint32_t, rank)))
            return true;
    return false;
}

bool holes_find(Session *session, const SpanEnds *before, const SpanEnds *after)
{
    // The flow that nobody owns on a CPU is that of many tasks.
    const Thread *thread =
        schedule_thread(session->schedule, schedule_execution(session->schedule, after->execution)->thread);
    if (!before->has_flow || !after->has_flow || before->ends_lost || after->begins_lost ||
        (thread->tid == NO_ID && thread->cpu != NO_ID))
        return false;

    Trace *trace = session->trace;
    Hole hole = {.position = after->position};
    if (before->execution != after->execution &&
        misses_executions(session, thread, before->execution, after->execution))
        hole.cause = GAP_NOT_CAPTURED;
    else if (before->program == after->program &&
             departure_skips_code(before->departure, &trace->config, trace->graph, after->arrival))
        hole.cause = GAP_PAUSED;
    else
        return false;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&trace->holes->lock);
    g_hash_table_add(trace->holes->found, g_memdup2(&hole, sizeof hole));
    return true;
}

bool holes_precede(const Session *session, Position position, GapCause *cause)
{
    Holes *holes = session->trace->holes;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&holes->lock);
    const Hole *hole = g_hash_table_lookup(holes->found, &(Hole){.position = position});
    if (hole)
        *cause = hole->cause;
    return hole != NULL;
}
