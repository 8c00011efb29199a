#include "ui/cli/request.h"

#include "model/contexts/name_hint.h"
#include "model/contexts/short_names.h"
#include "model/open/open.h"
#include "model/open/selection_text.h"
#include "model/stacks/hiding.h"
#include "ui/cli/meter.h"
#include "ui/cli/output.h"
#include "ui/cli/signals.h"

#define MAX_JOBS 1024

// "F/M/S" or "F/M", in decimal.
static bool parse_cpu_model(const char *text, CpuModel *cpu, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 3);
    guint64 family, model, stepping = 0;
    if (g_strv_length(parts) < 2 || !g_ascii_string_to_unsigned(parts[0], 10, 0, UINT16_MAX, &family, NULL) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 0, UINT8_MAX, &model, NULL) ||
        (parts[2] && !g_ascii_string_to_unsigned(parts[2], 10, 0, UINT8_MAX, &stepping, NULL)))
        return error_usage(error, "--cpu-model takes FAMILY/MODEL/STEPPING, as in 6/85/4, not '%s'", text);

    *cpu = (CpuModel){
        .known = true, .family = (uint16_t)family, .model = (uint8_t)model, .stepping = (uint8_t)stepping};
    return true;
}

static bool read_session_options(const Arguments *arguments, SessionOptions *options, GError **error)
{
    options->image = (ImageOptions){.binaries = arguments_values(arguments, "binary"),
                                    .memories = arguments_values(arguments, "memory"),
                                    .symfs = arguments_value(arguments, "symfs"),
                                    .buildid_dir = arguments_value(arguments, "buildid-dir")};

    uint64_t jobs = 0;
    if (!arguments_number(arguments, "jobs", MAX_JOBS, &jobs, error))
        return false;
    options->threads = (unsigned)jobs;

    const char *model = arguments_value(arguments, "cpu-model");
    if (!model)
        return true;
    return parse_cpu_model(model, &options->cpu, error);
}

static void session_options_clear(SessionOptions *options)
{
    g_free(options->image.binaries);
    g_free(options->image.memories);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SessionOptions, session_options_clear)

static bool parse_selection(const Arguments *arguments, Session *session, Selection *selection, Notes *notes,
                            GError **error)
{
    size_t count;
    const SelectionOption *options = selection_options(&count);
    for (size_t i = 0; i < count; i++) {
        g_autofree char **values = arguments_values(arguments, options[i].name);
        for (char **value = values; *value; value++)
            if (!selection_parse_option(selection, session, options[i].name, *value, notes, error))
                return false;
    }
    return true;
}

bool request_open_trace(const Request *request, guint index, OpenTrace *trace, Notes *notes, GError **error)
{
    trace->session = session_open(request->arguments->traces->pdata[index], request->opened_with, error);
    if (!trace->session)
        return false;
    trace->selection = selection_new();
    if (!parse_selection(request->arguments, trace->session, trace->selection, notes, error))
        return false;

    short_names_expand_selection(trace->session, trace->selection, notes, request->progress);
    hiding_note_wrong_libraries(trace->selection, trace->session->image, notes);
    notes_merge(notes, trace->session->recording->notes);
    if (request->arguments->command->reads_one_source)
        session_note_other_sources(trace->session, trace->selection, notes);
    return true;
}

void open_trace_clear(OpenTrace *trace)
{
    g_clear_pointer(&trace->selection, selection_free);
    g_clear_pointer(&trace->session, session_free);
}

static void note_overridden_options(const Arguments *arguments, Notes *notes)
{
    for (guint i = 0; i < arguments->given->len; i++) {
        const Argument *argument = &g_array_index(arguments->given, Argument, i);
        const char *name = argument->option->name, *last = arguments_value(arguments, name);
        if (!argument->option->is_repeatable && argument->value != last)
            notes_remark(notes, "--%s is given more than once; only the last value, '%s', is used", name,
                         last);
    }
}

static bool open_and_run(Request request, GError **error)
{
    g_auto(OpenTrace) first = {0};
    if (!request_open_trace(&request, 0, &first, request.notes, error))
        return false;

    request.session = first.session;
    request.selection = first.selection;
    bool done = request.arguments->command->run(&request, error);
    image_add_notes(first.session->image, request.notes);
    return done;
}

bool request_run(const Arguments *arguments, GError **error)
{
    const Command *command = arguments->command;
    g_auto(SessionOptions) options = {0};
    if (command->traces == TRACES_TWO && arguments->traces->len != 2)
        return error_usage(error, "%s takes two traces, the old and the new; see ptview %s --help",
                           command->name, command->name);
    if (!arguments->trace)
        return error_usage(
            error, "name a trace to open, or make one with `ptview record -- COMMAND`; see ptview --help");
    if (!read_session_options(arguments, &options, error))
        return false;
    if (command->check && !command->check(arguments, error))
        return false;

    Progress progress = {.stage = "opening"};
    g_autoptr(Notes) notes = notes_new();
    Request request = {.arguments = arguments,
                       .opened_with = &options,
                       .progress = &progress,
                       .notes = notes,
                       .json = arguments_has(arguments, "json")};

    note_overridden_options(arguments, notes);
    signals_watch_files(arguments->trace);
    meter_start(&progress);
    bool done = open_and_run(request, error);
    meter_stop();
    output_warnings(notes);
    return done;
}

bool request_finish_table(const Request *request, Table *table, GError **error)
{
    g_autofree char *selected = selection_describe(request->selection, request->session, ", ");
    if (table_row_count(table) == 0 && *selected) {
        g_autofree char *hint =
            name_hint_for_contexts(request->session, request->selection, request->progress);
        notes_remark(request->notes, "nothing matches the selection (%s)%s", selected, hint);
    }
    return table_finish(table, error);
}
