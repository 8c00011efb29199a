#include "model/profile/target_collect.h"

#include "model/open/selection_text.h"
#include "model/profile/from_samples.h"
#include "model/profile/from_trace.h"
#include "model/profile/target_choice.h"
#include "model/stacks/dwarf_prefetch.h"
#include "unwind/lbr/unwinder.h"

static bool check_event(const Recording *recording, const Event *event, GError **error)
{
    if (event_has_ranges(event))
        return true;

    const char *lack = "contain only some kinds of branch";
    if (!event->has_branches)
        lack = "have no branch stacks";
    else if (event->branches_are_stack)
        lack = "contain open calls (--call-graph lbr), not the latest branches";
    return error_fail(
        error,
        "%s: the samples of %s %s, so they do not show which code ran; record with perf record -b, "
        "or with -e intel_pt//u",
        recording->path, event->name, lack);
}

TargetCounts *target_counts_collect(Session *session, const Selection *selection, const TargetQuery *query,
                                    Notes *notes, Progress *progress, GError **error)
{
    Source source;
    if (!session_source(session, selection, &source, error))
        return NULL;

    const Event *event = NULL;
    if (!source.is_pt) {
        event = &g_array_index(session->recording->events, Event, source.event);
        if (!check_event(session->recording, event, error))
            return NULL;
    }
    if (!target_check(session, query->binary, error))
        return NULL;

    // Samples are counted in less time than the target's probes and functions take to read.
    g_autoptr(DwarfPrefetch) prefetch = source.is_pt ? NULL : dwarf_prefetch_new(session);
    dwarf_prefetch_expect_functions(prefetch, binary_info(query->binary)->id);

    g_autoptr(TargetCounts) counts = g_new0(TargetCounts, 1);
    counts->counted = chain_counts_new();
    counts->is_exact = source.is_pt;
    counts->has_stacks = query->with_stacks && (source.is_pt || event->has_callchain);
    counts->target = target_new(session->image, query->binary, error);
    if (!counts->target)
        return NULL;

    if (!source.is_pt)
        counts->target->sampled = counts->counted;

    bool counted;
    if (source.is_pt)
        counted = counts_from_trace(counts, session, selection, query->function, notes, progress, error);
    else
        counted = counts_from_samples(counts, session, selection, source.event, notes, progress, error);
    return counted ? g_steal_pointer(&counts) : NULL;
}

static bool is_filled(const TargetCounts *counts)
{
    const Counters *branches = counter_store_totals(counts->counted->branches);
    for (uint32_t i = 0; i < branches->count; i++)
        if (target_instruction(counts->target, branches->items[i].to))
            return true;
    return counter_store_totals(counts->counted->ranges)->count > 0;
}

bool target_counts_check_filled(const TargetCounts *counts, Session *session, const Selection *selection,
                                GError **error)
{
    if (is_filled(counts))
        return true;

    const Recording *recording = session->recording;
    const char *name = binary_info(counts->target->binary)->name;
    const char *what = counts->is_exact ? "flow" : "usable sample";
    g_autofree char *selected = selection_describe(selection, session, ", ");
    if (*selected)
        return error_fail(error, "%s: the selection (%s) is empty: it contains no %s in %s; select more",
                          recording->path, selected, what, name);

    const char *remedy = recording->format == FORMAT_PERF_SCRIPT
                             ? "check --binary, and print the text with perf script --show-mmap-events"
                             : "choose the binary that ran with --target";
    return error_fail(error, "%s: the profile is empty: there is no %s in %s; %s", recording->path, what,
                      name, remedy);
}
