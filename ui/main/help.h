// The text of --help.
#pragma once

#include "ui/cli/command.h"

GString *help_text(const Command *command);

// As in "-o, --output FILE". The caller frees it.
char *help_option_usage(const Option *option);
// As in "ptview export TRACE --format FORMAT [OPTION]...". The caller frees it.
char *help_command_usage(const Command *command);
