#include "ui/views/calls/state.h"

const Latency *calls_function(const Calls *view)
{
    const List *list = &view->lists[PANE_FUNCTIONS];
    return list->count > 0 ? view->table->functions->pdata[list->cursor] : NULL;
}

const Call *calls_call(const Calls *view)
{
    if (view->pane >= PANE_CALLEES)
        return &view->comparison->calls[SIDE_THIS];

    const Latency *function = calls_function(view);
    if (!function || function->slowest->len == 0)
        return NULL;

    size_t row = view->pane == PANE_FUNCTIONS ? 0 : view->lists[PANE_SLOWEST].cursor;
    return &g_array_index(function->slowest, Call, row);
}

const Call *calls_baseline(const Calls *view)
{
    const Call *chosen = shell_baseline(view->shell, calls_function(view)->function);
    return chosen ? chosen : &calls_function(view)->typical;
}

bool calls_is_typical(const Calls *view, const Call *call)
{
    return position_equal(call->from, calls_function(view)->typical.from);
}

bool calls_is_selected(const Calls *view, const Call *call)
{
    const Selection *selection = shell_selection(view->shell);
    return selection->has_from && selection->has_to && position_equal(selection->from, call->from) &&
           position_equal(selection->to, call->to);
}
