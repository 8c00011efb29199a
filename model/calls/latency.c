#include "model/calls/latency.h"

#include "decode/hash.h"
#include "decode/sorted.h"
#include "model/calls/follow.h"
#include "model/stacks/overloads.h"

enum {
    SLOW_FACTOR = 4,
    SAMPLED_CALLS = 15,
};

// A latency while it is being collected.
typedef struct {
    Latency latency;
    uint64_t threshold; // what a call must exceed to join a full list of the slowest calls
    Histogram at_least; // of call_measure_at_least(), where the clock's steps are uneven
    GArray *sample;     // Call: drawn evenly from all, to find a typical one
} LatencyBuilder;

typedef struct {
    const Image *image;
    LatencyTable *table;
    GHashTable *builders; // LatencyBuilder, by function
} Collector;

static void builder_free(void *data)
{
    LatencyBuilder *builder = data;
    histogram_clear(&builder->latency.histogram);
    histogram_clear(&builder->at_least);
    g_array_unref(builder->latency.slowest);
    g_clear_pointer(&builder->sample, g_array_unref);
    g_free(builder);
}

static void *find_builder(void *data, Place function)
{
    Collector *collector = data;
    LatencyBuilder *builder = g_hash_table_lookup(collector->builders, GSIZE_TO_POINTER(function));
    if (builder)
        return builder;

    builder = g_new0(LatencyBuilder, 1);
    builder->latency.function = function;
    builder->latency.name = image_callee_name(collector->image, function);
    builder->latency.slowest = g_array_new(false, false, sizeof(Call));
    builder->sample = g_array_new(false, false, sizeof(Call));
    g_hash_table_insert(collector->builders, GSIZE_TO_POINTER(function), builder);
    g_ptr_array_add(collector->table->functions, &builder->latency);
    return builder;
}

static void keep_slow_call(LatencyBuilder *builder, const Call *call, Measure measure)
{
    GArray *slowest = builder->latency.slowest;
    g_array_set_size(slowest, MIN(slowest->len, MAX_SLOWEST_CALLS - 1));

    guint index = slowest->len;
    uint64_t value = call_measure(call, measure);
    while (index > 0 && call_measure(&g_array_index(slowest, Call, index - 1), measure) < value)
        index--;
    g_array_insert_vals(slowest, index, call, 1);
    builder->threshold = call_measure(&g_array_index(slowest, Call, slowest->len - 1), measure);
}

// Reservoir sampling. A hash stands in for chance, so that every run picks the same calls.
static void sample_call(LatencyBuilder *builder, const Call *call)
{
    uint64_t count = builder->latency.histogram.count;
    uint64_t slot = (uint64_t)(((__uint128_t)hash_three(count, count * count, 0) * count) >> 32);
    if (count <= SAMPLED_CALLS)
        g_array_append_vals(builder->sample, call, 1);
    else if (slot < SAMPLED_CALLS)
        g_array_index(builder->sample, Call, slot) = *call;
}

// Whether a call's error depends on where the timing packets happen to lie, as with CYC.
static bool has_uneven_steps(const LatencyTable *table)
{
    return table->measure != MEASURE_INSTRUCTIONS && table->clock.timing != TIMING_TICKS;
}

static bool add_call(void *data, void *tag, const Call *call)
{
    const LatencyTable *table = ((Collector *)data)->table;
    Measure measure = table->measure;
    LatencyBuilder *builder = tag;
    Latency *latency = &builder->latency;
    if (!call_is_whole(call)) {
        latency->partial += !call->is_rest;
        return true;
    }

    uint64_t value = call_measure(call, measure);
    histogram_add(&latency->histogram, value);
    if (has_uneven_steps(table))
        histogram_add(&builder->at_least, call_measure_at_least(call, measure));
    latency->off_cpu += call->off_cpu;
    latency->parked += call->parked;
    if (value > builder->threshold || latency->histogram.count <= MAX_SLOWEST_CALLS)
        keep_slow_call(builder, call, measure);
    sample_call(builder, call);
    return true;
}

