// What the translator cannot follow, and must leave to run by itself.
#include "tests/runtime/programs/scenario.h"

#include <asm/prctl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

static void count_signal(int number)
{
    (void)number;
    handled++;
}

static void uses_gs(void)
{
    static long value = 42;
    long seen;
    signal(SIGUSR1, count_signal);
    syscall(SYS_arch_prctl, ARCH_SET_GS, &value);
    __asm__ volatile("mov %%gs:0, %0" : "=r"(seen));
    raise(SIGUSR1);
    SHOW(seen + handled);
}

static void steps_itself(void)
{
    signal(SIGTRAP, count_signal);
    __asm__ volatile("sub $128, %%rsp; pushf; orl $0x100, (%%rsp); popf; nop; nop\n"
                     "pushf; andl $~0x100, (%%rsp); popf; add $128, %%rsp" ::
                         : "cc", "memory");
    SHOW(handled);
}

// Kills the process for one system call.
static void forbid(unsigned number)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    skip_unless(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) == 0,
                "there is no seccomp");
    execlp("echo", "echo", "survived", NULL);
}

static void loose_sandbox(void)
{
    forbid(SYS_reboot);
}

static void tight_sandbox(void)
{
    forbid(SYS_shmat);
}

static void debugs_its_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execlp("true", "true", NULL);
        _exit(1);
    }

    int status;
    char link[64], path[256];
    waitpid(child, &status, 0);
    skip_unless(WIFSTOPPED(status), "ptrace is not allowed");
    snprintf(link, sizeof link, "/proc/%d/exe", child);
    printf("%.*s\n", (int)readlink(link, path, sizeof path), path);

    ptrace(PTRACE_CONT, child, NULL, NULL);
    waitpid(child, &status, 0);
    SHOW(status);
}

static void runs_its_data(void)
{
    skip_unless(personality(READ_IMPLIES_EXEC) != -1, "the personality cannot be changed");
    unsigned char *data = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *data = 0xc3; // ret
    ((void (*)(void))data)();
    puts("returned");
}

int main(int count, char **arguments)
{
    static const Scenario SCENARIOS[] = {SCENARIO(uses_gs),
                                         SCENARIO(steps_itself),
                                         SCENARIO(loose_sandbox),
                                         SCENARIO(tight_sandbox),
                                         SCENARIO(debugs_its_child),
                                         SCENARIO(runs_its_data),
                                         {0}};
    return run_scenario(SCENARIOS, arguments[count > 1]);
}
