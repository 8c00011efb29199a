// The text of --help.
#pragma once

#include "ui/cli/command.h"

GString *help_text(const Command *command);

// Appends lines that fit a terminal, each after `indent` columns. The line so far must be as wide.
void help_append_wrapped(GString *text, const char *sentences, int indent);

// As in "-o, --output FILE". The caller frees it.
char *help_option_usage(const Option *option);
// As in "ptview export TRACE --format FORMAT [OPTION]...". The caller frees it.
char *help_command_usage(const Command *command);
