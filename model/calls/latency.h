// How long each function's calls took. Memory follows the number of functions, not of calls.
#pragma once

#include "model/calls/clock.h"
#include "model/calls/histogram.h"
#include "model/work/progress.h"

#define MAX_SLOWEST_CALLS 50

// All figures are of whole calls, in the table's measure. Each level of a recursion is a call.
typedef struct {
    Place function;
    const char *name;  // lives as long as the session
    const char *label; // the name, with its parameters if another function in the table has that name too
    Histogram histogram;
    uint64_t median, p99;
    uint64_t off_cpu, parked; // nanoseconds, summed
    uint64_t partial;         // calls whose start or end was not seen

    // A call is slow if call_measure_at_least() is above this: four times the median, or the clock's
    // resolution.
    uint64_t slow_above, slow_count;
    uint64_t excess; // what the slow calls took beyond the median, summed

    GArray *slowest; // Call, the slowest first; among equals, the first that was seen
    Call typical;    // a call near the median, if there are whole calls
} Latency;

typedef struct {
    Measure measure;
    CallClock clock;
    GPtrArray *functions; // Latency, by LATENCY_BY_EXCESS
    uint64_t resolution;  // the clock's tick in the measure, or 1
    uint64_t whole, partial;
    uint64_t least, most; // of all whole calls
    Notes *notes;
} LatencyTable;

// Fails as calls_follow() does. An empty table is no error.
LatencyTable *latency_collect(Session *session, const Selection *selection, Measure measure,
                              Progress *progress, GError **error);
void latency_table_free(LatencyTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LatencyTable, latency_table_free)

// A scale on which the histograms of all functions fit.
Scale latency_table_scale(const LatencyTable *table, unsigned columns);

// The largest comes first, except by name.
typedef enum {
    LATENCY_BY_EXCESS,
    LATENCY_BY_CALLS,
    LATENCY_BY_MEDIAN,
    LATENCY_BY_P99,
    LATENCY_BY_MAX,
    LATENCY_BY_TOTAL,
    LATENCY_BY_OFF_CPU,
    LATENCY_BY_NAME,
    LATENCY_ORDER_COUNT,
} LatencyOrder;

void latency_sort(LatencyTable *table, LatencyOrder order);
// An order's name as --sort takes it, and in words for people.
const char *latency_order_name(LatencyOrder order);
const char *latency_order_words(LatencyOrder order);
// The figure by which an order sorts; 0 for the name.
uint64_t latency_figure(const Latency *latency, LatencyOrder order);
