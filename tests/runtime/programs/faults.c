// Faults, and what their handlers see.
#include "tests/runtime/programs/scenario.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#define EACH_FAULTING(action)                                                                                \
    action(bad_load);                                                                                        \
    action(bad_store_of_r11);                                                                                \
    action(bad_jump_operand);                                                                                \
    action(bad_call_operand);                                                                                \
    action(bad_stack_at_call);                                                                               \
    action(bad_stack_at_indirect_call);                                                                      \
    action(bad_stack_at_return);                                                                             \
    action(wild_call);                                                                                       \
    action(wild_return);                                                                                     \
    action(bad_division);                                                                                    \
    action(bad_opcode);                                                                                      \
    action(undefined);                                                                                       \
    action(privileged);                                                                                      \
    action(breakpoint)
#define DECLARE(name) void name(void *bad), name##_at(void)
EACH_FAULTING(DECLARE);

enum {
    PAGE = 4096
};

static sigjmp_buf landing;
static siginfo_t seen_info;
static mcontext_t seen;

static void note_and_leave(int number, siginfo_t *info, void *context)
{
    seen_info = *info;
    seen = ((ucontext_t *)context)->uc_mcontext;
    siglongjmp(landing, number);
}

static void handle_faults(void (*handler)(int, siginfo_t *, void *))
{
    static char stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (const int *number = (const int[]){SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, 0}; *number; number++)
        sigaction(*number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK},
                  NULL);
}

static char *map_pages(size_t count, int protection)
{
    return mmap(NULL, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void show_fault(const char *name, void (*function)(void *), uintptr_t at)
{
    char *bad = map_pages(2, PROT_NONE) + PAGE;
    if (!sigsetjmp(landing, true))
        function(bad);

    const greg_t *registers = seen.gregs;
    uintptr_t address = (uintptr_t)seen_info.si_addr;
    printf("%s: signal %d code %d trap %lld at %+ld; rax %llx rcx %llx r11 %llx", name, seen_info.si_signo,
           seen_info.si_code, registers[REG_TRAPNO], (long)((uintptr_t)registers[REG_RIP] - at),
           registers[REG_RAX], registers[REG_RCX], registers[REG_R11]);
    printf("; stack %d %d; address %d %ld\n", registers[REG_RSP] == registers[REG_RDX],
           registers[REG_RSP] == (greg_t)bad, address == at,
           address && address != at ? (char *)address - bad : 0);
}

static void exact_state(void)
{
    handle_faults(note_and_leave);
#define SHOW_FAULT(name) show_fault(#name, name, (uintptr_t)name##_at)
    for (int pass = 0; pass < 2; pass++) {
        EACH_FAULTING(SHOW_FAULT);
    }
}

static void show_jump(const char *what, char *target, const char *origin)
{
    if (!sigsetjmp(landing, true))
        ((void (*)(void))target)(); // NOLINT(clang-analyzer-core.CallAndMessage): null is one of the targets
    printf("%s: signal %d code %d at %ld address %ld\n", what, seen_info.si_signo, seen_info.si_code,
           (char *)seen.gregs[REG_RIP] - origin, (char *)seen_info.si_addr - origin);
}

static void bad_targets(void)
{
    handle_faults(note_and_leave);
    show_jump("null", NULL, NULL);

    char *pages = map_pages(2, PROT_READ | PROT_WRITE);
    show_jump("data", pages, pages);

    // Two nops and a move that runs over the end of the page.
    memset(pages, 0x90, PAGE);
    pages[PAGE - 2] = (char)0xb8;
    mprotect(pages, PAGE, PROT_READ | PROT_EXEC);
    show_jump("straddling", pages + PAGE - 4, pages);

    mprotect(pages, PAGE, PROT_READ);
    show_jump("no longer executable", pages + PAGE - 4, pages);
    munmap(pages, PAGE);
    show_jump("unmapped", pages + PAGE - 4, pages);
}

static void unprotect(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    mprotect((void *)((uintptr_t)info->si_addr & -(uintptr_t)PAGE), PAGE, PROT_READ | PROT_WRITE);
}

static void resumed(void)
{
    handle_faults(unprotect);
    volatile char *pages = map_pages(64, PROT_NONE);
    double sum = 0;
    for (int i = 0; i < 64 * PAGE; i += 1000) {
        pages[i] = (char)i;
        sum += pages[i] * 0.5;
    }
    printf("%f\n", sum);
}

static int recurse(int depth)
{
    volatile char frame[64] = {(char)depth};
    return depth == INT32_MAX ? 0 : recurse(depth + 1) + frame[0];
}

static void stack_overflow(void)
{
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    handle_faults(note_and_leave);
    if (!sigsetjmp(landing, true))
        recurse(0);
    SHOW(seen_info.si_signo);
}

static void crash(void)
{
    bad_load(NULL);
}

static void *crash_in_thread(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    bad_load(unused);
    return NULL;
}

static void crash_with_signals_blocked(void)
{
    handle_faults(note_and_leave);
    pthread_t thread;
    pthread_create(&thread, NULL, crash_in_thread, NULL);
    pthread_join(thread, NULL);
}

static void say_so(int number)
{
    if (write(STDOUT_FILENO, "handled\n", 8) != 8)
        _exit(number);
}

static void crash_after_handler(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = say_so, .sa_flags = (int)SA_RESETHAND}, NULL);
    bad_load(NULL);
}

static void crash_without_room_for_handler(void)
{
    signal(SIGSEGV, say_so);
    bad_stack_at_call(map_pages(4, PROT_NONE) + (size_t)3 * PAGE);
}

static uintptr_t bad_address;

static void crash_by_call(void)
{
    __asm__ volatile("call *%0" : : "r"(bad_address));
}

static void crash_by_jump(void)
{
    __asm__ volatile("jmp *%0" : : "r"(bad_address));
}

static void crash_by_return(void)
{
    __asm__ volatile("push %0; ret" : : "r"(bad_address));
}

int main(int count, char **arguments)
{
    static const Scenario SCENARIOS[] = {
        SCENARIO(exact_state),
        SCENARIO(bad_targets),
        SCENARIO(resumed),
        SCENARIO(stack_overflow),
        SCENARIO(crash),
        SCENARIO(crash_with_signals_blocked),
        SCENARIO(crash_after_handler),
        SCENARIO(crash_without_room_for_handler),
        SCENARIO(crash_by_call),
        SCENARIO(crash_by_jump),
        SCENARIO(crash_by_return),
        {0},
    };
    bad_address = count > 2 ? strtoul(arguments[2], NULL, 16) : 0;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    return run_scenario(SCENARIOS, arguments[count > 1]);
}
