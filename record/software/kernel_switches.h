// When the kernel put the traced threads on a CPU and took them off. A perf event that counts nothing reports
// that. It needs no hardware, and no privilege up to perf_event_paranoid 2.
#pragma once

#include "record/pack/piece.h"

#include <sys/types.h>

typedef struct KernelSwitches KernelSwitches;

// Follows the process and all that it starts. NULL where the kernel refuses.
KernelSwitches *kernel_switches_open(pid_t pid);
void kernel_switches_close(KernelSwitches *switches);

typedef void SwitchTaker(void *data, int32_t tid, Mark mark);

// Hands over the switches since the last call, CPU by CPU. Returns how many the kernel had no room for.
uint64_t kernel_switches_read(KernelSwitches *switches, TscScale scale, SwitchTaker *take, void *data);
