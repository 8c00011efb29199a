// Runs setitimer(ITIMER_REAL) on the calling thread's count of instructions instead of the host's clock, so
// that its signals come at the same places in every run.
#pragma once

#include <sys/time.h>

// Call these around the system call. In between, `*setting` is zero, so that the real timer stays off.
void timer_begin_setting(struct itimerval *setting);
void timer_end_setting(struct itimerval *setting);

void timer_count_instruction(void);
