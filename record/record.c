#include "record/record.h"

#include "record/hardware/hardware.h"
#include "record/launch/output_path.h"
#include "record/launch/program_path.h"
#include "record/software/software.h"

#include <fcntl.h>
#include <unistd.h>

// A file that took the number of a closed stream would get ptview's messages. The command still finds the
// stream closed.
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

// NULL if the software engine is to record, and `*reason` then says why.
static PerfPlan *prefer_pt(const RecordOptions *options, GError **reason)
{
    if (!options->trigger && !options->max_size)
        return perf_plan_new(ENGINE_PT, options, reason);
    record_fail(reason, FAILURE_OWN, "%s needs it", options->trigger ? "--trigger" : "--max-size");
    return NULL;
}

// Leaves `*plan` NULL for the software engine.
static bool choose_engine(const RecordOptions *options, Observer *observer, PerfPlan **plan, GError **error)
{
    if (options->engine == ENGINE_SOFTWARE)
        return true;
    if (options->engine != ENGINE_AUTO) {
        *plan = perf_plan_new(options->engine, options, error);
        return *plan != NULL;
    }

    g_autoptr(GError) reason = NULL;
    *plan = prefer_pt(options, &reason);
    if (!*plan)
        observer_tell(observer, "recording in software, as %s", reason->message);
    return true;
}

bool record_run(const RecordOptions *options, Observer *observer, int *status, GError **error)
{
    occupy_closed_streams();
    g_autofree char *program = program_path_find(options->command[0], error);
    g_autoptr(PerfPlan) plan = NULL;
    if (!program || !choose_engine(options, observer, &plan, error))
        return false;

    bool kept_old = false;
    int output = output_path_create(options->output, &kept_old, error);
    if (output < 0)
        return false;

    bool has_run = plan ? hardware_record(plan, options, observer, status, error)
                        : software_record(program, output, options, observer, status, error);
    close(output);
    if (!has_run)
        output_path_restore(options->output, kept_old);
    return has_run;
}
