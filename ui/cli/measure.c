#include "ui/cli/measure.h"

const char *measure_option_choice(size_t index, const char **meaning)
{
    static const char *const meanings[] = {
        [WEIGHT_INSTRUCTIONS] = "instructions that ran, or samples (the default)",
        [WEIGHT_ELAPSED] = "nanoseconds on and off the CPU",
        [WEIGHT_ON_CPU] = "nanoseconds on the CPU",
        [WEIGHT_OFF_CPU] = "nanoseconds asleep, blocked or preempted",
    };

    WeightUnit unit;
    const char *name = weight_measure_at(index, &unit);
    if (name)
        *meaning = meanings[unit];
    return name;
}

bool measure_option_read(const Arguments *arguments, WeightUnit *unit, GError **error)
{
    *unit = WEIGHT_INSTRUCTIONS;
    const char *name = arguments_value(arguments, "measure");
    if (!name)
        return true;
    return weight_measure_parse(name, unit, error);
}

void measure_add_cell(Table *table, WeightUnit unit, uint64_t weight)
{
    if (weight_unit_is_time(unit))
        table_duration(table, weight);
    else
        table_count(table, weight);
}
