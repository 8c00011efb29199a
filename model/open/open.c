#include "model/open/open.h"

#include "decode/address_limit.h"
#include "decode/input/open/open.h"
#include "decode/pt/guest_clock.h"
#include "decode/pt/packet_scan.h"
#include "model/pt/block_cache.h"
#include "model/pt/flow_log.h"
#include "model/pt/holes.h"
#include "model/pt/stack_index.h"
#include "model/session/schedule_build.h"

static Trace *trace_new(const Session *session, CpuModel cpu, GError **error)
{
    Graph *graph = graph_new(session->image, error);
    if (!graph)
        return NULL;

    Trace *trace = g_new0(Trace, 1);
    trace->graph = graph;
    trace->config = session->recording->pt;
    if (cpu.known)
        trace->config.cpu = cpu;
    trace->config.start_time = session->recording->start_time;
    trace->config.end_time = session->recording->end_time;
    trace->config.guest_clocks = guest_clocks_new();
    trace->cache = block_cache_new();

    g_mutex_init(&trace->source_lock);
    g_mutex_init(&trace->blocks_lock);
    g_mutex_init(&trace->indexer_lock);
    g_cond_init(&trace->indexing_ended);
    trace->sources = g_new0(FlowSource *, session->recording->streams->len);
    trace->flow_logs = g_malloc0_n(session->schedule->threads->len, sizeof *trace->flow_logs);
    trace->stack_indexes = g_malloc0_n(session->schedule->threads->len, sizeof *trace->stack_indexes);
    return trace;
}

static void trace_free(Trace *trace, const Session *session)
{
    if (!trace)
        return;

    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
        flow_log_free(trace->flow_logs[thread]);
        stack_index_free(trace->stack_indexes[thread]);
    }
    for (uint32_t stream = 0; stream < session->recording->streams->len; stream++) {
        g_autofree FlowSource *source = trace->sources[stream];
        if (source) {
            g_free(source->timeline.timeslices);
            g_array_unref(source->filters);
        }
    }

    g_free((void *)trace->flow_logs);
    g_free((void *)trace->stack_indexes);
    g_free(trace->sources);
    g_clear_pointer(&trace->index, g_array_unref);
    g_mutex_clear(&trace->source_lock);
    g_mutex_clear(&trace->blocks_lock);
    g_mutex_clear(&trace->indexer_lock);
    g_cond_clear(&trace->indexing_ended);
    block_cache_free(trace->cache);
    holes_free(trace->holes);
    guest_clocks_free(trace->config.guest_clocks);
    graph_free(trace->graph);
    g_free(trace);
}

static void include_time(Session *session, uint64_t time)
{
    if (time == NO_TIME)
        return;
    session->start_time = session->start_time == NO_TIME ? time : MIN(session->start_time, time);
    session->end_time = MAX(session->end_time, time);
}

// No PSB follows a stream's last block, so the block's own packets must tell how long the stream lasts.
static StreamCoverage find_coverage(const Session *session, uint32_t index)
{
    const PtStream *stream = trace_stream(session, index);
    uint64_t first = psb_find_from(stream, 0);
    if (first == NO_OFFSET)
        return (StreamCoverage){.from = NO_TIME, .to = NO_TIME};

    PsbStatus status = packet_scan_read_status(&session->trace->config, stream, first);
    return (StreamCoverage){.from = status.time,
                            .to = trace_last_time(session, index, psb_find_before(stream, stream->size)),
                            .starts_running = status.address != 0};
}

// `wanted` is 0 for all cores.
static unsigned choose_threads(unsigned wanted)
{
    // A worker reserves some 30 MB for its stack and its caches, and the answer needs room too.
    const uint64_t address_space_per_thread = 128 << 20;
    uint64_t most = MAX(address_limit() / address_space_per_thread, 1);
    return (unsigned)MIN(wanted ? wanted : g_get_num_processors(), most);
}

Session *session_open(const char *path, const SessionOptions *options, GError **error)
{
    g_autoptr(Session) session = g_new0(Session, 1);
    session->threads = choose_threads(options->threads);

    session->recording = recording_open(path, error);
    if (!session->recording)
        return NULL;
    session->image = image_new(session->recording, &options->image, error);
    if (!session->image)
        return NULL;
    session->schedule = schedule_new(session->recording);
    session->trace = trace_new(session, options->cpu, error);
    if (!session->trace)
        return NULL;

    include_time(session, session->recording->start_time);
    include_time(session, session->recording->end_time);

    StreamCoverage *coverage = g_new(StreamCoverage, session->recording->streams->len);
    for (uint32_t stream = 0; stream < session->recording->streams->len; stream++) {
        coverage[stream] = find_coverage(session, stream);
        include_time(session, coverage[stream].from);
        include_time(session, coverage[stream].to);
    }
    session->trace->holes = holes_new(coverage);
    return g_steal_pointer(&session);
}

void session_free(Session *session)
{
    if (!session)
        return;
    trace_free(session->trace, session);
    schedule_free(session->schedule);
    image_free(session->image);
    recording_free(session->recording);
    g_free(session);
}
