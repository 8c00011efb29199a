// Two user-level threads that hand over straight to each other, from two places in handle(). Two threads take
// turns to run them, so each thread resumes tasks that it has not parked. The switch is swapcontext, or with
// LONG_JUMPS a setjmp and a longjmp. The second task's requests take more work than the first's.
#undef _FORTIFY_SOURCE // which refuses a longjmp to another stack
#include "program.h"

#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>

#define THREADS 6
#define STACK_SIZE 65536

#ifdef LONG_JUMPS
typedef jmp_buf State;
#define SWITCH(from, to) (_setjmp(from) ? (void)0 : _longjmp(to, 1))
#else
typedef ucontext_t State[1];
#define SWITCH(from, to) swapcontext(from, to)
#endif

static State tasks[2], thread_state;
static ucontext_t starts[2];

static NOINLINE void spin(int task)
{
    for (volatile int i = 0; i < 10 + 1000 * task; i++)
        continue;
}

// An exception that stays within its task.
static NOINLINE void fail(jmp_buf handler)
{
    _longjmp(handler, 1);
}

static NOINLINE void attempt(void)
{
    jmp_buf handler;
    if (!_setjmp(handler))
        fail(handler);
}

// On each thread, task 0 ends a request and begins the next, and then task 1 does.
static NOINLINE void handle(int task)
{
    spin(task);
    if (task == 0)
        SWITCH(tasks[0], tasks[1]);
    else
        SWITCH(tasks[1], thread_state);
    spin(task);
}

static NOINLINE void serve(int task)
{
    SWITCH(tasks[task], thread_state);
    for (;;) {
        attempt();
        handle(task);
    }
}

static NOINLINE void start(int task)
{
    static _Alignas(16) char stacks[2][STACK_SIZE];
    getcontext(&starts[task]);
    starts[task].uc_stack = (stack_t){.ss_sp = stacks[task], .ss_size = STACK_SIZE};
    makecontext(&starts[task], (void (*)(void))serve, 1, task);
#ifdef LONG_JUMPS
    if (!_setjmp(thread_state))
        setcontext(&starts[task]);
#else
    swapcontext(thread_state, &starts[task]);
#endif
}

static void *run_tasks(void *unused)
{
    SWITCH(thread_state, tasks[0]);
    return unused;
}

int main(void)
{
    start(0);
    start(1);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, run_tasks, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
