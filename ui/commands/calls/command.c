// `calls`: a table of each function's latency, or a list of the calls of one function.
#include "model/calls/follow.h"
#include "model/calls/latency.h"
#include "model/contexts/short_names.h"
#include "model/stacks/overloads.h"
#include "ui/cli/arguments.h"
#include "ui/commands/calls/compare.h"
#include "ui/commands/calls/list.h"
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
    OPTION_SLOWEST,
    OPTION_COMPARE,
    OPTION_CALL,
    OPTION_AGAINST,
};

static const Option options[] = {
    [OPTION_FUNCTION] = {"function", "NAME",
                         .help = "list each call of this function, in the order of their ends"},
    [OPTION_MEASURE] = {"measure", "WHAT",
                        "what to measure (default: elapsed, or instructions without a fine clock)",
                        .choice = measure_choice},
    [OPTION_SORT] = {"sort", "KEY", "the order of the functions (default: excess)", .choice = order_choice},
    [OPTION_SLOWEST] = {"slowest", "N", .help = "with --function, list only the N slowest calls"},
    [OPTION_COMPARE] = {"compare", .help = "with --function, compare the slowest call with a typical one"},
    [OPTION_CALL] = {"call", "POSITION",
                     .help = "with --compare, take the call that starts here for the slowest"},
    [OPTION_AGAINST] = {"against", "POSITION",
                        .help = "with --compare, take the call that starts here for the typical one"},
    {0},
};

// Finds which of the option's choices was given. Leaves `index` unchanged if the option was not given.
static bool read_choice(const Arguments *arguments, const Option *option, size_t *index, GError **error)
{
    const char *given = arguments_value(arguments, option->name);
    if (!given)
        return true;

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
        latencies->measure == MEASURE_INSTRUCTIONS ? table_count_if : calls_add_duration;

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
    calls_add_duration(table, has_calls && latencies->clock.knows_off_cpu, latency->off_cpu);
    calls_add_duration(table, has_calls && latencies->clock.timing != TIMING_NONE, latency->parked);
    table_count(table, latency->slow_count);
    add_figure(table, has_calls, latency->excess);
    table_count_if(table, latencies->clock.tick > 0, latencies->clock.tick);

    g_autoptr(GString) text = g_string_new(NULL);
    if (request->json)
        append_octaves(text, histogram);
    else
        append_sparkline(text, histogram, latency_table_scale(latencies, SPARKLINE_COLUMNS));
    table_verbatim(table, text->str);
    table_text(table, latency->label);
    table_text(table, overload_signature(request->session->image, latency->function));
}

static bool print_functions(const Request *request, Measure measure, GError **error)
{
    static const Column columns[] = {
        {"function", NULL, false},
        {"binary", NULL, false},
        {"measure", NULL, false},
        {"calls", "CALLS", true},
        {"partial", "PARTIAL", true},
        {"median", "MEDIAN", true},
        {"p99", "P99", true},
        {"max", "MAX", true},
        {"total", "TOTAL", true},
        {"off_cpu_ns", "OFF CPU", true},
        {"parked_ns", NULL, true},
        {"slow", "SLOW", true},
        {"excess", "EXCESS", true},
        {"tick_ns", NULL, true},
        {"histogram", "HISTOGRAM", false},
        {NULL, "FUNCTION", false},
        {"signature", NULL, false},
    };

    size_t order = LATENCY_BY_EXCESS;
    if (!read_choice(request->arguments, &options[OPTION_SORT], &order, error))
        return false;

    g_autoptr(LatencyTable) latencies =
        latency_collect(request->session, request->selection, measure, request->progress, error);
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
    calls_add_clock(table, request, latencies->clock);
    return request_finish_table(request, table, error);
}

static bool check(const Arguments *arguments, GError **error)
{
    bool has_function = arguments_has(arguments, "function");
    bool has_slowest = arguments_has(arguments, "slowest"), has_compare = arguments_has(arguments, "compare");
    if ((has_slowest || has_compare) && !has_function)
        return error_usage(error, "--%s needs --function NAME", has_slowest ? "slowest" : "compare");
    if (has_slowest && has_compare)
        return error_usage(error, "give either --slowest or --compare");
    if (has_function && arguments_has(arguments, "sort"))
        return error_usage(error, "--sort is for the table of functions, and does not go with --function");
    if (has_function && arguments_has(arguments, "measure") && !has_slowest && !has_compare)
        return error_usage(error,
                           "--measure does not go with --function, except with --slowest or --compare");

    size_t index;
    uint64_t slowest;
    return calls_check_comparison(arguments, error) &&
           read_choice(arguments, &options[OPTION_MEASURE], &index, error) &&
           read_choice(arguments, &options[OPTION_SORT], &index, error) &&
           arguments_number(arguments, "slowest", INT32_MAX, &slowest, error);
}

static bool run(const Request *request, GError **error)
{
    if (!calls_check_source(request->session, request->selection, error))
        return false;

    CallClock clock = call_clock(request->session);
    size_t measure = call_clock_best_measure(clock);
    uint64_t slowest = 0;
    if (!read_choice(request->arguments, &options[OPTION_MEASURE], &measure, error) ||
        !arguments_number(request->arguments, "slowest", INT32_MAX, &slowest, error))
        return false;
    if (!call_clock_offers(clock, (Measure)measure))
        return error_fail(error, "%s has no %s to measure %s with; try --measure instructions",
                          request->session->recording->path,
                          clock.timing == TIMING_NONE ? "clock" : "switch records",
                          measure_words((Measure)measure));

    const char *name = arguments_value(request->arguments, "function");
    if (!name)
        return print_functions(request, (Measure)measure, error);

    name = short_name_expand(request->session, request->selection, name, request->notes, request->progress);
    if (arguments_has(request->arguments, "compare"))
        return calls_print_comparison(request, name, (Measure)measure, error);
    return calls_print_list(request, name, slowest, (Measure)measure, error);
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
