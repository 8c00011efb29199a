// `threads` and `executions`, which count the same things by thread and by execution.
#include "model/overview/crash.h"
#include "model/overview/thread_rows.h"
#include "model/pt/indexer.h"
#include "model/session/thread_name.h"
#include "model/waits/thread_stack.h"
#include "model/waits/wait.h"
#include "ui/cli/request.h"
#include "ui/commands/commands.h"

#define WAIT_COLUMNS 3
#define BLOCKED_FRAMES 6 // the innermost

// Leaves `stats` NULL under --no-decode.
static bool collect_flow_stats(const Request *request, FlowStats **stats, GError **error)
{
    if (arguments_has(request->arguments, "no-decode"))
        return true;

    *stats = flow_stats_collect(request->session, request->selection, request->progress, error);
    if (!*stats)
        return false;
    notes_merge(request->notes, (*stats)->notes);
    return true;
}

// Whether instructions and gaps were counted, which needs PT and decoding.
static bool knows_flow(const Request *request, const FlowStats *stats)
{
    return stats && request->session->recording->streams->len > 0;
}

static void add_thread(Table *table, const ThreadRow *row, bool has_flow)
{
    table_id(table, row->pid);
    table_id(table, row->tid);
    table_text(table, row->comm);
    table_count(table, row->executions);
    if (row->running_ns > 0)
        table_duration(table, row->running_ns);
    else
        table_null(table);
    table_count_if(table, has_flow, row->instructions);
    table_count(table, row->samples);
    table_count_if(table, has_flow, row->gaps);
    table_count_if(table, has_flow, row->ptwrites);
}

// The last cell of the thread's row, and a line under the row if the thread crashed.
static void add_crash(Table *table, const Request *request, const ThreadRow *row, bool has_flow)
{
    Crash crash;
    if (!has_flow) {
        table_null(table);
    } else if (crash_find(request->session, row->first_thread, &crash, request->progress)) {
        g_autofree char *text = crash_describe(request->session, &crash);
        table_flag(table, true);
        table_comment(table, "%d crashed: %s", row->tid, text);
    } else {
        table_flag(table, false);
    }
}

static bool run_threads(const Request *request, GError **error)
{
    static const Column columns[] = {
        {"pid", "PID", true},
        {"tid", "TID", true},
        {"comm", "COMM", false},
        {"executions", "EXECUTIONS", true},
        {"running_ns", "RUNNING", true},
        {"instructions", "INSTRUCTIONS", true},
        {"samples", "SAMPLES", true},
        {"gaps", "GAPS", true},
        {"ptwrites", "PTWRITES", true},
        {"crashed", NULL, false},
    };

    g_autoptr(FlowStats) stats = NULL;
    if (!collect_flow_stats(request, &stats, error))
        return false;
    g_autoptr(GArray) rows = thread_rows_collect(request->session, request->selection, stats,
                                                 arguments_has(request->arguments, "all"));

    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns), request->json);
    for (guint i = 0; i < rows->len; i++) {
        const ThreadRow *row = &g_array_index(rows, ThreadRow, i);
        add_thread(table, row, knows_flow(request, stats));
        add_crash(table, request, row, knows_flow(request, stats));
    }
    return request_finish_table(request, table, error);
}

// `flow` is NULL if it is not known.
static void add_execution(Table *table, const Session *session, uint32_t index, const FlowCount *flow)
{
    const Execution *execution = schedule_execution(session->schedule, index);
    const Thread *thread = schedule_thread(session->schedule, execution->thread);

    table_id(table, (int64_t)index + 1);
    table_id(table, execution->cpu);
    table_id(table, execution->pid);
    table_id(table, thread->tid);
    table_text(table, thread_name_at(session, execution->thread, execution->end));

    table_time(table, execution->start, session->start_time);
    table_time(table, execution->end, session->start_time);
    if (execution->start_bound != BOUND_UNKNOWN && execution->end_bound != BOUND_UNKNOWN)
        table_duration(table, execution->end - execution->start);
    else
        table_null(table);
    table_text(table, schedule_bound_name(execution->start_bound));
    table_text(table, schedule_bound_name(execution->end_bound));
    table_count_if(table, flow != NULL, flow ? flow->instructions : 0);
}

