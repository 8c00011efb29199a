// What a program can find out about itself and its process.
#include "tests/runtime/programs/scenario.h"

#include <cpuid.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

static char **own_arguments;

static size_t read_file(const char *path, void *buffer, size_t capacity)
{
    int fd = open(path, O_RDONLY);
    ssize_t size = read(fd, buffer, capacity);
    REQUIRE(size >= 0);
    close(fd);
    return (size_t)size;
}

static void own_file(void)
{
    char by_pid[64], path[PATH_MAX];
    snprintf(by_pid, sizeof by_pid, "/proc/%d/exe", getpid());
    struct stat own, status;
    stat(own_arguments[0], &own);

    for (const char **link = (const char *[]){"/proc/self/exe", "/proc/thread-self/exe", by_pid, NULL}; *link;
         link++) {
        printf("%.*s\n", (int)readlink(*link, path, sizeof path), path);
        SHOW(readlink(*link, path, 3));
        SHOW(stat(*link, &status) == 0 && status.st_ino == own.st_ino);
        int fd = open(*link, O_RDONLY);
        SHOW(fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == own.st_ino);
        SHOW(lstat(*link, &status) == 0 && S_ISLNK(status.st_mode));
    }
}

static void arguments_and_environment(void)
{
    static char text[1 << 16];
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    for (const char **path =
             (const char *[]){"/proc/self/cmdline", "/proc/self/environ", "/proc/self/comm", NULL};
         *path; path++)
        fwrite(text, 1, read_file(*path, text, sizeof text), stdout);
}

static void open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    REQUIRE(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        puts(entry->d_name);
    closedir(folder);
}

static void auxiliary_vector(void)
{
    extern const ElfW(Ehdr) header __asm__("__ehdr_start");
    SHOW(getauxval(AT_PHDR) - (unsigned long)&header);
    SHOW(getauxval(AT_ENTRY) - (unsigned long)&header);
    SHOW(getauxval(AT_PHNUM));
    SHOW(getauxval(AT_BASE) != 0);
    puts((const char *)getauxval(AT_EXECFN));
}

static void heap_and_vdso(void)
{
    char *start = sbrk(1 << 20);
    start[(1 << 20) - 1] = 1;
    SHOW((char *)sbrk(0) - start);

    struct timespec time;
    SHOW(clock_gettime(CLOCK_MONOTONIC, &time));
}

static void bad_pointers(void)
{
    static const long CALLS[][5] = {
        {SYS_rt_sigaction, SIGUSR1, 1, 0, 8},
        {SYS_rt_sigaction, SIGUSR1, 0, 1, 8},
        {SYS_rt_sigaction, 65, 0, 0, 8},
        {SYS_rt_sigprocmask, SIG_BLOCK, 1, 0, 8},
        {SYS_rt_sigprocmask, SIG_BLOCK, 0, 0, 4},
        {SYS_sigaltstack, 1},
        {SYS_rt_sigsuspend, 1, 8},
        {SYS_execve, 1},
        {SYS_readlink, 1, 1, 1},
        {SYS_munmap, 1, 1},
        {1000},
    };
    for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
        SHOW(syscall(CALLS[i][0], CALLS[i][1], CALLS[i][2], CALLS[i][3], CALLS[i][4]) < 0 ? errno : 0);
}

static ucontext_t contexts[2];

static void take_turns(void)
{
    for (int turn = 0;; turn++) {
        SHOW(turn);
        swapcontext(&contexts[1], &contexts[0]);
    }
}

static void coroutines(void)
{
    static char stack[64 << 10];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&contexts[1], take_turns, 0);
    for (int i = 0; i < 3; i++)
        swapcontext(&contexts[0], &contexts[1]);
}

static void interrupt_return(void)
{
    long steps = 0;
    __asm__ volatile("sub $128, %%rsp; mov %%rsp, %%rcx; mov %%ss, %%eax; push %%rax; push %%rcx; pushf\n"
                     "mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax; push %%rax; iretq; ud2\n"
                     "1: add $128, %%rsp; inc %0"
                     : "+r"(steps)
                     :
                     : "rax", "rcx", "cc", "memory");
    SHOW(steps);
}

static void transaction(void)
{
    unsigned eax, ebx = 0, ecx, edx;
    __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
    skip_unless(ebx & bit_RTM, "this processor has no transactions");

    long steps = 0;
    __asm__ volatile("xbegin 1f; xend; 1: inc %0" : "+r"(steps) : : "rax", "cc", "memory");
    SHOW(steps);
}

int main(int count, char **arguments)
{
    static const Scenario SCENARIOS[] = {
        SCENARIO(own_file),         SCENARIO(arguments_and_environment),
        SCENARIO(open_descriptors), SCENARIO(auxiliary_vector),
        SCENARIO(heap_and_vdso),    SCENARIO(bad_pointers),
        SCENARIO(coroutines),       SCENARIO(interrupt_return),
        SCENARIO(transaction),      {0},
    };
    own_arguments = arguments;
    return run_scenario(SCENARIOS, arguments[count > 1]);
}
