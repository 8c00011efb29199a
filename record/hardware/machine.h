// What the kernel says about this machine's tracing hardware. Like perf, this takes sysfs and procfs from
// $SYSFS_PATH and $PROCFS_PATH where they are set.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    BRANCH_RECORDS_NONE,
    BRANCH_RECORDS_INTEL,
    BRANCH_RECORDS_INTEL_HYBRID, // performance and efficiency cores, each kind with a PMU of its own
    BRANCH_RECORDS_AMD_BRS,      // Zen 3
    BRANCH_RECORDS_AMD_LBR,      // Zen 4 and later
} BranchRecords;

bool machine_has_pt(void);
bool machine_pt_counts_cycles(void);
BranchRecords machine_branch_records(void);

// How many bytes of perf's buffers this user may lock for each CPU.
uint64_t machine_lockable_per_cpu(void);
