#include "tests/recorder/plugin/timer.h"

#include <signal.h>
#include <stdint.h>

// The encoder's 2.4 GHz, and one more so that the signals do not keep step with a short loop.
#define INSTRUCTIONS_PER_US 2401

static _Thread_local struct itimerval current;
static _Thread_local int64_t instructions_left; // 0 while the timer is off

static int64_t instructions_in(struct timeval time)
{
    return (time.tv_sec * 1000000 + time.tv_usec) * INSTRUCTIONS_PER_US;
}

void timer_begin_setting(struct itimerval *setting)
{
    current = *setting;
    *setting = (struct itimerval){0};
}

void timer_end_setting(struct itimerval *setting)
{
    *setting = current;
    instructions_left = instructions_in(current.it_value);
}

void timer_count_instruction(void)
{
    if (instructions_left == 0)
        return;
    if (--instructions_left > 0)
        return;

    instructions_left = instructions_in(current.it_interval);
    raise(SIGALRM); // qemu delivers it at the end of the block
}
