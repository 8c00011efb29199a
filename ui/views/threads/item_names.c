#include "ui/views/threads/item_names.h"

#include "decode/intern.h"
#include "model/samples/sample_place.h"
#include "model/waits/thread_stack.h"
#include "ui/shell/name_fit.h"

// So many rows above and below the screen are named too, so that scrolling seldom waits.
#define MARGIN_ROWS 50
#define MOST_FRAMES 6

const char *item_names_find(const ItemNames *names, uint32_t item)
{
    return names->names ? g_hash_table_lookup(names->names, GUINT_TO_POINTER(item)) : NULL;
}

// The request of both jobs is a table like ItemNames.names whose values are still NULL. They fill those in.
static bool name_samples(JobWork *work, G_GNUC_UNUSED Progress *progress, G_GNUC_UNUSED GError **error)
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

static bool name_executions(JobWork *work, Progress *progress, G_GNUC_UNUSED GError **error)
{
    g_autoptr(Hiding) hiding = hiding_new(work->selection, work->session->image);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, work->request);
    for (void *index; g_hash_table_iter_next(&iterator, &index, NULL);) {
        g_auto(ThreadStack) stack =
            thread_stack_when_blocked(work->session, GPOINTER_TO_UINT(index), hiding, progress);
        g_autofree char *text = thread_stack_describe(&stack, MOST_FRAMES);
        g_autofree char *shorter = name_without_arguments(text);
        g_hash_table_iter_replace(&iterator, (char *)intern(shorter));
    }
    return true;
}

static void adopt_names(void *owner, JobWork *work, G_GNUC_UNUSED const GError *error)
{
    ItemNames *names = owner;
    item_names_clear(names);
    names->names = g_steal_pointer(&work->request);
}

static bool knows_all(const ItemNames *names, const GArray *items, size_t first, size_t end)
{
    for (size_t row = first; row < MIN(end, items->len); row++)
        if (!item_names_find(names, g_array_index(items, uint32_t, row)))
            return false;
    return true;
}

void item_names_want(ItemNames *names, bool of_samples, const GArray *items, size_t first, size_t end)
{
    static const JobType samples = {
        .run = name_samples, .finish = adopt_names, .free_request = (GDestroyNotify)g_hash_table_unref};
    static const JobType executions = {
        .run = name_executions, .finish = adopt_names, .free_request = (GDestroyNotify)g_hash_table_unref};
    if (names->job || knows_all(names, items, first, end))
        return;

    GHashTable *wanted = g_hash_table_new(NULL, NULL);
    for (size_t row = first - MIN(first, MARGIN_ROWS); row < MIN(end + MARGIN_ROWS, items->len); row++)
        g_hash_table_insert(wanted, GUINT_TO_POINTER(g_array_index(items, uint32_t, row)), NULL);
    job_start(names->shell, &names->job, of_samples ? &samples : &executions, names, wanted);
}

void item_names_clear(ItemNames *names)
{
    job_drop(&names->job);
    g_clear_pointer(&names->names, g_hash_table_unref);
}
