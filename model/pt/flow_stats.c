#include "model/pt/flow_stats.h"

#include "model/pt/flow_range.h"
#include "model/pt/indexer.h"
#include "model/pt/span_build.h"
#include "model/stacks/context_filter.h"

typedef struct {
    Session *session;
    const Selection *selection;
    Ledger *ledger;
    ContextFilter *filter; // NULL without patterns
} Enumerator;

static unsigned count_matching(ContextFilter *filter, const Slice *slice, const Run *run)
{
    unsigned skipped = slice_skipped(slice, run), kept = slice_kept(slice, run), matching = 0;
    if (!filter)
        return kept;
    Place place = run->place;
    for (unsigned i = 0; i < skipped + kept; place += run->lengths[i++])
        matching += i >= skipped && context_filter_matches(filter, run->context, place);
    return matching;
}

static void count_run(Enumerator *enumerator, const Slice *slice, const Run *run, FlowCount *sum)
{
    FlowCount count = {.first_time = run->time, .last_time = run->time, .has_flow = true};
    if (run->kind == RUN_CODE) {
        count.instructions = count_matching(enumerator->filter, slice, run);
        if (count.instructions == 0)
            return;
    } else if (enumerator->filter && !context_filter_matches(enumerator->filter, run->context, NO_PLACE)) {
        return;
    }
    count.ptwrites = run->kind == RUN_PTWRITE;
    count.gaps = run->kind == RUN_GAP && !run->goes_on;
    if (count.gaps)
        ledger_add_loss(
            enumerator->ledger,
            &(LedgerLoss){slice->span->execution, place_binary(run->place), run->cause, {.gaps = 1}});
    flow_count_add(sum, &count);
}

static bool count_slice(void *data, const Slice *slice)
{
    Enumerator *enumerator = data;
    const Span *span = slice->span;
    if (enumerator->selection->contexts->len > 0)
        context_filter_follow(&enumerator->filter, enumerator->selection, enumerator->session->image,
                              span->tree);
    const Ledger *whole = span_ledger(span);
    LedgerEntry entry = {.execution = span->execution,
                         .in_doubt = g_array_index(whole->entries, LedgerEntry, 0).in_doubt};
    for (size_t i = slice->first_run; i < slice->end_run; i++)
        count_run(enumerator, slice, &span->runs[i], &entry.count);
    if (!entry.count.has_flow)
        return true;
    ledger_add_entry(enumerator->ledger, &entry);
    for (guint i = 0; i < whole->losses->len; i++) {
        LedgerLoss loss = g_array_index(whole->losses, LedgerLoss, i);
        loss.cost.gaps = 0;
        ledger_add_loss(enumerator->ledger, &loss);
    }
    return true;
}

static void add_ledger(Census *census, const Extent *extent, const Ledger *ledger)
{
    const Schedule *schedule = extent->session->schedule;
    uint64_t in_doubt = 0, unowned = 0;
    for (guint i = 0; i < ledger->entries->len; i++) {
        const LedgerEntry *entry = &g_array_index(ledger->entries, LedgerEntry, i);
        if (!extent_has_execution(extent, entry->execution))
            continue;
        uint32_t thread = schedule_execution(schedule, entry->execution)->thread;
        flow_count_add(&census->executions[entry->execution], &entry->count);
        flow_count_add(&census->threads[thread], &entry->count);
        in_doubt += entry->in_doubt;
        unowned += schedule_thread(schedule, thread)->tid == NO_ID ? entry->count.instructions : 0;
    }
    for (guint i = 0; i < ledger->losses->len; i++) {
        const LedgerLoss *loss = &g_array_index(ledger->losses, LedgerLoss, i);
        if (!extent_has_execution(extent, loss->execution))
            continue;
        census->gaps[loss->cause] += loss->cost.gaps;
        if (loss->cause == GAP_MISSING_CODE || loss->cause == GAP_WRONG_CODE) {
            census->binaries[loss->binary].gaps += loss->cost.gaps;
            census->binaries[loss->binary].branches += loss->cost.branches;
        }
    }
    notes_count(
        census->notes, in_doubt,
        "executions that may hold another task's flow, as the trace's clock is too coarse; record with mtc");
    if (extent->session->recording->switches->len > 0)
        notes_count(census->notes, unowned, "instructions that ran when no known thread was on their CPU");
}