static int compare_instructions(const void *a, const void *b)
{
    return sorted_compare(((const Call *)a)->instructions, ((const Call *)b)->instructions);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

// The sampled call nearest to the median. With a coarse clock many calls tie, and then the instruction count
// decides.
static Call choose_typical(GArray *sample, uint64_t median, Measure measure)
{
    g_array_sort(sample, compare_instructions);
    const Call *calls = (Call *)sample->data;
    guint best = (sample->len - 1) / 2, middle = best;
    for (guint i = 0; i < sample->len; i++) {
        int order = sorted_compare(distance(call_measure(&calls[i], measure), median),
                                   distance(call_measure(&calls[best], measure), median));
        if (order < 0 || (order == 0 && distance(i, middle) < distance(best, middle)))
            best = i;
    }
    return calls[best];
}

// Works out a function's figures, once all its calls are in.
static void finish_latency(LatencyBuilder *builder, LatencyTable *table)
{
    Latency *latency = &builder->latency;
    const Histogram *histogram = &latency->histogram;
    latency->median = histogram_quantile(histogram, 50);
    latency->p99 = histogram_quantile(histogram, 99);

    // Calls that are shorter than the clock's steps have a median of 0. Their mean error is then their true
    // length.
    const Histogram *certain = has_uneven_steps(table) ? &builder->at_least : histogram;
    uint64_t mean_error = (histogram->sum - certain->sum + histogram->count - 1) / MAX(histogram->count, 1);
    uint64_t resolution = histogram->count > 0 ? MAX(table->resolution, mean_error) : table->resolution;
    latency->slow_above = SLOW_FACTOR * MAX(latency->median, resolution);

    for (uint32_t i = 0; i < certain->bucket_count; i++) {
        const Bucket *bucket = &certain->buckets[i];
        if (bucket_value(bucket) <= latency->slow_above)
            continue;
        latency->slow_count += bucket->count;
        latency->excess += bucket->sum - bucket->count * latency->median;
    }

    if (histogram->count > 0) {
        latency->typical = choose_typical(builder->sample, latency->median, table->measure);
        table->least = MIN(table->whole > 0 ? table->least : UINT64_MAX, histogram_quantile(histogram, 0));
        table->most = MAX(table->most, histogram->most);
    }

    g_clear_pointer(&builder->sample, g_array_unref);
    table->whole += histogram->count;
    table->partial += latency->partial;
}

static void label_functions(const LatencyTable *table, const Image *image)
{
    g_autoptr(GHashTable) by_name =
        g_hash_table_new(g_str_hash, g_str_equal); // the first Latency with each name
    for (guint i = 0; i < table->functions->len; i++) {
        Latency *latency = table->functions->pdata[i];
        Latency *namesake = g_hash_table_lookup(by_name, latency->name);
        if (namesake) {
            namesake->label = overload_signature(image, namesake->function);
            latency->label = overload_signature(image, latency->function);
        } else {
            latency->label = latency->name;
            g_hash_table_insert(by_name, (char *)latency->name, latency);
        }
    }
}

LatencyTable *latency_collect(Session *session, const Selection *selection, Measure measure,
                              Progress *progress, GError **error)
{
    g_autoptr(LatencyTable) table = g_new(LatencyTable, 1);
    *table = (LatencyTable){.measure = measure,
                            .clock = call_clock(session),
                            .functions = g_ptr_array_new_with_free_func(builder_free),
                            .notes = notes_new()};
    table->resolution = measure == MEASURE_INSTRUCTIONS ? 1 : MAX(table->clock.tick, 1);

    g_autoptr(GHashTable) builders = g_hash_table_new(NULL, NULL);
    Collector collector = {.image = session->image, .table = table, .builders = builders};
    CallWatcher watcher = {.data = &collector,
                           .tag = find_builder,
                           .leave = add_call,
                           .joins_parked = true,
                           .with_system_calls = true};
    if (!calls_follow(session, selection, &watcher, table->notes, progress, error))
        return NULL;

    for (guint i = 0; i < table->functions->len; i++)
        finish_latency(table->functions->pdata[i], table);
    label_functions(table, session->image);
    latency_sort(table, LATENCY_BY_EXCESS);
    return g_steal_pointer(&table);
}

void latency_table_free(LatencyTable *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->functions);
    notes_free(table->notes);
    g_free(table);
}

Scale latency_table_scale(const LatencyTable *table, unsigned columns)
{
    return (Scale){
        .least = table->least, .most = table->most, .resolution = table->resolution, .columns = columns};
}

uint64_t latency_figure(const Latency *latency, LatencyOrder order)
{
    const uint64_t figures[LATENCY_ORDER_COUNT] = {
        [LATENCY_BY_EXCESS] = latency->excess,      [LATENCY_BY_CALLS] = latency->histogram.count,
        [LATENCY_BY_MEDIAN] = latency->median,      [LATENCY_BY_P99] = latency->p99,
        [LATENCY_BY_MAX] = latency->histogram.most, [LATENCY_BY_TOTAL] = latency->histogram.sum,
        [LATENCY_BY_OFF_CPU] = latency->off_cpu,
    };
    return figures[order];
}

static int compare_latencies(const void *left, const void *right, void *data)
{
    const Latency *a = *(Latency *const *)left, *b = *(Latency *const *)right;
    LatencyOrder by = *(LatencyOrder *)data;
    int order = sorted_compare(latency_figure(b, by), latency_figure(a, by));
    if (order == 0 && by != LATENCY_BY_NAME)
        order = sorted_compare(b->histogram.sum, a->histogram.sum);
    if (order == 0)
        order = strcmp(a->name, b->name);
    if (order == 0)
        order = sorted_compare(a->function, b->function);
    return order;
}

void latency_sort(LatencyTable *table, LatencyOrder order)
{
    g_ptr_array_sort_with_data(table->functions, compare_latencies, &order);
}

static const struct {
    const char *name, *words;
} orders[LATENCY_ORDER_COUNT] = {
    {"excess", "what the slow calls took beyond the median"},
    {"calls", "the number of calls"},
    {"median", "the median call"},
    {"p99", "the 99th percentile"},
    {"max", "the slowest call"},
    {"total", "the sum of all calls"},
    {"off-cpu", "time off the CPU"},
    {"name", "the function's name"},
};

const char *latency_order_name(LatencyOrder order)
{
    return orders[order].name;
}

const char *latency_order_words(LatencyOrder order)
{
    return orders[order].words;
}
