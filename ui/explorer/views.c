#include "ui/explorer/views.h"

extern const ViewType threads_view, flow_view, contexts_view, counters_view, calls_view, info_view,
    timeline_view;

const ViewType *const explorer_views[VIEW_COUNT] = {
    [VIEW_THREADS] = &threads_view,   [VIEW_FLOW] = &flow_view,   [VIEW_CONTEXTS] = &contexts_view,
    [VIEW_COUNTERS] = &counters_view, [VIEW_CALLS] = &calls_view, [VIEW_INFO] = &info_view,
    [VIEW_TIMELINE] = &timeline_view,
};
