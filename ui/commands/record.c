// `ptview record`: its options, and all that it prints.
#include "record/record.h"
#include "model/text/escape.h"
#include "model/text/quantity.h"
#include "ui/cli/arguments.h"
#include "ui/cli/output.h"
#include "ui/commands/commands.h"
#include "ui/commands/record_meter.h"

#include <string.h>

#define LEAST_MAX_SIZE (UINT64_C(1) << 20)

typedef struct {
    const char *word, *meaning;
} Choice;

static const Choice engines[] = {
    [ENGINE_AUTO] = {"auto", "Intel PT where a trial works, else software (default)"},
    [ENGINE_SOFTWARE] = {"software", "ptview's translator: any x86-64 machine, 2 to 4 times slower"},
    [ENGINE_PT] = {"pt", "Intel PT, through perf"},
    [ENGINE_LBR] = {"lbr", "samples with branch records, through perf, for compiler profiles"},
    {0},
};

static const Choice clocks[] = {
    [false] = {"coarse", "about every microsecond (default)"},
    [true] = {"calls", "also at every call and return, which is slower"},
    {0},
};

static const char *engine_choice(size_t index, const char **meaning)
{
    *meaning = engines[index].meaning;
    return engines[index].word;
}

static const char *clock_choice(size_t index, const char **meaning)
{
    *meaning = clocks[index].meaning;
    return clocks[index].word;
}

static const Option record_options[] = {
    {"output", "FILE", "write here (default: " DEFAULT_TRACE "); an existing file becomes FILE.old",
     .letter = 'o'},
    {"engine", "ENGINE", "what records:", .choice = engine_choice},
    {"last", "SIZE", .help = "keep only each thread's newest SIZE, such as 64M"},
    {"max-size", "SIZE",
     .help = "past this size keep only the start and the end (default: 4G, and at most half the free disk)"},
    {"trigger", "FUNCTION", .help = "end the recording at the first call of FUNCTION; the command runs on"},
    {"clock", "CLOCK", "when the software engine reads the clock:", .choice = clock_choice},
    {0},
};

// Leaves `index` as it is if the option was not given.
static bool read_choice(const Arguments *arguments, const char *name, const Choice *choices, unsigned *index,
                        GError **error)
{
    const char *word = arguments_value(arguments, name);
    if (!word)
        return true;

    g_autoptr(GString) known = g_string_new(NULL);
    for (*index = 0; choices[*index].word; ++*index) {
        if (g_str_equal(choices[*index].word, word))
            return true;
        const char *separator = choices[*index + 1].word ? ", " : " or ";
        g_string_append_printf(known, "%s%s", *index > 0 ? separator : "", choices[*index].word);
    }
    return error_usage(error, "--%s takes %s, not '%s'", name, known->str, word);
}

// As in 4096, 512K, 64M, 64MiB or 1.5G. The units are powers of 1024, as perf's are.
static bool read_size(const Arguments *arguments, const char *name, uint64_t *size, GError **error)
{
    static const char units[] = "KMGT";
    const char *text = arguments_value(arguments, name);
    if (!text)
        return true;

    double bytes = 0;
    if (g_regex_match_simple("^\\d+(\\.\\d+)?([KMGT]i?)?B?$", text, G_REGEX_CASELESS, 0)) {
        char *suffix;
        bytes = g_ascii_strtod(text, &suffix);
        const char *unit = *suffix ? strchr(units, g_ascii_toupper(*suffix)) : NULL;
        if (unit)
            bytes *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
    }
    if (bytes < 1 || bytes >= (double)INT64_MAX)
        return error_usage(error, "--%s takes a size such as 512K, 64M or 2G, not '%s'", name, text);
    *size = (uint64_t)bytes;
    return true;
}

static bool check_options(const RecordOptions *options, GError **error)
{
    if (!options->command[0])
        return error_usage(error, "name a command to record, as in: ptview record -- ./app");
    if (options->max_size && options->max_size < LEAST_MAX_SIZE)
        return error_usage(error, "--max-size must be at least 1M");
    if (options->trigger && !*options->trigger)
        return error_usage(error, "--trigger takes the name of a function");
    if (options->trigger && (options->engine == ENGINE_PT || options->engine == ENGINE_LBR))
        return error_usage(error, "--trigger needs the software engine");
    if (options->engine == ENGINE_LBR && (options->last || options->times_calls))
        return error_usage(error, "--%s needs a trace, and --engine lbr takes samples",
                           options->last ? "last" : "clock");
    return true;
}

