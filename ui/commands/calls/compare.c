#include "ui/commands/calls/compare.h"

#include "model/calls/comparison.h"
#include "model/calls/follow.h"
#include "model/calls/latency.h"
#include "model/stacks/overloads.h"

#include <inttypes.h>

#define TEXT_BLOCKS 10 // JSON has all

typedef struct {
    const char *kind, *name;
    const char *source; // FILE:LINE, or NULL
    const char *label;  // for text
    uint32_t depth;
    const Cost *costs;
    Position first;
    bool has_times;
} ComparisonRow;

static const char *const choosing_options[SIDE_COUNT] = {[SIDE_THIS] = "call", [SIDE_TYPICAL] = "against"};

static const Column columns[] = {
    {"kind", NULL, false},
    {"depth", NULL, true},
    {"function", NULL, false},
    {"source", NULL, false},
    {"extra", "EXTRA", true},
    {"elapsed_ns", "ELAPSED", true},
    {"typical_elapsed_ns", "TYPICAL", true},
    {"off_cpu_ns", "OFF CPU", true},
    {"typical_off_cpu_ns", NULL, true},
    {"calls", "CALLS", true},
    {"typical_calls", "TYPICAL", true},
    {"instructions", "INSTRUCTIONS", true},
    {"typical_instructions", "TYPICAL", true},
    {"first", NULL, false},
    {NULL, "FUNCTION", false},
};

static void add_growth(Table *table, bool json, Measure measure, int64_t growth)
{
    g_autofree char *text = json ? g_strdup_printf("%" PRId64, growth)
                                 : g_strconcat(growth < 0 ? "-" : "+",
                                               measure_quantity(measure, (uint64_t)ABS(growth)).text, NULL);
    table_verbatim(table, text);
}

static void add_row(Table *table, const Request *request, CallClock clock, Measure measure,
                    const ComparisonRow *row)
{
    table_text(table, row->kind);
    table_id(table, row->depth);
    table_text(table, row->name);
    table_text(table, row->source);
    add_growth(table, request->json, measure, cost_growth(row->costs, measure));

    for (Side side = 0; side < SIDE_COUNT; side++)
        calls_add_duration(table, row->has_times && clock.timing != TIMING_NONE, row->costs[side].elapsed);
    for (Side side = 0; side < SIDE_COUNT; side++)
        calls_add_duration(table, row->has_times && clock.knows_off_cpu, row->costs[side].off_cpu);
    for (Side side = 0; side < SIDE_COUNT; side++)
        table_count(table, row->costs[side].calls);
    for (Side side = 0; side < SIDE_COUNT; side++)
        table_count(table, row->costs[side].instructions);

    if (row->costs[SIDE_THIS].instructions > 0)
        calls_add_position(table, row->first);
    else
        table_null(table);
    table_text(table, row->label);
}

static void describe_call(Table *table, const Session *session, const char *which, const Call *call)
{
    g_autofree char *from = position_format(call->from), *to = position_format(call->to);
    table_comment(table, "%s call: tid %" PRId32 ", --from %s --to %s", which,
                  schedule_thread(session->schedule, call->thread)->tid, from, to);
}

static bool is_chosen(const Request *request, Side side)
{
    return arguments_has(request->arguments, choosing_options[side]);
}

static void add_comparison(Table *table, const Request *request, const LatencyTable *latencies,
                           const Comparison *comparison)
{
    describe_call(table, request->session, is_chosen(request, SIDE_THIS) ? "this" : "the slowest",
                  &comparison->calls[SIDE_THIS]);
    describe_call(table, request->session,
                  is_chosen(request, SIDE_TYPICAL) ? "in place of a typical" : "a typical",
                  &comparison->calls[SIDE_TYPICAL]);
    for (guint i = 0; i < comparison->callees->len; i++) {
        const CalleeRow *callee = &g_array_index(comparison->callees, CalleeRow, i);
        g_autofree char *label = g_strdup_printf("%*s%s", 2 * (int)callee->depth, "", callee->label);
        ComparisonRow row = {.kind = "callee",
                             .name = callee->name,
                             .label = label,
                             .depth = callee->depth,
                             .costs = callee->costs,
                             .first = callee->first,
                             .has_times = true};
        add_row(table, request, latencies->clock, latencies->measure, &row);
    }

    guint count = request->json ? comparison->blocks->len : MIN(comparison->blocks->len, TEXT_BLOCKS);
    if (count > 0)
        table_comment(table, "blocks that ran more, by extra instructions (%u of %u)", count,
                      comparison->blocks->len);
    for (guint i = 0; i < count; i++) {
        const BlockRow *block = &g_array_index(comparison->blocks, BlockRow, i);
        g_autofree char *source = block->file ? g_strdup_printf("%s:%u", block->file, block->line) : NULL;
        g_autofree char *base = source ? g_path_get_basename(source) : NULL;
        g_autofree char *label = g_strjoin(" ", block->name, base, NULL);
        ComparisonRow row = {.kind = "block",
                             .name = block->name,
                             .source = source,
                             .label = label,
                             .costs = block->costs,
                             .first = block->first};
        add_row(table, request, latencies->clock, MEASURE_INSTRUCTIONS, &row);
    }
}

