// Puts records in order of time.
#pragma once

#include <glib.h>

// Sorts structures that begin with a uint64_t by that number. Ties keep their order.
void time_order_sort(GArray *items);
