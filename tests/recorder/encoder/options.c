#include "tests/recorder/encoder/options.h"

#include <err.h>

Options options = {
    .cpus = 3,
    .processes = 1,
    .replays = 1,
    .seed = 1,
    .time_slice = 10000,
    .sample_period = 200,
    .psb_period = 4096,
    .mtc_period = 3,
    .aux_size = 6000,
};

// In the order of their enums.
#define TRACES "none|cpu|system|thread"
#define SWITCHES "none|task|cpu-wide"
#define SAMPLES "none|lbr|hybrid|callchain"
#define TIMINGS "none|tsc|mtc|cyc"

#define CHOICE(name, variable, choices, help) {name, 0, 0, G_OPTION_ARG_STRING, &(variable), help, choices}
#define NUMBER(name, field, help) {name, 0, 0, G_OPTION_ARG_INT, &options.field, help, "N"}
#define FLAG(name, field, help) {name, 0, 0, G_OPTION_ARG_NONE, &options.field, help, NULL}

static char *trace, *switches, *samples, *timing;

static const GOptionEntry entries[] = {
    CHOICE("trace", trace, TRACES, "PT per CPU while the program runs, per CPU always, or per thread"),
    CHOICE("switches", switches, SWITCHES, "The kind of switch records"),
    CHOICE("samples", samples, SAMPLES, "What samples hold"),
    CHOICE("timing", timing, TIMINGS, "The finest timing packets"),
    NUMBER("cpus", cpus, "CPUs to schedule on"),
    NUMBER("processes", processes, "Copies of the run, side by side at different addresses"),
    NUMBER("replays", replays, "Runs in a row; each but the last ends in an exec of the next"),
    NUMBER("seed", seed, "For all random choices"),
    NUMBER("time-slice", time_slice, "Mean instructions until a thread is preempted"),
    NUMBER("sample-period", sample_period, "Mean instructions between samples"),
    NUMBER("psb-period", psb_period, "Bytes between PSBs"),
    NUMBER("mtc-period", mtc_period, "An MTC every 2^N crystal ticks"),
    NUMBER("aux-size", aux_size, "Bytes in an AUXTRACE record"),
    NUMBER("snapshot-size", snapshot_size, "Copy only the newest N bytes each time, as in snapshot mode"),
    NUMBER("interrupt-period", interrupt_period, "Mean instructions between interrupts"),
    NUMBER("overflow-period", overflow_period, "Mean ticks between overflows in the CPU"),
    NUMBER("truncation-period", truncation_period,
           "Mean instructions until a buffer is full and drops a slice's rest"),
    CHOICE("misplace", options.misplace, "NAME",
           "Record the file of that name under a path that does not exist"),
    FLAG("long-tnt", long_tnt, "Up to 47 outcomes in a TNT packet"),
    FLAG("deferred-tips", deferred_tips, "TIP packets wait for the TNT packet that is being filled"),
    FLAG("straddle", straddle, "AUXTRACE records end within packets"),
    FLAG("no-return-compression", no_return_compression, "A TIP for every return"),
    FLAG("streams", streams, "Also write each buffer's bare packets"),
    FLAG("details", details, "Also write each instruction's address and each call"),
    {0},
};

static unsigned choose(const char *word, const char *choices, unsigned otherwise)
{
    if (!word)
        return otherwise;
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);
    for (unsigned i = 0; words[i]; i++)
        if (g_str_equal(words[i], word))
            return i;
    errx(2, "%s is not one of %s", word, choices);
}

void options_parse(int argc, char **argv)
{
    static const SwitchMode usual_switches[] = {
        [TRACE_CPU] = SWITCHES_TASK, [TRACE_SYSTEM] = SWITCHES_CPU_WIDE, [TRACE_THREAD] = SWITCHES_NONE};
    g_autoptr(GOptionContext) context = g_option_context_new("RUN_FOLDER OUTPUT_FOLDER");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        errx(2, "%s", error->message);
    if (argc != 3)
        errx(2, "name the folder of a run and a folder for the recording");
    options.run_folder = argv[1];
    options.output_folder = argv[2];
    options.samples = choose(samples, SAMPLES, SAMPLES_NONE);
    options.trace = choose(trace, TRACES, options.samples == SAMPLES_NONE ? TRACE_CPU : TRACE_NONE);
    options.switches = choose(switches, SWITCHES, usual_switches[options.trace]);
    options.timing = choose(timing, TIMINGS, TIMING_MTC);
    g_random_set_seed((guint32)options.seed);
}

guint64 options_vary(int mean)
{
    return (guint64)(mean / 2 + 1) + (guint64)g_random_int_range(0, mean);
}
