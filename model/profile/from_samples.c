#include "model/profile/from_samples.h"

#include "model/profile/entry_pairs.h"
#include "model/samples/sample_batch.h"
#include "model/samples/sample_source.h"
#include "model/stacks/context_filter.h"

#include <inttypes.h>

// The target is taken for another build if more than one in this many sampled branches leave from no branch.
#define FALSE_SOURCE_RATIO 4

typedef struct {
    TargetCounts *counts;
    Session *session;
    const Selection *selection;
    const Event *event;
    Scope *process; // NULL unless the selection has context patterns, which match stacks of the whole process
    SampleTotals total; // but for the counts, which go to `counts`
} SampleCounting;

typedef struct {
    Unwinder *unwinder, *process_unwinder;
} CountingWorker;

static void *start_worker(void *data)
{
    const SampleCounting *counting = data;
    CountingWorker *worker = g_new(CountingWorker, 1);
    worker->unwinder = unwinder_new(counting->counts->target->scope, counting->counts->has_stacks);
    worker->process_unwinder =
        counting->process ? sample_unwinder_new(counting->session, counting->process) : NULL;
    return worker;
}

static void finish_worker(void *state)
{
    CountingWorker *worker = state;
    unwinder_free(worker->unwinder);
    unwinder_free(worker->process_unwinder);
    g_free(worker);
}

static void count_all_steps(CountedTree *counted, const Unwinding *unwinding, uint64_t repeat)
{
    for (const UnwoundStep *step = unwinding->steps; step < unwinding->steps + unwinding->step_count;
         step++) {
        if (step->fault == RANGE_VALID)
            counters_add(counted->ranges, step->range_context, step->first, step->last, repeat);
        counters_add(counted->branches, step->branch_context, step->source, step->target, repeat);
    }
}

// Applies --context to the steps of one sample. The counts keep the target's own stacks, but the patterns are
// matched against the stacks of the whole process.
typedef struct {
    const Target *target;
    CountedTree *counted;
    ContextTree *tree;
    ContextFilter *filter;
    GArray *contexts; // ContextId in `tree`, by LBR entry
} StepFilter;

static bool is_selected(const StepFilter *step_filter, const UnwoundStep *step, Place place)
{
    return context_filter_matches(step_filter->filter,
                                  g_array_index(step_filter->contexts, ContextId, step->entry), place);
}

// A pattern that names an inlined function selects only parts of a range.
static void count_selected_range(const StepFilter *step_filter, const UnwoundStep *step, uint64_t repeat)
{
    Counters *ranges = step_filter->counted->ranges;
    Place first = NO_PLACE, last = NO_PLACE; // of the selected part so far
    const CodeInstruction *insn = step->first_insn;
    for (uint32_t i = 0; i < step->instructions; i++) {
        if (i > 0)
            insn = code_map_next(step_filter->target->code, insn);

        Place place = place_make(step_filter->target->id, insn->address);
        if (is_selected(step_filter, step, place)) {
            if (first == NO_PLACE)
                first = place;
            last = place;
        } else if (first != NO_PLACE) {
            counters_add(ranges, step->range_context, first, last, repeat);
            first = NO_PLACE;
        }
    }

    if (first != NO_PLACE)
        counters_add(ranges, step->range_context, first, last, repeat);
}

static void count_selected_steps(const StepFilter *step_filter, const Unwinding *unwinding, uint64_t repeat)
{
    Counters *branches = step_filter->counted->branches;
    for (const UnwoundStep *step = unwinding->steps; step < unwinding->steps + unwinding->step_count;
         step++) {
        if (step->fault == RANGE_VALID)
            count_selected_range(step_filter, step, repeat);

        // A branch that enters the selection counts as a branch from outside. Steps are newest first.
        const UnwoundStep *next = step > unwinding->steps ? step - 1 : NULL;
        if (is_selected(step_filter, step, step->source))
            counters_add(branches, step->branch_context, step->source, step->target, repeat);
        else if (next && next->fault == RANGE_VALID && is_selected(step_filter, next, next->first))
            counters_add(branches, next->range_context, NO_PLACE, step->target, repeat);
    }
}

static void find_process_contexts(const SampleCounting *counting, CountingWorker *worker,
                                  const SampleGroup *group, StepFilter *step_filter)
{
    const Unwinding *unwinding = unwinder_run(worker->process_unwinder, counting->event, group->memory_map,
                                              &group->sample, step_filter->tree);
    g_array_set_size(step_filter->contexts, (guint)group->sample.branch_count);
    for (size_t i = 0; i < unwinding->step_count; i++)
        g_array_index(step_filter->contexts, ContextId, unwinding->steps[i].entry) =
            unwinding->steps[i].branch_context;
}