// Of the functions with that name, the one with the slowest call; NULL if none was called.
static const Latency *find_function(const Image *image, const LatencyTable *latencies, const char *name)
{
    const Latency *found = NULL;
    for (guint i = 0; i < latencies->functions->len; i++) {
        const Latency *latency = latencies->functions->pdata[i];
        if (overload_is_named(image, latency->function, name) &&
            (!found || latency->histogram.most > found->histogram.most))
            found = latency;
    }
    return found;
}

bool calls_check_comparison(const Arguments *arguments, GError **error)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const char *option = choosing_options[side], *text = arguments_value(arguments, option);
        Position position;
        if (text && !arguments_has(arguments, "compare"))
            return error_usage(error, "--%s needs --compare", option);
        if (text && !position_parse(text, &position))
            return error_usage(error, "--%s '%s' is not a position; --function lists them under FROM", option,
                               text);
    }
    return true;
}

typedef struct {
    const Image *image;
    const char *name;
    Position from;
    Call *call;
    bool is_found;
} CallChoice;

static void *tag_named(void *data, Place function)
{
    const CallChoice *choice = data;
    return overload_is_named(choice->image, function, choice->name) ? data : NULL;
}

static bool try_call(void *data, G_GNUC_UNUSED void *tag, const Call *call)
{
    CallChoice *choice = data;
    choice->is_found = call_is_whole(call) && position_equal(call->from, choice->from);
    if (choice->is_found)
        *choice->call = *call;
    return !choice->is_found;
}

// Replaces `call` if the side's option chooses another.
static bool choose_call(const Request *request, const char *name, Side side, Call *call, GError **error)
{
    const char *text = arguments_value(request->arguments, choosing_options[side]);
    CallChoice choice = {.image = request->session->image, .name = name, .call = call};
    if (!text || !position_parse(text, &choice.from))
        return true;

    g_autoptr(Notes) repeated = notes_new();
    CallWatcher watcher = {.data = &choice,
                           .tag = tag_named,
                           .leave = try_call,
                           .with_system_calls = true,
                           .joins_parked = true};
    if (!calls_follow(request->session, request->selection, &watcher, repeated, request->progress, error))
        return false;
    if (!choice.is_found)
        return error_fail(error, "--%s: no whole call of %s starts at %s; --function lists them under FROM",
                          choosing_options[side], name, text);
    return true;
}

static Comparison *compare(const Request *request, const char *name, const Latency *latency, Measure measure,
                           GError **error)
{
    Call call = g_array_index(latency->slowest, Call, 0), typical = latency->typical;
    if (!choose_call(request, name, SIDE_THIS, &call, error) ||
        !choose_call(request, name, SIDE_TYPICAL, &typical, error))
        return NULL;

    if (call.function != typical.function) {
        error_fail(error,
                   "the two calls are of different functions named %s; give the parameters too, as in '%s'",
                   name, overload_signature(request->session->image, call.function));
        return NULL;
    }
    return comparison_new(request->session, request->selection, &call, &typical, measure, request->progress,
                          error);
}

bool calls_print_comparison(const Request *request, const char *name, Measure measure, GError **error)
{
    g_autoptr(LatencyTable) latencies =
        latency_collect(request->session, request->selection, measure, request->progress, error);
    if (!latencies)
        return false;
    notes_merge(request->notes, latencies->notes);

    const Latency *latency = find_function(request->session->image, latencies, name);
    if (!latency && !calls_explain_name(request, name, false, error))
        return false;
    if (latency && latency->slowest->len == 0)
        notes_remark(request->notes, "no call of %s was seen from its start to its end", name);

    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns), request->json);
    if (latency && latency->slowest->len > 0) {
        g_autoptr(Comparison) comparison = compare(request, name, latency, measure, error);
        if (!comparison)
            return false;
        add_comparison(table, request, latencies, comparison);
    }

    calls_add_clock(table, request, latencies->clock);
    return table_finish(table, error);
}
