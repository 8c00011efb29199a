#include "model/counters/function_list.h"

#include "model/profile/target_choice.h"
#include "model/stacks/overloads.h"

GPtrArray *countable_binaries(const Image *image)
{
    GPtrArray *binaries = g_ptr_array_new();
    for (size_t id = 0; id < image_binary_count(image); id++) {
        const BinaryInfo *info = binary_info(image_binary(image, (BinaryId)id));
        if (info->status != BINARY_FOUND || info->kind == BINARY_UNMAPPED || info->kind == BINARY_ANONYMOUS)
            continue;

        if (info->is_main || info->was_given)
            g_ptr_array_insert(binaries, 0, (void *)info);
        else
            g_ptr_array_add(binaries, (void *)info);
    }
    return binaries;
}

Binary *countable_binaries_default(Session *session, const Selection *selection)
{
    Binary *target = target_choose(session, selection, NULL, NULL);
    if (target)
        return target;

    g_autoptr(GPtrArray) binaries = countable_binaries(session->image);
    if (binaries->len == 0)
        return NULL;
    const BinaryInfo *first = binaries->pdata[0];
    return image_binary(session->image, first->id);
}

// `listed` is the set of the entries (Place) that the list has already.
static void add_idle_functions(FunctionList *list, const Image *image, Binary *binary, GHashTable *listed)
{
    size_t count;
    const Function *parts = binary_functions(binary, &count);
    for (const Function *part = parts; part < parts + count; part++) {
        Place entry = place_make(binary_info(binary)->id, part->entry);
        if (!function_is_counted(part) || !g_hash_table_add(listed, GSIZE_TO_POINTER(entry)))
            continue;

        CountedFunction idle = {.entry = entry, .name = overload_label(image, entry)};
        g_array_append_val(list->functions, idle);
    }
}

FunctionList *function_list_new_empty(void)
{
    FunctionList *list = g_new0(FunctionList, 1);
    list->functions = g_array_new(false, false, sizeof(CountedFunction));
    return list;
}

FunctionList *function_list_new(BinaryCounts *counts, const Image *image, Binary *binary)
{
    const GArray *ran = binary_counts_functions(counts);
    FunctionList *list = function_list_new_empty();
    list->ran = ran->len;
    list->idle_coverage = binary_counts_coverage(counts, false);

    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ran->len; i++) {
        CountedFunction function = g_array_index(ran, CountedFunction, i);
        function.name = overload_label(image, function.entry);
        g_hash_table_add(listed, GSIZE_TO_POINTER(function.entry));
        g_array_append_val(list->functions, function);
        list->instructions += function.instructions;
    }

    add_idle_functions(list, image, binary, listed);
    return list;
}

void function_list_free(FunctionList *list)
{
    if (!list)
        return;
    g_array_unref(list->functions);
    g_free(list);
}
