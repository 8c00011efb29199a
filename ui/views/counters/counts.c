#include "ui/views/counters/counts.h"

#include "model/profile/target_choice.h"
#include "ui/views/counters/annotation.h"

static void find_binaries(Counts *counts)
{
    const Image *image = counts->session->image;
    for (size_t id = 0; id < image_binary_count(image); id++) {
        const BinaryInfo *info = binary_info(image_binary(image, (BinaryId)id));
        if (info->status == BINARY_FOUND && info->kind != BINARY_UNMAPPED && info->kind != BINARY_ANONYMOUS)
            g_ptr_array_insert(counts->binaries, info->is_main || info->was_given ? 0 : -1, (void *)info);
    }
}

// The target of a profile if that is clear, and otherwise one that was found.
static Binary *choose_binary(const Counts *counts, GError **error)
{
    Binary *target = target_choose(counts->session, counts->selection, NULL, NULL);
    if (target || counts->binaries->len == 0) {
        if (!target)
            error_fail(error, "no binary of the recording was found; Info (6) tells how to supply them");
        return target;
    }
    const BinaryInfo *first = counts->binaries->pdata[0];
    return image_binary(counts->session->image, first->id);
}

static void list_functions(Counts *counts, Binary *binary)
{
    const GArray *ran = binary_counts_functions(counts->probe_counts);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < ran->len; i++) {
        const CountedFunction *function = &g_array_index(ran, CountedFunction, i);
        g_hash_table_add(listed, GSIZE_TO_POINTER(function->entry));
        g_array_append_vals(counts->functions, function, 1);
        counts->instructions += function->instructions;
    }
    counts->ran = ran->len;
    size_t count;
    const Function *parts = binary_functions(binary, &count);
    for (const Function *part = parts; part < parts + count; part++) {
        Place entry = place_make(counts->binary->id, part->entry);
        if (function_is_counted(part) && g_hash_table_add(listed, GSIZE_TO_POINTER(entry)))
            g_array_append_val(
                counts->functions,
                ((CountedFunction){entry, image_function_name(counts->session->image, entry), 0}));
    }
    if (counts->functions->len > counts->ran) {
        Place idle = g_array_index(counts->functions, CountedFunction, counts->ran).entry;
        g_autoptr(FunctionCounts) function =
            binary_counts_of_function(counts->probe_counts, idle, ALL_CONTEXTS);
        counts->coverage = function->coverage;
    }
}

Counts *counts_collect(Session *session, const Selection *selection, BinaryId id, Progress *progress)
{
    Counts *counts = g_atomic_rc_box_new(Counts);
    *counts = (Counts){session, selection_copy(selection), .binaries = g_ptr_array_new(),
                       .notes = notes_new(), .sources = source_texts_new(session->image)};
    counts->functions = g_array_new(false, false, sizeof(CountedFunction));
    g_mutex_init(&counts->lock);
    find_binaries(counts);
    g_autoptr(GError) error = NULL;
    Binary *binary = id == UNMAPPED_BINARY ? choose_binary(counts, &error) : image_binary(session->image, id);
    if (binary) {
        counts->binary = binary_info(binary);
        counts->probe_counts =
            binary_counts_collect(session, selection, binary, NO_PLACE, counts->notes, progress, &error);
    }
    if (counts->probe_counts)
        list_functions(counts, binary);
    counts->failure = error ? g_strdup(error->message) : NULL;
    return counts;
}

Counts *counts_ref(Counts *counts)
{
    return g_atomic_rc_box_acquire(counts);
}

static void clear_counts(void *data)
{
    Counts *counts = data;
    binary_counts_free(counts->probe_counts);
    source_texts_free(counts->sources);
    selection_free(counts->selection);
    notes_free(counts->notes);
    g_ptr_array_unref(counts->binaries);
    g_array_unref(counts->functions);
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

// Returns whether each reads differently.
static bool describe_contexts(const Counts *counts, const GArray *contexts, Place place, bool with_addresses,
                              GArray *rows)
{
    g_autoptr(GHashTable) texts = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_set_size(rows, 0);
    for (size_t i = 0; i < contexts->len; i++) {
        ContextCount counted = g_array_index(contexts, ContextCount, i);
        char *text =
            annotation_describe_context(counts->probe_counts, counted.context, place, with_addresses);
        g_array_append_val(rows, ((ContextRow){counted.context, counted.count, text}));
        g_hash_table_add(texts, text);
    }
    return g_hash_table_size(texts) == rows->len;
}

GArray *counts_list_contexts(Counts *counts, Place function, Place place)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counts->lock);
    g_autoptr(GArray) contexts = binary_counts_contexts(counts->probe_counts, function, place);
    GArray *rows = g_array_new(false, false, sizeof(ContextRow));
    g_array_set_clear_func(rows, clear_context_row);
    // An unrolled loop calls from one line at several addresses.
    if (!describe_contexts(counts, contexts, place, false, rows))
        describe_contexts(counts, contexts, place, true, rows);
    return rows;
}
