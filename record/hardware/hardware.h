// Records with the CPU's own tracing, by running `perf record`.
#pragma once

#include "record/base/observer.h"
#include "record/hardware/perf_plan.h"

// Returns when perf has ended, and `*status` is then the command's. False if perf could not be started.
bool hardware_record(const PerfPlan *plan, const RecordOptions *options, Observer *observer, int *status,
                     GError **error);
