// Whole threads are counted by the indexer as it builds their stack indexes. Parts of threads, and counters
// that the indexer does not keep, take a second pass that replays the selected spans.
#include "model/contexts/count_pt.h"

#include "decode/hash.h"
#include "model/pt/flow_range.h"
#include "model/pt/flow_stats.h"
#include "model/pt/indexer.h"
#include "model/pt/span_build.h"
#include "model/work/pipeline.h"

enum {
    RECENT_RUNS = 1 << 14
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
    ThreadCounts **parts; // by thread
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
    RunSum sum = {.first = run->place, .target = run->target, .count = 1, .context = run->context};
    unsigned skipped = slice_skipped(slice, run), kept = slice_kept(slice, run);
    sum.instructions = (uint8_t)kept;
    sum.is_uncertain = run->uncertain_depth > 0 &&
                       run->uncertain_depth + 1 == slice->span->tree->contexts[run->context].depth;

    if (kept == run->instructions) {
        sum.last_offset = (uint16_t)(run_last_place(run) - run->place);
        return sum;
    }

    // A position cuts into the run.
    for (unsigned i = 0; i < skipped; i++)
        sum.first += run->lengths[i];
    for (unsigned i = skipped; i + 1 < skipped + kept; i++)
        sum.last_offset += run->lengths[i];
    if (skipped + kept < run->instructions)
        sum.target = NO_PLACE;
    return sum;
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

static void *replay_block(void *data, void *worker, size_t index)
{
    Replay *replay = data;
    Replayer *replayer = worker;
    const TimedBlock *timed = replay->blocks->pdata[index];
    const Flow *flow = trace_decode(replay->session, replayer->decoder, timed);
    for (uint32_t i = 0; i < flow->spans->len; i++) {
        const FlowSpan *source = &g_array_index(flow->spans, FlowSpan, i);
        if (!flow_range_has_execution(replay->flow_range,
                                      trace_span_execution(replay->session, timed->stream, source)))
            continue;

        g_autoptr(HeldSpan) span = span_build(replay->session, timed, flow, i);
        Slice slice;
        if (span && !span->is_partial && flow_range_slice(replay->flow_range, span, &slice))
            count_slice(replayer, replay->parts[span->thread], &slice);
    }
    add_evicted(replay, replayer);
    return NULL;
}

static bool may_be_selected(const void *flow_range, uint32_t execution, const TimedBlock *block)
{
    return flow_range_may_have(flow_range, execution, block->block.offset,
                               (TimeWindow){.from = block->time, .to = block->end_time});
}

// Each span starts from the stack that the stack index kept, so only the selected blocks are decoded, in any
// order.
static bool replay_selection(ContextCounts *counts, Session *session, FlowRange *flow_range,
                             const CountScope *scope, Progress *progress, GError **error)
{
    g_autofree ThreadCounts **parts = g_new0(ThreadCounts *, session->schedule->threads->len);
    for (guint i = 0; i < counts->parts->len; i++)
        parts[g_array_index(counts->parts, ThreadCounts, i).thread] =
            &g_array_index(counts->parts, ThreadCounts, i);

    g_autoptr(GPtrArray) blocks =
        trace_blocks_containing(session, may_be_selected, flow_range, progress, error);
    if (!blocks)
        return false;

    Replay replay = {
        .session = session, .scope = scope, .flow_range = flow_range, .parts = parts, .blocks = blocks};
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

static void copy_totals(ThreadCounts *part, const Totals *totals, bool with_ranges)
{
    memcpy(part->weights, totals->weights->data, part->tree->count * sizeof *part->weights);
    for (ContextId id = 0; id < part->tree->count; id++)
        part->uncertain[id] =
            g_array_index(totals->uncertain, bool, id) && part->tree->contexts[id].depth > 1;
    if (with_ranges)
        counters_merge(part->ranges, totals->ranges);
}

bool count_pt(ContextCounts *counts, Session *session, const Selection *selection, const CountScope *scope,
              Progress *progress, GError **error)
{
    g_auto(FlowRange) flow_range = {0};
    if (!flow_range_init(&flow_range, session, selection, error))
        return false;

    bool totals_suffice = !flow_range.cuts_threads && !scope->everywhere && !scope->in_binary;
    IndexDepth depth = totals_suffice && scope->with_debug_info ? INDEX_INLINE_RANGES : INDEX_STACKS;
    if (!indexer_run(session, &flow_range, depth, progress, error))
        return false;

    counts->unit = WEIGHT_INSTRUCTIONS;
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
        const StackIndex *stack_index =
            flow_range.threads[thread] ? session->trace->stack_indexes[thread] : NULL;
        if (!stack_index || stack_index->spans->len == 0)
            continue;
        context_counts_add_thread(counts, thread, stack_index->tree)->uncertain =
            g_new0(bool, stack_index->tree->count);
        totals_suffice &= !scope->with_debug_info || stack_index->totals.ranges;
    }

    flow_stats_add_notes(&flow_range, counts->notes);
    if (!totals_suffice)
        return replay_selection(counts, session, &flow_range, scope, progress, error);

    for (guint i = 0; i < counts->parts->len; i++) {
        ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, i);
        const StackIndex *stack_index = session->trace->stack_indexes[part->thread];
        copy_totals(part, &stack_index->totals, scope->with_debug_info);
    }
    return true;
}
