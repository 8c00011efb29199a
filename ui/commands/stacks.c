// `stacks`: every thread's state and stack at one time.
#include "model/calls/clock.h"
#include "model/open/selection_text.h"
#include "model/text/escape.h"
#include "model/waits/moment.h"
#include "ui/cli/output.h"
#include "ui/cli/request.h"
#include "ui/commands/commands.h"

static guint frame_count(const ThreadStack *stack)
{
    return stack->frames ? stack->frames->len : 0;
}

static void add_names(Table *table, const ThreadStack *stack)
{
    g_autoptr(GString) text = g_string_new("[");
    for (guint i = 0; i < frame_count(stack); i++) {
        g_string_append(text, i > 0 ? ", " : "");
        escape_append_json(text, g_array_index(stack->frames, Frame, i).name);
    }
    table_verbatim(table, g_string_append_c(text, ']')->str);
}

// The uncertain frames are the outermost ones.
static guint count_uncertain(const ThreadStack *stack)
{
    guint count = 0;
    for (guint i = 0; i < frame_count(stack); i++)
        count += (g_array_index(stack->frames, Frame, i).marks & MARK_UNCERTAIN) != 0;
    return count;
}

static bool print_json(const Request *request, const Moment *moment, GError **error)
{
    static const Column columns[] = {
        {.key = "pid"},
        {.key = "tid"},
        {.key = "comm"},
        {.key = "state"},
        {.key = "stack"},
        {.key = "uncertain"},
        {.key = "system_call"},
        {.key = "time_ns"},
        {.key = "since_ns"},
        {.key = "likely_waker"},
        {.key = "likely_first_waker"},
        {.key = "wake_stack"},
    };
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns), true);
    for (guint i = 0; i < moment->threads->len; i++) {
        const ThreadMoment *row = &g_array_index(moment->threads, ThreadMoment, i);
        const Thread *thread = schedule_thread(request->session->schedule, row->thread);
        table_id(table, thread->pid);
        table_id(table, thread->tid);
        table_text(table, thread->comm);
        table_text(table, thread_state_name(row->state));

        add_names(table, &row->stack);
        table_count(table, count_uncertain(&row->stack));
        table_text(table, row->stack.in_system_call ? system_call_name(row->stack.system_call) : NULL);
        table_time(table, moment->time, request->session->start_time);
        table_time(table, row->since, request->session->start_time);

        table_flag(table, row->thread == moment->waker.thread);
        table_flag(table, row->thread == moment->first_waker.thread);
        if (moment_waker(moment, row->thread))
            add_names(table, &moment_waker(moment, row->thread)->stack);
        else
            table_null(table);
    }
    return request_finish_table(request, table, error);
}

// Innermost first, as a debugger prints it.
static void append_stack(GString *text, const ThreadStack *stack)
{
    if (stack->in_system_call)
        g_string_append_printf(text, "    %s\n", system_call_label(stack->system_call));

    for (guint i = frame_count(stack); i-- > 0;) {
        const Frame *frame = &g_array_index(stack->frames, Frame, i);
        escape_append(g_string_append(text, "    "), frame_label(frame));
        if (frame->file && frame->line) {
            g_autofree char *file = g_path_get_basename(frame->file);
            escape_append(g_string_append(text, "  "), file);
            g_string_append_printf(text, ":%u", frame->line);
        }

        g_autofree char *marks = frames_describe_marks(frame->marks & (uint8_t)~MARK_GAP);
        if (*marks)
            g_string_append_printf(text, "  (%s)", marks);
        g_string_append_c(text, '\n');
    }
}

static void append_thread(GString *text, const Session *session, const Moment *moment,
                          const ThreadMoment *row)
{
    const Thread *thread = schedule_thread(session->schedule, row->thread);
    g_string_append_c(text, '\n');
    escape_append(text, thread->comm ? thread->comm : "thread");
    if (thread->tid != NO_ID)
        g_string_append_printf(text, " %d", thread->tid);

    const Waker *waker = moment_waker(moment, row->thread);
    if (waker) {
        g_string_append_printf(text, ": %s, at the wake-up\n", moment_waker_title(moment, waker));
        append_stack(text, &waker->stack);
        g_string_append(text, "  when the wait ended");
    }
    g_autofree char *state = moment_describe_state(moment, row);
    g_string_append_printf(text, ": %s\n", state);
    append_stack(text, &row->stack);
}

