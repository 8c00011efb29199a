#include "model/contexts/count_samples.h"

#include "decode/sorted.h"
#include "model/samples/sample_batch.h"
#include "model/samples/sample_source.h"
#include "unwind/counted_tree.h"

// The counts of one batch of samples, or of all batches.
typedef struct {
    GTree *threads; // CountedTree by the thread's index
    FaultCounts faults;
} SampleCounts;

typedef struct {
    Session *session;
    const Selection *selection;
    const CountScope *count_scope;
    uint32_t event;
    Scope *scope;
    bool counts_ranges; // weights are the instructions of LBR ranges; otherwise each sample weighs one
    SampleCounts *total;
} CountingPass;

static int compare_threads(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return sorted_compare(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

static SampleCounts *sample_counts_new(void)
{
    SampleCounts *counts = g_new0(SampleCounts, 1);
    counts->threads = g_tree_new_full(compare_threads, NULL, NULL, (GDestroyNotify)counted_tree_free);
    return counts;
}

static void sample_counts_free(void *data)
{
    SampleCounts *counts = data;
    g_tree_unref(counts->threads);
    g_free(counts);
}

static CountedTree *thread_counts(SampleCounts *counts, uint32_t thread)
{
    CountedTree *counted = g_tree_lookup(counts->threads, GUINT_TO_POINTER(thread));
    if (!counted) {
        counted = counted_tree_new();
        g_tree_insert(counts->threads, GUINT_TO_POINTER(thread), counted);
    }
    return counted;
}

static const Event *pass_event(const CountingPass *pass)
{
    return &g_array_index(pass->session->recording->events, Event, pass->event);
}

static void *start_worker(void *data)
{
    const CountingPass *pass = data;
    return sample_unwinder_new(pass->session, pass->scope);
}

static void count_range(const CountingPass *pass, CountedTree *counted, const UnwoundStep *step,
                        uint64_t repeat)
{
    counted_tree_weigh(counted, step->range_context, step->instructions * repeat);
    if (count_scope_has_range(pass->count_scope, pass->session->image, step->first))
        counters_add(counted->ranges, step->range_context, step->first, step->last, repeat);
}

static void count_steps(const CountingPass *pass, CountedTree *counted, const Unwinding *unwinding,
                        const Sample *sample, FaultCounts *faults)
{
    uint64_t repeat = sample->repeat;
    faults->samples[unwinding->step_count ? unwinding->fault : SAMPLE_NO_ENTRIES] += sample->repeat;
    for (size_t i = 0; i < unwinding->step_count; i++) {
        const UnwoundStep *step = &unwinding->steps[i];
        faults->ranges[step->fault] += repeat;
        if (step->fault == RANGE_VALID)
            count_range(pass, counted, step, repeat);
        if (step->has_branch && !step->is_interrupt &&
            count_scope_has_branch(pass->count_scope, pass->session->image, step->source, step->target))
            counters_add(counted->branches, step->branch_context, step->source, step->target, repeat);
    }
}

static void count_sample(const CountingPass *pass, CountedTree *counted, const Unwinding *unwinding,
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
    count_range(pass, counted, &leaf, sample->repeat);
}

static void *count_batch(void *data, void *unwinder, const SampleGroup *groups, size_t count)
{
    const CountingPass *pass = data;
    SampleCounts *counts = sample_counts_new();
    for (const SampleGroup *group = groups; group < groups + count; group++) {
        CountedTree *counted = thread_counts(counts, group->thread);
        const Unwinding *unwinding =
            unwinder_run(unwinder, pass_event(pass), group->memory_map, &group->sample, counted->tree);
        if (pass->counts_ranges)
            count_steps(pass, counted, unwinding, &group->sample, &counts->faults);
        else
            count_sample(pass, counted, unwinding, &group->sample, &counts->faults);
    }
    return counts;
}

static gboolean merge_thread(void *thread, void *counted, void *total)
{
    counted_tree_merge(thread_counts(total, GPOINTER_TO_UINT(thread)), counted);
    return false;
}

static void merge_batch(void *data, const void *result)
{
    CountingPass *pass = data;
    const SampleCounts *counts = result;
    g_tree_foreach(counts->threads, merge_thread, pass->total);
    fault_counts_merge(&pass->total->faults, &counts->faults);
}

static bool count_all(CountingPass *pass, Notes *notes, Progress *progress, GError **error)
{
    SampleWork work = {
        .data = pass,
        .start = start_worker,
        .finish = (GDestroyNotify)unwinder_free,
        .count = count_batch,
        .merge = merge_batch,
        .free_result = sample_counts_free,
    };
    return sample_batches_run(pass->session, pass->selection, pass->event, &work, notes, progress, error);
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
    CountingPass pass = {.session = session,
                         .selection = selection,
                         .count_scope = count_scope,
                         .event = event,
                         .scope = scope,
                         .total = sample_counts_new()};
    pass.counts_ranges = event_has_ranges(pass_event(&pass));
    bool ok = count_all(&pass, counts->notes, progress, error);

    // Without any code the ranges cannot be measured, so count again with samples as the unit.
    const uint64_t *ranges = pass.total->faults.ranges;
    if (ok && !ranges[RANGE_VALID] && ranges[RANGE_NO_CODE]) {
        notes_remark(counts->notes,
                     "weights are samples, not instructions, because no sampled code was found");
        sample_counts_free(pass.total);
        pass.total = sample_counts_new();
        pass.counts_ranges = false;
        g_autoptr(Notes) repeated = notes_new();
        ok = count_all(&pass, repeated, progress, error);
    }

    counts->unit = pass.counts_ranges ? WEIGHT_SAMPLED_INSTRUCTIONS : WEIGHT_SAMPLES;
    g_tree_foreach(pass.total->threads, hand_over_thread, counts);
    fault_counts_note(&pass.total->faults, counts->notes);
    sample_counts_free(pass.total);
    return ok;
}
