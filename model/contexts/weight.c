#include "model/contexts/weight.h"

// From this ratio on, a factor reads better than a percentage.
#define LARGE_RATIO 10

static const struct {
    const char *name;
    WeightUnit unit;
} measures[] = {
    {"instructions", WEIGHT_INSTRUCTIONS},
    {"elapsed", WEIGHT_ELAPSED},
    {"on-cpu", WEIGHT_ON_CPU},
    {"off-cpu", WEIGHT_OFF_CPU},
};

const char *weight_unit_name(WeightUnit unit)
{
    static const char *const names[] = {
        [WEIGHT_INSTRUCTIONS] = "instructions",
        [WEIGHT_SAMPLED_INSTRUCTIONS] = "sampled instructions",
        [WEIGHT_SAMPLES] = "samples",
        [WEIGHT_ELAPSED] = "elapsed time",
        [WEIGHT_ON_CPU] = "time on the CPU",
        [WEIGHT_OFF_CPU] = "time off the CPU",
        [WEIGHT_CALLS] = "calls",
    };
    return names[unit];
}

bool weight_unit_is_time(WeightUnit unit)
{
    return unit == WEIGHT_ELAPSED || unit == WEIGHT_ON_CPU || unit == WEIGHT_OFF_CPU;
}

const char *weight_measure_at(size_t index, WeightUnit *unit)
{
    if (index >= G_N_ELEMENTS(measures))
        return NULL;
    *unit = measures[index].unit;
    return measures[index].name;
}

const char *weight_measure_name(WeightUnit unit)
{
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++)
        if (measures[i].unit == unit)
            return measures[i].name;
    return NULL;
}

WeightUnit weight_next_measure(WeightUnit unit)
{
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(measures); i++)
        if (measures[i].unit == unit)
            return measures[i + 1].unit;
    return measures[0].unit;
}

bool weight_measure_parse(const char *name, WeightUnit *unit, GError **error)
{
    for (size_t i = 0; weight_measure_at(i, unit); i++)
        if (g_str_equal(measures[i].name, name))
            return true;
    return error_usage(error, "there is no measure '%s'; choose from instructions, elapsed, on-cpu, off-cpu",
                       name);
}

Quantity weight_quantity(WeightUnit unit, uint64_t weight)
{
    return weight_unit_is_time(unit) ? quantity_duration(weight) : quantity_count(weight);
}

char *weight_describe_change(WeightUnit unit, uint64_t before, uint64_t after)
{
    if (before == after)
        return g_strdup("0");
    return g_strconcat(after > before ? "+" : "-",
                       weight_quantity(unit, MAX(before, after) - MIN(before, after)).text, NULL);
}

char *weight_describe_ratio(uint64_t before, uint64_t after)
{
    if (before == after)
        return g_strdup("0%");
    if (before == 0 || after == 0)
        return g_strdup(before == 0 ? "new" : "gone");
    if (after / before >= LARGE_RATIO)
        return g_strconcat(quantity_count(after / before).text, "x", NULL);
    return g_strconcat(after > before ? "+" : "-",
                       quantity_percent(MAX(before, after) - MIN(before, after), before).text, NULL);
}
