// User-level threads that move between two threads, switched as Go does it: park() calls the scheduler on the
// thread's own stack, and the scheduler waits for its turn and jumps into the next task. The argument says
// how many tasks serve requests; one more tidies up. Each server's requests take a different amount of work.
#include "program.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TURNS 21
#define MAX_TASKS 8
#define STACK_SIZE 65536
#define THREADS 2

typedef struct {
    void *sp, *pc;
} Task;

static Task tasks[MAX_TASKS];
static _Alignas(16) char stacks[MAX_TASKS + THREADS][STACK_SIZE];
static int futexes[THREADS];
static int task_count, turn, current;
static long running_thread;

// The callers keep nothing in registers that these would have to save.
void park(Task *task, void *scheduler_stack, long thread), resume(Task *task), schedule(long thread);
__asm__(".type park, @function\n"
        "park: pop 8(%rdi)\n mov %rsp, (%rdi)\n mov %rsi, %rsp\n mov %rdx, %rdi\n call schedule\n ud2\n"
        ".size park, . - park\n"
        ".type resume, @function\n"
        "resume: mov (%rdi), %rsp\n jmp *8(%rdi)\n"
        ".size resume, . - resume");

// A turn is handed over only to a thread that sleeps, since the recorder orders threads by their wake-ups.
static void wake(long thread)
{
    while (syscall(SYS_futex, &futexes[thread], FUTEX_WAKE_PRIVATE, 1) == 0)
        sched_yield();
}

static void sleep_until_woken(long thread)
{
    while (syscall(SYS_futex, &futexes[thread], FUTEX_WAIT_PRIVATE, 0, NULL) != 0)
        continue;
}

static NOINLINE void run_next(long thread)
{
    if (turn == TURNS * task_count)
        _exit(0);
    running_thread = thread;
    current = turn++ % task_count;
    resume(&tasks[current]);
    __builtin_trap();
}

// Two turns in three go to the other thread.
NOINLINE void schedule(long thread)
{
    if (turn % 3 != 0) {
        wake(1 - thread);
        sleep_until_woken(thread);
    }
    run_next(thread);
    __builtin_trap();
}

static NOINLINE void yield(void)
{
    park(&tasks[current], stacks[MAX_TASKS + running_thread] + STACK_SIZE, running_thread);
    __asm__ volatile("" : : : "rbx", "r12", "r13", "r14", "r15", "memory");
}

static NOINLINE void spin(void)
{
    for (volatile int i = 0; i < 10 << 2 * current; i++)
        continue;
}

static NOINLINE void handle(void)
{
    spin();
    yield();
    spin();
}

static NOINLINE void serve(void)
{
    for (;;)
        handle();
}

static NOINLINE void sweep(void)
{
    spin();
    yield();
    spin();
}

static NOINLINE void tidy(void)
{
    for (;;)
        sweep();
}

static void *second_thread(void *unused)
{
    sleep_until_woken(1);
    run_next(1);
    return unused;
}

int main(int argc, char **argv)
{
    task_count = 1 + (argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1);
    for (int i = 0; i < task_count; i++)
        tasks[i] = (Task){.sp = stacks[i] + STACK_SIZE - sizeof(void *), .pc = i == 0 ? tidy : serve};

    pthread_t thread;
    pthread_create(&thread, NULL, second_thread, NULL);
    run_next(0);
}
