// A signal handler makes its thread call a function wherever the signal came, as Go does to preempt a
// goroutine.
#include "program.h"

#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

#define PREEMPTIONS 20
#define RED_ZONE 128

volatile int preemptions;

void preempt(void);
__asm__(".type preempt, @function\n"
        "preempt: pushf\n incl preemptions(%rip)\n popf\n ret $128\n"
        ".size preempt, . - preempt");

static NOINLINE void inject_call(greg_t *registers)
{
    registers[REG_RSP] -= RED_ZONE + (greg_t)sizeof(greg_t);
    *(greg_t *)registers[REG_RSP] = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)preempt;
}

// The recorder learns where the signal came at the handler's first call, so that must precede the change.
static NOINLINE void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    inject_call(((ucontext_t *)context)->uc_mcontext.gregs);
    __asm__ volatile("" : : : "memory"); // no tail call
}

static NOINLINE void step(void)
{
    work();
}

int main(void)
{
    static char signal_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_interval.tv_usec = 1, .it_value.tv_usec = 1}, NULL);
    while (preemptions < PREEMPTIONS)
        step();
    return 0;
}
