// The list of the explorer's views.
#pragma once

#include "ui/shell/view.h"

// Indexed by ViewId.
extern const ViewType *const explorer_views[VIEW_COUNT];
