#include "ui/shell/view.h"

extern const ViewType threads_view, flow_view, contexts_view, counters_view, calls_view, info_view;

const ViewType *view_type(ViewId id)
{
    static const ViewType *const types[VIEW_COUNT] = {
        [VIEW_THREADS] = &threads_view,   [VIEW_FLOW] = &flow_view,   [VIEW_CONTEXTS] = &contexts_view,
        [VIEW_COUNTERS] = &counters_view, [VIEW_CALLS] = &calls_view, [VIEW_INFO] = &info_view,
    };
    return types[id];
}
