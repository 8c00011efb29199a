#include "model/pt/trace.h"

#include "decode/pt/filter.h"
#include "decode/pt/packet_scan.h"
#include "decode/sorted.h"
#include "model/work/pipeline.h"

enum {
    INDEX_CHUNK_BYTES = 1 << 20
};

static const StreamOwners *owners_of(const Session *session, uint32_t stream)
{
    return &g_array_index(session->schedule->owners, StreamOwners, stream);
}

typedef struct {
    const GArray *executions; // uint32_t
    uint32_t wanted;
} ExecutionQuery;

static bool is_before_wanted(const void *data, size_t rank)
{
    const ExecutionQuery *query = data;
    return g_array_index(query->executions, uint32_t, rank) < query->wanted;
}

// The index at which the execution is in the list, or would be.
static uint32_t rank_among(const GArray *executions, uint32_t execution)
{
    ExecutionQuery query = {.executions = executions, .wanted = execution};
    return (uint32_t)sorted_lower_bound(executions->len, is_before_wanted, &query);
}

// A stay is named by its first timeslice. Those before `index` must have theirs.
static uint32_t find_stay(const CpuTimeline *timeline, const GArray *executions, uint32_t index,
                          const Thread *thread)
{
    uint32_t rank = rank_among(thread->executions, g_array_index(executions, uint32_t, index));
    if (rank == 0 || thread->tid == NO_ID)
        return index;

    uint32_t previous = g_array_index(thread->executions, uint32_t, rank - 1);
    uint32_t here = rank_among(executions, previous);
    bool was_here = here < index && g_array_index(executions, uint32_t, here) == previous;
    return was_here ? timeline->timeslices[here].stay : index;
}

static FlowSource *new_source(const Session *session, uint32_t stream)
{
    const GArray *executions = owners_of(session, stream)->executions;
    FlowSource *source = g_new(FlowSource, 1);
    *source = (FlowSource){.config = &session->trace->config, .stream = trace_stream(session, stream)};
    source->filters = filter_ranges(session->image, source->config->address_filter);

    source->timeline = (CpuTimeline){
        .timeslices = g_new(Timeslice, executions->len),
        .count = executions->len,
        .is_per_thread = source->stream->tid != NO_ID && executions->len > 0,
        .traces_kernel = source->config->traces_kernel,
        .image = session->image,
    };

    for (uint32_t i = 0; i < executions->len; i++) {
        const Execution *execution =
            schedule_execution(session->schedule, g_array_index(executions, uint32_t, i));
        const Thread *thread = schedule_thread(session->schedule, execution->thread);
        source->timeline.timeslices[i] = (Timeslice){
            .start = execution->start,
            .end = execution->end,
            .pid = execution->pid,
            .stay = source->config->traces_kernel ? find_stay(&source->timeline, executions, i, thread) : i,
            .is_idle = thread->tid == 0,
            .is_untraced = !thread->may_have_flow,
        };
    }
    return source;
}

static const FlowSource *source_of(Session *session, uint32_t stream)
{
    Trace *trace = session->trace;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&trace->source_lock);
    if (!trace->sources[stream])
        trace->sources[stream] = new_source(session, stream);
    return trace->sources[stream];
}

uint64_t trace_psb_time(const Session *session, uint32_t stream, uint64_t offset)
{
    return packet_scan_read_status(&session->trace->config, trace_stream(session, stream), offset).time;
}

uint64_t trace_last_time(const Session *session, uint32_t stream, uint64_t offset)
{
    g_autoptr(PacketScan) packets = packet_scan_new();
    PsbBlock block = psb_block_at(trace_stream(session, stream), offset);
    packet_scan_read(packets, &session->trace->config, trace_stream(session, stream), &block);

    for (uint32_t i = packets->packet_count; i > 0; i--)
        if (packets->packets[i - 1].kind == PACKET_TIME)
            return packets->packets[i - 1].value;
    return NO_TIME;
}

TimedBlock trace_block_at(const Session *session, uint32_t stream, uint64_t offset)
{
    TimedBlock timed = {.block = psb_block_at(trace_stream(session, stream), offset), .stream = stream};
    timed.time = trace_psb_time(session, stream, offset);
    if (timed.block.next != NO_OFFSET)
        timed.end_time = trace_psb_time(session, stream, timed.block.next);
    if (timed.end_time == NO_TIME || timed.end_time < timed.time)
        timed.end_time = END_OF_TIME;
    return timed;
}

// The part of a stream in which one piece of work searches for PSBs.
typedef struct {
    uint32_t stream;
    uint64_t offset;
} Chunk;

typedef struct {
    const Session *session;
    GArray *chunks; // Chunk
    GArray *index;  // TimedBlock
} BlockScan;

static void *scan_chunk(void *data, void *worker G_GNUC_UNUSED, size_t number)
{
    const BlockScan *scan = data;
    const Chunk *chunk = &g_array_index(scan->chunks, Chunk, number);
    GArray *blocks = g_array_new(false, false, sizeof(TimedBlock));
    uint64_t end = chunk->offset + INDEX_CHUNK_BYTES;
    for (uint64_t at = psb_find_between(trace_stream(scan->session, chunk->stream), chunk->offset, end);
         at < end;) {
        TimedBlock timed = trace_block_at(scan->session, chunk->stream, at);
        g_array_append_val(blocks, timed);
        at = timed.block.next;
    }
    return blocks;
}

