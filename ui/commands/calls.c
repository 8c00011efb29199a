// `calls`: a table of each function's latency, or a list of the calls of one function.
#include "model/calls/follow.h"
#include "model/calls/inlining.h"
#include "model/calls/latency.h"
#include "model/contexts/name_hint.h"
#include "ui/cli/arguments.h"
#include "ui/cli/request.h"
#include "ui/commands/commands.h"

#include <inttypes.h>
#include <math.h>

#define SPARKLINE_COLUMNS 16

static const char *measure_choice(size_t index, const char **meaning)
{
    if (index >= MEASURE_COUNT)
        return NULL;
    *meaning = measure_words((Measure)index);
    return measure_name((Measure)index);
}

static const char *order_choice(size_t index, const char **meaning)
{
    if (index >= LATENCY_ORDER_COUNT)
        return NULL;
    *meaning = latency_order_words((LatencyOrder)index);
    return latency_order_name((LatencyOrder)index);
}

enum {
    OPTION_FUNCTION,
    OPTION_MEASURE,
    OPTION_SORT,
};

static const Option options[] = {
    [OPTION_FUNCTION] = {"function", "NAME",
                         .help = "list each call of this function, in the order of their ends"},
    [OPTION_MEASURE] = {"measure", "WHAT",
                        "what to measure (default: elapsed, or instructions without a fine clock)",
                        .choice = measure_choice},
    [OPTION_SORT] = {"sort", "KEY", "the order of the functions (default: excess)", .choice = order_choice},
    {0},
};

// Finds which of the option's choices was given. Leaves `index` unchanged if the option was not given.
static bool read_choice(const Arguments *arguments, const Option *option, size_t *index, GError **error)
{
    const char *given = arguments_value(arguments, option->name);
    if (!given)
        return true;
    if (arguments_has(arguments, "function"))
        return error_usage(error, "--%s is for the table of functions, and does not go with --function",
                           option->name);

    g_autoptr(GString) words = g_string_new(NULL);
    for (size_t i = 0;; i++) {
        const char *meaning;
        const char *word = option->choice(i, &meaning);
        if (!word)
            break;
        if (strcmp(word, given) == 0) {
            *index = i;
            return true;
        }
        g_string_append_printf(words, "%s%s", i > 0 ? ", " : "", word);
    }
    return error_usage(error, "--%s has no '%s'; choose from %s", option->name, given, words->str);
}

static void add_duration(Table *table, bool is_known, uint64_t ns)
{
    if (is_known)
        table_duration(table, ns);
    else
        table_null(table);
}

// Describes the clock under the table, or as a warning if it is too coarse to time calls.
static void add_clock(Table *table, const Request *request, CallClock clock)
{
    g_autofree char *text = call_clock_describe(clock);
    if (clock.timing < TIMING_TICKS)
        notes_remark(request->notes, "%s", text);
    else
        table_comment(table, "%s%s", text, clock.knows_off_cpu ? "" : "; time off the CPU was not recorded");
}

// The histogram in JSON: pairs of a power of two, or 0, and the number of values from there to the next
// power.
static void append_octaves(GString *text, const Histogram *histogram)
{
    uint64_t counts[64 + 1] = {0}; // by the number of bits in a value
    for (const Bucket *bucket = histogram->buckets; bucket < histogram->buckets + histogram->bucket_count;
         bucket++)
        counts[bucket->floor ? g_bit_storage(bucket->floor) : 0] += bucket->count;

    g_string_append_c(text, '[');
    for (unsigned bits = 0; bits < G_N_ELEMENTS(counts); bits++)
        if (counts[bits] > 0)
            g_string_append_printf(text, "%s[%" PRIu64 ", %" PRIu64 "]", text->len > 1 ? ", " : "",
                                   bits ? UINT64_C(1) << (bits - 1) : 0, counts[bits]);
    g_string_append_c(text, ']');
}

