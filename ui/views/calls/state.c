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

static bool is_same_position(Position a, Position b)
{
    return position_in_same_span(a, b) && a.step == b.step;
}

bool calls_is_selected(const Calls *view, const Call *call)
{
    const Selection *selection = shell_selection(view->shell);
    return selection->has_from && selection->has_to && is_same_position(selection->from, call->from) &&
           is_same_position(selection->to, call->to);
}
