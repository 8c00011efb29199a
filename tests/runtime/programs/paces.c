// paces ROUNDS [storm]: runs the same varied instructions in each round, and prints a sum of their results.
#include "tests/runtime/programs/scenario.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

long awkward_instructions(void);
void round_starts(void);
void round_ends(void);

static volatile unsigned long progress, sum;
static unsigned signals_handled;

static int compare(const void *a, const void *b)
{
    progress++;
    return *(const int *)a - *(const int *)b;
}

static int fibonacci(int n)
{
    progress++;
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void run_round(void)
{
    int numbers[40];
    for (int i = 0; i < 40; i++)
        numbers[i] = i * 7919 % 101;
    qsort(numbers, 40, sizeof *numbers, compare);

    char text[100];
    snprintf(text, sizeof text, "%d %s %.3f %#x", numbers[7], "text", 2.5, (unsigned)fibonacci(9));
    sum += strlen(text) + strtoul(text, NULL, 10) + (unsigned long)awkward_instructions();

    static jmp_buf landing;
    if (!_setjmp(landing))
        _longjmp(landing, 1);
}

// Keeps the timer as short as lets the program get anywhere. It calls nothing, so a test can leave it out.
static void on_timer(int number)
{
    static unsigned long last_progress;
    static struct itimerval timer = {.it_value.tv_usec = 2};
    (void)number;
    signals_handled++;
    if (progress == last_progress)
        timer.it_value.tv_usec++;
    else
        timer.it_value.tv_usec = timer.it_value.tv_usec * 3 / 4 + 1;
    last_progress = progress;

    long result = SYS_setitimer;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(ITIMER_REAL), "S"(&timer), "d"(0)
                     : "rcx", "r11", "memory");
}

int main(int count, char **arguments)
{
    // The kernel starts the stack at a random place, and string functions take another path near a page's
    // end.
    _Alignas(4096) volatile unsigned aligns_stack = 0;
    sum += aligns_stack;

    run_round(); // the C library sets things up in the first
    raise(SIGURG);
    signal(SIGALRM, on_timer);
    if (count > 2)
        raise(SIGALRM);

    for (long rounds = strtol(arguments[1], NULL, 10); rounds > 0; rounds--) {
        round_starts();
        run_round();
        round_ends();
    }

    signal(SIGALRM, SIG_IGN);
    printf("%lu\n", sum);
    return count > 2 && signals_handled < 2;
}
