#include "model/pt/span_batch.h"

enum {
    // Each batch has hot code summarised afresh, so a long trace gets long batches.
    LEAST_BATCH_BYTES = 256 * 1024,
    MOST_BATCH_BYTES = 1024 * 1024,
    WANTED_BATCHES = 256,

    // Each thread in a batch has a summary of its own, and a short process fills one from very little trace.
    MANY_THREADS = 200,
    BATCH_BYTES_OF_MANY_THREADS = 32 * 1024,
};

static uint64_t batch_bytes(const GPtrArray *blocks, size_t unwound_threads)
{
    if (unwound_threads > MANY_THREADS)
        return BATCH_BYTES_OF_MANY_THREADS;

    uint64_t total = 0;
    for (guint i = 0; i < blocks->len; i++)
        total += ((const TimedBlock *)blocks->pdata[i])->block.size;
    return CLAMP(total / WANTED_BATCHES, LEAST_BATCH_BYTES, MOST_BATCH_BYTES);
}

GPtrArray *span_batches_make(const Session *session, const GPtrArray *blocks, size_t unwound_threads)
{
    uint64_t bytes = batch_bytes(blocks, unwound_threads);
    GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autofree GPtrArray **open = g_new0(GPtrArray *, session->recording->streams->len);
    for (guint i = 0; i < blocks->len; i++) {
        const TimedBlock *timed = blocks->pdata[i];
        GPtrArray **batch = &open[timed->stream];
        if (!*batch || timed->block.offset - ((TimedBlock *)(*batch)->pdata[0])->block.offset >= bytes) {
            *batch = g_ptr_array_new();
            g_ptr_array_add(batches, *batch);
        }
        g_ptr_array_add(*batch, blocks->pdata[i]);
    }
    return batches;
}

void span_group_free(SpanGroup *group)
{
    g_array_unref(group->records);
    flow_log_free(group->flow_log);
    summary_free(group->summary);
    g_free(group);
}

static SpanGroup *last_group(const SpanGrouper *grouper)
{
    return grouper->groups ? grouper->groups->pdata[grouper->groups->len - 1] : NULL;
}

static void close_group(SpanGrouper *grouper)
{
    if (!grouper->summariser || !grouper->groups)
        return;
    grouper->closed_rows += summariser_rows(grouper->summariser);
    last_group(grouper)->summary = summariser_take(grouper->summariser);
}

// The last group if the span goes on from there, or else a new group.
static SpanGroup *group_for(SpanGrouper *grouper, const SpanEnds *ends, const MergedSites *merged_sites)
{
    uint32_t execution = ends->execution;
    SpanGroup *group = last_group(grouper);
    if (group && group->execution == execution && group->first.has_flow == ends->has_flow &&
        !holes_find(grouper->session, &group->last, ends))
        return group;

    close_group(grouper);
    if (grouper->summariser)
        summariser_merge_sites(grouper->summariser, merged_sites);

    group = g_new(SpanGroup, 1);
    *group = (SpanGroup){
        .execution = execution,
        .execution_start = schedule_execution(grouper->session->schedule, execution)->start,
        .records = g_array_new(false, false, sizeof(SpanRecord)),
        .flow_log = flow_log_new(),
        .first = *ends,
    };
    if (!grouper->groups)
        grouper->groups = g_ptr_array_new_with_free_func((GDestroyNotify)span_group_free);
    g_ptr_array_add(grouper->groups, group);
    return group;
}

void span_grouper_add(SpanGrouper *grouper, const TimedBlock *block, const Flow *flow, uint32_t index,
                      const MergedSites *merged_sites)
{
    const FlowSpan *span = &g_array_index(flow->spans, FlowSpan, index);
    uint32_t execution = trace_span_execution(grouper->session, block->stream, span);
    Position position = {.offset = block->block.offset, .stream = block->stream, .span = index};
    SpanEnds ends = span_ends_of(flow, position, execution);
    SpanGroup *group = group_for(grouper, &ends, merged_sites);
    group->last = ends;

    SpanRecord record = {
        .offset = block->block.offset,
        .execution = execution,
        .span = index,
        .times = {.from = span->start_time, .to = span->end_time},
    };
    g_array_append_val(group->records, record);
    flow_log_add_span(group->flow_log, grouper->session, block->stream, flow, index);
    if (grouper->summariser)
        summariser_add(grouper->summariser, flow, span);
}

size_t span_grouper_rows(const SpanGrouper *grouper)
{
    return grouper->summariser ? grouper->closed_rows + summariser_rows(grouper->summariser) : 0;
}

GPtrArray *span_grouper_take(SpanGrouper *grouper)
{
    close_group(grouper);
    grouper->closed_rows = 0;
    return grouper->groups ? g_steal_pointer(&grouper->groups) : g_ptr_array_new();
}
