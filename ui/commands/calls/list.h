// `calls --function`: a row for each call of one function, or for the slowest.
#pragma once

#include "ui/commands/calls/cells.h"

// With `slowest` above 0, only that many whole calls, the largest in `measure` first.
bool calls_print_list(const Request *request, const char *name, uint64_t slowest, Measure measure,
                      GError **error);
