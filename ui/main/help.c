#include "ui/main/help.h"

#include <string.h>

#define LINE_WIDTH 79
#define HELP_COLUMN 26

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
    if (!command->name)
        return g_strdup("ptview TRACE [OPTION]...");
    return g_strdup_printf("ptview %s TRACE %s%s[OPTION]...", command->name,
                           command->synopsis ? command->synopsis : "", command->synopsis ? " " : "");
}

void help_append_wrapped(GString *text, const char *sentences, int indent)
{
    g_auto(GStrv) words = g_strsplit(sentences, " ", -1);
    size_t column = (size_t)indent;
    for (char **word = words; *word; word++) {
        if (word != words && column + 1 + strlen(*word) > LINE_WIDTH) {
            g_string_append_printf(text, "\n%*s", indent, "");
            column = (size_t)indent;
        } else if (word != words) {
            g_string_append_c(text, ' ');
            column++;
        }
        g_string_append(text, *word);
        column += strlen(*word);
    }
    g_string_append_c(text, '\n');
}

static void append_entry(GString *text, int indent, const char *term, const char *meaning)
{
    g_string_append_printf(text, "%*s%-*s ", indent, "", HELP_COLUMN - indent - 1, term);
    help_append_wrapped(text, meaning, HELP_COLUMN);
}

static void append_option(GString *text, const Option *option)
{
    g_autofree char *usage = help_option_usage(option);
    append_entry(text, 2, usage, option->help);
    const char *word, *meaning;
    for (size_t i = 0; option->choice && (word = option->choice(i, &meaning)); i++)
        append_entry(text, 6, word, meaning);
}

static void append_commands(GString *text)
{
    g_string_append(text, "\nCommands (ptview COMMAND --help tells more):\n");
    for (const Command *const *command = command_list(); *command; command++)
        append_entry(text, 2, (*command)->name, (*command)->summary);
}

GString *help_text(const Command *command)
{
    g_autofree char *usage = help_command_usage(command);
    GString *text = g_string_new("Usage: ");
    help_append_wrapped(text, usage, (int)text->len);
    if (!command->name)
        g_string_append(text, "       ptview COMMAND TRACE [OPTION]...\n");
    help_append_wrapped(g_string_append_c(text, '\n'), command->details, 0);
    if (!command->name)
        append_commands(text);

    g_autoptr(GPtrArray) own = command_own_options(command);
    if (own->len > 0)
        g_string_append(text, "\nOptions:\n");
    for (guint i = 0; i < own->len; i++)
        append_option(text, own->pdata[i]);
    for (const OptionGroup *group = command_shared_options(); group->title; group++) {
        g_string_append_printf(text, "\n%s:\n", group->title);
        for (const Option *option = group->options; option->name; option++)
            append_option(text, option);
    }
    return text;
}
