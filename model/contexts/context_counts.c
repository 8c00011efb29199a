#include "model/contexts/context_counts.h"

#include "decode/binary/debug_info.h"
#include "model/contexts/count_pt.h"
#include "model/contexts/count_samples.h"
#include "model/stacks/context_filter.h"

static void clear_part(void *data)
{
    TallyPart *part = data;
    g_free(part->weights);
    g_free(part->uncertain);
    counters_free(part->ranges);
    counters_free(part->branches);
    context_tree_free(part->owned_tree);
}

Tally *tally_collect(Session *session, const Selection *selection, const Grain *grain, Progress *progress,
                     GError **error)
{
    Source source;
    if (!session_source(session, selection, &source, error))
        return NULL;
    g_autoptr(Tally) tally = g_new0(Tally, 1);
    tally->parts = g_array_new(false, false, sizeof(TallyPart));
    g_array_set_clear_func(tally->parts, clear_part);
    tally->notes = notes_new();

    bool has_patterns = selection->contexts->len > 0;
    Grain needed = *grain;
    needed.with_debug_info |= has_patterns;
    if (source.is_pt ? !flow_tally_fill(tally, session, selection, &needed, progress, error)
                     : !sample_tally_fill(tally, session, selection, source.event, &needed, progress, error))
        return NULL;
    if (has_patterns)
        context_filter_narrow(tally, selection, session->image);
    return g_steal_pointer(&tally);
}

void tally_free(Tally *tally)
{
    if (!tally)
        return;
    g_array_unref(tally->parts);
    notes_free(tally->notes);
    g_free(tally);
}

uint64_t tally_total(const Tally *tally)
{
    uint64_t total = 0;
    for (guint i = 0; i < tally->parts->len; i++) {
        const TallyPart *part = &g_array_index(tally->parts, TallyPart, i);
        for (ContextId context = 0; context < part->tree->count; context++)
            total += part->weights[context];
    }
    return total;
}

static bool is_in_focus(const Grain *grain, const Image *image, Place place)
{
    return grain->in_binary && place_binary(place) == grain->binary &&
           (grain->function == NO_PLACE || image_function_entry(image, place) == grain->function);
}

bool grain_has_range(const Grain *grain, const Image *image, Place place)
{
    return grain->everywhere || is_in_focus(grain, image, place) ||
           (grain->with_debug_info && debug_info_exists(image_binary(image, place_binary(place))));
}

bool grain_has_branch(const Grain *grain, const Image *image, Place from, Place to)
{
    return is_in_focus(grain, image, from) || is_in_focus(grain, image, to);
}

TallyPart *tally_add_part(Tally *tally, uint32_t thread, const ContextTree *tree)
{
    TallyPart part = {thread, tree, g_new0(uint64_t, tree->count), .ranges = counters_new(),
                      .branches = counters_new()};
    g_array_append_val(tally->parts, part);
    return &g_array_index(tally->parts, TallyPart, tally->parts->len - 1);
}
