#include "model/contexts/count_pt.h"

#include "decode/hash.h"
#include "model/pt/flow_range.h"
#include "model/pt/indexer.h"
#include "model/pt/span_build.h"
#include "model/work/pipeline.h"

enum {
    RECENT_RUNS = 1 << 14
};

// Equal runs, summed before anything is asked about them.
typedef struct {
    Place first, target;
    uint64_t count;
    TallyPart *part;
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
    const Grain *grain;
    Extent *extent;
    TallyPart **parts; // by thread
    GPtrArray *blocks;
    GMutex lock; // of the parts
} Replay;

static void add_sum(const Replay *replay, const RunSum *sum)
{
    const Image *image = replay->session->image;
    TallyPart *part = sum->part;
    Place last = sum->first + sum->last_offset;
    part->weights[sum->context] += sum->count * sum->instructions;
    part->uncertain[sum->context] |= sum->is_uncertain;
    if (grain_has_range(replay->grain, image, sum->first))
        counters_add(part->ranges, sum->context, sum->first, last, sum->count);
    if (sum->target != NO_PLACE && grain_has_branch(replay->grain, image, last, sum->target))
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
    for (unsigned i = 0; i < skipped; i++)
        sum.first += run->lengths[i];
    for (unsigned i = skipped; i + 1 < skipped + kept; i++)
        sum.last_offset += run->lengths[i];
    if (skipped + kept < run->instructions)
        sum.target = NO_PLACE;
    return sum;
}

static void count_slice(Replayer *replayer, TallyPart *part, const Slice *slice)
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
        if (!extent_has_execution(replay->extent,
                                  trace_span_execution(replay->session, timed->stream, source)))
            continue;
        g_autoptr(HeldSpan) span = span_build(replay->session, timed, flow, i);
        Slice slice;
        if (span && !span->is_partial && extent_slice(replay->extent, span, &slice))
            count_slice(replayer, replay->parts[span->thread], &slice);
    }
    add_evicted(replay, replayer);
    return NULL;
}

static bool may_be_selected(const void *extent, uint32_t execution, const TimedBlock *block)
{
    return extent_may_have(extent, execution, block->block.offset,
                           (TimeWindow){block->time, block->end_time});
}

// Each span starts from the stack that the history kept, so only the selected blocks are decoded, in any
// order.
static bool replay_selection(Tally *tally, Session *session, Extent *extent, const Grain *grain,
                             Progress *progress, GError **error)
{
    g_autofree TallyPart **parts = g_new0(TallyPart *, session->schedule->threads->len);
    for (guint i = 0; i < tally->parts->len; i++)
        parts[g_array_index(tally->parts, TallyPart, i).thread] = &g_array_index(tally->parts, TallyPart, i);
    g_autoptr(GPtrArray) blocks = trace_blocks_holding(session, may_be_selected, extent, progress, error);
    if (!blocks)
        return false;
    Replay replay = {.session = session, .grain = grain, .extent = extent, .parts = parts, .blocks = blocks};
    Pipeline pipeline = {blocks->len, &replay, start_replayer, finish_replayer, .produce = replay_block};
    g_mutex_init(&replay.lock);
    progress_begin(progress, "counting", blocks->len);
    bool is_complete = pipeline_run(&pipeline, session->threads, progress, error);
    g_mutex_clear(&replay.lock);
    return is_complete;
}

static void copy_totals(TallyPart *part, const Totals *totals, bool with_ranges)
{
    memcpy(part->weights, totals->weights->data, part->tree->count * sizeof *part->weights);
    for (ContextId id = 0; id < part->tree->count; id++)
        part->uncertain[id] =
            g_array_index(totals->uncertain, bool, id) && part->tree->contexts[id].depth > 1;
    if (with_ranges)
        counters_merge(part->ranges, totals->ranges);
}

bool flow_tally_fill(Tally *tally, Session *session, const Selection *selection, const Grain *grain,
                     Progress *progress, GError **error)
{
    g_auto(Extent) extent = {0};
    if (!extent_init(&extent, session, selection, error))
        return false;
    bool totals_suffice = !extent.cuts_threads && !grain->everywhere && !grain->in_binary;
    SurveyDepth depth = totals_suffice && grain->with_debug_info ? SURVEY_INLINE_RANGES : SURVEY_STACKS;
    if (!survey_run(session, &extent, depth, progress, error))
        return false;

    tally->unit = WEIGHT_INSTRUCTIONS;
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
        const History *history = extent.threads[thread] ? session->trace->histories[thread] : NULL;
        if (!history || history->spans->len == 0)
            continue;
        tally_add_part(tally, thread, history->tree)->uncertain = g_new0(bool, history->tree->count);
        totals_suffice &= !grain->with_debug_info || history->totals.ranges;
    }
    census_add_notes(&extent, tally->notes);
    if (!totals_suffice)
        return replay_selection(tally, session, &extent, grain, progress, error);
    for (guint i = 0; i < tally->parts->len; i++) {
        TallyPart *part = &g_array_index(tally->parts, TallyPart, i);
        const History *history = session->trace->histories[part->thread];
        copy_totals(part, &history->totals, grain->with_debug_info);
    }
    return true;
}
