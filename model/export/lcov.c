// The format is described in geninfo(1).
#include "model/export/lcov.h"

#include "model/export/target_sum.h"
#include "model/profile/coverage.h"
#include "model/text/escape.h"

#include <inttypes.h>

// A comma would end the name.
static void append_name(GString *text, const char *name)
{
    escape_append_reserving(text, name, ",");
    g_string_append_c(text, '\n');
}

static void append_functions(GString *text, const GArray *functions)
{
    for (guint i = 0; i < functions->len; i++) {
        const CoveredFunction *function = &g_array_index(functions, CoveredFunction, i);
        g_string_append_printf(text, "FN:%" PRIu32 ",", function->line);
        append_name(text, function->name);
    }

    guint hit = 0;
    for (guint i = 0; i < functions->len; i++) {
        const CoveredFunction *function = &g_array_index(functions, CoveredFunction, i);
        g_string_append_printf(text, "FNDA:%" PRIu64 ",", function->calls);
        append_name(text, function->name);
        if (function->calls > 0)
            hit++;
    }
    g_string_append_printf(text, "FNF:%u\nFNH:%u\n", functions->len, hit);
}

// Each branch instruction of a line is a block with two outcomes: 0 falls through, and 1 jumps.
static void append_branches(GString *text, const GArray *branches)
{
    guint hit = 0, block = 0;
    for (guint i = 0; i < branches->len; i++) {
        const CoveredBranch *branch = &g_array_index(branches, CoveredBranch, i);
        block = i > 0 && branch[-1].line == branch->line ? block + 1 : 0;

        uint64_t outcomes[] = {branch->runs - branch->taken, branch->taken};
        for (guint outcome = 0; outcome < G_N_ELEMENTS(outcomes); outcome++) {
            g_string_append_printf(text, "BRDA:%" PRIu32 ",%u,%u,", branch->line, block, outcome);
            if (branch->runs > 0)
                g_string_append_printf(text, "%" PRIu64 "\n", outcomes[outcome]);
            else
                g_string_append(text, "-\n");
            if (outcomes[outcome] > 0)
                hit++;
        }
    }
    g_string_append_printf(text, "BRF:%u\nBRH:%u\n", 2 * branches->len, hit);
}

static void append_lines(GString *text, const GArray *lines)
{
    guint hit = 0;
    for (guint i = 0; i < lines->len; i++) {
        const CoveredLine *line = &g_array_index(lines, CoveredLine, i);
        g_string_append_printf(text, "DA:%" PRIu32 ",%" PRIu64 "\n", line->line, line->count);
        if (line->count > 0)
            hit++;
    }
    g_string_append_printf(text, "LF:%u\nLH:%u\n", lines->len, hit);
}

static void write_file(FILE *out, const CoveredFile *file)
{
    g_autoptr(GString) text = g_string_new("TN:\nSF:");
    escape_append(text, file->path);
    g_string_append_c(text, '\n');

    append_functions(text, file->functions);
    append_branches(text, file->branches);
    append_lines(text, file->lines);
    g_string_append(text, "end_of_record\n");
    fwrite(text->str, 1, text->len, out);
}

bool lcov_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(TargetCounts) counts = target_sum_collect(job, SUM_EXACT, error);
    if (!counts)
        return false;

    g_autoptr(FlatCounts) flat = flat_counts_new(counts);
    g_autoptr(GPtrArray) files = coverage_collect(flat);
    if (files->len == 0)
        return target_fail_without_lines(counts->target, error);
    if (!progress_check(job->progress, error))
        return false;

    if (counts->has_gaps)
        notes_remark(job->notes,
                     "the trace has gaps or an address filter, so code with a count of 0 may have run");
    for (guint i = 0; i < files->len && !ferror(out); i++)
        write_file(out, files->pdata[i]);
    return true;
}