static void count_faults(SampleTotals *batch, const Sample *sample, const Unwinding *unwinding)
{
    batch->faults.samples[unwinding->fault] += sample->repeat;
    for (size_t i = 0; i < unwinding->step_count; i++)
        batch->faults.ranges[unwinding->steps[i].fault] += sample->repeat;
    batch->sources += unwinding->sources * sample->repeat;
    batch->false_sources += unwinding->false_sources * sample->repeat;
}

static void *count_batch(void *data, void *state, const SampleGroup *groups, size_t count)
{
    const SampleCounting *counting = data;
    CountingWorker *worker = state;
    SampleTotals *batch = g_new0(SampleTotals, 1);
    batch->counted = counted_tree_new();

    g_autoptr(ContextTree) tree = context_tree_new();
    g_autoptr(ContextFilter) filter =
        context_filter_new(counting->selection, counting->counts->target->scope->image, tree);
    g_autoptr(GArray) contexts = g_array_new(false, true, sizeof(ContextId));
    StepFilter step_filter = {.target = counting->counts->target,
                              .counted = batch->counted,
                              .tree = tree,
                              .filter = filter,
                              .contexts = contexts};

    for (const SampleGroup *group = groups; group < groups + count; group++) {
        const Unwinding *unwinding = unwinder_run(worker->unwinder, counting->event, group->memory_map,
                                                  &group->sample, batch->counted->tree);
        count_faults(batch, &group->sample, unwinding);
        if (!counting->process) {
            count_all_steps(batch->counted, unwinding, group->sample.repeat);
        } else if (unwinding->step_count) {
            find_process_contexts(counting, worker, group, &step_filter);
            count_selected_steps(&step_filter, unwinding, group->sample.repeat);
        }
    }
    return batch;
}

static void merge_batch(void *data, const void *result)
{
    SampleCounting *counting = data;
    SampleTotals *total = &counting->total;
    const SampleTotals *batch = result;
    chain_counts_add(counting->counts->counted, batch->counted);
    fault_counts_merge(&total->faults, &batch->faults);
    total->sources += batch->sources;
    total->false_sources += batch->false_sources;
}

// A worker for samples that need no stacks.
typedef struct {
    SampleCounting *counting;
    Unwinder *unwinder;
    SampleTotals totals;
    EntryPairs *pairs;
} PairWorker;

static void *start_pair_worker(void *data)
{
    SampleCounting *counting = data;
    PairWorker *worker = g_new0(PairWorker, 1);
    worker->counting = counting;
    worker->unwinder = unwinder_new(counting->counts->target->scope, false);
    worker->totals.counted = counted_tree_new();
    worker->pairs = entry_pairs_new(worker->unwinder, counting->event, &worker->totals);
    return worker;
}

static void finish_pair_worker(void *state)
{
    g_autofree PairWorker *worker = state;
    entry_pairs_finish(worker->pairs);
    merge_batch(worker->counting, &worker->totals);
    counted_tree_free(worker->totals.counted);
    unwinder_free(worker->unwinder);
}

static void count_pairs(void *worker, const MemoryMap *memory_map, const Sample *sample)
{
    entry_pairs_add(((PairWorker *)worker)->pairs, memory_map, sample);
}

static void batch_counts_free(void *data)
{
    SampleTotals *batch = data;
    counted_tree_free(batch->counted);
    g_free(batch);
}

// Checks that the target is the recorded build. Without a build id, only its code can tell.
static bool check_fit(const SampleTotals *total, const Target *target, const char *trace, GError **error)
{
    const BinaryInfo *info = binary_info(target->binary);
    if (info->is_verified || total->false_sources <= total->sources / FALSE_SOURCE_RATIO)
        return true;
    return error_fail(error,
                      "%s does not match %s: %" PRIu64 " of the %" PRIu64
                      " branches sampled in it leave from no branch instruction, " WRONG_TARGET_REMEDY,
                      info->found_at, trace, total->false_sources, total->sources);
}

bool counts_from_samples(TargetCounts *counts, Session *session, const Selection *selection, uint32_t event,
                         Notes *notes, Progress *progress, GError **error)
{
    g_autoptr(Scope) process = selection->contexts->len ? scope_of_process(session->image) : NULL;
    SampleCounting counting = {.counts = counts,
                               .session = session,
                               .selection = selection,
                               .event = &g_array_index(session->recording->events, Event, event),
                               .process = process};

    SampleWork work = {.data = &counting,
                       .start = start_worker,
                       .finish = finish_worker,
                       .count = count_batch,
                       .merge = merge_batch,
                       .free_result = batch_counts_free};
    if (!process && !counting.event->has_callchain)
        work = (SampleWork){
            .data = &counting, .start = start_pair_worker, .finish = finish_pair_worker, .take = count_pairs};

    if (!sample_batches_run(session, selection, event, &work, notes, progress, error) ||
        !check_fit(&counting.total, counts->target, session->recording->path, error))
        return false;
    fault_counts_note(&counting.total.faults, notes);
    return true;
}
