#include "model/export/llvm.h"

#include "model/export/target_sum.h"
#include "model/profile/by_line.h"
#include "model/profile/by_probe.h"
#include "model/profile/probe_contexts.h"
#include "model/profile/profile_text.h"
#include "model/text/quantity.h"

#include <inttypes.h>
#include <string.h>

#define LARGE_PROFILE_BYTES 10000000

static TargetCounts *collect(const ExportJob *job, GError **error)
{
    ExportLayout layout = job->options.layout;
    TargetCounts *counts = target_sum_collect(job, layout == LAYOUT_FLAT ? SUM_FLAT : SUM_WITH_STACKS, error);
    if (counts && !counts->has_stacks && (layout == LAYOUT_CONTEXT || layout == LAYOUT_NESTED))
        notes_remark(job->notes, "the layout is flat, since the samples have no call chains; record with -g");
    return counts;
}

static Profile *build_profile(const ExportJob *job, const TargetCounts *counts)
{
    bool by_probe = counts->target->by_probe;
    if (!counts->has_stacks && by_probe)
        return by_probe_flat(counts, job->notes);
    if (!counts->has_stacks)
        return by_line_flat(counts, job->notes);

    g_autoptr(Profile) contexts = NULL;
    if (by_probe)
        contexts =
            by_probe_contexts(counts, !job->options.no_infer_tail_calls, job->options.merge_cold, job->notes);
    else
        contexts = by_line_contexts(counts, job->options.merge_cold, job->notes);

    if (job->options.layout == LAYOUT_NESTED)
        return profile_nest(contexts);
    return g_steal_pointer(&contexts);
}

// Warns of what would cost the user speed without any message from clang.
static void add_advice(const ExportJob *job, const TargetCounts *counts, uint64_t size)
{
    if (counts->has_stacks && job->options.layout == LAYOUT_NESTED)
        notes_remark(job->notes, "clang gains little from a nested profile that no pre-inliner has shaped; "
                                 "use the default layout with --merge-cold");
    else if (counts->has_stacks && !job->options.merge_cold && size > LARGE_PROFILE_BYTES)
        notes_remark(
            job->notes,
            "the profile takes %s; --merge-cold makes it much smaller, and the optimised program as fast",
            quantity_bytes(size).text);

    if (counts->target->has_flow_discriminators)
        notes_remark(job->notes,
                     "%s has flow-sensitive discriminators, which a text profile cannot declare; convert it "
                     "with llvm-profdata merge --sample --extbinary -profile-isfs PROFILE -o OUTPUT",
                     binary_info(counts->target->binary)->name);
}

bool llvm_profile_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(TargetCounts) counts = collect(job, error);
    if (!counts)
        return false;

    g_autoptr(Profile) profile = build_profile(job, counts);
    if (profile_is_empty(profile))
        return target_fail_undescribed(counts->target, error);

    if (!progress_check(job->progress, error))
        return false;

    uint64_t size = profile_write(profile, out);
    add_advice(job, counts, size);
    return true;
}

static void write_counters(FILE *out, const Counter *counters, size_t count, const char *indent,
                           const char *separator)
{
    fprintf(out, "%s%zu\n", indent, count);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", indent, counters[i].from, separator,
                counters[i].to, counters[i].count);
}

static void write_group(FILE *out, const ContextGroup *group, const char *indent)
{
    write_counters(out, group->ranges, group->range_count, indent, "-");
    write_counters(out, group->branches, group->branch_count, indent, "->");
}

typedef struct {
    char *context;
    size_t group;
} NamedGroup;

static int compare_named_groups(const void *a, const void *b)
{
    return strcmp(((const NamedGroup *)a)->context, ((const NamedGroup *)b)->context);
}

// Writes the groups in the order of their contexts' text, which `name` appends.
static void write_named_groups(FILE *out, ContextGroups *groups,
                               void (*name)(void *data, const ContextGroup *group, GString *text), void *data)
{
    size_t count = groups->items->len;
    g_autofree NamedGroup *named = g_new(NamedGroup, count);
    for (size_t i = 0; i < count; i++) {
        GString *text = g_string_new(NULL);
        name(data, context_groups_at(groups, i), text);
        named[i] = (NamedGroup){.context = g_string_free(text, false), .group = i};
    }

    qsort(named, count, sizeof *named, compare_named_groups);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "[%s]\n", named[i].context);
        write_group(out, context_groups_at(groups, named[i].group), "  ");
        g_free(named[i].context);
    }
}

static void name_by_addresses(void *contexts, const ContextGroup *group, GString *text)
{
    const GArray *calls = probe_contexts_enter(contexts, group);
    for (guint i = 0; i < calls->len; i++)
        g_string_append_printf(text, "%s0x%" PRIx64, i ? " @ " : "", g_array_index(calls, uint64_t, i));
}

static void name_by_lines(void *names, const ContextGroup *group, GString *text)
{
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(Site));
    named_contexts_path(names, group->context, sites);
    sites_append(text, (const Site *)sites->data, sites->len);
}

bool llvm_ranges_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(TargetCounts) counts = collect(job, error);
    if (!counts)
        return false;

    if (!counts->has_stacks) {
        g_autoptr(ContextGroups) groups = context_groups_flatten(counts);
        write_group(out, context_groups_at(groups, 0), "");
    } else if (counts->target->by_probe) {
        g_autoptr(ProbeContexts) contexts = probe_contexts_new(counts, false);
        write_named_groups(out, probe_contexts_groups(contexts), name_by_addresses, contexts);
    } else {
        g_autoptr(NamedContexts) names = named_contexts_new();
        g_autoptr(ContextGroups) groups = by_line_groups(counts, names);
        write_named_groups(out, groups, name_by_lines, names);
    }
    return true;
}
