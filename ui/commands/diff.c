// `diff`: what changed between two recordings, as a table or in the explorer.
#include "model/diff/diff.h"
#include "ui/cli/measure.h"
#include "ui/cli/meter.h"
#include "ui/cli/request.h"
#include "ui/commands/commands.h"
#include "ui/explorer/explorer.h"

#include <unistd.h>

// A function that was called in both runs is neither new nor gone, even if it waited in only one.
static char *describe_ratio(const DiffRow *row)
{
    if (row->old_calls > 0 && row->new_calls > 0 && (row->old_weight == 0) != (row->new_weight == 0))
        return g_strdup(row->old_weight == 0 ? "from 0" : "to 0");
    return weight_describe_ratio(row->old_weight, row->new_weight);
}

static void add_row(Table *table, const Diff *diff, const DiffRow *row, bool by_context)
{
    g_autofree char *change = weight_describe_change(diff->unit, row->old_weight, row->new_weight);
    g_autofree char *ratio = describe_ratio(row);
    g_autofree char *context = by_context ? diff_row_context(row) : NULL;

    table_text(table, row->plain_name);
    table_text(table, change);
    table_text(table, ratio);
    measure_add_cell(table, diff->unit, row->old_weight);
    measure_add_cell(table, diff->unit, row->new_weight);
    table_count_if(table, diff->has_calls, row->old_calls);
    table_count_if(table, diff->has_calls, row->new_calls);
    table_text(table, by_context ? context : row->name);
    table_text(table, row->name);
}

static bool print_diff(const Request *request, const Diff *diff, bool by_context, GError **error)
{
    const Column columns[] = {
        {"function", NULL, false},
        {NULL, "CHANGE", true},
        {NULL, "%", true},
        {"old", "OLD", true},
        {"new", "NEW", true},
        {"old_calls", "OLD CALLS", true},
        {"new_calls", "NEW CALLS", true},
        {by_context ? "context" : NULL, by_context ? "CONTEXT" : "FUNCTION", false},
        {"signature", NULL, false},
    };
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns), request->json);
    for (guint i = 0; i < diff->rows->len && !table_has_failed(table); i++)
        add_row(table, diff, diff->rows->pdata[i], by_context);

    g_autofree char *ratio = weight_describe_ratio(diff->old_total, diff->new_total);
    table_comment(table, "%s: from %s to %s (%s)", weight_unit_name(diff->unit),
                  weight_quantity(diff->unit, diff->old_total).text,
                  weight_quantity(diff->unit, diff->new_total).text, ratio);
    return request_finish_table(request, table, error);
}

static bool check(const Arguments *arguments, GError **error)
{
    WeightUnit unit;
    return measure_option_read(arguments, &unit, error);
}

static bool run(const Request *request, GError **error)
{
    DiffOptions options = {.by_context = arguments_has(request->arguments, "by-context")};
    g_autoptr(Notes) old_notes = notes_new();
    g_autoptr(Notes) new_notes = notes_new();
    g_auto(OpenTrace) opened = {0};
    if (!measure_option_read(request->arguments, &options.unit, error) ||
        !request_open_trace(request, 1, &opened, new_notes, error))
        return false;

    if (!request->json && !options.by_context && isatty(STDOUT_FILENO)) {
        meter_stop();
        Invocation invocation = {.opened_with = request->opened_with,
                                 .target = arguments_value(request->arguments, "target"),
                                 .old_session = request->session,
                                 .old_selection = request->selection,
                                 .unit = options.unit};
        return explorer_run(opened.session, opened.selection, &invocation, error);
    }

    DiffSide old = {.session = request->session, .selection = request->selection, .notes = old_notes};
    DiffSide new = {.session = opened.session, .selection = opened.selection, .notes = new_notes};
    g_autoptr(Diff) diff = diff_collect(&old, &new, options, request->progress, error);
    image_add_notes(new.session->image, new_notes);
    diff_add_notes(request->notes, old_notes, old.session);
    diff_add_notes(request->notes, new_notes, new.session);
    if (!diff)
        return false;
    return print_diff(request, diff, options.by_context, error);
}

static const Option options[] = {
    {"by-context", .help = "a row per calling context, not per function"},
    MEASURE_OPTION,
    {0},
};

const Command diff_command = {
    .name = "diff",
    .traces = TRACES_TWO,
    .summary = "what changed between two recordings",
    .details =
        "Lists each function's own weight and calls in both recordings, the largest change first. "
        "Functions are matched by name, so the recordings may be of different builds. On a terminal, and "
        "without --json or --by-context, it opens the explorer's Contexts view, coloured by change.",
    .options = options,
    .has_json = true,
    .reads_one_source = true,
    .check = check,
    .run = run,
};