static bool read_options(const Arguments *arguments, RecordOptions *options, GError **error)
{
    unsigned engine = ENGINE_AUTO, clock = false;
    if (!read_choice(arguments, "engine", engines, &engine, error) ||
        !read_choice(arguments, "clock", clocks, &clock, error) ||
        !read_size(arguments, "last", &options->last, error) ||
        !read_size(arguments, "max-size", &options->max_size, error))
        return false;

    const char *output = arguments_value(arguments, "output");
    options->output = output ? output : DEFAULT_TRACE;
    options->engine = engine;
    options->times_calls = clock;
    options->trigger = arguments_value(arguments, "trigger");
    return check_options(options, error);
}

static void tell(const char *text)
{
    record_meter_erase();
    output_error(text);
}

static void warn(const char *text)
{
    g_autofree char *warning = g_strconcat("warning: ", text, NULL);
    tell(warning);
}

static void append_tasks(GString *line, const RecordSummary *summary)
{
    if (summary->threads > summary->processes || summary->processes == 1)
        g_string_append_printf(line, "%s", quantity_of(summary->threads, "thread").text);
    if (summary->threads > summary->processes && summary->processes > 1)
        g_string_append(line, " in ");
    if (summary->processes > 1)
        g_string_append_printf(line, "%s processes", quantity_count(summary->processes).text);
    if (summary->processes > 0)
        g_string_append(line, " for ");
}

// The command that opens the file. The caller frees it.
static char *opening_command(const char *output)
{
    if (g_str_equal(output, DEFAULT_TRACE))
        return g_strdup("ptview");

    // A bare word could be taken for an option or a subcommand.
    bool is_bare = *output == '-' || !strpbrk(output, "./");
    g_autofree char *path = g_strconcat(is_bare ? "./" : "", output, NULL);
    bool is_plain = g_regex_match_simple("^[-\\w./+,:=@%]+$", path, 0, 0);
    g_autofree char *word = is_plain ? g_strdup(path) : g_shell_quote(path);
    return g_strconcat("ptview ", word, NULL);
}

static void finish(const RecordSummary *summary, const char *output)
{
    static const char *const endings[] = {
        [ENDED_WITH_COMMAND] = "",
        [ENDED_BY_SIGNAL] = ", until SIGUSR2",
        [ENDED_BY_TRIGGER] = ", until the trigger",
        [ENDED_BY_SIZE] = ", until mappings and generated code filled the file",
        [ENDED_BY_WRITE_ERROR] = ", until writing failed",
    };
    record_meter_stop();
    if (summary->lacks_middle) {
        g_autofree char *text = g_strdup_printf("the trace outgrew its limit of %s, so it has the start, a "
                                                "gap and the end; see --max-size and --last",
                                                quantity_bytes(summary->size_limit).text);
        warn(text);
    }

    g_autoptr(GString) line = g_string_new(summary->lacks_start ? "recorded the end of " : "recorded ");
    g_autofree char *command = opening_command(output);
    append_tasks(line, summary);
    g_string_append_printf(line, "%s%s: %s in %s. Open it with: %s",
                           quantity_duration(summary->duration).text, endings[summary->ending],
                           quantity_bytes(summary->bytes).text, output, command);
    tell(line->str);
}

static Observer observer;

static void start(void)
{
    record_meter_start(&observer);
}

static int launch(const Arguments *arguments, GError **error)
{
    RecordOptions options = {.command = arguments->launched, .invocation = arguments->words};
    if (!read_options(arguments, &options, error))
        return FAILURE_OWN;

    observer = (Observer){.tell = tell, .warn = warn, .start = start, .finish = finish};
    int status = 0;
    bool has_run = record_run(&options, &observer, &status, error);
    record_meter_stop();
    if (has_run)
        return status;
    return (*error)->domain == RECORD_ERROR ? (*error)->code : FAILURE_OWN;
}

const Command record_command = {
    .name = "record",
    .synopsis = "[--] COMMAND [ARGUMENT]...",
    .summary = "run a program and record every instruction",
    .details =
        "Runs COMMAND, with all its threads and children, and writes its trace. That needs no tracing "
        "hardware, privilege or rebuild. The command keeps its streams, terminal, environment and exit "
        "status; 125 is ptview's own failure, and 126 and 127 a command that cannot be run or found. "
        "SIGUSR2 to ptview ends the recording and lets the command run on.",
    .options = record_options,
    .launch = launch,
};
