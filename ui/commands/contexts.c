// `contexts`: the call tree, top-down or bottom-up.
#include "model/contexts/call_tree.h"
#include "model/text/quantity.h"
#include "ui/cli/measure.h"
#include "ui/cli/request.h"
#include "ui/commands/commands.h"

#define MAX_INDENT 40 // levels; deeper rows state their depth
#define BOTTOM_UP_DEPTH 2

static void add_node(Table *table, const CallTreeNode *node, WeightUnit unit, uint64_t whole, GString *label)
{
    g_autofree char *marks = frames_describe_marks(node->marks);
    g_string_printf(label, "%*s", 2 * (int)MIN(node->depth - 1, MAX_INDENT), "");
    if (node->depth - 1 > MAX_INDENT)
        g_string_append_printf(label, "%u: ", node->depth);
    g_string_append(label, node->name);
    if (*marks)
        g_string_append_printf(label, "  (%s)", marks);

    table_id(table, node->depth);
    table_text(table, node->plain_name);
    measure_add_cell(table, unit, node->total);
    table_text(table, quantity_percent(node->total, whole).text);
    measure_add_cell(table, unit, node->self);
    table_text(table, quantity_percent(node->self, whole).text);
    table_text(table, label->str);
    table_flag(table, node->marks & MARK_INLINED);
    table_flag(table, node->marks & MARK_TAIL_CALL);
    table_flag(table, node->marks & MARK_INTERRUPT);
    table_flag(table, node->marks & MARK_UNCERTAIN);
    table_text(table, node->name);
}

static bool print_call_tree(const Request *request, CallTree *call_tree, uint64_t max_depth, GError **error)
{
    const char *signature_key = arguments_has(request->arguments, "signatures") ? "signature" : NULL;
    const Column columns[] = {
        {"depth", NULL, true},      {"function", NULL, false},  {"total", "TOTAL", true},
        {NULL, "%", true},          {"self", "SELF", true},     {NULL, "%", true},
        {NULL, "FUNCTION", false},  {"inlined", NULL, false},   {"tail_call", NULL, false},
        {"interrupt", NULL, false}, {"uncertain", NULL, false}, {signature_key, NULL, false},
    };
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns), request->json);
    g_autoptr(GString) label = g_string_new(NULL);

    const CallTreeNode *root = call_tree_root(call_tree);
    WeightUnit unit = call_tree_unit(call_tree);
    uint64_t whole = root->total;
    for (const CallTreeNode *node = root; !table_has_failed(table);) {
        node = call_tree_next(call_tree, node, node->depth < max_depth);
        if (!node)
            break;
        add_node(table, node, unit, whole, label);
    }

    table_comment(table, "%s: %s", weight_unit_name(unit), weight_quantity(unit, whole).text);
    return request_finish_table(request, table, error);
}

static bool read_depth(const Arguments *arguments, uint64_t *depth, GError **error)
{
    // A full bottom-up tree repeats each stack once for each of its frames, so its default is shallow.
    *depth = arguments_has(arguments, "bottom-up") ? BOTTOM_UP_DEPTH : UINT32_MAX;
    return arguments_number(arguments, "depth", UINT32_MAX, depth, error);
}

static bool check(const Arguments *arguments, GError **error)
{
    uint64_t depth;
    WeightUnit unit;
    return read_depth(arguments, &depth, error) && measure_option_read(arguments, &unit, error);
}

static bool run(const Request *request, GError **error)
{
    uint64_t depth;
    CallTreeOptions options = {.splits_overloads = arguments_has(request->arguments, "signatures")};
    if (!read_depth(request->arguments, &depth, error) ||
        !measure_option_read(request->arguments, &options.unit, error))
        return false;

    g_autoptr(CallTree) top_down = call_tree_weigh(request->session, request->selection, options,
                                                   request->notes, request->progress, error);
    if (!top_down)
        return false;
    if (!arguments_has(request->arguments, "bottom-up"))
        return print_call_tree(request, top_down, depth, error);

    g_autoptr(CallTree) bottom_up = call_tree_invert(top_down);
    return print_call_tree(request, bottom_up, depth, error);
}

static const Option options[] = {
    {"bottom-up", .help = "list all functions by their own weight, each over its callers"},
    {"depth", "N", .help = "show only N levels (default: all, or 2 with --bottom-up)"},
    {"signatures", .help = "tell overloads apart by their parameters, as the explorer does"},
    MEASURE_OPTION,
    {0},
};

const Command contexts_command = {
    .name = "contexts",
    .summary = "the context tree with self and total weights",
    .details =
        "Shows the calling contexts of the selection as a tree, heaviest first, with inlined functions. The "
        "weight is instructions; for LBR, those in the sampled ranges; and samples where there are neither.",
    .options = options,
    .has_json = true,
    .reads_one_source = true,
    .check = check,
    .run = run,
};