static bool print_text(const Request *request, const Moment *moment, GError **error)
{
    const Session *session = request->session;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "# every thread at %s\n",
                    moment->time == END_OF_TIME ? "the end"
                                                : quantity_offset(moment->time, session->start_time).text);
    if (moment->has_wait) {
        g_autofree char *wait = moment_describe_wait(moment, session);
        escape_append(g_string_append(text, "# "), wait);
        g_string_append_c(text, '\n');
    }

    for (guint i = 0; i < moment->threads->len; i++)
        append_thread(text, session, moment, &g_array_index(moment->threads, ThreadMoment, i));
    if (moment->threads->len == 0)
        notes_remark(request->notes, "no selected thread has any flow");
    return output_finish(text, error);
}

// The wait that contains --at, or else the longest within --time.
static bool find_wait(const Request *request, int32_t tid, uint64_t at, Wait *wait, GError **error)
{
    const Session *session = request->session;
    uint32_t thread = schedule_find_thread(session->schedule, tid, NO_ID);
    if (thread == NO_INDEX)
        return error_fail(error, "%s has no thread %d; `ptview threads` lists them", session->recording->path,
                          tid);
    if (!call_clock(session).knows_off_cpu)
        return error_fail(error, "%s has no switch records to tell waits by; record with --switch-events",
                          session->recording->path);

    if (at != END_OF_TIME && !wait_longest(session, thread, at, at, wait))
        return error_fail(
            error,
            "thread %d was not waiting at that time; `ptview executions --waits --tid %d` lists its waits",
            tid, tid);
    uint64_t to = MIN(request->selection->to_time, session->end_time);
    if (at == END_OF_TIME && !wait_longest(session, thread, request->selection->from_time, to, wait))
        return error_fail(error, "thread %d did not wait", tid);
    return true;
}

static Moment *find_moment(const Request *request, GError **error)
{
    const char *given = arguments_value(request->arguments, "at");
    if (given && request->session->start_time == NO_TIME) {
        error_fail(error, "%s records no time, which --at needs", request->session->recording->path);
        return NULL;
    }

    uint64_t at = END_OF_TIME, tid = 0;
    if (given && !selection_parse_time(request->session, given, &at, error))
        return NULL;
    if (given && (at < request->session->start_time || at > request->session->end_time))
        notes_remark(request->notes, "--at lies outside the trace, which runs from +0ms to %s",
                     quantity_offset(request->session->end_time, request->session->start_time).text);
    if (!arguments_number(request->arguments, "waiter", INT32_MAX, &tid, error))
        return NULL;
    if (tid == 0)
        return moment_at(request->session, request->selection, given ? at : request->selection->to_time,
                         request->progress, error);

    Wait wait;
    if (!find_wait(request, (int32_t)tid, at, &wait, error))
        return NULL;
    return moment_after_wait(request->session, request->selection, &wait, request->progress, error);
}

static bool check(const Arguments *arguments, GError **error)
{
    static const char *const refused[] = {"cpu", "execution", "from", "to", "context"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        if (arguments_has(arguments, refused[i]))
            return error_usage(
                error,
                "stacks shows whole threads at one time, so it takes no --%s; use --at, --pid or --tid",
                refused[i]);

    if (arguments_has(arguments, "at") && arguments_has(arguments, "time"))
        return error_usage(error, "--at and --time both name the time; give one of them");
    uint64_t tid;
    return arguments_number(arguments, "waiter", INT32_MAX, &tid, error);
}

static bool run(const Request *request, GError **error)
{
    g_autoptr(Moment) moment = find_moment(request, error);
    if (!moment)
        return false;

    if (!call_clock(request->session).knows_off_cpu)
        notes_remark(request->notes,
                     "the trace has no switch records to tell who was running; record with --switch-events");
    if (request->json)
        return print_json(request, moment, error);
    return print_text(request, moment, error);
}

static const Option options[] = {
    {"at", "TIME", .help = "perf's timestamp in seconds, or from the start as in +0.4ms (default: the end)"},
    {"waiter", "TID",
     .help =
         "go to the end of this thread's wait at --at, or of its longest, and put the likely waker first"},
    {0},
};

const Command stacks_command = {
    .name = "stacks",
    .summary = "where every thread was at one time, or at the end",
    .details =
        "Prints each thread's state and stack from a PT trace. The end is when the last thread to run traced "
        "code left the CPU, which shows a deadlock as it hung, or the end of --time. A thread that has ended "
        "has "
        "its last stack.",
    .options = options,
    .has_json = true,
    .check = check,
    .run = run,
};
