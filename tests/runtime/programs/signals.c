// Signals that are no faults: masks, queues, stacks and interrupted calls.
#include "tests/runtime/programs/scenario.h"

#include <errno.h>
#include <fenv.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile sig_atomic_t handled;
static int pipe_ends[2];

static void handle(int number, void (*handler)(int, siginfo_t *, void *), unsigned flags)
{
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = (int)(SA_SIGINFO | flags)},
              NULL);
}

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void change_mask(int how, int number)
{
    sigset_t set = set_of(number);
    sigprocmask(how, &set, NULL);
}

static unsigned long bits_of(const sigset_t *set)
{
    return *(const unsigned long *)set;
}

static unsigned long blocked(void)
{
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    return bits_of(&set);
}

static void start_timer(long microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void describe(int number, siginfo_t *info, void *context)
{
    printf("signal %d code %d value %d, blocked %lx, then %lx\n", number, info->si_code,
           info->si_code == SI_QUEUE ? info->si_value.sival_int : 0, blocked(),
           bits_of(&((ucontext_t *)context)->uc_sigmask));
}

static void count(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    handled++;
}

static void every_number(void)
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (number != SIGKILL && number != SIGSTOP && (number < 32 || number >= SIGRTMIN)) {
            handle(number, describe, number % 2 ? SA_NODEFER : 0);
            raise(number);
        }
    }
}

static void actions_read_back(void)
{
    for (const int *number = (const int[]){SIGUSR1, SIGSEGV, SIGKILL, 0}; *number; number++) {
        struct sigaction action = {.sa_sigaction = count, .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)}, old;
        sigfillset(&action.sa_mask);
        SHOW(sigaction(*number, &action, &old) == 0 && old.sa_handler == SIG_DFL);
        for (int pass = 0; pass < 2 && *number != SIGKILL; pass++) {
            sigaction(*number, NULL, &old);
            printf("%d %x %lx\n", old.sa_sigaction == count, (unsigned)old.sa_flags, bits_of(&old.sa_mask));
            if (pass == 0)
                raise(*number);
        }
    }

    signal(SIGSEGV, SIG_IGN);
    SHOW(raise(SIGSEGV));
}

static void queued_in_order(void)
{
    for (int i = 0; i < 2; i++) {
        handle(SIGRTMIN + i, describe, 0);
        change_mask(SIG_BLOCK, SIGRTMIN + i);
    }
    for (int i = 0; i < 6; i++)
        sigqueue(getpid(), SIGRTMIN + i % 2, (union sigval){.sival_int = i});

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void blocked_and_waited_for(void)
{
    for (const int *number = (const int[]){SIGUSR1, SIGSEGV, 0}; *number; number++) {
        sigset_t set = set_of(*number), other = set_of(SIGUSR2), pending;
        handle(*number, describe, 0);
        change_mask(SIG_BLOCK, *number);
        raise(*number);
        sigpending(&pending);
        SHOW(bits_of(&pending));
        SHOW(sigwaitinfo(&set, NULL));

        kill(getpid(), *number);
        SHOW(sigsuspend(&other));
        raise(*number);
        SHOW(ppoll(NULL, 0, NULL, &other) < 0 ? errno : 0);
        SHOW(blocked());

        raise(*number);
        change_mask(SIG_UNBLOCK, *number);
    }
}

static void feed_pipe_at_last(int number, siginfo_t *info, void *context)
{
    count(number, info, context);
    if (handled == 5)
        REQUIRE(write(pipe_ends[1], "x", 1) == 1);
}

static void interrupted_calls(void)
{
    char byte;
    REQUIRE(pipe(pipe_ends) == 0);
    handle(SIGALRM, feed_pipe_at_last, SA_RESTART);
    start_timer(2000);
    SHOW(read(pipe_ends[0], &byte, 1));
    SHOW(sleep(1000) > 0);

    handle(SIGALRM, count, 0);
    SHOW(read(pipe_ends[0], &byte, 1) < 0 ? errno : 0);
}

static char alternate[64 << 10];

static void describe_stack(int number, siginfo_t *info, void *context)
{
    (void)info;
    stack_t now, other = {.ss_sp = alternate, .ss_size = sizeof alternate};
    sigaltstack(NULL, &now);
    printf("on it %d, flags %x, in frame %x, ", (uintptr_t)&now - (uintptr_t)alternate < sizeof alternate,
           (unsigned)now.ss_flags, (unsigned)((ucontext_t *)context)->uc_stack.ss_flags);
    if (number == SIGUSR1)
        raise(SIGUSR2);
    if (now.ss_flags == SS_ONSTACK)
        SHOW(sigaltstack(&other, NULL) < 0 ? errno : 0);
}

static void alternate_stack(void)
{
    handle(SIGUSR1, describe_stack, SA_ONSTACK);
    handle(SIGUSR2, describe_stack, SA_ONSTACK);
    SHOW(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = 100}, NULL) < 0 ? errno : 0);

    enum {
        DISARMS_ITSELF = INT32_MIN
    };
    for (const int *flags = (const int[]){0, DISARMS_ITSELF, SS_DISABLE, -1}; *flags != -1; flags++) {
        stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate, .ss_flags = *flags};
        sigaltstack(&stack, NULL);
        raise(*flags == SS_DISABLE ? SIGUSR2 : SIGUSR1);
        sigaltstack(NULL, &stack);
        SHOW(stack.ss_flags);
    }
}

