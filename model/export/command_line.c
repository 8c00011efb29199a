#include "model/export/command_line.h"

#include "model/export/formats.h"
#include "model/open/selection_text.h"
#include "model/text/escape.h"

#include <string.h>

// Adds nothing for a NULL value.
static void add_option(GPtrArray *words, const char *name, const char *value)
{
    if (!value)
        return;
    g_ptr_array_add(words, g_strdup(name));
    g_ptr_array_add(words, g_strdup(value));
}

static void add_session_options(GPtrArray *words, const SessionOptions *options)
{
    for (char **binary = options->image.binaries; binary && *binary; binary++)
        add_option(words, "--binary", *binary);
    for (char **memory = options->image.memories; memory && *memory; memory++)
        add_option(words, "--memory", *memory);
    add_option(words, "--symfs", options->image.symfs);
    add_option(words, "--buildid-dir", options->image.buildid_dir);

    const CpuModel *cpu = &options->cpu;
    if (cpu->known) {
        g_autofree char *model = g_strdup_printf("%u/%u/%u", cpu->family, cpu->model, cpu->stepping);
        add_option(words, "--cpu-model", model);
    }
}

static void add_export_options(GPtrArray *words, const ExportOptions *options)
{
    add_option(words, "--format", options->format->name);
    if (options->format->layouts & 1U << options->layout)
        add_option(words, "--layout", export_layout_name(options->layout));
    if (options->unit != WEIGHT_INSTRUCTIONS)
        add_option(words, "--measure", weight_measure_name(options->unit));
    if (!options->format->is_compiler_profile)
        return;

    add_option(words, "--target", options->target);
    if (options->no_infer_tail_calls)
        g_ptr_array_add(words, g_strdup("--no-infer-tail-calls"));
    if (options->merge_cold)
        g_ptr_array_add(words, g_strdup("--merge-cold"));
}

// Quotes a word only if the shell needs that. A word with unprintable bytes takes the shell's $'...' form.
static void append_word(GString *line, const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:@_";
    g_string_append_c(line, ' ');
    if (*word && word[strspn(word, plain)] == '\0') {
        g_string_append(line, word);
        return;
    }

    g_autofree char *shown = escape_text(word);
    if (strcmp(shown, word) == 0) {
        g_autofree char *quoted = g_shell_quote(word);
        g_string_append(line, quoted);
        return;
    }

    g_string_append(line, "$'");
    escape_append_reserving(line, word, "\\'");
    g_string_append_c(line, '\'');
}

char *export_command_line(const ExportJob *job, const SessionOptions *opened_with, const char *path)
{
    const char *trace = job->session->recording->folder ? job->session->recording->path : "-";
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    // "./" keeps a file's name from being read as an option, or as "-" for a standard stream.
    g_ptr_array_add(words, g_strconcat(trace[0] == '-' && trace[1] ? "./" : "", trace, NULL));
    add_session_options(words, opened_with);
    selection_append_arguments(job->selection, words);
    add_export_options(words, &job->options);
    add_option(words, "-o", g_strcmp0(path, "-") == 0 ? "./-" : path);

    GString *line = g_string_new("ptview export");
    for (guint i = 0; i < words->len; i++)
        append_word(line, words->pdata[i]);
    return g_string_free(line, false);
}
