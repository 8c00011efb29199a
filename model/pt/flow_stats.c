#include "model/pt/flow_stats.h"

#include "decode/hash.h"
#include "model/pt/indexer.h"
#include "model/pt/walk.h"
#include "model/stacks/context_filter.h"

enum {
    RECENT_RUN_BITS = 14
};

// How many instructions of a whole run match the patterns.
typedef struct {
    const ContextTree *tree; // of a stack index, so it outlives the walk
    Place place;
    ContextId context;
    uint8_t instructions, matching;
} RunMatch;

// Counts run by run, for a selection that keeps only parts of executions.
typedef struct {
    Session *session;
    const Selection *selection;
    FlowLog *flow_log;
    ContextFilter *filter; // NULL without patterns
    RunMatch *recent;      // a direct-mapped cache, since the filter is asked about each instruction
} RunCounter;

static unsigned match_instructions(ContextFilter *filter, const Slice *slice, const Run *run)
{
    unsigned skipped = slice_skipped(slice, run), kept = slice_kept(slice, run), matching = 0;
    Place place = run->place;
    for (unsigned i = 0; i < skipped + kept; i++) {
        if (i >= skipped && context_filter_matches(filter, run->context, place))
            matching++;
        place += run->lengths[i];
    }
    return matching;
}

static unsigned count_matching(const RunCounter *counter, const Slice *slice, const Run *run)
{
    if (!counter->filter)
        return slice_kept(slice, run);
    if (slice_kept(slice, run) < run->instructions || slice->span->is_partial)
        return match_instructions(counter->filter, slice, run);

    RunMatch *recent =
        &counter->recent[hash_word(run->place + ((uint64_t)run->context << 32), RECENT_RUN_BITS)];
    if (recent->place != run->place || recent->context != run->context || recent->tree != slice->span->tree ||
        recent->instructions != run->instructions)
        *recent = (RunMatch){.tree = slice->span->tree,
                             .place = run->place,
                             .context = run->context,
                             .instructions = run->instructions,
                             .matching = (uint8_t)match_instructions(counter->filter, slice, run)};
    return recent->matching;
}

static void count_run(RunCounter *counter, const Slice *slice, const Run *run, FlowCount *sum)
{
    FlowCount count = {.first_time = run->time, .last_time = run->time, .has_flow = true};
    if (run->kind == RUN_CODE) {
        count.instructions = count_matching(counter, slice, run);
        if (count.instructions == 0)
            return;
    } else if (counter->filter && !context_filter_matches(counter->filter, run->context, NO_PLACE)) {
        return;
    }

    count.ptwrites = run->kind == RUN_PTWRITE;
    count.gaps = run->kind == RUN_GAP && !run->goes_on;
    if (count.gaps) {
        FlowLogLoss gap = {.execution = slice->span->execution,
                           .binary = place_binary(run->place),
                           .cause = run->cause,
                           .cost.gaps = 1};
        flow_log_add_loss(counter->flow_log, &gap);
    }
    flow_count_add(sum, &count);
}

static bool count_slice(void *data, const Slice *slice)
{
    RunCounter *counter = data;
    const Span *span = slice->span;
    if (counter->selection->contexts->len > 0)
        context_filter_follow(&counter->filter, counter->selection, counter->session->image, span->tree);

    const FlowLog *whole = span->flow_log;
    FlowLogEntry entry = {.execution = span->execution,
                          .in_doubt = g_array_index(whole->entries, FlowLogEntry, 0).in_doubt};
    for (size_t i = slice->first_run; i < slice->end_run; i++)
        count_run(counter, slice, &span->runs[i], &entry.count);
    if (!entry.count.has_flow)
        return true;
    flow_log_add_entry(counter->flow_log, &entry);

    // Gaps were counted run by run. Branches in missing code are known only for the whole span.
    for (guint i = 0; i < whole->losses->len; i++) {
        FlowLogLoss loss = g_array_index(whole->losses, FlowLogLoss, i);
        loss.cost.gaps = 0;
        flow_log_add_loss(counter->flow_log, &loss);
    }
    return true;
}

static void add_flow_log(FlowStats *stats, const FlowRange *flow_range, const FlowLog *flow_log)
{
    const Schedule *schedule = flow_range->session->schedule;
    uint64_t in_doubt = 0, unowned = 0;
    for (guint i = 0; i < flow_log->entries->len; i++) {
        const FlowLogEntry *entry = &g_array_index(flow_log->entries, FlowLogEntry, i);
        if (!flow_range_has_execution(flow_range, entry->execution))
            continue;
        uint32_t thread = schedule_execution(schedule, entry->execution)->thread;
        flow_count_add(&stats->executions[entry->execution], &entry->count);
        flow_count_add(&stats->threads[thread], &entry->count);
        in_doubt += entry->in_doubt;
        if (schedule_thread(schedule, thread)->tid == NO_ID)
            unowned += entry->count.instructions;
    }

    for (guint i = 0; i < flow_log->losses->len; i++) {
        const FlowLogLoss *loss = &g_array_index(flow_log->losses, FlowLogLoss, i);
        if (!flow_range_has_execution(flow_range, loss->execution))
            continue;
        stats->gaps[loss->cause] += loss->cost.gaps;
        if (loss->cause == GAP_MISSING_CODE || loss->cause == GAP_WRONG_CODE) {
            stats->binaries[loss->binary].gaps += loss->cost.gaps;
            stats->binaries[loss->binary].branches += loss->cost.branches;
        }
    }

    notes_count(stats->notes, in_doubt,
                "executions that may contain another task's flow, as the trace's clock is too coarse; record "
                "with mtc");
    if (flow_range->session->recording->switches->len > 0)
        notes_count(stats->notes, unowned, "instructions that ran when no known thread was on their CPU");
}

