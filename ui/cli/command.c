#include "ui/cli/command.h"

#include "model/open/selection_text.h"

static const Option code_options[] = {
    {"binary", "FILE",
     .help = "use this file for the mappings with its build id, or else its name; repeatable",
     .is_repeatable = true},
    {"target", "NAME",
     .help = "the binary that a compiler profile describes (default: the sole --binary, else the sole main "
             "executable)"},
    {"symfs", "DIR", .help = "look for recorded paths under this directory"},
    {"buildid-dir", "DIR", .help = "perf's build-id cache (default: ~/.debug)"},
    {"memory", "FILE@ADDRESS", .help = "place the file's bytes, as they are, at this address; repeatable",
     .is_repeatable = true},
    {"cpu-model", "F/M/S", .help = "the CPU's family, model and stepping, for its errata"},
    {0},
};

static const Option general_options[] = {
    {"jobs", "N", .help = "worker threads (default: all cores)", .letter = 'j'},
    {"help", .help = "show this help", .letter = 'h'},
    {"man", .help = "print the manual page, for man -l -"},
    {"version", .help = "show the version"},
    {0},
};

static const Option *list_selection_options(void)
{
    size_t count;
    const SelectionOption *from = selection_options(&count);
    Option *options = g_new0(Option, count + 1);
    for (size_t i = 0; i < count; i++)
        options[i] = (Option){.name = from[i].name,
                              .argument = from[i].argument,
                              .help = from[i].help,
                              .is_repeatable = from[i].is_repeatable};
    return options;
}

const OptionGroup *command_shared_options(const Command *command)
{
    static const Option help_option[] = {{"help", .help = "show this help", .letter = 'h'}, {0}};
    static const OptionGroup only_help[] = {{"General", help_option}, {0}};
    if (command->launch)
        return only_help;

    static OptionGroup groups[] = {
        {"Selection", NULL}, {"Finding code", code_options}, {"General", general_options}, {0}};

    // The model describes the selection's options, so their table is built at first use.
    if (!groups[0].options)
        groups[0].options = list_selection_options();
    return groups;
}

GPtrArray *command_own_options(const Command *command)
{
    static const Option json = {"json", .help = "print JSON instead of text"};

    GPtrArray *options = g_ptr_array_new();
    for (const Option *option = command->options; option && option->name; option++)
        g_ptr_array_add(options, (Option *)option);
    if (command->has_json)
        g_ptr_array_add(options, (Option *)&json);
    return options;
}
