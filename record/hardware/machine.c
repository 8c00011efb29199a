#include "record/hardware/machine.h"

#include <glib.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    DEFAULT_MLOCK_KB = 516,
    DEFAULT_PARANOIA = 2,
    MEMORY_SHARE = 8, // the buffers take at most one part in so many of the machine's memory
};

static char *path_under(const char *variable, const char *usual, const char *folder, const char *name)
{
    const char *root = g_getenv(variable);
    return g_build_filename(root ? root : usual, folder, name, NULL);
}

static char *pmu_path(const char *name)
{
    return path_under("SYSFS_PATH", "/sys", "bus/event_source/devices", name);
}

static int64_t read_number(const char *path, int64_t otherwise)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : otherwise;
}

static bool pmu_has(const char *name)
{
    g_autofree char *path = pmu_path(name);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static int64_t pmu_number(const char *name)
{
    g_autofree char *path = pmu_path(name);
    return read_number(path, 0);
}

static int64_t kernel_setting(const char *name, int64_t otherwise)
{
    g_autofree char *path = path_under("PROCFS_PATH", "/proc", "sys/kernel", name);
    return read_number(path, otherwise);
}

bool machine_has_pt(void)
{
    return pmu_has("intel_pt");
}

bool machine_pt_counts_cycles(void)
{
    return pmu_number("intel_pt/caps/psb_cyc") == 1;
}

BranchRecords machine_branch_records(void)
{
    if (pmu_number("cpu_core/caps/branches") > 0)
        return BRANCH_RECORDS_INTEL_HYBRID;
    if (pmu_number("cpu/caps/branches") <= 0)
        return BRANCH_RECORDS_NONE;
    if (pmu_has("cpu/events/branch-brs"))
        return BRANCH_RECORDS_AMD_BRS;
    // Only Intel's driver names its PMU.
    return pmu_has("cpu/caps/pmu_name") ? BRANCH_RECORDS_INTEL : BRANCH_RECORDS_AMD_LBR;
}

// Root in a container often lacks this capability.
static bool may_lock_all(void)
{
    static const char label[] = "CapEff:";
    g_autofree char *path = path_under("PROCFS_PATH", "/proc", "self", "status");
    g_autofree char *status = NULL;
    const char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, label) : NULL;
    return line && g_ascii_strtoull(line + strlen(label), NULL, 16) >> CAP_IPC_LOCK & 1;
}

// The kernel grants perf_event_mlock_kb for each CPU, and charges the rest to RLIMIT_MEMLOCK.
uint64_t machine_lockable_per_cpu(void)
{
    uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t sensible = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / MEMORY_SHARE / cpus;

    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (may_lock_all() || limit.rlim_cur == RLIM_INFINITY ||
        kernel_setting("perf_event_paranoid", DEFAULT_PARANOIA) < 0)
        return sensible;

    uint64_t granted = (uint64_t)kernel_setting("perf_event_mlock_kb", DEFAULT_MLOCK_KB) << 10;
    return MIN(sensible, granted + limit.rlim_cur / cpus);
}
