// Crashes under a handler. The argument says how that ends the program: "raise" passes the signal on as the
// handler returns, and "abort" does so for abort(); "kill" sends it at once; "exit" exits.
#include "program.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *way;
static int *volatile nowhere;

static bool is_way(const char *name)
{
    return strcmp(way, name) == 0;
}

static NOINLINE void on_crash(int number)
{
    if (is_way("exit"))
        _exit(1);
    kill(getpid(), number);
}

int main(int argc, char **argv)
{
    way = argv[argc - 1];
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND};
    if (is_way("kill"))
        action.sa_flags |= SA_NODEFER;
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGABRT, &action, NULL);

    if (is_way("abort"))
        abort();
    *nowhere = 1;
    return 0;
}
