// The subcommands. To add one, declare it here and list it in ui/main/command_list.c.
#pragma once

#include "ui/cli/command.h"

#define DEFAULT_TRACE "trace.data"

extern const Command explore_command; // runs when the command line names no command
extern const Command record_command;
extern const Command info_command;
extern const Command threads_command;
extern const Command executions_command;
extern const Command contexts_command;
extern const Command probes_command;
extern const Command calls_command;
extern const Command timeline_command;
extern const Command stacks_command;
extern const Command diff_command;
extern const Command dump_command;
extern const Command export_command;
