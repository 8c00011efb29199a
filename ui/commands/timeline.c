// `timeline`: every call, in the order of their starts.
#include "model/calls/clock.h"
#include "model/calls/follow.h"
#include "model/stacks/overloads.h"
#include "model/timeline/call_list.h"
#include "ui/cli/call_limits.h"
#include "ui/cli/output.h"
#include "ui/cli/request.h"
#include "ui/commands/commands.h"

// Deeper calls are told apart only by the DEPTH column.
#define MOST_INDENTED 40

typedef struct {
    const char *plain, *label;
} FunctionNames;

typedef struct {
    const Session *session;
    CallClock clock;
    bool json;
    Table *table;
    GHashTable *names; // function -> FunctionNames
    GString *text;
} TimelinePrinter;

static const FunctionNames *names_of(TimelinePrinter *printer, Place function)
{
    FunctionNames *names = g_hash_table_lookup(printer->names, GSIZE_TO_POINTER(function));
    if (!names) {
        const Image *image = printer->session->image;
        names = g_new(FunctionNames, 1);
        *names = (FunctionNames){.plain = image_callee_name(image, function),
                                 .label = overload_label(image, function)};
        g_hash_table_insert(printer->names, GSIZE_TO_POINTER(function), names);
    }
    return names;
}

static void add_duration(Table *table, bool is_known, uint64_t ns)
{
    if (is_known)
        table_duration(table, ns);
    else
        table_null(table);
}

static void add_position(Table *table, Position position)
{
    g_autofree char *text = position_format(position);
    table_text(table, text);
}

static const char *indented_name(TimelinePrinter *printer, const Call *call, uint32_t depth)
{
    output_indent(printer->text, MIN(depth, MOST_INDENTED), names_of(printer, call->function)->label);
    const char *remark = call_remark(call);
    if (remark)
        g_string_append_printf(printer->text, "  (%s)", remark);
    if (call->in_recorder > 0)
        g_string_append_printf(printer->text, "  (%s in the recorder)",
                               quantity_duration(call->in_recorder).text);
    return printer->text->str;
}

static bool add_call(void *data, const Call *call, uint32_t depth)
{
    TimelinePrinter *printer = data;
    Table *table = printer->table;
    bool is_timed = call->start != NO_TIME;

    table_id(table, schedule_thread(printer->session->schedule, call->thread)->tid);
    table_time(table, call->start, printer->session->start_time);
    add_duration(table, is_timed, call_measure(call, MEASURE_ELAPSED));
    add_duration(table, is_timed && printer->clock.knows_off_cpu, call->off_cpu);
    table_count(table, call->instructions);
    table_count(table, depth);
    table_text(table, printer->json ? names_of(printer, call->function)->plain
                                    : indented_name(printer, call, depth));

    if (printer->json) {
        table_text(table, names_of(printer, call->function)->label);
        table_count(table, call->in_recorder);
        table_flag(table, call_is_whole(call));
        table_flag(table, call->is_resumed);
        table_flag(table, call->parks);
        add_position(table, call->from);
        add_position(table, call->to);
    }
    return !table_has_failed(table);
}

static bool check(const Arguments *arguments, GError **error)
{
    CallLimits limits;
    return call_limits_read(arguments, &limits, error);
}

static bool run(const Request *request, GError **error)
{
    enum {
        TEXT_COLUMNS = 7
    };
    static const Column columns[] = {
        {"tid", "TID", true},
        {"start_ns", "START", true},
        {"duration_ns", "DURATION", true},
        {"off_cpu_ns", "OFF CPU", true},
        {"instructions", "INSTRUCTIONS", true},
        {"depth", "DEPTH", true},
        {"function", "FUNCTION", false},
        {"signature", NULL, false},
        {"in_recorder_ns", NULL, true},
        {"whole", NULL, false},
        {"resumed", NULL, false},
        {"parks", NULL, false},
        {"from", NULL, false},
        {"to", NULL, false},
    };
    CallList list = {.budget = CALL_LIST_BUDGET, .visit = add_call};
    if (!calls_check_source(request->session, request->selection, error) ||
        !call_limits_read(request->arguments, &list.limits, error) ||
        !call_limits_check(list.limits, request->session, error))
        return false;

    g_autoptr(Table) table =
        table_new(columns, request->json ? G_N_ELEMENTS(columns) : TEXT_COLUMNS, request->json);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GString) text = g_string_new(NULL);
    TimelinePrinter printer = {.session = request->session,
                               .clock = call_clock(request->session),
                               .json = request->json,
                               .table = table,
                               .names = names,
                               .text = text};
    list.data = &printer;
    if (!call_list_run(request->session, request->selection, &list, request->notes, request->progress, error))
        return false;

    g_autofree char *clock = call_clock_describe(printer.clock);
    if (printer.clock.timing < TIMING_TICKS)
        notes_remark(request->notes, "%s", clock);
    else
        table_comment(table, "%s", clock);

    if (table_row_count(table) == 0 && list.limits.min_duration > 0) {
        notes_remark(request->notes, "no call took as long as --min-duration");
        return table_finish(table, error);
    }
    return request_finish_table(request, table, error);
}

static const Option options[] = {
    {"depth", "N", .help = DEPTH_HELP},
    {"min-duration", "TIME", .help = MIN_DURATION_HELP},
    {0},
};

const Command timeline_command = {
    .name = "timeline",
    .summary = "what was called, in order, and for how long",
    .details =
        "Lists the calls and system calls of a PT trace, thread after thread, in the order of their starts. "
        "Of a call whose start or end was not seen, the figures cover the part that was.",
    .options = options,
    .has_json = true,
    .check = check,
    .run = run,
};
