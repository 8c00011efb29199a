#include "model/profile/from_samples.h"

#include "model/samples/sample_batch.h"
#include "model/samples/sample_source.h"
#include "model/stacks/context_filter.h"
#include "model/stacks/dwarf_prefetch.h"

#include <inttypes.h>

// What some samples come to.
typedef struct {
    CountedTree *counted;
    FaultCounts faults;
    uint64_t sources, false_sources;
} Share;

typedef struct {
    TargetCounts *counts;
    Session *session;
    const Selection *selection;
    const Event *event;
    Scope *process; // NULL unless the selection has contexts, which are judged on the whole process
    Share total;
} Job;

typedef struct {
    Unwinder *unwinder, *process_unwinder;
} Worker;

static void *start_worker(void *data)
{
    const Job *job = data;
    Worker *worker = g_new(Worker, 1);
    worker->unwinder = unwinder_new(job->counts->target->scope, job->counts->has_stacks);
    worker->process_unwinder = job->process ? sample_unwinder_new(job->session, job->process) : NULL;
    return worker;
}

static void finish_worker(void *state)
{
    Worker *worker = state;
    unwinder_free(worker->unwinder);
    unwinder_free(worker->process_unwinder);
    g_free(worker);
}

static void count_all_steps(CountedTree *counted, const Unwinding *unwinding, uint64_t repeat)
{
    for (const UnwoundStep *step = unwinding->steps; step < unwinding->steps + unwinding->step_count;
         step++) {
        if (step->fault == RANGE_SOUND)
            counters_add(counted->ranges, step->range_context, step->first, step->last, repeat);
        counters_add(counted->branches, step->branch_context, step->source, step->target, repeat);
    }
}

// Judges the steps of one sample by the stacks that they have over the whole process.
typedef struct {
    const Target *target;
    CountedTree *counted;
    ContextTree *tree;
    ContextFilter *filter;
    GArray *contexts; // ContextId in `tree`, by entry
} Judge;

static bool is_selected(const Judge *judge, const UnwoundStep *step, Place place)
{
    return context_filter_matches(judge->filter, g_array_index(judge->contexts, ContextId, step->entry),
                                  place);
}

// Inlined frames can select parts of a range.
static void count_selected_range(const Judge *judge, const UnwoundStep *step, uint64_t repeat)
{
    Place first = NO_PLACE, last = NO_PLACE;
    const CodeInstruction *insn = step->first_op;
    for (uint32_t i = 0; i <= step->instructions; i++) {
        Place place = i < step->instructions ? place_make(judge->target->id, insn->address) : NO_PLACE;
        if (place != NO_PLACE && is_selected(judge, step, place)) {
            first = first == NO_PLACE ? place : first;
            last = place;
        } else if (first != NO_PLACE) {
            counters_add(judge->counted->ranges, step->range_context, first, last, repeat);
            first = NO_PLACE;
        }
        insn = i + 1 < step->instructions ? code_map_next(judge->target->code, insn) : insn;
    }
}

static void count_selected_steps(const Judge *judge, const Unwinding *unwinding, uint64_t repeat)
{
    Counters *branches = judge->counted->branches;
    for (const UnwoundStep *step = unwinding->steps; step < unwinding->steps + unwinding->step_count;
         step++) {
        if (step->fault == RANGE_SOUND)
            count_selected_range(judge, step, repeat);
        const UnwoundStep *next = step > unwinding->steps ? step - 1 : NULL;
        if (is_selected(judge, step, step->source))
            counters_add(branches, step->branch_context, step->source, step->target, repeat);
        else if (next && next->fault == RANGE_SOUND && is_selected(judge, next, next->first))
            counters_add(branches, next->range_context, NO_PLACE, step->target, repeat);
    }
}

static void find_process_contexts(const Job *job, Worker *worker, const SampleGroup *group, Judge *judge)
{
    const Unwinding *unwinding =
        unwinder_run(worker->process_unwinder, job->event, group->memory_map, &group->sample, judge->tree);
    g_array_set_size(judge->contexts, (guint)group->sample.branch_count);
    for (size_t i = 0; i < unwinding->step_count; i++)
        g_array_index(judge->contexts, ContextId, unwinding->steps[i].entry) =
            unwinding->steps[i].branch_context;
}

static void count_faults(Share *share, const Sample *sample, const Unwinding *unwinding)
{
    share->faults.samples[unwinding->fault] += sample->repeat;
    for (size_t i = 0; i < unwinding->step_count; i++)
        share->faults.ranges[unwinding->steps[i].fault] += sample->repeat;
    share->sources += unwinding->sources * sample->repeat;
    share->false_sources += unwinding->false_sources * sample->repeat;
}

static void *count_batch(void *data, void *state, const SampleGroup *groups, size_t count)
{
    const Job *job = data;
    Worker *worker = state;
    Share *share = g_new0(Share, 1);
    share->counted = counted_tree_new();
    g_autoptr(ContextTree) tree = context_tree_new();
    g_autoptr(ContextFilter) filter =
        context_filter_new(job->selection, job->counts->target->scope->image, tree);
    g_autoptr(GArray) contexts = g_array_new(false, true, sizeof(ContextId));
    Judge judge = {job->counts->target, share->counted, tree, filter, contexts};

    for (const SampleGroup *group = groups; group < groups + count; group++) {
        const Unwinding *unwinding = unwinder_run(worker->unwinder, job->event, group->memory_map,
                                                  &group->sample, share->counted->tree);
        count_faults(share, &group->sample, unwinding);
        if (!job->process) {
            count_all_steps(share->counted, unwinding, group->sample.repeat);
        } else if (unwinding->step_count) {
            find_process_contexts(job, worker, group, &judge);
            count_selected_steps(&judge, unwinding, group->sample.repeat);
        }
    }
    return share;
}

static void merge_batch(void *data, const void *result)
{
    Share *total = &((Job *)data)->total;
    const Share *share = result;
    counted_tree_merge(total->counted, share->counted);
    fault_counts_merge(&total->faults, &share->faults);
    total->sources += share->sources;
    total->false_sources += share->false_sources;
}

static void share_free(void *data)
{
    Share *share = data;
    counted_tree_free(share->counted);
    g_free(share);
}

// Without a build id, only the code can tell.
static bool check_fit(const Share *total, const Target *target, const char *trace, GError **error)
{
    const BinaryInfo *info = binary_info(target->binary);
    if (info->is_verified || total->false_sources <= total->sources / 4)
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
    Job job = {counts,    session,
               selection, &g_array_index(session->recording->events, Event, event),
               process,   .total.counted = counts->counted};
    g_autoptr(DwarfPrefetch) prefetch = dwarf_prefetch_new(session);
    dwarf_prefetch_expect_functions(prefetch, binary_info(counts->target->binary)->id);
    SampleWork work = {&job, start_worker, finish_worker, count_batch, merge_batch, share_free};
    if (!sample_batches_run(session, selection, event, &work, notes, progress, error) ||
        !check_fit(&job.total, counts->target, session->recording->path, error))
        return false;
    fault_counts_note(&job.total.faults, notes);
    return true;
}
