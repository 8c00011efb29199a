#include "model/samples/sample_place.h"

#include "model/samples/sample_selection.h"

Place sample_place(Session *session, const SampleRef *ref, Sample *sample)
{
    recording_read_sample(session->recording, ref, sample);

    uint64_t address = sample->ip;
    if (!address && sample->branch_count > 0)
        address = sample->branches[0].to;
    if (!address && sample->frame_count > 0)
        address = sample->frames[0];
    if (!address)
        return NO_PLACE;

    uint64_t time = recording_sample_map_time(session->recording, ref);
    return memory_map_place(image_memory_map(session->image, ref->pid, time), address);
}

uint64_t *sample_place_count(Session *session, const Selection *selection, uint32_t event, Progress *progress,
                             GError **error)
{
    const GArray *samples = session->recording->samples;
    g_autofree uint64_t *counts = g_new0(uint64_t, image_binary_count(session->image));
    g_auto(Sample) sample = {0};

    for (guint i = 0; i < samples->len; i++) {
        const SampleRef *ref = sample_ref_at(session, i);
        if (!progress_check(progress, error))
            return NULL;
        if (!sample_is_selected(session, selection, event, ref))
            continue;

        BinaryId binary = place_binary(sample_place(session, ref, &sample));
        counts[binary] += sample.repeat;
    }
    return g_steal_pointer(&counts);
}
