#include "ui/main/command_list.h"

#include "ui/commands/commands.h"

#include <string.h>

static const Command *const commands[] = {
    &record_command,     // make a trace
    &info_command,       // what the file contains
    &threads_command,    // who ran
    &executions_command, // where and when
    &contexts_command,   // where the work went
    &probes_command,     // how often each block ran
    &calls_command,      // which call was slow
    &diff_command,       // what changed
    &timeline_command,   // what was called, in order
    &stacks_command,     // where every thread was
    &dump_command,       // what exactly ran
    &export_command,     // for other tools
    NULL,
};

const Command *const *command_list(void)
{
    return commands;
}

const Command *command_list_find(const char *name)
{
    const Command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}
