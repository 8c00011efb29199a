#include "record/hardware/perf_plan.h"

#include "record/hardware/machine.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define PAGE (4 * KIB)
#define SIDEBAND_BUFFER (256 * KIB)
#define WANTED_PT_BUFFER (128 * MIB)
#define SMALL_PT_BUFFER (16 * MIB) // a busy CPU fills less than this before perf is scheduled
#define SAMPLE_PERIOD "100003"     // a prime, so that it does not keep step with a loop

static void add_flags(PerfPlan *plan, const char *flags)
{
    g_auto(GStrv) words = g_strsplit(flags, " ", -1);
    for (char **word = words; *word; word++)
        g_ptr_array_add(plan->flags, g_strdup(*word));
}

static char *size_text(uint64_t bytes)
{
    if (bytes % MIB == 0)
        return g_strdup_printf("%" PRIu64 "M", bytes / MIB);
    return g_strdup_printf("%" PRIu64 "K", bytes / KIB);
}

// perf's buffers are powers of two. Each CPU also has one for sideband, with a page of header.
static uint64_t choose_buffer(uint64_t wanted)
{
    uint64_t lockable = machine_lockable_per_cpu(), size = PAGE;
    while (size < wanted && 2 * size + SIDEBAND_BUFFER + PAGE <= lockable)
        size *= 2;
    return size;
}

static bool plan_pt(PerfPlan *plan, const RecordOptions *options, GError **error)
{
    if (!machine_has_pt())
        return record_fail(error, FAILURE_OWN, "this machine has no Intel PT");

    plan->buffer_size = choose_buffer(options->last ? options->last : WANTED_PT_BUFFER);
    plan->buffer_is_small = plan->buffer_size < (options->last ? options->last : SMALL_PT_BUFFER);
    g_autofree char *sideband = size_text(SIDEBAND_BUFFER);
    g_autofree char *trace = size_text(plan->buffer_size);

    add_flags(plan, machine_pt_counts_cycles() ? "-e intel_pt/cyc/u -m" : "-e intel_pt//u -m");
    g_ptr_array_add(plan->flags, g_strconcat(sideband, ",", trace, NULL));
    if (options->last)
        add_flags(plan, "--snapshot=e");
    return true;
}

// Each event counts taken branches, so that every branch is as likely to be sampled as any other.
static bool plan_lbr(PerfPlan *plan, GError **error)
{
    static const char *const events[] = {
        [BRANCH_RECORDS_INTEL] = "-e br_inst_retired.near_taken:uppp",
        [BRANCH_RECORDS_INTEL_HYBRID] =
            "-e cpu_core/br_inst_retired.near_taken/upp -e cpu_atom/br_inst_retired.near_taken/upp",
        [BRANCH_RECORDS_AMD_BRS] = "-e cpu/branch-brs/u",
        [BRANCH_RECORDS_AMD_LBR] = "-e cpu/event=0xc4/u",
    };
    BranchRecords records = machine_branch_records();
    if (records == BRANCH_RECORDS_NONE)
        return record_fail(error, FAILURE_OWN, "this machine has no branch records (LBR)");

    add_flags(plan, events[records]);
    add_flags(plan, "-c " SAMPLE_PERIOD " -b -g");
    return true;
}

// perf's complaints often begin with a line that says only "Error:".
static const char *first_telling_line(char **lines)
{
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line) && !g_str_has_suffix(*line, ":"))
            return *line;
    return "it gave no reason";
}

static bool run_trial(const PerfPlan *plan, const char *output, GError **error)
{
    g_auto(GStrv) words = perf_plan_command(plan, output, (char *[]){"true", NULL});
    g_autoptr(GError) failure = NULL;
    g_autofree char *complaint = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
                      &complaint, &status, &failure))
        return record_fail(error, FAILURE_OWN, "cannot run perf: %s", failure->message);
    if (status == 0)
        return true;

    g_auto(GStrv) lines = g_strsplit(complaint, "\n", -1);
    return record_fail(error, FAILURE_OWN, "a trial of perf record failed: %s", first_telling_line(lines));
}

static bool try_plan(const PerfPlan *plan, GError **error)
{
    g_autofree char *perf = g_find_program_in_path("perf");
    if (!perf)
        return record_fail(error, FAILURE_OWN, "perf is not on the PATH");
    g_autofree char *folder = g_dir_make_tmp("ptview-XXXXXX", error);
    if (!folder)
        return false;

    g_autofree char *output = g_build_filename(folder, "trial.data", NULL);
    bool works = run_trial(plan, output, error);
    unlink(output);
    rmdir(folder);
    return works;
}

PerfPlan *perf_plan_new(Engine engine, const RecordOptions *options, GError **error)
{
    g_autoptr(PerfPlan) plan = g_new(PerfPlan, 1);
    *plan = (PerfPlan){.engine = engine, .flags = g_ptr_array_new_with_free_func(g_free)};
    bool has_hardware = engine == ENGINE_PT ? plan_pt(plan, options, error) : plan_lbr(plan, error);
    if (!has_hardware)
        return NULL;

    if (options->max_size) {
        g_autofree char *size = size_text(options->max_size);
        g_ptr_array_add(plan->flags, g_strconcat("--max-size=", size, NULL));
    }
    return try_plan(plan, error) ? g_steal_pointer(&plan) : NULL;
}

void perf_plan_free(PerfPlan *plan)
{
    if (!plan)
        return;
    g_ptr_array_unref(plan->flags);
    g_free(plan);
}

char **perf_plan_command(const PerfPlan *plan, const char *output, char *const *command)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "perf", "record", NULL);
    for (guint i = 0; i < plan->flags->len; i++)
        g_strv_builder_add(words, plan->flags->pdata[i]);
    g_strv_builder_add_many(words, "-o", output, "--", NULL);
    g_strv_builder_addv(words, (const char **)command);
    return g_strv_builder_end(words);
}
