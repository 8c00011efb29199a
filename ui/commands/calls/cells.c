#include "ui/commands/calls/cells.h"

#include "decode/x86/system_call.h"
#include "model/calls/inlining.h"
#include "model/contexts/name_hint.h"

void calls_add_duration(Table *table, bool is_known, uint64_t ns)
{
    if (is_known)
        table_duration(table, ns);
    else
        table_null(table);
}

void calls_add_clock(Table *table, const Request *request, CallClock clock)
{
    g_autofree char *text = call_clock_describe(clock);
    if (clock.timing < TIMING_TICKS)
        notes_remark(request->notes, "%s", text);
    else
        table_comment(table, "%s%s", text, clock.knows_off_cpu ? "" : "; time off the CPU was not recorded");
}

void calls_add_position(Table *table, Position position)
{
    g_autofree char *text = position_format(position);
    table_text(table, text);
}

// The name under which the system call of this name is listed, or NULL if there is none.
static const char *system_call_label_for(const char *name)
{
    for (unsigned number = 0; number < UNKNOWN_SYSTEM_CALL; number++)
        if (g_strcmp0(system_call_name(number), name) == 0)
            return system_call_label(number);
    return NULL;
}

bool calls_explain_name(const Request *request, const char *name, bool has_calls, GError **error)
{
    g_auto(Inlining) inlining = {0};
    if (!inlining_find(request->session, request->selection, name, &inlining, request->progress, error))
        return false;

    if (inlining.remark) {
        notes_remark(request->notes, "%s", inlining.remark);
    } else if (!has_calls && system_call_label_for(name)) {
        notes_remark(request->notes,
                     "no function named %s ran in the selection; the system call is named '%s'", name,
                     system_call_label_for(name));
    } else if (!has_calls) {
        g_autofree char *hint =
            name_hint_for_function(request->session, request->selection, name, request->progress);
        notes_remark(request->notes, "no function named %s ran in the selection%s", name,
                     *hint ? hint : "; `ptview calls` lists those that did");
    }
    return true;
}