static void change_context(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    ucontext_t *interrupted = context;
    if (interrupted->uc_mcontext.gregs[REG_R11] != -1) // the loop has yet to start
        return;

    handled = fegetround() == FE_TONEAREST;
    interrupted->uc_mcontext.gregs[REG_R11] = 7;
    interrupted->uc_mcontext.fpregs->_xmm[3].element[0] = 9;
    sigaddset(&interrupted->uc_sigmask, SIGALRM);
}

static void changed_context(void)
{
    fesetround(FE_UPWARD);
    handle(SIGALRM, change_context, 0);

    // The loop makes no system call, and ends only when the handler changes its register.
    long r11;
    int xmm3;
    start_timer(2000);
    __asm__ volatile("mov $-1, %%r11; 1: cmp $-1, %%r11; je 1b; mov %%r11, %0; movd %%xmm3, %1"
                     : "=r"(r11), "=r"(xmm3)
                     :
                     : "r11", "xmm3", "cc", "memory");
    printf("%ld %d %d %d %lx\n", r11, xmm3, handled, fegetround() == FE_UPWARD, blocked());
}

static void spoil_vectors(int number, siginfo_t *info, void *context)
{
    count(number, info, context);
    __asm__ volatile("vpxord %zmm20, %zmm20, %zmm20; kxorw %k3, %k3, %k3; vzeroall");
}

static void avx_512(void)
{
    static const int ONES[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    skip_unless(__builtin_cpu_supports("avx512f"), "this processor has no AVX-512");
    handle(SIGALRM, spoil_vectors, 0);
    start_timer(500);

    int sums[16];
    __asm__ volatile("vmovdqu32 %1, %%zmm20; vmovdqu32 %1, %%zmm1; mov $0x5555, %%eax; kmovw %%eax, %%k3\n"
                     "1: cmpl $20, %2; jl 1b\n"
                     "vpaddd %%zmm1, %%zmm20, %%zmm20%{%%k3%}; vmovdqu32 %%zmm20, %0; vzeroupper"
                     : "=m"(sums)
                     : "m"(ONES), "m"(handled)
                     : "rax", "xmm1", "cc");
    change_mask(SIG_BLOCK, SIGALRM);
    for (int i = 0; i < 16; i++)
        SHOW(sums[i]);
}

static void killed(void)
{
    raise(SIGTERM);
}

int main(int argument_count, char **arguments)
{
    static const Scenario SCENARIOS[] = {
        SCENARIO(every_number),
        SCENARIO(actions_read_back),
        SCENARIO(queued_in_order),
        SCENARIO(blocked_and_waited_for),
        SCENARIO(interrupted_calls),
        SCENARIO(alternate_stack),
        SCENARIO(changed_context),
        SCENARIO(avx_512),
        SCENARIO(killed),
        {0},
    };
    return run_scenario(SCENARIOS, arguments[argument_count > 1]);
}
