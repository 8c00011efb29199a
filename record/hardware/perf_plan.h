// The `perf record` command that suits this machine's CPU and this user's limits.
#pragma once

#include "record/base/failure.h"
#include "record/base/options.h"

typedef struct {
    Engine engine;        // ENGINE_PT or ENGINE_LBR
    GPtrArray *flags;     // char *: what follows `perf record`, without the output and the command
    uint64_t buffer_size; // of PT, for each CPU
    bool buffer_is_small; // the user may not lock as much as the recording should have
} PerfPlan;

// Tries the plan on `true`, so that the user's command never runs twice. NULL if the hardware or perf is
// missing or the trial fails, with the reason as the message.
PerfPlan *perf_plan_new(Engine engine, const RecordOptions *options, GError **error);
void perf_plan_free(PerfPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfPlan, perf_plan_free)

// The whole command line, from "perf" on. The caller frees it with g_strfreev().
char **perf_plan_command(const PerfPlan *plan, const char *output, char *const *command);
