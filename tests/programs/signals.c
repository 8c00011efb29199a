// Takes signals: raised, within a handler, from a timer at any instruction, and from a fault that its
// handler mends or jumps out of.
#include "program.h"

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/time.h>

#define PAGE_SIZE 4096

static volatile sig_atomic_t ticks, gives_up;
static sigjmp_buf escape;
static char *page;

static NOINLINE void note(void)
{
    work();
}

static NOINLINE void on_inner(int number)
{
    (void)number;
    note();
    work();
}

static NOINLINE void on_outer(int number)
{
    (void)number;
    raise(SIGUSR2);
    note();
    work();
}

static NOINLINE void on_tick(int number)
{
    (void)number;
    ticks++;
}

static NOINLINE void on_fault(int number)
{
    (void)number;
    if (gives_up)
        siglongjmp(escape, 1);
    mprotect(page, PAGE_SIZE, PROT_WRITE);
    work();
}

static NOINLINE void signal_self(void)
{
    raise(SIGUSR1);
    note();
    work();
}

static NOINLINE void touch(void)
{
    mprotect(page, PAGE_SIZE, PROT_NONE);
    work();
    *(volatile char *)page = 1;
    note();
    work();
}

static NOINLINE void try_to_touch(void)
{
    if (sigsetjmp(escape, 1))
        note();
    else
        touch();
    work();
}

// The recorder's timer counts instructions, some 2,400 to the microsecond.
static NOINLINE void spin(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1}, {0, 1}}, NULL);
    while (ticks < 10)
        note();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    work();
}

static void install(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

int main(void)
{
    page = mmap(NULL, PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    install(SIGUSR1, on_outer);
    install(SIGUSR2, on_inner);
    install(SIGALRM, on_tick);
    install(SIGSEGV, on_fault);
    for (int round = 0; round < 6; round++) {
        gives_up = round % 2;
        signal_self();
        try_to_touch();
    }
    spin();
    note();
    return 0;
}
