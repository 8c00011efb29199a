#include "ui/main/man_page.h"

#include "ui/commands/commands.h"
#include "ui/main/command_list.h"
#include "ui/main/help.h"
#include "ui/shell/action.h"

typedef struct {
    const char *term, *meaning; // a NULL term ends a list
} Definition;

static const Definition examples[] = {
    {"ptview record -- ./server", "Record a program, into trace.data."},
    {"ptview", "Explore the recording."},
    {"ptview record --last 64M --trigger abort -- ./server", "Keep only what led up to a call of abort."},
    {"ptview dump trace.data --tid 4001 --instructions --last 100", "See how a thread came to its end."},
    {"ptview export trace.data --time +2ms,+5ms --context serve --format folded -o serve.folded",
     "Write what ran under one function during three milliseconds, for a flame graph."},
    {0},
};

static const Definition statuses[] = {
    {"0", "Done. Standard error may contain warnings, one line per cause with a count."},
    {"1", "Failed. The last line on standard error names the cause."},
    {"2", "Wrong usage."},
    {"125, 126, 127",
     "From record: its own failure or wrong usage, a command that cannot be run, and one that is "
     "not found. Otherwise record gives the command's status, or 128 + N after signal N."},
    {0},
};

static const Definition environment[] = {
    {"HOME", "Its folder .debug is perf's build-id cache, where record keeps a copy of each binary."},
    {"NO_COLOR", "If it is set, the explorer uses no colours."},
    {"TMPDIR", "Where piped and compressed traces are unpacked."},
    {0},
};

// Appends one line of text after a roff request such as ".B ". ASCII quotes and dashes are escaped, since
// roff would turn them into typographic ones, which cannot be pasted into a shell.
static void append_line(GString *page, const char *request, const char *text)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti"};

    g_string_append_printf(page, "%s%s", request, *text == '.' ? "\\&" : "");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < G_N_ELEMENTS(escapes) && escapes[*at])
            g_string_append(page, escapes[*at]);
        else
            g_string_append_c(page, (char)*at);
    }
    g_string_append_c(page, '\n');
}

static void append_entry(GString *page, const char *term, const char *meaning)
{
    append_line(page, ".TP\n.B ", term);
    append_line(page, "", meaning);
}

static void append_section(GString *page, const char *title, const Definition *entries)
{
    append_line(page, ".SH ", title);
    for (; entries->term; entries++)
        append_entry(page, entries->term, entries->meaning);
}

static void append_option(GString *page, const Option *option)
{
    g_autofree char *usage = help_option_usage(option);
    append_entry(page, usage, option->help);
    if (!option->choice)
        return;

    g_string_append(page, ".RS\n.PD 0\n.TP 14\n");
    for (size_t i = 0;; i++) {
        const char *meaning;
        const char *word = option->choice(i, &meaning);
        if (!word)
            break;
        append_line(page, i > 0 ? ".TP\n.B " : ".B ", word);
        append_line(page, "", meaning);
    }
    g_string_append(page, ".PD\n.RE\n");
}

static void append_command(GString *page, const Command *command)
{
    g_autofree char *usage = help_command_usage(command);
    append_line(page, ".SS ", usage);
    append_line(page, "", command->details);

    g_autoptr(GPtrArray) options = command_own_options(command);
    for (guint i = 0; i < options->len; i++)
        append_option(page, options->pdata[i]);
}

static void append_keys(GString *page, ViewId view)
{
    size_t count;
    const Binding *bindings = action_bindings(&count);
    bool has_title = false;
    for (size_t i = 0; i < count; i++) {
        if (bindings[i].view != view)
            continue;
        if (!has_title)
            append_line(page, ".SS ", action_view_name(view));
        append_line(page, has_title ? ".TP\n.B " : ".PD 0\n.TP 16\n.B ", bindings[i].keys);
        append_line(page, "", bindings[i].help);
        has_title = true;
    }
    g_string_append(page, ".PD\n");
}

GString *man_page_text(void)
{
    GString *page =
        g_string_new(".TH PTVIEW 1 \"\" \"ptview " PTVIEW_VERSION "\" \"User Commands\"\n.nh\n.ad l\n");
    append_line(page, ".SH NAME\nptview \\- ", explore_command.summary);
    g_string_append(page, ".SH SYNOPSIS\n.B ptview\n.RI [ COMMAND ]\n.I TRACE\n.RI [ OPTION ]...\n");
    append_line(page, ".SH DESCRIPTION\n", explore_command.details);

    g_string_append(page, ".SH COMMANDS\n");
    for (const Command *const *command = command_list(); *command; command++)
        append_command(page, *command);

    append_line(page, ".SH OPTIONS\n",
                "Every command but record takes these, before or after TRACE. Selections combine.");
    for (const OptionGroup *group = command_shared_options(&explore_command); group->title; group++) {
        append_line(page, ".SS ", group->title);
        for (const Option *option = group->options; option->name; option++)
            append_option(page, option);
    }

    g_string_append(page, ".SH KEYS\n");
    append_keys(page, EVERY_VIEW);
    for (ViewId view = 0; view < EVERY_VIEW; view++)
        append_keys(page, view);

    append_section(page, "EXIT STATUS", statuses);
    append_section(page, "ENVIRONMENT", environment);
    append_section(page, "EXAMPLES", examples);
    g_string_append(
        page, ".SH SEE ALSO\n.BR perf\\-record (1),\n.BR perf\\-intel\\-pt (1),\n.BR llvm\\-profdata (1),\n"
              "and the pages in\n.IR share/doc/ptview .\n");
    return page;
}