// A PSB whose time is missing or has run backwards must still keep its place in the stream's order.
static bool append_chunk(void *data, size_t number G_GNUC_UNUSED, void *result)
{
    GArray *index = ((BlockScan *)data)->index;
    g_autoptr(GArray) blocks = result;
    for (guint i = 0; i < blocks->len; i++) {
        TimedBlock *timed = &g_array_index(blocks, TimedBlock, i);
        const TimedBlock *last = index->len ? &g_array_index(index, TimedBlock, index->len - 1) : NULL;
        timed->sort_time =
            last && last->stream == timed->stream ? MAX(last->sort_time, timed->time) : timed->time;
        g_array_append_val(index, *timed);
    }
    return true;
}

static int compare_sort_times(const void *a, const void *b)
{
    return sorted_compare(((const TimedBlock *)a)->sort_time, ((const TimedBlock *)b)->sort_time);
}

const GArray *trace_all_blocks(Session *session, Progress *progress, GError **error)
{
    Trace *trace = session->trace;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&trace->blocks_lock);
    if (trace->index)
        return trace->index;

    g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(Chunk));
    for (Chunk chunk = {0}; chunk.stream < session->recording->streams->len; chunk.stream++)
        for (chunk.offset = 0; chunk.offset < trace_stream(session, chunk.stream)->size;
             chunk.offset += INDEX_CHUNK_BYTES)
            g_array_append_val(chunks, chunk);

    g_autoptr(GArray) index = g_array_new(false, false, sizeof(TimedBlock));
    Pipeline pipeline = {.count = chunks->len,
                         .data = &(BlockScan){.session = session, .chunks = chunks, .index = index},
                         .produce = scan_chunk,
                         .consume = append_chunk,
                         .discard = (GDestroyNotify)g_array_unref};
    progress_begin(progress, "scanning", chunks->len);
    if (!pipeline_run(&pipeline, session->threads, progress, error))
        return NULL;

    g_array_sort(index, compare_sort_times); // stable
    trace->index = g_steal_pointer(&index);
    return trace->index;
}

const Flow *trace_decode(Session *session, FlowDecoder *decoder, const TimedBlock *block)
{
    session->trace->decoded_blocks++;
    return flow_decode(decoder, source_of(session, block->stream), &block->block);
}

uint32_t trace_span_execution(const Session *session, uint32_t stream, const FlowSpan *span)
{
    const StreamOwners *owners = owners_of(session, stream);
    return span->timeslice == NO_TIMESLICE ? owners->unowned
                                           : g_array_index(owners->executions, uint32_t, span->timeslice);
}

TimeWindow trace_execution_window(Session *session, uint32_t index)
{
    const Execution *execution = schedule_execution(session->schedule, index);
    const GArray *executions = owners_of(session, execution->stream)->executions;
    const CpuTimeline *timeline = &source_of(session, execution->stream)->timeline;

    uint32_t timeslice = cpu_timeline_first_ending_after(timeline, execution->end - (execution->end > 0));
    while (timeslice < timeline->count && g_array_index(executions, uint32_t, timeslice) != index)
        timeslice++;
    if (timeslice == timeline->count)
        return (TimeWindow){.from = NO_TIME, .to = END_OF_TIME};
    return cpu_timeline_window(timeline, timeslice);
}

bool trace_block_may_contain(Session *session, const TimedBlock *block, FlowTest wanted, const void *data)
{
    const StreamOwners *owners = owners_of(session, block->stream);
    const CpuTimeline *timeline = &source_of(session, block->stream)->timeline;
    TimeWindow window = {.from = block->time, .to = block->end_time};
    if (!cpu_timeline_owns_all(timeline, window) && wanted(data, owners->unowned, block))
        return true;

    // Start one timeslice early, since a timeslice's window can reach past its end.
    uint32_t first = cpu_timeline_first_ending_after(timeline, block->time - (block->time > 0));
    for (uint32_t timeslice = first - (first > 0); !cpu_timeline_is_past(timeline, timeslice, window.to);
         timeslice++) {
        TimeWindow reach = cpu_timeline_window(timeline, timeslice);
        if (reach.from <= window.to && reach.to >= window.from &&
            wanted(data, g_array_index(owners->executions, uint32_t, timeslice), block))
            return true;
    }
    return false;
}

GPtrArray *trace_blocks_containing(Session *session, FlowTest wanted, const void *data, Progress *progress,
                                   GError **error)
{
    const GArray *index = trace_all_blocks(session, progress, error);
    if (!index)
        return NULL;

    GPtrArray *blocks = g_ptr_array_new();
    for (guint i = 0; i < index->len; i++)
        if (trace_block_may_contain(session, &g_array_index(index, TimedBlock, i), wanted, data))
            g_ptr_array_add(blocks, &g_array_index(index, TimedBlock, i));
    return blocks;
}

uint64_t trace_count_blocks(Session *session)
{
    return trace_all_blocks(session, NULL, NULL)->len;
}

uint64_t trace_decoded_blocks(const Session *session)
{
    return session->trace->decoded_blocks;
}
