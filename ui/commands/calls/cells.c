#include "ui/commands/calls/cells.h"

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

bool calls_explain_name(const Request *request, const char *name, bool has_calls, GError **error)
{
    g_auto(Inlining) inlining = {0};
    if (!inlining_find(request->session, request->selection, name, &inlining, request->progress, error))
        return false;

    if (inlining.remark) {
        notes_remark(request->notes, "%s", inlining.remark);
    } else if (!has_calls) {
        g_autofree char *hint =
            name_hint_for_function(request->session, request->selection, name, request->progress);
        notes_remark(request->notes, "no function named %s ran in the selection%s", name,
                     *hint ? hint : "; `ptview calls` lists those that did");
    }
    return true;
}
