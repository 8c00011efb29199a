// `export`: writes the selection in another tool's format.
#include "model/export/formats.h"
#include "model/export/output_file.h"
#include "ui/cli/arguments.h"
#include "ui/cli/call_limits.h"
#include "ui/cli/measure.h"
#include "ui/cli/output.h"
#include "ui/cli/request.h"
#include "ui/commands/commands.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_options(const Arguments *arguments, ExportOptions *options, GError **error)
{
    const char *format = arguments_value(arguments, "format");
    *options = (ExportOptions){.format = export_find_format(format, error),
                               .target = arguments_value(arguments, "target"),
                               .no_infer_tail_calls = arguments_has(arguments, "no-infer-tail-calls"),
                               .merge_cold = arguments_has(arguments, "merge-cold")};
    if (!options->format)
        return false;
    if (options->merge_cold && !options->format->can_merge_cold)
        return error_usage(error, "--format %s takes no --merge-cold", format);
    if (options->no_infer_tail_calls && !export_infers_tail_calls(options->format))
        return error_usage(error, "--format %s takes no --no-infer-tail-calls", format);

    if (!measure_option_read(arguments, &options->unit, error))
        return false;
    if (arguments_has(arguments, "measure") && !options->format->takes_measure)
        return error_usage(error, "--format %s takes no --measure; folded and pprof do", format);
    if (!export_check_hiding(options->format, arguments_has(arguments, "hide"), error))
        return false;

    bool has_limits = arguments_has(arguments, "depth") || arguments_has(arguments, "min-duration");
    if (has_limits && !options->format->lists_calls)
        return error_usage(error, "--format %s takes no --depth or --min-duration", format);
    if (!call_limits_read(arguments, &options->limits, error))
        return false;

    const char *layout = arguments_value(arguments, "layout");
    if (!layout)
        return true;
    return export_find_layout(options->format, layout, &options->layout, error);
}

// NULL for standard output. That includes a path such as /dev/stdout, since replacing the file behind it
// would lose what the shell opened.
static const char *output_path(const Arguments *arguments)
{
    const char *path = arguments_value(arguments, "output");
    if (!path || strcmp(path, "-") == 0)
        return NULL;

    struct stat named, standard;
    bool is_standard = stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
                       named.st_dev == standard.st_dev && named.st_ino == standard.st_ino;
    return is_standard ? NULL : path;
}

static bool check(const Arguments *arguments, GError **error)
{
    ExportOptions options;
    if (!read_options(arguments, &options, error))
        return false;
    if (options.format->takes_one_trace && arguments->traces->len > 1)
        return error_usage(error, "--format %s takes one trace, since times cannot be added",
                           options.format->name);
    if (options.format->is_binary && !output_path(arguments) && isatty(STDOUT_FILENO))
        return error_usage(error, "--format %s is not text; name a file, as in -o %s", options.format->name,
                           options.format->file_name);
    return true;
}

// As MoreTraces.open. `data` is the Request.
static bool open_further_trace(const void *data, size_t index, Session **session, Selection **selection,
                               GError **error)
{
    const Request *request = data;
    progress_begin(request->progress, "opening", 0);

    OpenTrace trace = {0};
    bool opened = request_open_trace(request, (guint)index + 1, &trace, request->notes, error);
    *session = trace.session;
    *selection = trace.selection;
    return opened;
}

static bool run(const Request *request, GError **error)
{
    ExportJob job = {
        .session = request->session,
        .selection = request->selection,
        .progress = request->progress,
        .notes = request->notes,
        .more = {.count = request->arguments->traces->len - 1, .open = open_further_trace, .data = request}};
    if (!read_options(request->arguments, &job.options, error))
        return false;

    const char *path = output_path(request->arguments);
    if (path)
        return export_to_file(&job, path, error);

    FILE *out = output_open_stream();
    bool done = export_to_stream(&job, out, "standard output", error);
    output_close_stream(out);
    return done;
}

static const char *format_choice(size_t index, const char **meaning)
{
    size_t count;
    const ExportFormat *formats = export_formats(&count);
    if (index >= count)
        return NULL;
    *meaning = formats[index].description;
    return formats[index].name;
}

static const char *layout_choice(size_t index, const char **meaning)
{
    static const char *const meanings[LAYOUT_COUNT] = {
        [LAYOUT_CONTEXT] = "an entry per calling context (the default where there are stacks)",
        [LAYOUT_NESTED] = "callees within their callers; clang gains little from it",
        [LAYOUT_FLAT] = "an entry per function",
    };
    size_t layout = LAYOUT_DEFAULT + 1 + index;
    if (layout >= LAYOUT_COUNT)
        return NULL;
    *meaning = meanings[layout];
    return export_layout_name((ExportLayout)layout);
}

static const Option options[] = {
    {"format", "FORMAT", "what to write:", .choice = format_choice},
    {"output", "FILE", "where to write it (default: standard output)", .letter = 'o'},
    {"layout", "LAYOUT", "how a profile for LLVM is arranged:", .choice = layout_choice},
    {"merge-cold",
     .help = "in --format llvm, add cold contexts to their functions, for a far smaller profile"},
    {"no-infer-tail-calls", .help = "in a profile for LLVM, leave out the frames that tail calls removed"},
    MEASURE_OPTION,
    {"depth", "N", .help = "for chrome, " DEPTH_HELP},
    {"min-duration", "TIME", .help = "for chrome, " MIN_DURATION_HELP},
    {0},
};

const Command export_command = {
    .name = "export",
    .traces = TRACES_SEVERAL,
    .synopsis = "--format FORMAT [-o FILE]",
    .summary = "write the selection as a profile",
    .details = "Writes the selection for a compiler, a viewer or a coverage report. The counts of several "
               "traces are added. A file is replaced in one step, and never "
               "if it is the trace or a binary. An export that would be empty fails and says why.",
    .options = options,
    .reads_one_source = true,
    .check = check,
    .run = run,
};
