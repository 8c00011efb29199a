// What a context is weighed by.
#pragma once

#include "decode/error.h"
#include "model/text/quantity.h"

typedef enum {
    WEIGHT_INSTRUCTIONS,
    WEIGHT_SAMPLED_INSTRUCTIONS, // those in LBR ranges
    WEIGHT_SAMPLES,              // each sample's range is its one instruction
    // Only PT has the rest.
    WEIGHT_ELAPSED, // nanoseconds, the sum of the next two
    WEIGHT_ON_CPU,
    WEIGHT_OFF_CPU,
    WEIGHT_CALLS,
} WeightUnit;

// As people read it: "instructions", "time off the CPU" and so on.
const char *weight_unit_name(WeightUnit unit);
bool weight_unit_is_time(WeightUnit unit);
// As in "1,200" or "1.20 us".
Quantity weight_quantity(WeightUnit unit, uint64_t weight);
// As in "+1,200", "-1.20 us" or "0". The caller frees the text.
char *weight_describe_change(WeightUnit unit, uint64_t before, uint64_t after);
// As in "+12.5%", "40x", "new" or "gone". The caller frees the text.
char *weight_describe_ratio(uint64_t before, uint64_t after);

// The words that --measure takes, for each index up to a NULL. `unit` gets the word's unit.
const char *weight_measure_at(size_t index, WeightUnit *unit);
// NULL for a unit that --measure does not take.
const char *weight_measure_name(WeightUnit unit);
// The measure after this one, and after the last one the first.
WeightUnit weight_next_measure(WeightUnit unit);
bool weight_measure_parse(const char *name, WeightUnit *unit, GError **error);
