#include "record/runtime/syscalls/syscalls.h"

#include "record/runtime/signals/deliver.h"
#include "record/runtime/signals/settings.h"
#include "record/runtime/syscalls/clone.h"
#include "record/runtime/syscalls/exec.h"
#include "record/runtime/syscalls/limits.h"
#include "record/runtime/syscalls/memory.h"
#include "record/runtime/syscalls/proc_self.h"
#include "record/runtime/syscalls/seccomp.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/program_memory.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/trace/writer.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    ENABLE_SHADOW_STACK = 0x5001, // ARCH_SHSTK_ENABLE
    REFUSE_WRITABLE_CODE = 65,    // PR_SET_MDWE
    SYSCALL_SIZE = 2,             // without prefixes, as the kernel takes it when it restarts a call
};

bool syscall_can_be_followed(const Thread *thread)
{
    const uint64_t *registers = thread->registers;
    int request = (int)registers[RDI];
    switch (registers[RAX]) {
    case SYS_arch_prctl:
        return request != ARCH_SET_GS;
    case SYS_personality: // -1 only asks
        return request == -1 || !(request & READ_IMPLIES_EXEC);
    case SYS_seccomp:
        if (request == SECCOMP_SET_MODE_FILTER)
            return seccomp_filter_suits_runtime(registers[RDX]);
        return request != SECCOMP_SET_MODE_STRICT || registers[RSI] != 0; // with flags, it is only a trial
    case SYS_prctl:
        if (request == PR_SET_SECCOMP)
            return registers[RSI] != SECCOMP_MODE_STRICT && seccomp_filter_suits_runtime(registers[RDX]);
        return request != PR_SET_SYSCALL_USER_DISPATCH && request != PR_SET_TSC &&
               request != REFUSE_WRITABLE_CODE;
    default:
        return true;
    }
}

static long arch_prctl_syscall(const uint64_t *arguments)
{
    if ((int)arguments[0] == ARCH_GET_GS)
        return program_write(arguments[1], &(uint64_t){0}, sizeof(uint64_t)) ? 0 : -EFAULT;
    // Translated returns would not match a shadow stack. The C library does without one.
    if ((int)arguments[0] == ENABLE_SHADOW_STACK)
        return -EINVAL;
    return interruptible_syscall(SYS_arch_prctl, arguments);
}

static long prctl_syscall(Thread *thread, const uint64_t *arguments)
{
    long result = interruptible_syscall(SYS_prctl, arguments);
    if (result == 0 && (int)arguments[0] == PR_SET_NAME)
        send_own_name(thread, MESSAGE_COMM);
    return result;
}

// The runtime maps far more than it touches, and than most users may lock. Then nothing is locked.
static long mlockall_syscall(int flags)
{
    if (!(flags & (MCL_CURRENT | MCL_FUTURE)))
        return -EINVAL;
    long result = KERNEL(SYS_mlockall, flags | MCL_CURRENT | MCL_ONFAULT);
    return result == -ENOMEM ? 0 : result;
}

// LeakSanitizer stops the threads that it shares its memory with. None of them may then hold the lock.
static long ptrace_syscall(const uint64_t *arguments)
{
    if (arguments[0] != PTRACE_ATTACH)
        return interruptible_syscall(SYS_ptrace, arguments);

    lock_take(&runtime_lock);
    long result = interruptible_syscall(SYS_ptrace, arguments);
    if (result == 0)
        KERNEL(SYS_waitid, P_PID, arguments[1], NULL, WSTOPPED | WEXITED | WNOWAIT | __WALL);
    lock_release(&runtime_lock);
    return result;
}

// For calls that have run out of arguments, and take a struct that starts with the mask's address.
static uint64_t indirect_mask(uint64_t address)
{
    uint64_t mask_address;
    return address && program_read(&mask_address, address, sizeof mask_address) ? mask_address : 0;
}

