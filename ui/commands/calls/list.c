#include "ui/commands/calls/list.h"

#include "decode/sorted.h"
#include "model/calls/follow.h"
#include "model/stacks/overloads.h"

typedef struct {
    const Session *session;
    const char *name;
    CallClock clock;
    Table *table;
    uint64_t whole, partial;
    GPtrArray *signatures; // const char *: of the functions with that name, each once

    uint64_t slowest; // how many calls to keep; 0 prints each at once
    Measure measure;
    GArray *kept; // Call
} CallPrinter;

static void *match_name(void *data, Place function)
{
    const CallPrinter *printer = data;
    if (!overload_is_named(printer->session->image, function, printer->name))
        return NULL;

    const char *signature = overload_signature(printer->session->image, function);
    if (!g_ptr_array_find_with_equal_func(printer->signatures, signature, g_str_equal, NULL))
        g_ptr_array_add(printer->signatures, (char *)signature);
    return data;
}

static void print_call(const CallPrinter *printer, const Call *call)
{
    static const char *const endings[] = {
        [CALL_RETURNED] = "returned", [CALL_JUMPED_OUT] = "jumped", [CALL_UNSEEN] = "unseen"};
    Table *table = printer->table;
    bool is_whole = call_is_whole(call);

    table_id(table, schedule_thread(printer->session->schedule, call->thread)->tid);
    table_time(table, call->has_start ? call->start : NO_TIME, printer->session->start_time);
    calls_add_duration(table, is_whole && call->start != NO_TIME, call_measure(call, MEASURE_ELAPSED));
    calls_add_duration(table, is_whole && printer->clock.knows_off_cpu, call->off_cpu);
    calls_add_duration(table, is_whole && call->start != NO_TIME, call->parked);
    table_count_if(table, is_whole && !call->misses_code, call->instructions);
    table_text(table, endings[call->ending]);
    table_flag(table, is_whole);
    calls_add_position(table, call->from);
    calls_add_position(table, call->to);
}

static int by_measure(const void *a, const void *b, void *measure)
{
    return sorted_compare(call_measure(b, *(Measure *)measure), call_measure(a, *(Measure *)measure));
}

// The sort is stable, so among equal calls the first that were seen stay.
static void keep_slowest(CallPrinter *printer)
{
    g_array_sort_with_data(printer->kept, by_measure, &printer->measure);
    g_array_set_size(printer->kept, (guint)MIN(printer->kept->len, printer->slowest));
}

static bool add_call(void *data, void *tag G_GNUC_UNUSED, const Call *call)
{
    enum {
        SPARE_CALLS = 1024 // so that few calls cause a sort
    };
    CallPrinter *printer = data;
    if (call->is_rest)
        return true;

    if (call_is_whole(call))
        printer->whole++;
    else
        printer->partial++;

    if (printer->slowest == 0)
        print_call(printer, call);
    else if (call_is_whole(call))
        g_array_append_vals(printer->kept, call, 1);
    if (printer->kept->len > 2 * printer->slowest + SPARE_CALLS)
        keep_slowest(printer);
    return !table_has_failed(printer->table);
}

static void warn_of_overloads(const Request *request, const char *name, GPtrArray *signatures)
{
    if (signatures->len < 2)
        return;

    g_ptr_array_add(signatures, NULL);
    g_autofree char *list = g_strjoinv("; ", (char **)signatures->pdata);
    notes_remark(request->notes, "%u functions are named %s; to list only one, give its parameters: %s",
                 signatures->len - 1, name, list);
}

bool calls_print_list(const Request *request, const char *name, uint64_t slowest, Measure measure,
                      GError **error)
{
    static const Column columns[] = {
        {"tid", "TID", true},
        {"start_ns", "START", true},
        {"duration_ns", "DURATION", true},
        {"off_cpu_ns", "OFF CPU", true},
        {"parked_ns", NULL, true},
        {"instructions", "INSTRUCTIONS", true},
        {"ending", "ENDING", false},
        {"whole", NULL, false},
        {"from", "FROM", false},
        {"to", "TO", false},
    };
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns), request->json);
    g_autoptr(GPtrArray) signatures = g_ptr_array_new();
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(Call));
    CallPrinter printer = {
        .session = request->session,
        .name = name,
        .clock = call_clock(request->session),
        .table = table,
        .signatures = signatures,
        .slowest = slowest,
        .measure = measure,
        .kept = kept,
    };
    CallWatcher watcher = {.data = &printer,
                           .tag = match_name,
                           .leave = add_call,
                           .joins_parked = true,
                           .with_system_calls = true};
    if (!calls_follow(request->session, request->selection, &watcher, request->notes, request->progress,
                      error))
        return false;

    keep_slowest(&printer);
    for (guint i = 0; i < kept->len; i++)
        print_call(&printer, &g_array_index(kept, Call, i));

    warn_of_overloads(request, name, signatures);
    if (!calls_explain_name(request, name, printer.whole + printer.partial > 0, error))
        return false;

    table_comment(table, "%s and %s partial", quantity_of(printer.whole, "whole call").text,
                  quantity_count(printer.partial).text);
    calls_add_clock(table, request, printer.clock);
    return table_finish(table, error);
}
