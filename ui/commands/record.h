// `ptview record`, which takes a command line where the others take a trace.
#pragma once

#include "ui/cli/arguments.h"

extern const Command record_command;

// Returns ptview's exit status, having printed any error.
int record_main(int count, char **words);
