// Each call is written as a begin event and an end event, rather than one event with a duration. Such pairs
// keep their nesting when a coarse clock gives many events the same time.
//
// speedscope, though, goes by time alone, and loses its stack where a begin and an end are at the same time.
// So such events are set apart by a step, which is a tiny fraction of a nanosecond. Other readers drop it.
#include "model/export/chrome.h"

#include "model/calls/clock.h"
#include "model/text/escape.h"
#include "model/timeline/follow_waits.h"

#include <inttypes.h>

#define FIRST_SPARE_ID (1 << 22) // above every pid
#define FLUSH_BYTES 65536
#define DIGITS_OF_A_DOUBLE 15 // in which readers keep a time
#define MOST_STEP_DIGITS 6

// An open call whose begin event may have to wait, until it is known that the call is long enough.
typedef struct {
    const char *name;
    uint64_t time;         // in steps; final once the begin event is written
    const char *arguments; // of the begin event
} OpenSlice;

typedef struct {
    const Session *session;
    const Selection *selection;
    CallLimits limits;
    FILE *out;
    GString *text;     // not yet written
    GHashTable *names; // a function's Place -> its name as a JSON string
    CallClock clock;
    uint32_t thread; // of the last event; NO_INDEX before the first
    char track[48];  // that thread's pid and tid, as JSON members
    CallDepth depth;
    GArray *open;  // OpenSlice: the open calls within the limit of depth
    guint written; // how many of those have their begin event
    uint64_t time; // up to which the recorder's pauses are written

    int step_digits; // the decimals of a nanosecond that a step has
    uint64_t steps_per_ns;
    uint64_t last_steps; // the time of the track's last event
    bool last_was_begin;
} ChromeWriter;

static void *name_function(void *data, Place function)
{
    ChromeWriter *writer = data;
    char *name = g_hash_table_lookup(writer->names, GSIZE_TO_POINTER(function));
    if (!name) {
        GString *json = g_string_new(NULL);
        escape_append_json(json, image_callee_name(writer->session->image, function));
        name = g_string_free(json, false);
        g_hash_table_insert(writer->names, GSIZE_TO_POINTER(function), name);
    }
    return name;
}

static void add_name_event(ChromeWriter *writer, const char *kind, const char *name)
{
    g_string_append_printf(writer->text, "{\"ph\":\"M\",\"name\":\"%s\"%s,\"args\":{\"name\":", kind,
                           writer->track);
    escape_append_json(writer->text, name);
    g_string_append(writer->text, "}}");
}

// Starts a thread's track. Idle tasks and flow without an owner have no ids to tell them apart, so they get
// spare ids.
static void begin_track(ChromeWriter *writer, uint32_t index)
{
    const Thread *thread = schedule_thread(writer->session->schedule, index);
    int64_t tid = thread->tid > 0 ? thread->tid : FIRST_SPARE_ID + (int64_t)index;
    g_snprintf(writer->track, sizeof writer->track, ",\"pid\":%" PRId64 ",\"tid\":%" PRId64,
               thread->pid > 0 ? thread->pid : tid, tid);

    g_string_append(writer->text,
                    writer->thread == NO_INDEX ? "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n" : ",\n");
    writer->thread = index;
    writer->last_steps = 0;
    writer->last_was_begin = true;

    const char *name = thread->comm;
    if (!name)
        name = thread->tid == 0 ? "idle" : "unknown";
    add_name_event(writer, "thread_name", name);
    if (thread->tid <= 0 || thread->tid == thread->pid) {
        g_string_append(writer->text, ",\n");
        add_name_event(writer, "process_name", name);
    }
}

// Appends a time as microseconds, the format's unit. A whole number of nanoseconds has three decimals.
static void append_time(ChromeWriter *writer, uint64_t steps)
{
    bool is_whole = steps % writer->steps_per_ns == 0;
    int decimals = is_whole ? 3 : 3 + writer->step_digits;
    uint64_t rest = is_whole ? steps / writer->steps_per_ns : steps;

    char digits[24], *first = digits + sizeof digits;
    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    g_string_append_len(writer->text, first, digits + sizeof digits - first);
}