static void append_sparkline(GString *text, const Histogram *histogram, Scale scale)
{
    static const char levels[] = "_.:#";
    g_autofree double *heights = histogram_heights(histogram, &scale);
    for (unsigned i = 0; i < scale.columns; i++)
        g_string_append_c(text, levels[(size_t)ceil(heights[i] * (sizeof levels - 2))]);
}

static void add_function(Table *table, const Request *request, const LatencyTable *latencies,
                         const Latency *latency)
{
    const Histogram *histogram = &latency->histogram;
    bool has_calls = histogram->count > 0;
    void (*add_figure)(Table *, bool, uint64_t) =
        latencies->measure == MEASURE_INSTRUCTIONS ? table_count_if : add_duration;

    table_text(table, latency->name);
    table_text(table,
               binary_info(image_binary(request->session->image, place_binary(latency->function)))->path);
    table_text(table, measure_name(latencies->measure));
    table_count(table, histogram->count);

    table_count(table, latency->partial);
    add_figure(table, has_calls, latency->median);
    add_figure(table, has_calls, latency->p99);
    add_figure(table, has_calls, histogram->most);
    add_figure(table, has_calls, histogram->sum);
    add_duration(table, has_calls && latencies->clock.knows_off_cpu, latency->off_cpu);
    table_count(table, latency->slow_count);
    add_figure(table, has_calls, latency->excess);
    table_count_if(table, latencies->clock.tick > 0, latencies->clock.tick);

    g_autoptr(GString) text = g_string_new(NULL);
    if (request->json)
        append_octaves(text, histogram);
    else
        append_sparkline(text, histogram, latency_table_scale(latencies, SPARKLINE_COLUMNS));
    table_verbatim(table, text->str);
    table_text(table, latency->name);
}

static bool print_functions(const Request *request, GError **error)
{
    static const Column columns[] = {
        {"function", NULL, false},    {"binary", NULL, false},
        {"measure", NULL, false},     {"calls", "CALLS", true},
        {"partial", "PARTIAL", true}, {"median", "MEDIAN", true},
        {"p99", "P99", true},         {"max", "MAX", true},
        {"total", "TOTAL", true},     {"off_cpu_ns", "OFF CPU", true},
        {"slow", "SLOW", true},       {"excess", "EXCESS", true},
        {"tick_ns", NULL, true},      {"histogram", "HISTOGRAM", false},
        {NULL, "FUNCTION", false},
    };

    CallClock clock = call_clock(request->session);
    size_t measure = call_clock_best_measure(clock), order = LATENCY_BY_EXCESS;
    if (!read_choice(request->arguments, &options[OPTION_MEASURE], &measure, error) ||
        !read_choice(request->arguments, &options[OPTION_SORT], &order, error))
        return false;

    if (!call_clock_offers(clock, (Measure)measure))
        return error_fail(error, "%s has no %s to measure %s with; try --measure instructions",
                          request->session->recording->path,
                          clock.timing == TIMING_NONE ? "clock" : "switch records",
                          measure_words((Measure)measure));

    g_autoptr(LatencyTable) latencies =
        latency_collect(request->session, request->selection, (Measure)measure, request->progress, error);
    if (!latencies)
        return false;
    latency_sort(latencies, (LatencyOrder)order);
    notes_merge(request->notes, latencies->notes);

    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns), request->json);
    for (guint i = 0; i < latencies->functions->len && !table_has_failed(table); i++)
        add_function(table, request, latencies, latencies->functions->pdata[i]);

    table_comment(table,
                  "%s per call; median and p99 are within %s; histograms run from %s to %s on a log scale",
                  measure_words(latencies->measure), HISTOGRAM_ERROR,
                  measure_quantity(latencies->measure, latencies->least).text,
                  measure_quantity(latencies->measure, latencies->most).text);
    add_clock(table, request, clock);
    return request_finish_table(request, table, error);
}

// What `calls --function` needs while it prints each call.
typedef struct {
    const Session *session;
    const char *name;
    CallClock clock;
    Table *table;
    uint64_t whole, partial;
} CallPrinter;

