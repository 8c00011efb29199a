#include "model/export/target_sum.h"

#include "decode/input/software.h"
#include "model/profile/target_choice.h"
#include "model/profile/target_collect.h"
#include "model/pt/flow_stats.h"

#include <string.h>

typedef struct {
    const ExportJob *job;
    TargetSumKind kind;
    TargetCounts *sum; // NULL before the first trace
} TargetSum;

static bool have_same_code(Binary *one, Binary *other)
{
    size_t count, other_count;
    const Segment *a = binary_segments(one, &count), *b = binary_segments(other, &other_count);
    if (count != other_count)
        return false;

    for (size_t i = 0; i < count; i++)
        if (a[i].address != b[i].address || a[i].size != b[i].size ||
            memcmp(a[i].bytes, b[i].bytes, a[i].size) != 0)
            return false;
    return true;
}

// The binary with this build id, under whichever name it ran. NULL if there is none.
static Binary *find_build(const Image *image, const char *build_id)
{
    for (size_t id = 0; build_id && id < image_binary_count(image); id++) {
        Binary *binary = image_binary(image, (BinaryId)id);
        const BinaryInfo *info = binary_info(binary);
        if (info->is_mapped && g_strcmp0(info->build_id, build_id) == 0)
            return binary;
    }
    return NULL;
}

// The first trace's target, as a later trace knows it.
static Binary *find_target_again(const TargetSum *state, const ExportJob *part, GError **error)
{
    Binary *first = state->sum->target->binary;
    const BinaryInfo *wanted = binary_info(first);
    Binary *binary = find_build(part->session->image, wanted->build_id);
    if (binary)
        return binary;

    binary = target_choose(part->session, part->selection, wanted->name, NULL);
    const char *trace = part->session->recording->path, *first_trace = state->job->session->recording->path;
    if (!binary || !binary_info(binary)->is_mapped) {
        error_fail(error, "%s does not contain %s, the target in %s; leave it out", trace, wanted->name,
                   first_trace);
        return NULL;
    }

    // Without build ids only the files can tell. A missing file gets its own message later.
    const BinaryInfo *found = binary_info(binary);
    if (!wanted->build_id && !found->build_id &&
        (found->status != BINARY_FOUND || have_same_code(first, binary)))
        return binary;

    error_fail(error, "%s was recorded with another build of %s than %s; leave it out, or record it again",
               trace, wanted->name, first_trace);
    return NULL;
}

static bool check_is_pt(const ExportJob *part, GError **error)
{
    Source source;
    if (!session_source(part->session, part->selection, &source, error))
        return false;
    if (!source.is_pt)
        return error_fail(error,
                          "%s has samples, which cannot show that code did not run; --format %s needs a PT "
                          "trace, as from ptview record",
                          part->session->recording->path, part->options.format->name);
    return true;
}

static bool check_same_kind(const TargetSum *state, const ExportJob *part, const TargetCounts *counts,
                            GError **error)
{
    const char *trace = part->session->recording->path, *first_trace = state->job->session->recording->path;
    if (counts->is_exact != state->sum->is_exact)
        return error_fail(
            error, "%s is a PT trace and %s has samples, so their counts cannot be added; export them apart",
            counts->is_exact ? trace : first_trace, counts->is_exact ? first_trace : trace);
    if (counts->has_stacks != state->sum->has_stacks)
        return error_fail(error, "%s has call chains and %s has none; add them with --layout flat",
                          counts->has_stacks ? trace : first_trace, counts->has_stacks ? first_trace : trace);
    return true;
}

// Coverage must know of every loss, even one between two stretches of flow, which counting does not meet.
// Counting has judged the gaps of missing code, since those of a kernel hide nothing.
static bool find_lost_trace(const ExportJob *part, TargetCounts *counts, GError **error)
{
    const Recording *recording = part->session->recording;
    if (recording->software && recording->software->lacks_start)
        notes_remark(part->notes,
                     "%s has only the end of its run, so code with a count of 0 may have run before",
                     recording->path);

    g_autoptr(FlowStats) stats = flow_stats_collect(part->session, part->selection, part->progress, error);
    if (!stats)
        return false;

    for (GapCause cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        if (cause != GAP_MISSING_CODE && stats->gaps[cause] > 0)
            counts->has_gaps = true;
    return true;
}

static bool add_trace(void *data, const ExportJob *part, GError **error)
{
    TargetSum *state = data;
    if (state->kind == SUM_EXACT && !check_is_pt(part, error))
        return false;

    TargetQuery query = {.with_stacks = state->kind == SUM_WITH_STACKS};
    if (state->sum)
        query.binary = find_target_again(state, part, error);
    else
        query.binary = target_choose(part->session, part->selection, part->options.target, error);
    if (!query.binary)
        return false;

    g_autoptr(TargetCounts) counts =
        target_counts_collect(part->session, part->selection, &query, part->notes, part->progress, error);
    if (!counts)
        return false;
    if (state->kind == SUM_EXACT && !find_lost_trace(part, counts, error))
        return false;
    if (!target_counts_check_filled(counts, part->session, part->selection, NULL))
        export_note_empty_trace(part);

    if (!state->sum) {
        state->sum = g_steal_pointer(&counts);
        return true;
    }
    if (!check_same_kind(state, part, counts, error))
        return false;
    target_counts_add(state->sum, counts);
    return true;
}

TargetCounts *target_sum_collect(const ExportJob *job, TargetSumKind kind, GError **error)
{
    TargetSum state = {.job = job, .kind = kind};
    bool counted = export_each_trace(job, add_trace, &state, error);
    g_autoptr(TargetCounts) sum = state.sum;
    if (!counted || !target_counts_check_filled(sum, job->session, job->selection, error))
        return NULL;

    progress_begin(job->progress, "writing", 0);
    return g_steal_pointer(&sum);
}