// End events have a name too, which speedscope needs. `rest` contains any further members.
static void add_event(ChromeWriter *writer, bool is_begin, const char *name, uint64_t time, const char *rest)
{
    writer->last_steps = MAX(time, writer->last_steps + (is_begin != writer->last_was_begin));
    writer->last_was_begin = is_begin;

    GString *text = writer->text;
    g_string_append(text, is_begin ? ",\n{\"ph\":\"B\",\"ts\":" : ",\n{\"ph\":\"E\",\"ts\":");
    append_time(writer, writer->last_steps);
    g_string_append(text, writer->track);
    g_string_append(g_string_append(text, ",\"name\":"), name);
    g_string_append(text, rest);
    g_string_append_c(text, '}');
}

static uint64_t since_start(const ChromeWriter *writer, uint64_t time)
{
    return time - MIN(time, writer->session->start_time);
}

// In steps. Without a clock, the instruction count stands in for the time.
static uint64_t timestamp(const ChromeWriter *writer, uint64_t time, uint64_t instructions)
{
    return (writer->clock.timing == TIMING_NONE ? instructions : since_start(writer, time)) *
           writer->steps_per_ns;
}

static void flush(ChromeWriter *writer)
{
    fwrite(writer->text->str, 1, writer->text->len, writer->out);
    g_string_truncate(writer->text, 0);
}

static const char *begin_arguments(const Call *call)
{
    if (call->is_resumed)
        return ",\"args\":{\"start\":\"resumed\"}";
    return call->has_start ? "" : ",\"args\":{\"start\":\"not seen\"}";
}

static const char *end_arguments(const Call *call)
{
    static const char *const endings[] = {[CALL_RETURNED] = "",
                                          [CALL_JUMPED_OUT] = ",\"args\":{\"end\":\"jumped out\"}",
                                          [CALL_UNSEEN] = ",\"args\":{\"end\":\"not seen\"}"};
    return call->parks ? ",\"args\":{\"end\":\"parks\"}" : endings[call->ending];
}

static void open_slice(ChromeWriter *writer, const char *name, const Call *call)
{
    call_depth_enter(&writer->depth, writer->selection, call);
    OpenSlice slice = {.name = name,
                       .time = timestamp(writer, call->start, call->first_instruction),
                       .arguments = begin_arguments(call)};
    if (call_depth_is_kept(&writer->depth, writer->limits))
        g_array_append_val(writer->open, slice);
}

// The callers of a call that is long enough are long enough too.
static void add_begin_events(ChromeWriter *writer, uint32_t thread)
{
    if (thread != writer->thread)
        begin_track(writer, thread);

    for (; writer->written < writer->open->len; writer->written++) {
        OpenSlice *slice = &g_array_index(writer->open, OpenSlice, writer->written);
        add_event(writer, true, slice->name, slice->time, slice->arguments);
        slice->time = writer->last_steps;
    }
}

static void close_slice(ChromeWriter *writer, const char *name, const Call *call)
{
    bool is_kept = writer->open->len == writer->depth.open;
    call_depth_leave(&writer->depth);
    if (!is_kept)
        return;

    if (writer->written == writer->open->len ||
        call_measure(call, MEASURE_ELAPSED) >= writer->limits.min_duration) {
        add_begin_events(writer, call->thread);

        // With the fraction of its begin event, the slice keeps its length in whole nanoseconds.
        uint64_t fraction =
            g_array_index(writer->open, OpenSlice, writer->open->len - 1).time % writer->steps_per_ns;
        add_event(writer, false, name,
                  timestamp(writer, call->end, call->first_instruction + call->instructions) + fraction,
                  end_arguments(call));
        writer->written--;
    }
    g_array_set_size(writer->open, writer->open->len - 1);
}

