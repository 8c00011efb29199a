// Whole threads are counted by a pass of the indexer. Parts of threads need their stack indexes, and then a
// replay of the selected spans.
#include "model/contexts/count_pt.h"

#include "decode/hash.h"
#include "model/contexts/scope_filter.h"
#include "model/pt/flow_range.h"
#include "model/pt/flow_stats.h"
#include "model/pt/indexer.h"
#include "model/pt/span_build.h"
#include "model/work/pipeline.h"

enum {
    RECENT_RUNS = 1 << 14,
    MAX_REPLAYED_THREADS = 256, // at once
};

// Equal runs, summed up in a small cache, so that the shared counters are touched less often.
typedef struct {
    Place first, target;
    uint64_t count;
    ThreadCounts *part;
    ContextId context;
    uint16_t last_offset;
    uint8_t instructions;
    bool is_uncertain;
} RunSum;

typedef struct {
    FlowDecoder *decoder;
    RunSum recent[RECENT_RUNS];
    GArray *evicted; // RunSum
} Replayer;

typedef struct {
    Session *session;
    const CountScope *scope;
    FlowRange *flow_range;
    ThreadCounts **parts; // by thread; NULL for those that are not being replayed
    GPtrArray *blocks;    // const TimedBlock *
    GMutex lock;          // guards the parts
} Replay;

static void add_sum(const Replay *replay, const RunSum *sum)
{
    const Image *image = replay->session->image;
    ThreadCounts *part = sum->part;
    Place last = sum->first + sum->last_offset;
    part->weights[sum->context] += sum->count * sum->instructions;
    part->uncertain[sum->context] |= sum->is_uncertain;

    if (count_scope_has_range(replay->scope, image, sum->first))
        counters_add(part->ranges, sum->context, sum->first, last, sum->count);
    if (sum->target != NO_PLACE && count_scope_has_branch(replay->scope, image, last, sum->target))
        counters_add(part->branches, sum->context, last, sum->target, sum->count);
    if (replay->scope->stores_counters)
        stored_counts_relieve(&part->stored, part->ranges, part->branches);
}

static void add_evicted(Replay *replay, Replayer *replayer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replay->lock);
    for (guint i = 0; i < replayer->evicted->len; i++)
        add_sum(replay, &g_array_index(replayer->evicted, RunSum, i));
    g_array_set_size(replayer->evicted, 0);
}

static RunSum sum_of(const Slice *slice, const Run *run)
{
    KeptRange kept = slice_kept_range(slice, run);
    return (RunSum){
        .first = kept.first,
        .target = kept.target,
        .count = 1,
        .context = run->context,
        .last_offset = (uint16_t)(kept.last - kept.first),
        .instructions = (uint8_t)slice_kept(slice, run),
        .is_uncertain = run->uncertain_depth > 0 &&
                        run->uncertain_depth + 1 == slice->span->tree->contexts[run->context].depth,
    };
}

static void count_slice(Replayer *replayer, ThreadCounts *part, const Slice *slice)
{
    for (size_t i = slice->first_run; i < slice->end_run; i++) {
        if (slice->span->runs[i].kind != RUN_CODE)
            continue;
        RunSum sum = sum_of(slice, &slice->span->runs[i]);
        sum.part = part;

        RunSum *slot = &replayer->recent[hash_three(sum.first, sum.target, sum.context) % RECENT_RUNS];
        if (slot->first == sum.first && slot->target == sum.target && slot->context == sum.context &&
            slot->part == part && slot->instructions == sum.instructions &&
            slot->last_offset == sum.last_offset) {
            slot->count++;
            slot->is_uncertain |= sum.is_uncertain;
            continue;
        }

        if (slot->count > 0)
            g_array_append_val(replayer->evicted, *slot);
        *slot = sum;
    }
}

static void *start_replayer(void *data)
{
    Replayer *replayer = g_new0(Replayer, 1);
    replayer->decoder = flow_decoder_new(((Replay *)data)->session->trace->graph);
    replayer->evicted = g_array_new(false, false, sizeof(RunSum));
    return replayer;
}

static void finish_replayer(void *replay, void *worker)
{
    g_autofree Replayer *replayer = worker;
    for (size_t i = 0; i < RECENT_RUNS; i++)
        if (replayer->recent[i].count > 0)
            g_array_append_val(replayer->evicted, replayer->recent[i]);
    add_evicted(replay, replayer);
    g_array_unref(replayer->evicted);
    flow_decoder_free(replayer->decoder);
}

static ThreadCounts *part_of(const Replay *replay, uint32_t execution)
{
    return replay->parts[schedule_execution(replay->session->schedule, execution)->thread];
}

