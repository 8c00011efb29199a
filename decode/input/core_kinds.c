#include "decode/input/core_kinds.h"

#include "decode/input/storage.h"

// An event's name, taken apart.
typedef struct {
    uint32_t index;
    char *core;   // the PMU that the name begins with, or else the PMU's number
    char *common; // the rest, as in "cycles:u"
} SplitName;

static void split_name_clear(void *data)
{
    SplitName *name = data;
    g_free(name->core);
    g_free(name->common);
}

static SplitName split_name(const Event *event, uint32_t index, const GRegex *core_event)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(core_event, event->name, 0, &match))
        return (SplitName){
            .index = index, .core = g_strdup_printf("%u", event->pmu), .common = g_strdup(event->name)};

    g_autofree char *terms = g_match_info_fetch(match, 2);
    g_autofree char *modifiers = g_match_info_fetch(match, 3);
    return (SplitName){
        .index = index,
        .core = g_match_info_fetch(match, 1),
        .common = g_strconcat(terms, *modifiers ? ":" : "", modifiers, NULL),
    };
}

static Event *event_at(const Recording *recording, uint32_t index)
{
    return &g_array_index(recording->events, Event, index);
}

// Whether the events are on different kinds of core, and their branch entries have the same meaning.
static bool can_combine(const Recording *recording, const GPtrArray *names)
{
    g_autoptr(GHashTable) cores = g_hash_table_new(g_str_hash, g_str_equal);
    const Event *first = event_at(recording, ((const SplitName *)names->pdata[0])->index);
    for (guint i = 0; i < names->len; i++) {
        const SplitName *name = names->pdata[i];
        const Event *event = event_at(recording, name->index);
        if (!g_hash_table_add(cores, name->core) || event->branches_are_stack != first->branches_are_stack ||
            event->branches_filtered != first->branches_filtered)
            return false;
    }
    return names->len > 1;
}

static void combine(Recording *recording, const GPtrArray *names)
{
    const SplitName *first = names->pdata[0];
    Event combined = *event_at(recording, first->index);
    combined.name = storage_string(recording, first->common);
    combined.is_combined = true;
    combined.samples = combined.branch_entries = 0;

    for (guint i = 0; i < names->len; i++) {
        Event *part = event_at(recording, ((const SplitName *)names->pdata[i])->index);
        part->part_of = recording->events->len;
        combined.samples += part->samples;
        combined.branch_entries += part->branch_entries;
        combined.has_branches |= part->has_branches;
        combined.has_callchain |= part->has_callchain;
    }
    g_array_append_val(recording->events, combined);
}

void core_kinds_combine_events(Recording *recording)
{
    if (recording->events->len < 2)
        return;

    // The core PMUs of Intel's hybrid CPUs, and of Arm's and Apple's.
    g_autoptr(GRegex) core_event =
        g_regex_new("^((?:cpu|armv[0-9]|apple)_\\w+)/(.*)/:?(\\w*)$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(SplitName));
    g_array_set_clear_func(names, split_name_clear);
    for (uint32_t i = 0; i < recording->events->len; i++) {
        SplitName name = split_name(event_at(recording, i), i, core_event);
        g_array_append_val(names, name);
    }

    // From a common name to the SplitNames that have it.
    g_autoptr(GHashTable) sets =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < names->len; i++) {
        SplitName *name = &g_array_index(names, SplitName, i);
        if (!g_hash_table_contains(sets, name->common))
            g_hash_table_insert(sets, name->common, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(sets, name->common), name);
    }

    for (guint i = 0; i < names->len; i++) {
        const SplitName *name = &g_array_index(names, SplitName, i);
        const GPtrArray *set = g_hash_table_lookup(sets, name->common);
        if (set->pdata[0] == name && !event_at(recording, i)->is_pt && can_combine(recording, set))
            combine(recording, set);
    }
}
