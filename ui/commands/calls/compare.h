// `calls --function --compare`: a function's slowest call against a typical one, or two chosen calls.
#pragma once

#include "ui/commands/calls/cells.h"

// Checks --call and --against.
bool calls_check_comparison(const Arguments *arguments, GError **error);
bool calls_print_comparison(const Request *request, const char *name, Measure measure, GError **error);