static void *match_name(void *data, Place function)
{
    const CallPrinter *printer = data;
    return strcmp(image_callee_name(printer->session->image, function), printer->name) == 0 ? data : NULL;
}

static void add_position(Table *table, Position position)
{
    g_autofree char *text = position_format(position);
    table_text(table, text);
}

static bool add_call(void *data, void *tag G_GNUC_UNUSED, const Call *call)
{
    static const char *const endings[] = {
        [CALL_RETURNED] = "returned", [CALL_JUMPED_OUT] = "jumped", [CALL_UNSEEN] = "unseen"};
    CallPrinter *printer = data;
    if (call->is_rest)
        return true;

    Table *table = printer->table;
    bool is_whole = call_is_whole(call);
    if (is_whole)
        printer->whole++;
    else
        printer->partial++;

    table_id(table, schedule_thread(printer->session->schedule, call->thread)->tid);
    table_time(table, call->has_start ? call->start : NO_TIME, printer->session->start_time);
    add_duration(table, is_whole && call->start != NO_TIME, call_measure(call, MEASURE_ELAPSED));
    add_duration(table, is_whole && printer->clock.knows_off_cpu, call->off_cpu);
    table_count_if(table, is_whole && !call->misses_code, call->instructions);
    table_text(table, endings[call->ending]);
    table_flag(table, is_whole);
    add_position(table, call->from);
    add_position(table, call->to);
    return !table_has_failed(table);
}

static void warn_that_it_did_not_run(const Request *request, const char *name)
{
    g_autofree char *hint =
        name_hint_for_function(request->session, request->selection, name, request->progress);
    notes_remark(request->notes, "no function named %s ran in the selection%s", name,
                 *hint ? hint : "; `ptview calls` lists those that did");
}

static bool print_calls(const Request *request, const char *name, GError **error)
{
    static const Column columns[] = {
        {"tid", "TID", true},
        {"start_ns", "START", true},
        {"duration_ns", "DURATION", true},
        {"off_cpu_ns", "OFF CPU", true},
        {"instructions", "INSTRUCTIONS", true},
        {"ending", "ENDING", false},
        {"whole", NULL, false},
        {"from", "FROM", false},
        {"to", "TO", false},
    };
    g_auto(Inlining) inlining = {0};
    if (!inlining_find(request->session, request->selection, name, &inlining, request->progress, error))
        return false;

    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns), request->json);
    CallPrinter printer = {
        .session = request->session, .name = name, .clock = call_clock(request->session), .table = table};
    CallWatcher watcher = {.data = &printer, .tag = match_name, .leave = add_call};
    if (!calls_follow(request->session, request->selection, &watcher, request->notes, request->progress,
                      error))
        return false;

    if (inlining.remark)
        notes_remark(request->notes, "%s", inlining.remark);
    else if (printer.whole + printer.partial == 0)
        warn_that_it_did_not_run(request, name);

    table_comment(table, "%s and %s partial", quantity_of(printer.whole, "whole call").text,
                  quantity_count(printer.partial).text);
    add_clock(table, request, printer.clock);
    return table_finish(table, error);
}

static bool check(const Arguments *arguments, GError **error)
{
    size_t index;
    return read_choice(arguments, &options[OPTION_MEASURE], &index, error) &&
           read_choice(arguments, &options[OPTION_SORT], &index, error);
}

static bool run(const Request *request, GError **error)
{
    if (!calls_check_source(request->session, request->selection, error))
        return false;

    const char *name = arguments_value(request->arguments, "function");
    if (name)
        return print_calls(request, name, error);
    return print_functions(request, error);
}

const Command calls_command = {
    .name = "calls",
    .summary = "how long each function's calls took, or each call of one function",
    .details =
        "Times the calls in a PT trace. A call is slow if it takes over four times its function's median, "
        "and the functions whose slow calls cost most come first. A call whose start or end was not seen is "
        "partial, and has no duration. --from and --to take the positions that --function prints, and "
        "select that call.",
    .options = options,
    .has_json = true,
    .check = check,
    .run = run,
};
