#include "model/profile/target_counts.h"

#include "model/open/selection_text.h"
#include "model/profile/from_samples.h"
#include "model/profile/from_trace.h"
#include "model/profile/target_choice.h"
#include "unwind/lbr/unwinder.h"

static bool check_event(const Recording *recording, const Event *event, GError **error)
{
    if (event_has_ranges(event))
        return true;
    const char *lack = !event->has_branches ? "have no branch stacks"
                       : event->branches_are_stack
                           ? "hold open calls (--call-graph lbr), not the latest branches"
                           : "hold only some kinds of branch";
    return error_fail(
        error,
        "%s: the samples of %s %s, so they do not tell which code ran; record with perf record -b, "
        "or with -e intel_pt//u",
        recording->path, event->name, lack);
}

TargetCounts *target_counts_collect(Session *session, const Selection *selection, const TargetQuery *query,
                                    Notes *notes, Progress *progress, GError **error)
{
    Source source;
    if (!session_source(session, selection, &source, error))
        return NULL;
    const Event *event =
        source.is_pt ? NULL : &g_array_index(session->recording->events, Event, source.event);
    if ((event && !check_event(session->recording, event, error)) ||
        !target_check(session, query->binary, error))
        return NULL;

    g_autoptr(TargetCounts) counts = g_new0(TargetCounts, 1);
    counts->counted = counted_tree_new();
    counts->is_exact = source.is_pt;
    counts->has_stacks = query->with_stacks && (!event || event->has_callchain);
    if (!(counts->target = target_new(session->image, query->binary, error)))
        return NULL;
    bool ok = event ? counts_from_samples(counts, session, selection, source.event, notes, progress, error)
                    : counts_from_trace(counts, session, selection, query->function, notes, progress, error);
    return ok ? g_steal_pointer(&counts) : NULL;
}

void target_counts_free(TargetCounts *counts)
{
    if (!counts)
        return;
    counted_tree_free(counts->counted);
    target_free(counts->target);
    g_free(counts);
}

static bool is_filled(const TargetCounts *counts)
{
    const Counters *branches = counts->counted->branches;
    for (uint32_t i = 0; i < branches->count; i++)
        if (target_op(counts->target, branches->items[i].to))
            return true;
    return counts->counted->ranges->count > 0;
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
        return error_fail(error, "%s: the selection (%s) is empty: it holds no %s in %s; select more",
                          recording->path, selected, what, name);
    const char *remedy = recording->format == FORMAT_PERF_SCRIPT
                             ? "check --binary, and print the text with perf script --show-mmap-events"
                             : "choose the binary that ran with --target";
    return error_fail(error, "%s: the profile is empty: there is no %s in %s; %s", recording->path, what,
                      name, remedy);
}

void context_sites(const ContextTree *tree, ContextId context, GArray *sites)
{
    guint depth = 0;
    for (ContextId at = context; at != ROOT_CONTEXT; at = tree->contexts[at].parent)
        depth++;
    g_array_set_size(sites, depth);
    for (ContextId at = context; at != ROOT_CONTEXT; at = tree->contexts[at].parent)
        g_array_index(sites, uint64_t, --depth) = place_address(tree->contexts[at].site);
}
