#include "record/software/software.h"

#include "record/file/features.h"
#include "record/launch/child.h"
#include "record/launch/program_path.h"
#include "record/software/packers.h"
#include "record/software/runtime_image.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

// What the command has started, such as the far end of a pipe, may need a moment more to end.
#define EXIT_GRACE (200 * G_TIME_SPAN_MILLISECOND)

enum {
    CLOCK_STEP_NS = 1000
};

typedef struct {
    const RecordOptions *options;
    Observer *observer;
    SharedSegment segment;
    int runtime; // a descriptor
    MappedFiles *files;
    Collector collector;
    uint64_t start_tsc;
    atomic_bool got_signal;
    bool has_failed;
} Recorder;

static int exec_runtime(void *data)
{
    const Recorder *recorder = data;
    fexecve(recorder->runtime, recorder->options->command, environ);
    return errno;
}

static uint64_t choose_size_limit(int output, const RecordOptions *options)
{
    uint64_t limit = options->max_size ? options->max_size : DEFAULT_MAX_SIZE;
    struct stat file;
    if (fstat(output, &file) != 0 || !S_ISREG(file.st_mode))
        return limit;

    struct statvfs disk;
    if (fstatvfs(output, &disk) == 0 && disk.f_blocks > 0)
        limit = MIN(limit, disk.f_bavail * disk.f_frsize / 2);
    struct rlimit allowed;
    if (getrlimit(RLIMIT_FSIZE, &allowed) == 0)
        limit = MIN(limit, allowed.rlim_cur);
    return limit;
}

static void begin_file(Recorder *recorder, int output, pid_t child, TscAnchor first_anchor)
{
    const RecordOptions *options = recorder->options;
    Collector *collector = &recorder->collector;
    collector->switches = kernel_switches_open(child);
    TscScale scale = tsc_calibrate(first_anchor);
    recorder->segment.shared->tick = (uint32_t)tsc_ticks(scale, CLOCK_STEP_NS);
    recorder->segment.shared->wants_off_cpu = !collector->switches;

    PerfFile *file = perf_file_new(output, scale);
    RecordingSettings settings = {
        .version = RECORDING_FORMAT_VERSION,
        .clock_step = CLOCK_STEP_NS,
        .times_calls = options->times_calls,
        .knows_switches = collector->switches != NULL,
    };
    annotate_settings(file, &settings);
    recorder->files = mapped_files_new(file, options->trigger, recorder->observer);
    perf_file_flush(file);

    collector->segment = &recorder->segment;
    collector->file = file;
    collector->processes =
        processes_new(file, recorder->files, recorder->segment.shared, options, recorder->observer);
    collector->observer = recorder->observer;
    collector->is_flight = options->last != 0;
    collector_init(collector, choose_size_limit(output, options));
}

static void release_file(Recorder *recorder)
{
    Collector *collector = &recorder->collector;
    collector_clear(collector);
    processes_free(collector->processes);
    kernel_switches_close(collector->switches);
    perf_file_free(collector->file);
    mapped_files_free(recorder->files);
}

static RecordEnding ending_of(const Recorder *recorder)
{
    if (recorder->collector.file->error)
        return ENDED_BY_WRITE_ERROR;
    if (recorder->segment.shared->triggered_tid)
        return ENDED_BY_TRIGGER;
    if (recorder->got_signal)
        return ENDED_BY_SIGNAL;
    return recorder->observer->command_has_ended ? ENDED_WITH_COMMAND : ENDED_BY_SIZE;
}

static void warn_of_shortfalls(const Recorder *recorder, RecordEnding ending)
{
    const Collector *collector = &recorder->collector;
    const RecordOptions *options = recorder->options;
    Observer *observer = recorder->observer;
    uint32_t lost_threads = recorder->segment.shared->lost_threads;

    if (ending == ENDED_BY_WRITE_ERROR)
        observer_warn(observer, "cannot write %s: %s", options->output, g_strerror(collector->file->error));
    if (ending == ENDED_WITH_COMMAND && collector->live_threads > 0)
        observer_warn(observer, "threads that outlive the command, and run on unrecorded: %u",
                      collector->live_threads);
    if (lost_threads > 0)
        observer_warn(observer, "threads not recorded because too many ran at once: %u", lost_threads);
    if (collector->lost_switches > 0)
        observer_warn(observer, "switches that the kernel dropped, so times off the CPU are short: %" PRIu64,
                      collector->lost_switches);

    if (options->trigger && !processes_have_trigger(collector->processes))
        observer_warn(observer, "--trigger: no binary that ran has a function %s; it may have been inlined",
                      options->trigger);
    else if (options->trigger && ending != ENDED_BY_TRIGGER)
        observer_warn(observer, "--trigger: %s was not called", options->trigger);
}