static bool count_by_walking(Census *census, Session *session, const Extent *extent, Progress *progress,
                             GError **error)
{
    g_autoptr(Ledger) ledger = ledger_new();
    Enumerator enumerator = {.session = session, .selection = extent->selection, .ledger = ledger};
    Walk walk = {
        .needs_stacks = extent->selection->contexts->len > 0, .visit = count_slice, .data = &enumerator};
    bool is_complete = walk_flow(session, extent->selection, &walk, progress, error);
    context_filter_free(enumerator.filter);
    add_ledger(census, extent, ledger);
    return is_complete;
}

static void add_surveyed(Census *census, const Extent *extent)
{
    for (uint32_t thread = 0; thread < extent->session->schedule->threads->len; thread++)
        if (extent->threads[thread])
            add_ledger(census, extent, extent->session->trace->ledgers[thread]);
}

enum {
    MAX_NAMED_BINARIES = 5
};

// Names the missing binaries that cost the most.
static void note_binaries(Census *census, const Image *image)
{
    bool is_raw = image_recording(image)->format == FORMAT_RAW;
    g_autofree bool *is_named = g_new0(bool, image_binary_count(image));
    for (unsigned named = 0; named < MAX_NAMED_BINARIES; named++) {
        BinaryId worst = UNMAPPED_BINARY;
        uint64_t branches = 0;
        for (size_t id = 0; id < image_binary_count(image); id++) {
            if (!is_named[id] && census->binaries[id].branches > branches) {
                worst = (BinaryId)id;
                branches = census->binaries[id].branches;
            }
        }
        const BinaryInfo *info = binary_info(image_binary(image, worst));
        is_named[worst] = true;
        if (worst == UNMAPPED_BINARY)
            notes_count(census->notes, branches, "branches not followed because nothing is mapped there%s",
                        is_raw ? " (give the code with --memory FILE@0xADDRESS)" : "");
        else
            notes_count(census->notes, branches,
                        "branches not followed in %s, whose code is missing (see `ptview info`)", info->name);
    }
}

static void note_gaps(Census *census, const Image *image)
{
    for (GapCause cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        notes_count(census->notes, census->gaps[cause], "gaps from %s", gap_cause_name(cause));
    note_binaries(census, image);
}

static Census *census_new(const Session *session)
{
    Census *census = g_new0(Census, 1);
    census->executions = g_new0(FlowCount, session->schedule->executions->len);
    census->threads = g_new0(FlowCount, session->schedule->threads->len);
    census->binaries = g_new0(BinaryCost, image_binary_count(session->image));
    census->notes = notes_new();
    return census;
}

Census *census_take(Session *session, const Selection *selection, Progress *progress, GError **error)
{
    g_autoptr(Census) census = census_new(session);
    g_auto(Extent) extent = {0};
    if (!extent_init(&extent, session, selection, error))
        return NULL;
    if (extent.cuts_executions || selection->contexts->len > 0) {
        if (!count_by_walking(census, session, &extent, progress, error))
            return NULL;
    } else {
        if (!survey_run(session, &extent, SURVEY_COUNTS, progress, error))
            return NULL;
        add_surveyed(census, &extent);
    }
    note_gaps(census, session->image);
    return g_steal_pointer(&census);
}

void census_add_notes(const Extent *extent, Notes *notes)
{
    g_autoptr(Census) census = census_new(extent->session);
    add_surveyed(census, extent);
    note_gaps(census, extent->session->image);
    notes_merge(notes, census->notes);
}

void census_free(Census *census)
{
    if (!census)
        return;
    g_free(census->executions);
    g_free(census->threads);
    g_free(census->binaries);
    notes_free(census->notes);
    g_free(census);
}