static void *replay_block(void *data, void *worker, size_t index)
{
    Replay *replay = data;
    Replayer *replayer = worker;
    const TimedBlock *timed = replay->blocks->pdata[index];
    const Flow *flow = trace_decode(replay->session, replayer->decoder, timed);
    for (uint32_t i = 0; i < flow->spans->len; i++) {
        const FlowSpan *source = &g_array_index(flow->spans, FlowSpan, i);
        uint32_t execution = trace_span_execution(replay->session, timed->stream, source);
        if (!part_of(replay, execution) || !flow_range_has_execution(replay->flow_range, execution))
            continue;

        g_autoptr(HeldSpan) span = span_build(replay->session, timed, flow, i, SPAN_BLOCKS, NULL);
        Slice slice;
        if (span && !span->is_partial && flow_range_slice(replay->flow_range, span, &slice))
            count_slice(replayer, replay->parts[span->thread], &slice);
    }
    add_evicted(replay, replayer);
    return NULL;
}

static bool may_be_selected(const void *data, uint32_t execution, const TimedBlock *block)
{
    const Replay *replay = data;
    return part_of(replay, execution) &&
           flow_range_may_have(replay->flow_range, execution, block->block.offset,
                               (TimeWindow){.from = block->time, .to = block->end_time});
}

// Fills the parts from index `first` on. Each span starts from the stack that the stack index kept, so only
// the selected blocks are decoded, in any order.
static bool replay_parts(ContextCounts *counts, guint first, Session *session, FlowRange *flow_range,
                         const CountScope *scope, Progress *progress, GError **error)
{
    g_autofree ThreadCounts **parts = g_new0(ThreadCounts *, session->schedule->threads->len);
    for (guint i = first; i < counts->parts->len; i++) {
        ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, i);
        parts[part->thread] = part;
    }

    Replay replay = {.session = session, .scope = scope, .flow_range = flow_range, .parts = parts};
    g_autoptr(GPtrArray) blocks = trace_blocks_containing(session, may_be_selected, &replay, progress, error);
    if (!blocks)
        return false;

    replay.blocks = blocks;
    Pipeline pipeline = {.count = blocks->len,
                         .data = &replay,
                         .start = start_replayer,
                         .finish = finish_replayer,
                         .produce = replay_block};
    g_mutex_init(&replay.lock);
    progress_begin(progress, "counting", blocks->len);
    bool is_complete = pipeline_run(&pipeline, session->threads, progress, error);
    g_mutex_clear(&replay.lock);
    return is_complete;
}

static bool count_parts_of_threads(ContextCounts *counts, Session *session, FlowRange *flow_range,
                                   const CountScope *scope, Progress *progress, GError **error)
{
    if (!indexer_run(session, flow_range, INDEX_STACKS, progress, error))
        return false;

    for (uint32_t thread = 0; thread < session->schedule->threads->len;) {
        guint first = counts->parts->len;
        for (; thread < session->schedule->threads->len && counts->parts->len - first < MAX_REPLAYED_THREADS;
             thread++) {
            const StackIndex *stack_index = session->trace->stack_indexes[thread];
            if (!flow_range->threads[thread] || stack_index->spans->len == 0)
                continue;
            ThreadCounts *part = context_counts_add_thread(counts, thread, stack_index->tree);
            part->uncertain = g_new0(bool, stack_index->tree->count);
        }

        if (!replay_parts(counts, first, session, flow_range, scope, progress, error))
            return false;
        context_counts_pass_on(counts);
    }
    return true;
}

static void take_thread(void *data, uint32_t thread, ContextTree *tree, ThreadTotals *totals,
                        StoredCounts stored)
{
    ContextCounts *counts = data;
    ThreadCounts *part = context_counts_adopt_thread(counts, thread, tree, totals);
    part->stored = stored;

    // An outermost frame has no callers to be uncertain of.
    for (ContextId id = 0; id < tree->count; id++)
        part->uncertain[id] &= tree->contexts[id].depth > 1;
    context_counts_pass_on(counts);
}

static bool count_whole_threads(ContextCounts *counts, Session *session, const FlowRange *flow_range,
                                const CountScope *scope, Progress *progress, GError **error)
{
    ScopeFilter filter;
    scope_filter_init(&filter, scope, session->image);
    ThreadCounting counting = {
        .filter = scope->with_debug_info || scope->everywhere || scope->in_binary ? &filter.blocks : NULL,
        .prefetches_frames = scope->with_debug_info,
        .stores_counters = scope->stores_counters,
        .in_order = counts->sink.in_order,
        .take = take_thread,
        .data = counts,
    };
    return indexer_count(session, flow_range, &counting, progress, error);
}

bool count_pt(ContextCounts *counts, Session *session, const Selection *selection, const CountScope *scope,
              Progress *progress, GError **error)
{
    g_auto(FlowRange) flow_range = {0};
    if (!flow_range_init(&flow_range, session, selection, error))
        return false;

    counts->unit = WEIGHT_INSTRUCTIONS;
    bool is_complete;
    if (flow_range.cuts_threads)
        is_complete = count_parts_of_threads(counts, session, &flow_range, scope, progress, error);
    else
        is_complete = count_whole_threads(counts, session, &flow_range, scope, progress, error);
    if (is_complete)
        flow_stats_add_notes(&flow_range, counts->notes);
    return is_complete;
}
