#include "record/runtime/syscalls/seccomp.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/program_memory.h"

#include <asm/prctl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

// The calls that the runtime adds, with the arguments that filters tend to look at.
static const struct {
    int number;
    uint64_t arguments[3];
} OWN_CALLS[] = {
    {SYS_futex, {1, FUTEX_WAKE}},
    {SYS_mmap, {0, 1, PROT_READ | PROT_WRITE | PROT_EXEC}},
    {SYS_madvise, {1, 1, MADV_HUGEPAGE}},
    {SYS_arch_prctl, {ARCH_SET_GS}},
    {SYS_prctl, {PR_GET_NAME}},
    {.number = SYS_munmap},
    {.number = SYS_mincore},
    {.number = SYS_rt_sigaction},
    {.number = SYS_rt_sigprocmask},
    {.number = SYS_rt_sigreturn},
    {.number = SYS_rt_tgsigqueueinfo},
    {.number = SYS_sigaltstack},
    {.number = SYS_clock_gettime},
    {.number = SYS_getpid},
    {.number = SYS_lstat},
    {.number = SYS_gettid},
    {.number = SYS_open},
    {.number = SYS_pread64},
    {.number = SYS_stat},
    {.number = SYS_fstat},
    {.number = SYS_readlink},
    {.number = SYS_prlimit64},
    {.number = SYS_shmat},
    {.number = SYS_shmctl},
    {.number = SYS_execveat},
};

static bool is_jump_taken(struct sock_filter step, uint32_t value)
{
    switch (BPF_OP(step.code)) {
    case BPF_JEQ:
        return value == step.k;
    case BPF_JGT:
        return value > step.k;
    case BPF_JGE:
        return value >= step.k;
    default:
        return value & step.k;
    }
}

// Knows the steps that libseccomp and hand-written filters use. Any other counts as a refusal.
static bool allows(struct sock_fprog filter, const struct seccomp_data *call)
{
    uint32_t value = 0;
    struct sock_filter step;
    for (size_t i = 0; i < filter.len && program_read(&step, (uint64_t)(filter.filter + i), sizeof step);
         i++) {
        if (step.code == (BPF_LD | BPF_ABS) && step.k <= sizeof *call - sizeof value)
            memcpy(&value, (const uint8_t *)call + step.k, sizeof value);
        else if (step.code == (BPF_ALU | BPF_AND))
            value &= step.k;
        else if (step.code == BPF_JMP)
            i += step.k;
        else if (BPF_CLASS(step.code) == BPF_JMP && BPF_SRC(step.code) == BPF_K)
            i += is_jump_taken(step, value) ? step.jt : step.jf;
        else
            return step.code == BPF_RET && (step.k == SECCOMP_RET_ALLOW || step.k == SECCOMP_RET_LOG);
    }
    return false;
}

bool seccomp_filter_suits_runtime(uint64_t address)
{
    // Programs find out whether there is seccomp by passing a bad address.
    struct sock_fprog filter;
    if (!program_read(&filter, address, sizeof filter))
        return true;

    for (size_t i = 0; i < sizeof OWN_CALLS / sizeof *OWN_CALLS; i++) {
        struct seccomp_data call = {.nr = OWN_CALLS[i].number, .arch = AUDIT_ARCH_X86_64};
        memcpy(call.args, OWN_CALLS[i].arguments, sizeof OWN_CALLS[i].arguments);
        if (!allows(filter, &call))
            return false;
    }
    return true;
}