// Where a call has the signal mask that it waits with, or 0.
static uint64_t wait_mask_of(long number, const uint64_t *arguments)
{
    switch (number) {
    case SYS_rt_sigsuspend:
        return arguments[0];
    case SYS_ppoll:
        return arguments[3];
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return arguments[4];
    case SYS_pselect6:
    case SYS_io_pgetevents:
        return indirect_mask(arguments[5]);
    case SYS_io_uring_enter:
        return arguments[3] & IORING_ENTER_EXT_ARG ? indirect_mask(arguments[4]) : arguments[4];
    default:
        return 0;
    }
}

static long make_call(Thread *thread, long number, const uint64_t *arguments, void (*resume)(Thread *))
{
    switch (number) {
    case SYS_rt_sigaction:
        return signals_sigaction(thread, arguments);
    case SYS_rt_sigprocmask:
        return signals_sigprocmask(thread, arguments);
    case SYS_sigaltstack:
        return signals_sigaltstack(thread, arguments);
    case SYS_rt_sigreturn:
        return return_from_signal(thread, resume);

    case SYS_mmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_mremap:
    case SYS_munmap:
    case SYS_shmat:
        return memory_syscall(thread, number, arguments);

    case SYS_fork:
    case SYS_vfork:
    case SYS_clone:
    case SYS_clone3:
        return clone_thread(thread, number, arguments, resume);
    case SYS_exit:
    case SYS_exit_group:
        return end_thread(thread, number, (int)arguments[0]);
    case SYS_execve:
        return exec_program(thread, (ExecCall){AT_FDCWD, arguments[0], arguments[1], arguments[2], 0});
    case SYS_execveat:
        return exec_program(thread, (ExecCall){(int)arguments[0], arguments[1], arguments[2], arguments[3],
                                               (int)arguments[4]});

    case SYS_open:
    case SYS_stat:
    case SYS_readlink:
        return path_syscall(thread, number, arguments, 0);
    case SYS_openat:
    case SYS_openat2:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_readlinkat:
        return path_syscall(thread, number, arguments, 1);
    case SYS_write:
    case SYS_pwrite64:
        return write_syscall(thread, number, arguments);

    case SYS_getrlimit:
    case SYS_setrlimit:
    case SYS_prlimit64:
        return limits_syscall(number, arguments);

    case SYS_prctl:
        return prctl_syscall(thread, arguments);
    case SYS_arch_prctl:
        return arch_prctl_syscall(arguments);
    case SYS_mlockall:
        return mlockall_syscall((int)arguments[0]);
    case SYS_ptrace:
        return ptrace_syscall(arguments);
    case SYS_rseq: // The kernel would never find a thread in a critical section. Programs do without.
        return -ENOSYS;
    default:
        return signals_wait_with_mask(thread, number, arguments, wait_mask_of(number, arguments));
    }
}

void syscall_run(Thread *thread, size_t size, void (*resume)(Thread *))
{
    if (thread->has_signal)
        return;

    uint64_t *registers = thread->registers;
    uint64_t arguments[6] = {registers[RDI], registers[RSI], registers[RDX],
                             registers[R10], registers[R8],  registers[R9]};
    trace_stop(thread, LOG_SYSCALL, registers[RAX]);
    registers[RCX] = thread->pc += size;
    registers[R11] = thread->flags;

    // A call may sleep for good, which should not keep a replaced cache alive.
    atomic_store_explicit(&thread->cache, NULL, memory_order_release);
    long result = make_call(thread, (int)registers[RAX], arguments, resume);
    if (result == SYSCALL_RESTART && thread->has_signal)
        thread->pc -= SYSCALL_SIZE;
    else
        registers[RAX] = (uint64_t)result;
}

void syscall_run_32(Thread *thread, size_t size)
{
    if (thread->has_signal)
        return;

    trace_stop(thread, LOG_SYSCALL, thread->registers[RAX]);
    thread->pc += size;
    thread->registers[RAX] = (uint64_t)syscall_32(thread->registers);
}
