#include "ui/main/help.h"

#include "ui/cli/wrap.h"
#include "ui/main/command_list.h"

#define HELP_COLUMN 26 // where explanations start
// ui/install/ptview.bash finds commands, options and choices by these indents.
#define ENTRY_INDENT 2
#define CHOICE_INDENT 6

char *help_option_usage(const Option *option)
{
    GString *usage = g_string_new(NULL);
    if (option->letter)
        g_string_append_printf(usage, "-%c, ", option->letter);
    g_string_append_printf(usage, "--%s", option->name);
    if (option->argument)
        g_string_append_printf(usage, " %s", option->argument);
    return g_string_free(usage, false);
}

char *help_command_usage(const Command *command)
{
    static const char *const traces[] = {
        [TRACES_ONE] = "TRACE", [TRACES_TWO] = "OLD NEW", [TRACES_SEVERAL] = "TRACE..."};
    if (!command->name)
        return g_strdup("ptview TRACE [OPTION]...");
    if (command->launch)
        return g_strdup_printf("ptview %s [OPTION]... %s", command->name, command->synopsis);
    return g_strdup_printf("ptview %s %s %s%s[OPTION]...", command->name, traces[command->traces],
                           command->synopsis ? command->synopsis : "", command->synopsis ? " " : "");
}

static void append_entry(GString *text, int indent, const char *term, const char *meaning)
{
    g_string_append_printf(text, "%*s%-*s ", indent, "", HELP_COLUMN - indent - 1, term);
    wrap_append(text, meaning, HELP_COLUMN);
}

static void append_option(GString *text, const Option *option)
{
    g_autofree char *usage = help_option_usage(option);
    append_entry(text, ENTRY_INDENT, usage, option->help);

    for (size_t i = 0; option->choice; i++) {
        const char *meaning;
        const char *word = option->choice(i, &meaning);
        if (!word)
            break;
        append_entry(text, CHOICE_INDENT, word, meaning);
    }
}

static void append_commands(GString *text)
{
    g_string_append(text, "\nCommands (ptview COMMAND --help tells more):\n");
    for (const Command *const *command = command_list(); *command; command++)
        append_entry(text, ENTRY_INDENT, (*command)->name, (*command)->summary);
}

GString *help_text(const Command *command)
{
    g_autofree char *usage = help_command_usage(command);
    GString *text = g_string_new("Usage: ");
    wrap_append(text, usage, (int)text->len);
    if (!command->name)
        g_string_append(text, "       ptview COMMAND TRACE [OPTION]...\n"
                              "       ptview record [OPTION]... -- PROGRAM [ARGUMENT]...\n");

    g_string_append_c(text, '\n');
    wrap_append(text, command->details, 0);
    if (!command->name)
        append_commands(text);

    g_autoptr(GPtrArray) own = command_own_options(command);
    if (own->len > 0)
        g_string_append(text, "\nOptions:\n");
    for (guint i = 0; i < own->len; i++)
        append_option(text, own->pdata[i]);

    for (const OptionGroup *group = command_shared_options(command); group->title; group++) {
        g_string_append_printf(text, "\n%s:\n", group->title);
        for (const Option *option = group->options; option->name; option++)
            append_option(text, option);
    }
    return text;
}
