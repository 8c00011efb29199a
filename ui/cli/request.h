// Opens the trace that a command line names, and runs its command on its selection.
#pragma once

#include "ui/cli/arguments.h"

// Prints the warnings, but leaves the error to the caller.
bool request_run(const Arguments *arguments, GError **error);
