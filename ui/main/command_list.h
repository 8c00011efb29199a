// The named subcommands, in the order in which --help and the man page list them.
#pragma once

#include "ui/cli/command.h"

// Ends with NULL.
const Command *const *command_list(void);
// NULL if no command has this name.
const Command *command_list_find(const char *name);