static bool count_by_walking(FlowStats *stats, Session *session, const FlowRange *flow_range,
                             Progress *progress, GError **error)
{
    g_autoptr(FlowLog) flow_log = flow_log_new();
    g_autofree RunMatch *recent = g_new0(RunMatch, 1 << RECENT_RUN_BITS);
    RunCounter counter = {
        .session = session, .selection = flow_range->selection, .flow_log = flow_log, .recent = recent};
    Walk walk = {
        .needs_stacks = flow_range->selection->contexts->len > 0, .visit = count_slice, .data = &counter};
    bool is_complete = walk_flow(session, flow_range->selection, &walk, progress, error);
    context_filter_free(counter.filter);
    add_flow_log(stats, flow_range, flow_log);
    return is_complete;
}

static void add_indexed(FlowStats *stats, const FlowRange *flow_range)
{
    for (uint32_t thread = 0; thread < flow_range->session->schedule->threads->len; thread++)
        if (flow_range->threads[thread])
            add_flow_log(stats, flow_range, flow_range->session->trace->flow_logs[thread]);
}

enum {
    MAX_NAMED_BINARIES = 5
};

// Names the missing binaries that cost the most.
static void note_binaries(FlowStats *stats, const Image *image)
{
    bool is_raw = image_recording(image)->format == FORMAT_RAW;
    g_autofree bool *is_named = g_new0(bool, image_binary_count(image));
    for (unsigned named = 0; named < MAX_NAMED_BINARIES; named++) {
        BinaryId worst = UNMAPPED_BINARY;
        uint64_t branches = 0;
        for (size_t id = 0; id < image_binary_count(image); id++) {
            if (!is_named[id] && stats->binaries[id].branches > branches) {
                worst = (BinaryId)id;
                branches = stats->binaries[id].branches;
            }
        }

        const BinaryInfo *info = binary_info(image_binary(image, worst));
        is_named[worst] = true;
        if (worst == UNMAPPED_BINARY)
            notes_count(stats->notes, branches, "branches not followed because nothing is mapped there%s",
                        is_raw ? " (give the code with --memory FILE@0xADDRESS)" : "");
        else
            notes_count(stats->notes, branches,
                        "branches not followed in %s, whose code is missing (see `ptview info`)", info->name);
    }
}

static void note_gaps(FlowStats *stats, const Image *image)
{
    gap_counts_note(stats->gaps, stats->notes);
    note_binaries(stats, image);
}

static bool has_missed_execution(const FlowRange *flow_range, const Thread *thread)
{
    for (guint i = 0; i < thread->executions->len; i++) {
        uint32_t execution = g_array_index(thread->executions, uint32_t, i);
        if (flow_range_has_execution(flow_range, execution) &&
            holes_miss_execution(flow_range->session, execution))
            return true;
    }
    return false;
}

// A trace of whole CPUs begins a little after its switch records, which name all kinds of tasks. There, only
// the threads of processes with flow count.
static void find_uncaptured(FlowStats *stats, const FlowRange *flow_range)
{
    const Session *session = flow_range->session;
    const Schedule *schedule = session->schedule;
    g_autoptr(IndexMap) with_flow = index_map_new();
    for (uint32_t i = 0; i < schedule->threads->len; i++)
        if (stats->threads[i].has_flow)
            index_map_set(with_flow, schedule_thread(schedule, i)->pid, i);

    uint64_t count = 0;
    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        const Thread *thread = schedule_thread(schedule, i);
        bool is_wanted =
            session->recording->pt.follows_tasks || index_map_find(with_flow, thread->pid) != NO_INDEX;
        stats->is_uncaptured[i] = thread->may_have_flow && thread->tid > 0 && is_wanted &&
                                  !stats->threads[i].has_flow && has_missed_execution(flow_range, thread);
        count += stats->is_uncaptured[i];
    }
    notes_count(stats->notes, count, "threads that ran only at times that the trace did not capture");
}

static FlowStats *flow_stats_new(const Session *session)
{
    FlowStats *stats = g_new0(FlowStats, 1);
    stats->executions = g_new0(FlowCount, session->schedule->executions->len);
    stats->threads = g_new0(FlowCount, session->schedule->threads->len);
    stats->binaries = g_new0(BinaryCost, image_binary_count(session->image));
    stats->is_uncaptured = g_new0(bool, session->schedule->threads->len);
    stats->notes = notes_new();
    return stats;
}

FlowStats *flow_stats_collect(Session *session, const Selection *selection, Progress *progress,
                              GError **error)
{
    g_autoptr(FlowStats) stats = flow_stats_new(session);
    g_auto(FlowRange) flow_range = {0};
    if (!flow_range_init(&flow_range, session, selection, error))
        return NULL;

    if (flow_range.cuts_executions || selection->contexts->len > 0) {
        if (!count_by_walking(stats, session, &flow_range, progress, error))
            return NULL;
    } else {
        if (!indexer_run(session, &flow_range, INDEX_COUNTS, progress, error))
            return NULL;
        add_indexed(stats, &flow_range);
        find_uncaptured(stats, &flow_range);
    }

    note_gaps(stats, session->image);
    return g_steal_pointer(&stats);
}

void flow_stats_add_notes(const FlowRange *flow_range, Notes *notes)
{
    g_autoptr(FlowStats) stats = flow_stats_new(flow_range->session);
    add_indexed(stats, flow_range);
    note_gaps(stats, flow_range->session->image);
    notes_merge(notes, stats->notes);
}

void flow_stats_free(FlowStats *stats)
{
    if (!stats)
        return;
    g_free(stats->executions);
    g_free(stats->threads);
    g_free(stats->binaries);
    g_free(stats->is_uncaptured);
    notes_free(stats->notes);
    g_free(stats);
}
