// Opens the trace that a command line names, and runs the command on the selected part.
#pragma once

#include "ui/cli/arguments.h"
#include "ui/cli/table.h"

// Prints the warnings, but leaves the error to the caller.
bool request_run(const Arguments *arguments, GError **error);

// Finishes a command's table, and warns if the selection left it empty.
bool request_finish_table(const Request *request, Table *table, GError **error);
