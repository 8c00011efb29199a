// stepper FROM TO PROGRAM [ARGUMENT]...: single-steps a program, and prints the address of each instruction
// from its first arrival at FROM up to that at TO.
#include "tests/runtime/programs/scenario.h"

#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static void run_until_stopped(pid_t child, int request)
{
    int status;
    REQUIRE(ptrace(request, child, NULL, NULL) == 0 && waitpid(child, &status, 0) == child &&
            WIFSTOPPED(status));
}

static unsigned long address_of(pid_t child)
{
    return (unsigned long)ptrace(PTRACE_PEEKUSER, child, offsetof(struct user_regs_struct, rip), NULL);
}

int main(int count, char **arguments)
{
    REQUIRE(count > 3);
    unsigned long from = strtoul(arguments[1], NULL, 0), to = strtoul(arguments[2], NULL, 0);
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(arguments[3], arguments + 3);
        _exit(1);
    }

    int status;
    waitpid(child, &status, 0);
    skip_unless(WIFSTOPPED(status), "ptrace is not allowed");

    // The program stops itself once it has started up, which would take long in single steps.
    run_until_stopped(child, PTRACE_CONT);
    while (address_of(child) != from)
        run_until_stopped(child, PTRACE_SINGLESTEP);
    for (unsigned long address; (address = address_of(child)) != to;
         run_until_stopped(child, PTRACE_SINGLESTEP))
        printf("%lx\n", address);

    kill(child, SIGKILL);
    return 0;
}
