#include "ui/views/counters/counts.h"

#include "ui/shell/action.h"
#include "ui/views/counters/annotation.h"

static bool count_binary(Counts *counts, BinaryId id, Progress *progress, GError **error)
{
    Session *session = counts->session;
    Binary *binary;
    if (id == UNMAPPED_BINARY)
        binary = countable_binaries_default(session, counts->selection);
    else
        binary = image_binary(session->image, id);
    if (!binary)
        return error_fail(error, "no binary of the recording was found; Info (%s) shows how to supply them",
                          action_view_key(VIEW_INFO).text);

    counts->binary = binary_info(binary);
    counts->binary_counts =
        binary_counts_collect(session, counts->selection, binary, NO_PLACE, counts->notes, progress, error);
    if (!counts->binary_counts)
        return false;

    counts->list = function_list_new(counts->binary_counts, session->image, binary);
    return true;
}

Counts *counts_collect(Session *session, const Selection *selection, BinaryId id, Progress *progress)
{
    Counts *counts = g_atomic_rc_box_new(Counts);
    *counts = (Counts){
        .session = session,
        .selection = selection_copy(selection),
        .binaries = countable_binaries(session->image),
        .notes = notes_new(),
        .sources = source_texts_new(session->image),
    };
    g_mutex_init(&counts->lock);

    g_autoptr(GError) error = NULL;
    if (!count_binary(counts, id, progress, &error)) {
        counts->failure = g_strdup(error->message);
        counts->list = function_list_new_empty();
    }
    return counts;
}

Counts *counts_ref(Counts *counts)
{
    return g_atomic_rc_box_acquire(counts);
}

static void clear_counts(void *data)
{
    Counts *counts = data;
    binary_counts_free(counts->binary_counts);
    source_texts_free(counts->sources);
    selection_free(counts->selection);
    notes_free(counts->notes);
    g_ptr_array_unref(counts->binaries);
    function_list_free(counts->list);
    g_mutex_clear(&counts->lock);
    g_free(counts->failure);
}

void counts_unref(Counts *counts)
{
    if (counts)
        g_atomic_rc_box_release_full(counts, clear_counts);
}

static void clear_context_row(void *row)
{
    g_free(((ContextRow *)row)->text);
}

// Fills `rows` (ContextRow), and returns whether their texts all differ.
static bool describe_contexts(const Counts *counts, const GArray *contexts, Place place, bool with_addresses,
                              GArray *rows)
{
    g_autoptr(GHashTable) texts = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_set_size(rows, 0);
    for (size_t i = 0; i < contexts->len; i++) {
        ContextCount counted = g_array_index(contexts, ContextCount, i);
        char *text =
            annotation_describe_context(counts->binary_counts, counted.context, place, with_addresses);
        ContextRow row = {.context = counted.context, .count = counted.count, .text = text};
        g_array_append_val(rows, row);
        g_hash_table_add(texts, text);
    }
    return g_hash_table_size(texts) == rows->len;
}

GArray *counts_list_contexts(Counts *counts, Place function, Place place)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counts->lock);
    g_autoptr(GArray) contexts = binary_counts_contexts(counts->binary_counts, function, place);
    GArray *rows = g_array_new(false, false, sizeof(ContextRow));
    g_array_set_clear_func(rows, clear_context_row);

    // Contexts can read alike, since an unrolled loop calls from one line at several addresses. Then the
    // addresses tell them apart.
    if (!describe_contexts(counts, contexts, place, false, rows))
        describe_contexts(counts, contexts, place, true, rows);
    return rows;
}