static RecordSummary complete_file(Recorder *recorder)
{
    Collector *collector = &recorder->collector;
    if (ending_of(recorder) == ENDED_BY_SIGNAL)
        annotate_end(collector->file, collector->end_tsc);

    g_autoptr(GByteArray) build_ids = mapped_files_build_ids(recorder->files);
    size_limit_finish(&collector->limit,
                      features_size(collector->file, build_ids, recorder->options->invocation));
    features_finish_file(collector->file, build_ids, recorder->options->invocation);

    TscScale scale = collector->file->scale;
    return (RecordSummary){
        .ending = ending_of(recorder),
        .bytes = collector->file->written,
        .duration = tsc_time(scale, collector->end_tsc) - tsc_time(scale, recorder->start_tsc),
        .processes = processes_count(collector->processes),
        .threads = collector->thread_count,
        .lacks_start = collector->lacks_start,
        .lacks_middle = collector->limit.has_dropped,
        .size_limit = collector->limit.limit,
    };
}

static void finish_recording(void *data)
{
    Recorder *recorder = data;
    if (recorder->segment.shared->command_error) {
        release_file(recorder);
        return;
    }

    RecordSummary summary = complete_file(recorder);
    recorder->has_failed = summary.ending == ENDED_BY_WRITE_ERROR;
    warn_of_shortfalls(recorder, summary.ending);
    release_file(recorder);
    recorder->observer->finish(&summary, recorder->options->output);
}

static void follow_command(Recorder *recorder, Child *child)
{
    Packers *packers = packers_start(&recorder->collector, finish_recording, recorder);
    child->stops.doorbell = &recorder->segment.shared->doorbell;
    while (child_wait(child) == CHILD_SIGUSR2) {
        recorder->got_signal = true;
        recorder->segment.shared->state = RECORDING_ENDED;
        segment_ring_doorbell(&recorder->segment);
    }

    recorder->observer->command_has_ended = true;
    packers_await_exits(packers, EXIT_GRACE);
    packers_stop(packers);
}

static bool run_command(Recorder *recorder, int output, TscAnchor first_anchor, int *status, GError **error)
{
    const RecordOptions *options = recorder->options;
    Child child;
    if (!child_fork(&child, exec_runtime, recorder, error))
        return false;

    begin_file(recorder, output, child.pid, first_anchor);
    int number = recorder->collector.file->error;
    if (number != 0) {
        child_abandon(&child);
        release_file(recorder);
        return record_fail(error, FAILURE_OWN, "cannot write %s: %s", options->output, g_strerror(number));
    }

    recorder->observer->start();
    recorder->start_tsc = tsc_now();
    number = child_release(&child);
    if (number != 0) {
        release_file(recorder);
        return record_fail(error, FAILURE_OWN, "cannot start the translator: %s", g_strerror(number));
    }

    follow_command(recorder, &child);
    number = recorder->segment.shared->command_error;
    if (number != 0)
        return program_path_fail(options->command[0], number, error);
    *status = child.status == 0 && recorder->has_failed ? FAILURE_OWN : child.status;
    return true;
}

bool software_record(const char *program, int output, const RecordOptions *options, Observer *observer,
                     int *status, GError **error)
{
    TscAnchor first_anchor = tsc_anchor(CLOCK_MONOTONIC_RAW);
    g_autofree Recorder *recorder = g_new0(Recorder, 1);
    recorder->options = options;
    recorder->observer = observer;
    if (!segment_open(&recorder->segment, program, options, error))
        return false;

    recorder->runtime = runtime_image_open(recorder->segment.id, error);
    bool has_run = recorder->runtime >= 0 && run_command(recorder, output, first_anchor, status, error);
    if (recorder->runtime >= 0)
        close(recorder->runtime);
    segment_close(&recorder->segment);
    return has_run;
}
