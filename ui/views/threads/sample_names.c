#include "ui/views/threads/sample_names.h"

#include "model/samples/sample_place.h"

// So many rows above and below the screen are named too, so that scrolling seldom waits.
#define MARGIN_ROWS 200

const char *sample_names_find(const SampleNames *names, uint32_t sample)
{
    return names->names ? g_hash_table_lookup(names->names, GUINT_TO_POINTER(sample)) : NULL;
}

// The request is a table like SampleNames.names whose values are still NULL. This fills them in.
static bool find_names(JobWork *work, G_GNUC_UNUSED Progress *progress, G_GNUC_UNUSED GError **error)
{
    const GArray *samples = work->session->recording->samples;
    g_auto(Sample) sample = {0};

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, work->request);
    for (void *index; g_hash_table_iter_next(&iterator, &index, NULL);) {
        const SampleRef *ref = &g_array_index(samples, SampleRef, GPOINTER_TO_UINT(index));
        Place place = sample_place(work->session, ref, &sample);
        g_hash_table_iter_replace(&iterator, (char *)image_function_name(work->session->image, place));
    }
    return true;
}

static void adopt_names(void *owner, JobWork *work, G_GNUC_UNUSED const GError *error)
{
    SampleNames *names = owner;
    sample_names_clear(names);
    names->names = g_steal_pointer(&work->request);
}

static bool knows_all(const SampleNames *names, const GArray *samples, size_t first, size_t end)
{
    for (size_t row = first; row < MIN(end, samples->len); row++)
        if (!sample_names_find(names, g_array_index(samples, uint32_t, row)))
            return false;
    return true;
}

void sample_names_want(SampleNames *names, const GArray *samples, size_t first, size_t end)
{
    static const JobType type = {
        .run = find_names, .finish = adopt_names, .free_request = (GDestroyNotify)g_hash_table_unref};
    if (names->job || knows_all(names, samples, first, end))
        return;

    GHashTable *wanted = g_hash_table_new(NULL, NULL);
    for (size_t row = first - MIN(first, MARGIN_ROWS); row < MIN(end + MARGIN_ROWS, samples->len); row++)
        g_hash_table_insert(wanted, GUINT_TO_POINTER(g_array_index(samples, uint32_t, row)), NULL);
    job_start(names->shell, &names->job, &type, names, wanted);
}

void sample_names_clear(SampleNames *names)
{
    g_clear_pointer(&names->names, g_hash_table_unref);
}
