// Each call is written as a begin event and an end event, rather than one event with a duration. Such pairs
// nest the same way in every reader, even when a coarse clock gives many events the same time.
#include "model/export/chrome.h"

#include "model/calls/clock.h"
#include "model/calls/follow.h"
#include "model/text/escape.h"

#include <inttypes.h>

#define FIRST_SPARE_ID (1 << 22) // above every pid
#define FLUSH_BYTES 65536

typedef struct {
    const Session *session;
    FILE *out;
    GString *text;     // not yet written
    GHashTable *names; // a function's Place -> its name as a JSON string
    CallClock clock;
    uint32_t thread; // of the last event; NO_INDEX before the first
    char track[48];  // that thread's pid and tid, as JSON members
    uint64_t depth;  // of open calls
    uint64_t time;   // up to which the recorder's pauses are written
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

    const char *name = thread->comm;
    if (!name)
        name = thread->tid == 0 ? "idle" : "unknown";
    add_name_event(writer, "thread_name", name);
    if (thread->tid <= 0 || thread->tid == thread->pid) {
        g_string_append(writer->text, ",\n");
        add_name_event(writer, "process_name", name);
    }
}

// Appends nanoseconds as microseconds, the format's unit, with three decimals.
static void append_time(GString *text, uint64_t ns)
{
    char digits[24], *first = digits + sizeof digits;
    for (int place = 0; ns > 0 || place <= 3; place++, ns /= 10) {
        if (place == 3)
            *--first = '.';
        *--first = (char)('0' + ns % 10);
    }
    g_string_append_len(text, first, digits + sizeof digits - first);
}

// Adds a begin event, or an end event if `name` is NULL. `rest` contains any further members.
static void add_event(ChromeWriter *writer, const char *name, uint64_t time, const char *rest)
{
    GString *text = writer->text;
    g_string_append(text, name ? ",\n{\"ph\":\"B\",\"ts\":" : ",\n{\"ph\":\"E\",\"ts\":");
    append_time(text, time);
    g_string_append(text, writer->track);
    if (name)
        g_string_append(g_string_append(text, ",\"name\":"), name);
    g_string_append(text, rest);
    g_string_append_c(text, '}');
}

static uint64_t since_start(const ChromeWriter *writer, uint64_t time)
{
    return time - MIN(time, writer->session->start_time);
}

// Without a clock, the instruction count stands in for the time.
static uint64_t timestamp(const ChromeWriter *writer, uint64_t time, uint64_t instructions)
{
    return writer->clock.timing == TIMING_NONE ? instructions : since_start(writer, time);
}

static void flush(ChromeWriter *writer)
{
    fwrite(writer->text->str, 1, writer->text->len, writer->out);
    g_string_truncate(writer->text, 0);
}

// The times in the file are the real ones, so the recorder's pauses show as what they are.
static void add_recorder_pauses(ChromeWriter *writer, uint64_t until)
{
    const Session *session = writer->session;
    uint64_t from = writer->time;
    writer->time = until;
    if (writer->depth == 0 || session_time_in_recorder(session, writer->thread, from, until) == 0)
        return;

    const GArray *pauses = software_pauses(session->recording->software,
                                           schedule_thread(session->schedule, writer->thread)->tid);
    const RecorderPause *first = (const RecorderPause *)pauses->data, *pause = sorted_floor(pauses, from);
    for (pause = pause ? pause : first; pause < first + pauses->len && pause->start < until; pause++) {
        if (pause->end <= from)
            continue;
        add_event(writer, "\"[recorder]\"", since_start(writer, MAX(pause->start, from)), "");
        add_event(writer, NULL, since_start(writer, MIN(pause->end, until)), "");
    }
}

static void enter(void *data, void *name, const Call *call)
{
    ChromeWriter *writer = data;
    if (call->thread != writer->thread)
        begin_track(writer, call->thread);
    add_recorder_pauses(writer, call->start);
    writer->depth++;
    add_event(writer, name, timestamp(writer, call->start, call->first_instruction),
              call->has_start ? "" : ",\"args\":{\"start\":\"not seen\"}");
}

static bool leave(void *data, void *name G_GNUC_UNUSED, const Call *call)
{
    static const char *const endings[] = {[CALL_RETURNED] = "",
                                          [CALL_JUMPED_OUT] = ",\"args\":{\"end\":\"jumped out\"}",
                                          [CALL_UNSEEN] = ",\"args\":{\"end\":\"not seen\"}"};
    ChromeWriter *writer = data;
    add_recorder_pauses(writer, call->end);
    writer->depth--;
    add_event(writer, NULL, timestamp(writer, call->end, call->first_instruction + call->instructions),
              endings[call->ending]);

    if (writer->text->len < FLUSH_BYTES)
        return true;
    flush(writer);
    return !ferror(writer->out);
}

static void add_pause(void *data, Pause pause)
{
    ChromeWriter *writer = data;
    if (writer->depth == 0 || !writer->clock.knows_off_cpu)
        return;
    add_recorder_pauses(writer, pause.from);
    writer->time = pause.to;
    add_event(writer, "\"[off CPU]\"", since_start(writer, pause.from), "");
    add_event(writer, NULL, since_start(writer, pause.to), "");
}

bool chrome_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    CallClock clock = call_clock(job->session);
    ChromeWriter writer = {.session = job->session,
                           .out = out,
                           .text = text,
                           .names = names,
                           .clock = clock,
                           .thread = NO_INDEX};
    CallWatcher watcher = {
        .data = &writer, .tag = name_function, .leave = leave, .enter = enter, .pause = add_pause};
    if (!calls_follow(job->session, job->selection, &watcher, job->notes, job->progress, error))
        return false;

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
