#include "ui/views/threads/sample_names.h"

#include "model/samples/sample_place.h"

#define MARGIN_ROWS 200

typedef struct {
    Session *session;
    GHashTable *names;
} NamesWork;

const char *sample_names_find(const SampleNames *names, uint32_t sample)
{
    return names->names ? g_hash_table_lookup(names->names, GUINT_TO_POINTER(sample)) : NULL;
}

static bool find_names(void *data, G_GNUC_UNUSED Progress *progress, G_GNUC_UNUSED GError **error)
{
    NamesWork *work = data;
    g_auto(Sample) sample = {0};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, work->names);
    for (void *index; g_hash_table_iter_next(&iterator, &index, NULL);) {
        const SampleRef *ref =
            &g_array_index(work->session->recording->samples, SampleRef, GPOINTER_TO_UINT(index));
        Place place = sample_place(work->session, ref, &sample);
        g_hash_table_iter_replace(&iterator, (char *)image_function_name(work->session->image, place));
    }
    return true;
}

static void adopt(void *owner, void *data, G_GNUC_UNUSED const GError *error)
{
    SampleNames *names = owner;
    NamesWork *work = data;
    sample_names_clear(names);
    names->names = g_hash_table_ref(work->names);
}

static void free_work(void *data)
{
    NamesWork *work = data;
    g_hash_table_unref(work->names);
    g_free(work);
}

void sample_names_want(SampleNames *names, const GArray *samples, size_t first, size_t end)
{
    static const JobType type = {find_names, adopt, free_work};
    size_t row = first;
    while (row < MIN(end, samples->len) && sample_names_find(names, g_array_index(samples, uint32_t, row)))
        row++;
    if (names->job || row >= MIN(end, samples->len))
        return;
    NamesWork *work = g_new(NamesWork, 1);
    *work = (NamesWork){shell_session(names->shell), g_hash_table_new(NULL, NULL)};
    for (row = first - MIN(first, MARGIN_ROWS); row < MIN(end + MARGIN_ROWS, samples->len); row++)
        g_hash_table_insert(work->names, GUINT_TO_POINTER(g_array_index(samples, uint32_t, row)), NULL);
    job_start(names->shell, &names->job, &type, names, work);
}

void sample_names_clear(SampleNames *names)
{
    g_clear_pointer(&names->names, g_hash_table_unref);
}
