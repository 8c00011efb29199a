#include "model/contexts/count_samples.h"

#include "decode/sorted.h"
#include "model/samples/sample_batch.h"
#include "model/samples/sample_source.h"
#include "unwind/counted_tree.h"

// What some samples come to.
typedef struct {
    GTree *threads; // CountedTree by the thread's index
    FaultCounts faults;
} Share;

typedef struct {
    Session *session;
    const Selection *selection;
    const CountScope *count_scope;
    uint32_t event;
    Scope *scope;
    bool counts_ranges; // otherwise samples
    Share *total;
} Job;

static int compare_threads(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return sorted_compare(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

static Share *share_new(void)
{
    Share *share = g_new0(Share, 1);
    share->threads = g_tree_new_full(compare_threads, NULL, NULL, (GDestroyNotify)counted_tree_free);
    return share;
}

static void share_free(void *data)
{
    Share *share = data;
    g_tree_unref(share->threads);
    g_free(share);
}

static CountedTree *share_thread(Share *share, uint32_t thread)
{
    CountedTree *counted = g_tree_lookup(share->threads, GUINT_TO_POINTER(thread));
    if (!counted)
        g_tree_insert(share->threads, GUINT_TO_POINTER(thread), counted = counted_tree_new());
    return counted;
}

static const Event *job_event(const Job *job)
{
    return &g_array_index(job->session->recording->events, Event, job->event);
}

static void *start_worker(void *data)
{
    const Job *job = data;
    return sample_unwinder_new(job->session, job->scope);
}

static void count_range(const Job *job, CountedTree *counted, const UnwoundStep *step, uint64_t repeat)
{
    counted_tree_weigh(counted, step->range_context, step->instructions * repeat);
    if (count_scope_has_range(job->count_scope, job->session->image, step->first))
        counters_add(counted->ranges, step->range_context, step->first, step->last, repeat);
}

static void count_steps(const Job *job, CountedTree *counted, const Unwinding *unwinding,
                        const Sample *sample, FaultCounts *faults)
{
    uint64_t repeat = sample->repeat;
    faults->samples[unwinding->step_count ? unwinding->fault : SAMPLE_NO_ENTRIES] += sample->repeat;
    for (size_t i = 0; i < unwinding->step_count; i++) {
        const UnwoundStep *step = &unwinding->steps[i];
        faults->ranges[step->fault] += repeat;
        if (step->fault == RANGE_SOUND)
            count_range(job, counted, step, repeat);
        if (step->has_branch && !step->is_interrupt &&
            count_scope_has_branch(job->count_scope, job->session->image, step->source, step->target))
            counters_add(counted->branches, step->branch_context, step->source, step->target, repeat);
    }
}

static void count_sample(const Job *job, CountedTree *counted, const Unwinding *unwinding,
                         const Sample *sample, FaultCounts *faults)
{
    faults->samples[unwinding->context == ROOT_CONTEXT ? SAMPLE_NO_STACK : unwinding->fault] +=
        sample->repeat;
    if (unwinding->context == ROOT_CONTEXT)
        return;
    UnwoundStep leaf = {
        .first = unwinding->place,
        .last = unwinding->place,
        .instructions = 1,
        .range_context = unwinding->context,
    };
    count_range(job, counted, &leaf, sample->repeat);
}

static void *count_batch(void *data, void *unwinder, const SampleGroup *groups, size_t count)
{
    const Job *job = data;
    Share *share = share_new();
    for (const SampleGroup *group = groups; group < groups + count; group++) {
        CountedTree *counted = share_thread(share, group->thread);
        const Unwinding *unwinding =
            unwinder_run(unwinder, job_event(job), group->memory_map, &group->sample, counted->tree);
        (job->counts_ranges ? count_steps : count_sample)(job, counted, unwinding, &group->sample,
                                                          &share->faults);
    }
    return share;
}

static gboolean merge_thread(void *thread, void *counted, void *total)
{
    counted_tree_merge(share_thread(total, GPOINTER_TO_UINT(thread)), counted);
    return false;
}

static void merge_batch(void *data, const void *result)
{
    Job *job = data;
    const Share *share = result;
    g_tree_foreach(share->threads, merge_thread, job->total);
    fault_counts_merge(&job->total->faults, &share->faults);
}

static bool count_all(Job *job, Notes *notes, Progress *progress, GError **error)
{
    SampleWork work = {job,         start_worker, (GDestroyNotify)unwinder_free,
                       count_batch, merge_batch,  share_free};
    return sample_batches_run(job->session, job->selection, job->event, &work, notes, progress, error);
}

static gboolean hand_over_thread(void *thread, void *value, void *counts)
{
    CountedTree *counted = value;
    context_tree_seal(counted->tree);
    ThreadCounts *part = context_counts_add_thread(counts, GPOINTER_TO_UINT(thread), counted->tree);
    part->owned_tree = g_steal_pointer(&counted->tree);
    for (size_t i = 0; i < counted->weights->len; i++)
        part->weights[i] = g_array_index(counted->weights, uint64_t, i);
    counters_free(part->ranges);
    counters_free(part->branches);
    part->ranges = g_steal_pointer(&counted->ranges);
    part->branches = g_steal_pointer(&counted->branches);
    return false;
}

bool count_samples(ContextCounts *counts, Session *session, const Selection *selection, uint32_t event,
                   const CountScope *count_scope, Progress *progress, GError **error)
{
    g_autoptr(Scope) scope = scope_of_process(session->image);
    Job job = {session, selection, count_scope, event, scope, .total = share_new()};
    job.counts_ranges = event_has_ranges(job_event(&job));
    bool ok = count_all(&job, counts->notes, progress, error);

    const uint64_t *ranges = job.total->faults.ranges;
    if (ok && !ranges[RANGE_SOUND] && ranges[RANGE_NO_CODE]) {
        notes_remark(counts->notes,
                     "weights are samples, not instructions, because no sampled code was found");
        share_free(job.total);
        job.total = share_new();
        job.counts_ranges = false;
        g_autoptr(Notes) repeated = notes_new();
        ok = count_all(&job, repeated, progress, error);
    }
    counts->unit = job.counts_ranges ? WEIGHT_SAMPLED_INSTRUCTIONS : WEIGHT_SAMPLES;
    g_tree_foreach(job.total->threads, hand_over_thread, counts);
    fault_counts_note(&job.total->faults, counts->notes);
    share_free(job.total);
    return ok;
}
