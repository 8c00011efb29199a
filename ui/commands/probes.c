// `probes`: the count of each pseudo probe.
#include "model/counters/probe_rows.h"
#include "ui/cli/arguments.h"
#include "ui/cli/table.h"
#include "ui/commands/commands.h"

static void add_row(Table *table, const ProbeRow *row, bool by_context)
{
    table_text(table, row->function);
    table_text(table, row->symbol);
    table_id(table, row->index);
    table_id(table, row->discriminator);
    table_text(table, probe_kind_name(row->kind));
    table_count_if(table, row->is_covered, row->count);
    if (by_context)
        table_text(table, row->context);
}

static bool run(const Request *request, GError **error)
{
    static const Column columns[] = {
        {"function", "FUNCTION", false}, {"symbol", NULL, false},
        {"index", "INDEX", true},        {"discriminator", "DISCRIMINATOR", true},
        {"kind", "KIND", false},         {"count", "COUNT", true},
        {"context", "CONTEXT", false},
    };

    if (request->selection->hidden->len > 0)
        return error_usage(error, "probes takes no --hide, since it gives the counts of a compiler profile");

    ProbeQuery query = {
        .target = arguments_value(request->arguments, "target"),
        .function = arguments_value(request->arguments, "function"),
        .by_context = arguments_has(request->arguments, "by-context"),
    };
    g_autoptr(GArray) rows = probe_rows_collect(request->session, request->selection, &query, request->notes,
                                                request->progress, error);
    if (!rows)
        return false;

    size_t column_count = G_N_ELEMENTS(columns) - (query.by_context ? 0 : 1);
    g_autoptr(Table) table = table_new(columns, column_count, request->json);
    for (guint i = 0; i < rows->len && !table_has_failed(table); i++)
        add_row(table, &g_array_index(rows, ProbeRow, i), query.by_context);
    return table_finish(table, error);
}

static const Option options[] = {
    {"function", "NAME", .help = "show only this function"},
    {"by-context", .help = "a row per probe and calling context"},
    {0},
};

const Command probes_command = {
    .name = "probes",
    .summary = "how often each pseudo probe was hit",
    .details =
        "Lists the pseudo probes of each function that ran in the target, with the counts that its compiler "
        "profile is made of: exact from PT, sampled from LBR. Inlined copies of a probe are summed. A count "
        "is left out where no sample or trace covers the function.",
    .options = options,
    .has_json = true,
    .reads_one_source = true,
    .run = run,
};
