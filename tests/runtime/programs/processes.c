// New processes and new programs.
#include "tests/runtime/programs/scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char **own_arguments;
static char *REPORTING[] = {"any name", "report", "", "two words", NULL};

static int status_of(pid_t child)
{
    int status = -1;
    waitpid(child, &status, __WALL);
    return status;
}

static void write_file(const char *path, const char *text, mode_t mode)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    REQUIRE(write(fd, text, strlen(text)) >= 0);
    close(fd);
}

// What a program is given by exec.
static void report(void)
{
    char name[16];
    sigset_t mask;
    struct sigaction action;
    for (char **argument = own_arguments; *argument; argument++)
        printf("[%s] ", *argument);
    prctl(PR_GET_NAME, name);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    sigaction(SIGFPE, NULL, &action);

    // Kernels differ on the name of a program that is run by its descriptor.
    const char *path = (const char *)getauxval(AT_EXECFN);
    printf("%s %s %lx %d %d\n", path, strncmp(path, "/dev/fd/", 8) == 0 ? "" : name, *(unsigned long *)&mask,
           action.sa_handler == SIG_IGN, dup(0));
}

static void forked(void)
{
    volatile int value = 1;
    pid_t child = fork();
    if (child == 0)
        _exit(value = 2);
    SHOW(status_of(child));
    SHOW(value);
}

static int change_value(void *value)
{
    signal(SIGUSR1, SIG_IGN);
    return *(int *)value = 5;
}

static void shared_memory(void)
{
    static char stack[64 << 10];
    for (int i = 0; i < 2; i++) {
        int value = 1;
        SHOW(status_of(clone(change_value, stack + sizeof stack, CLONE_VM | (i ? CLONE_VFORK : 0), &value)));
        SHOW(value);
        SHOW(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    }

    pid_t child = vfork(); // NOLINT(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork)
    if (child == 0)
        _exit(3);
    SHOW(status_of(child));
}

static void spawn(const char *path)
{
    pid_t child;
    int error = posix_spawnp(&child, path, NULL, NULL, REPORTING, environ);
    printf("%s: error %d, status %d\n", path, error, error ? 0 : status_of(child));
}

static void spawn_errors(void)
{
    write_file("plain", "", 0644);
    write_file("garbage", "\1\2\3", 0755);
    write_file("orphan", "#!/no/such/interpreter\n", 0755);
    write_file("circle", "#!./circle\n", 0755);
    write_file("cut-short", "\177ELF\2\1\1", 0755);
    const char *const PATHS[] = {"./missing", "no-such-command", "./plain",   "./garbage", "./orphan",
                                 "./circle",  "./cut-short",     "./plain/x", "/",         "true"};
    for (size_t i = 0; i < sizeof PATHS / sizeof *PATHS; i++)
        spawn(PATHS[i]);

    static char too_long[200000];
    memset(too_long, 'x', sizeof too_long - 1);
    SHOW(execl(own_arguments[0], too_long, NULL) < 0 ? errno : 0);
    SHOW(dup(0));
}

static void scripts(void)
{
    unlink("reporter");
    REQUIRE(symlink(own_arguments[0], "reporter") == 0);
    write_file("inner", "#! ./reporter \t report  \nrest", 0755);
    write_file("outer", "#!./inner one argument", 0755);
    write_file("shell", "#!/bin/sh\necho \"$0\" $#\n", 0755);
    spawn("./inner");
    spawn("./outer");
    spawn("./shell");
}

static void inherited_signals(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGSEGV);
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    signal(SIGFPE, SIG_IGN);
    execv(own_arguments[0], REPORTING);
}

static void exec_of_itself(void)
{
    execv("/proc/self/exe", REPORTING);
}

static void exec_from_memory(void)
{
    int copy = memfd_create("copy", MFD_CLOEXEC);
    REQUIRE(sendfile(copy, open(own_arguments[0], O_RDONLY | O_CLOEXEC), NULL, 1 << 30) > 0);
    fexecve(copy, REPORTING, environ);
    skip_unless(false, "programs cannot be run from memory");
}

static void *exec_now(void *unused)
{
    execv(own_arguments[0], REPORTING);
    return unused;
}

static void exec_from_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, exec_now, NULL);
    pause();
}

static void closed_descriptors(void)
{
    for (int fd = 3; fd < 1100; fd++)
        close(fd);
    spawn(own_arguments[0]);
    execve(own_arguments[0], REPORTING, (char *[]){NULL});
}

static void stopped_and_continued(void)
{
    int status, ends[2];
    REQUIRE(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit((int)read(ends[0], &status, 1));

    kill(child, SIGSTOP);
    SHOW(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    kill(child, SIGCONT);
    REQUIRE(write(ends[1], "x", 1) == 1);
    SHOW(status_of(child));
}

int main(int count, char **arguments)
{
    static const Scenario SCENARIOS[] = {
        SCENARIO(report),
        SCENARIO(forked),
        SCENARIO(shared_memory),
        SCENARIO(spawn_errors),
        SCENARIO(scripts),
        SCENARIO(inherited_signals),
        SCENARIO(exec_of_itself),
        SCENARIO(exec_from_memory),
        SCENARIO(exec_from_thread),
        SCENARIO(closed_descriptors),
        SCENARIO(stopped_and_continued),
        {0},
    };
    own_arguments = arguments;
    return run_scenario(SCENARIOS, arguments[count > 1]);
}
