#include "model/samples/sample_source.h"

#include "model/samples/frame_offsets.h"

// Whether call chains are complete, and whether they were printed as offsets, is decided by a vote among
// samples.
#define DECISIVE_WEIGHT 100 // a lead that ends the vote
#define MAX_VOTERS 1000

struct SampleSource {
    Session *session;
    const GArray *pids;          // those that pick mappings, or NULL
    FrameResolver *resolver;     // NULL unless frames are offsets
    uint64_t ambiguous, damaged; // samples that were cut short, by cause
};

static size_t count_mapped(const MemoryMap *memory_map, const Sample *sample)
{
    size_t count = memory_map_region(memory_map, sample->ip).binary != UNMAPPED_BINARY;
    for (size_t i = 0; i < sample->branch_count; i++)
        count += memory_map_region(memory_map, sample->branches[i].to).binary != UNMAPPED_BINARY;
    return count;
}

static const MemoryMap *read_as_stored(const SampleSource *source, const SampleRef *ref, Sample *sample)
{
    Session *session = source->session;
    recording_read_sample(session->recording, ref, sample);
    uint64_t time = recording_sample_map_time(session->recording, ref);
    if (!source->pids)
        return image_memory_map(session->image, ref->pid, time);

    // The sample names no process, so take the selected process that maps most of its addresses.
    const MemoryMap *best = image_memory_map(session->image, g_array_index(source->pids, int32_t, 0), time);
    for (guint i = 1; i < source->pids->len; i++) {
        const MemoryMap *memory_map =
            image_memory_map(session->image, g_array_index(source->pids, int32_t, i), time);
        if (count_mapped(memory_map, sample) > count_mapped(best, sample))
            best = memory_map;
    }
    return best;
}

// One sample's vote: above 0 for yes, below 0 for no.
typedef int (*Weigh)(SampleSource *source, const SampleRef *ref, Sample *sample, void *data);

// Whether samples from all over the recording say yes on balance.
static bool vote(SampleSource *source, Weigh weigh, void *data)
{
    const GArray *refs = source->session->recording->samples;
    g_auto(Sample) sample = {0};
    int weight = 0;
    for (guint i = 0; i < refs->len && abs(weight) < DECISIVE_WEIGHT; i += refs->len / MAX_VOTERS + 1)
        weight += weigh(source, &g_array_index(refs, SampleRef, i), &sample, data);
    return weight > 0;
}

static int weigh_offsets(SampleSource *source, const SampleRef *ref, Sample *sample,
                         void *unused G_GNUC_UNUSED)
{
    return frame_resolver_weigh(source->resolver, read_as_stored(source, ref, sample), sample);
}

SampleSource *sample_source_new(Session *session, const Selection *selection)
{
    SampleSource *source = g_new0(SampleSource, 1);
    source->session = session;

    if (session->recording->frames_may_be_offsets) {
        source->resolver = frame_resolver_new(session->image);
        if (!vote(source, weigh_offsets, NULL))
            g_clear_pointer(&source->resolver, frame_resolver_free);
    }

    if (selection && selection->pids_pick_mappings && selection->pids->len)
        source->pids = selection->pids;
    return source;
}

void sample_source_free(SampleSource *source)
{
    if (!source)
        return;
    frame_resolver_free(source->resolver);
    g_free(source);
}

const MemoryMap *sample_source_read(SampleSource *source, const SampleRef *ref, Sample *sample)
{
    const MemoryMap *memory_map = read_as_stored(source, ref, sample);
    if (source->resolver && !frame_resolver_resolve(source->resolver, memory_map, sample))
        source->ambiguous += sample->repeat;
    if (sample->is_damaged)
        source->damaged += sample->repeat;
    return memory_map;
}

static int weigh_completeness(SampleSource *source, const SampleRef *ref, Sample *sample, void *unwinder)
{
    const Event *event = &g_array_index(source->session->recording->events, Event, ref->event);
    if (!event->has_callchain)
        return 0;

    g_autoptr(ContextTree) tree = context_tree_new();
    return unwinder_run(unwinder, event, sample_source_read(source, ref, sample), sample, tree)->completeness;
}

Unwinder *sample_unwinder_new(Session *session, Scope *process)
{
    Unwinder *unwinder = unwinder_new(process, true);
    SampleSource *source = sample_source_new(session, NULL);
    if (vote(source, weigh_completeness, unwinder))
        unwinder_trust_chains(unwinder);
    sample_source_free(source);
    return unwinder;
}

void sample_source_add_notes(const SampleSource *source, Notes *notes)
{
    notes_count(
        notes, source->ambiguous,
        "call chains cut short because perf printed a frame as an ambiguous file offset (the perf.data "
        "itself will work)");
    notes_count(notes, source->damaged, "branch stacks cut short at a malformed entry");
}
