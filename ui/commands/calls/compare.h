// `calls --function --compare`: a function's slowest call against a typical one.
#pragma once

#include "ui/commands/calls/cells.h"

bool calls_print_comparison(const Request *request, const char *name, Measure measure, GError **error);
