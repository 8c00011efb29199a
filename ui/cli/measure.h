// The --measure option of the commands that weigh contexts.
#pragma once

#include "model/contexts/weight.h"
#include "ui/cli/arguments.h"
#include "ui/cli/table.h"

#define MEASURE_OPTION {"measure", "WHAT", "what to weigh by:", .choice = measure_option_choice}

const char *measure_option_choice(size_t index, const char **meaning);

// Without the option, the unit is WEIGHT_INSTRUCTIONS, which leaves the choice to the source.
bool measure_option_read(const Arguments *arguments, WeightUnit *unit, GError **error);

// Adds a weight to the table: a count, or a time.
void measure_add_cell(Table *table, WeightUnit unit, uint64_t weight);