// Adds a slice that is no call.
static void add_interval(ChromeWriter *writer, const char *name, Pause time)
{
    Call call = {.start = time.from, .end = time.to, .thread = time.thread, .has_start = true};
    open_slice(writer, name, &call);
    close_slice(writer, name, &call);
}

// The times in the file are the real ones, so the recorder's pauses show as what they are.
static void add_recorder_pauses(ChromeWriter *writer, uint32_t thread, uint64_t until)
{
    const Session *session = writer->session;
    uint64_t from = writer->time;
    writer->time = until;
    if (writer->depth.open == 0 || session_time_in_recorder(session, thread, from, until) == 0)
        return;

    const GArray *pauses =
        software_pauses(session->recording->software, schedule_thread(session->schedule, thread)->tid);
    for (RecorderPause pause; software_pause_after(pauses, from, &pause) && pause.start < until;
         from = pause.end)
        add_interval(writer, "\"[recorder]\"",
                     (Pause){.from = MAX(pause.start, from), .to = MIN(pause.end, until), .thread = thread});
}

static void enter(void *writer, void *name, const Call *call)
{
    add_recorder_pauses(writer, call->thread, call->start);
    open_slice(writer, name, call);
}

static bool leave(void *data, void *name, const Call *call)
{
    ChromeWriter *writer = data;
    add_recorder_pauses(writer, call->thread, call->end);
    close_slice(writer, name, call);

    if (writer->text->len < FLUSH_BYTES)
        return true;
    flush(writer);
    return !ferror(writer->out);
}

static void add_pause(void *data, Pause pause)
{
    ChromeWriter *writer = data;
    if (writer->depth.open == 0 || !writer->clock.knows_off_cpu)
        return;

    add_recorder_pauses(writer, pause.thread, pause.from);
    writer->time = pause.to;
    add_interval(writer, "\"[off CPU]\"", pause);
}

// The longer the trace, the fewer digits are left for steps.
static void choose_step(ChromeWriter *writer)
{
    writer->step_digits = DIGITS_OF_A_DOUBLE;
    for (uint64_t length = since_start(writer, writer->session->end_time); length > 0; length /= 10)
        writer->step_digits--;
    writer->step_digits = CLAMP(writer->step_digits, 0, MOST_STEP_DIGITS);

    writer->steps_per_ns = 1;
    for (int digit = 0; digit < writer->step_digits; digit++)
        writer->steps_per_ns *= 10;
}

bool chrome_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    CallClock clock = call_clock(job->session);
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(OpenSlice));
    if (!call_limits_check(job->options.limits, job->session, error))
        return false;

    ChromeWriter writer = {.session = job->session,
                           .selection = job->selection,
                           .limits = job->options.limits,
                           .open = open,
                           .out = out,
                           .text = text,
                           .names = names,
                           .clock = clock,
                           .thread = NO_INDEX};
    choose_step(&writer);

    CallWatcher watcher = {
        .data = &writer, .tag = name_function, .leave = leave, .enter = enter, .pause = add_pause};
    if (!calls_follow_with_waits(job->session, job->selection, &watcher, job->notes, job->progress, error))
        return false;

    if (writer.thread == NO_INDEX && writer.limits.min_duration > 0)
        return error_fail(error, "nothing to export: no selected call took as long as --min-duration");
    if (writer.thread == NO_INDEX)
        return export_fail_empty(job, error);

    g_string_append(text, "\n]}\n");
    flush(&writer);

    if (clock.timing < TIMING_TICKS) {
        g_autofree char *remark = call_clock_describe(clock);
        notes_remark(job->notes, "%s%s",
                     clock.timing != TIMING_NONE ? "" : "each instruction is written as a nanosecond, as ",
                     remark);
    }
    return true;
}
