// Forks a child that computes in the code it inherits, and one that runs the command in the arguments.
#include "program.h"

#include <sys/wait.h>
#include <unistd.h>

static NOINLINE void compute(int steps)
{
    for (int i = 0; i < steps; i++)
        work();
}

static NOINLINE void in_child(char **command)
{
    compute(3000);
    if (command)
        execv(command[0], command);
    _exit(0);
}

static NOINLINE void spawn(char **command)
{
    if (fork() == 0)
        in_child(command);
    work();
}

int main(int argc, char **argv)
{
    spawn(NULL);
    spawn(argc > 1 ? argv + 1 : NULL);
    compute(5000);
    while (wait(NULL) > 0)
        work();
    return 0;
}