// The cells of --waits.
static void add_wait(Table *table, const Request *request, uint32_t index, Hiding *hiding, bool has_flow)
{
    Wait wait;
    bool has_wait = wait_after(request->session, index, &wait) && wait.to != END_OF_TIME;
    if (has_wait && wait.is_for_recorder) {
        table_null(table);
        table_null(table);
        table_text(table, "[recorder]");
        return;
    }

    for (int is_runnable = 0; is_runnable <= 1; is_runnable++) {
        if (has_wait && wait.is_runnable == is_runnable)
            table_duration(table, wait.to - wait.from);
        else
            table_null(table);
    }

    g_auto(ThreadStack) stack = {0};
    if (has_flow)
        stack = thread_stack_when_blocked(request->session, index, hiding, request->progress);
    g_autofree char *where = thread_stack_describe(&stack, BLOCKED_FRAMES);
    table_text(table, *where ? where : NULL);
}

static bool run_executions(const Request *request, GError **error)
{
    static const Column columns[] = {
        {"id", "ID", true},
        {"cpu", "CPU", true},
        {"pid", "PID", true},
        {"tid", "TID", true},
        {"comm", "COMM", false},
        {"start_ns", "FROM", true},
        {"end_ns", "TO", true},
        {NULL, "DURATION", true},
        {"start", "START", false},
        {"end", "END", false},
        {"instructions", "INSTRUCTIONS", true},
        {"blocked_ns", "BLOCKED", true},
        {"runnable_ns", "RUNNABLE", true},
        {"blocked_in", "BLOCKED IN", false},
    };

    bool with_waits = arguments_has(request->arguments, "waits");
    if (with_waits && !arguments_has(request->arguments, "no-decode") &&
        !indexer_index_stacks(request->session, request->selection, request->progress, error))
        return false;

    g_autoptr(FlowStats) stats = NULL;
    if (!collect_flow_stats(request, &stats, error))
        return false;
    g_autoptr(GArray) rows = execution_rows_collect(request->session, request->selection, stats,
                                                    arguments_has(request->arguments, "all"));
    if (request->session->schedule->executions->len == 0)
        notes_remark(request->notes,
                     "the trace has no switch records; record with --switch-events to see executions");

    g_autoptr(Hiding) hiding = hiding_new(request->selection, request->session->image);
    g_autoptr(Table) table =
        table_new(columns, G_N_ELEMENTS(columns) - (with_waits ? 0 : WAIT_COLUMNS), request->json);
    for (guint i = 0; i < rows->len && !table_has_failed(table); i++) {
        uint32_t index = g_array_index(rows, uint32_t, i);
        add_execution(table, request->session, index,
                      knows_flow(request, stats) ? &stats->executions[index] : NULL);
        if (with_waits)
            add_wait(table, request, index, hiding, knows_flow(request, stats));
    }
    return request_finish_table(request, table, error);
}

static bool check(const Arguments *arguments, GError **error)
{
    static const char *const need_flow[] = {"from", "to", "context"};
    for (size_t i = 0; i < G_N_ELEMENTS(need_flow); i++)
        if (arguments_has(arguments, "no-decode") && arguments_has(arguments, need_flow[i]))
            return error_usage(error, "--%s selects by the flow, which --no-decode leaves unread",
                               need_flow[i]);
    return true;
}

// `threads` takes all but the first.
static const Option options[] = {
    {"waits", .help = "also how long the thread then was blocked or runnable, and where it blocked"},
    {"all", .help = "also every other task that the switch records name, idle included"},
    {"no-decode", .help = "answer at once from the sideband, without instruction counts"},
    {0},
};

const Command threads_command = {
    .name = "threads",
    .summary = "a row per thread, with its instructions, samples and gaps",
    .details = "Lists each thread that has samples, traced flow or PTWRITEs. Flow that no thread owns gets "
               "one row without ids.",
    .options = options + 1,
    .has_json = true,
    .check = check,
    .run = run_threads,
};

const Command executions_command = {
    .name = "executions",
    .summary = "a row per execution: one stretch of a thread on a CPU",
    .details =
        "Lists each stretch that a thread spent on a CPU, by time. Its start and end are each recorded, "
        "inferred "
        "from a neighbouring record, or unknown. --execution takes the ids, and --time takes the times.",
    .options = options,
    .has_json = true,
    .check = check,
    .run = run_executions,
};
