#include "record/runtime/syscalls/limits.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/program_memory.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/trace/recorder.h"

#include <sys/resource.h>

enum {
    OWN_ADDRESS_SPACE = 512 << 20 // a generous bound on what the runtime maps, beside the segment
};

static const int RESOURCES[] = {RLIMIT_AS, RLIMIT_DATA};
#define RESOURCES_END (RESOURCES + sizeof RESOURCES / sizeof *RESOURCES)

static uint64_t own_share(int resource)
{
    return OWN_ADDRESS_SPACE + (resource == RLIMIT_AS ? shared_size(shared->chunk_count) : 0);
}

// The hard limit that the command has inherited. Nothing can be added to that.
static uint64_t *ceiling_of(int resource)
{
    return resource == RLIMIT_AS ? &shared->runtime.address_space_ceiling : &shared->runtime.data_ceiling;
}

static uint64_t to_kernel(int resource, uint64_t limit)
{
    uint64_t ceiling = limit <= *ceiling_of(resource) ? *ceiling_of(resource) : RLIM_INFINITY;
    return ceiling - limit > own_share(resource) ? limit + own_share(resource) : ceiling;
}

static uint64_t to_program(int resource, uint64_t limit)
{
    bool is_raised = limit != *ceiling_of(resource) && limit != RLIM_INFINITY && limit >= own_share(resource);
    return is_raised ? limit - own_share(resource) : limit;
}

static struct rlimit limit_of(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    KERNEL(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit;
}

static void convert_soft_limits(uint64_t (*convert)(int resource, uint64_t limit))
{
    for (const int *resource = RESOURCES; shared && resource < RESOURCES_END; resource++) {
        struct rlimit limit = limit_of(*resource);
        if (limit.rlim_cur == RLIM_INFINITY)
            continue;
        limit.rlim_cur = convert(*resource, limit.rlim_cur);
        KERNEL(SYS_prlimit64, 0, *resource, &limit);
    }
}

void limits_start(void)
{
    for (const int *resource = RESOURCES; resource < RESOURCES_END; resource++)
        *ceiling_of(*resource) = limit_of(*resource).rlim_max;
    convert_soft_limits(to_kernel);
}

bool limits_leave_room(void)
{
    for (const int *resource = RESOURCES; resource < RESOURCES_END; resource++)
        if (limit_of(*resource).rlim_cur < own_share(*resource))
            return false;
    return true;
}

void limits_prepare_native_exec(void)
{
    convert_soft_limits(to_program);
}

void limits_cancel_native_exec(void)
{
    convert_soft_limits(to_kernel);
}

static long exchange_limit(int pid, int resource, uint64_t new_address, uint64_t old_address)
{
    struct rlimit wanted = {0}, old = {0};
    if (new_address && !program_read(&wanted, new_address, sizeof wanted))
        return -EFAULT;
    if (wanted.rlim_cur > wanted.rlim_max)
        return -EINVAL;

    wanted = (struct rlimit){to_kernel(resource, wanted.rlim_cur), to_kernel(resource, wanted.rlim_max)};
    long result = KERNEL(SYS_prlimit64, pid, resource, new_address ? &wanted : NULL, &old);
    if (result != 0 || !old_address)
        return result;

    old = (struct rlimit){to_program(resource, old.rlim_cur), to_program(resource, old.rlim_max)};
    return program_write(old_address, &old, sizeof old) ? 0 : -EFAULT;
}

long limits_syscall(long number, const uint64_t *arguments)
{
    int pid = number == SYS_prlimit64 ? (int)arguments[0] : 0;
    int resource = (int)arguments[number == SYS_prlimit64];
    if (!shared || (resource != RLIMIT_AS && resource != RLIMIT_DATA) || (pid && !recorder_find_process(pid)))
        return interruptible_syscall(number, arguments);

    if (number == SYS_prlimit64)
        return exchange_limit(pid, resource, arguments[2], arguments[3]);
    if (!arguments[1])
        return -EFAULT;
    if (number == SYS_setrlimit)
        return exchange_limit(0, resource, arguments[1], 0);
    return exchange_limit(0, resource, 0, arguments[1]);
}
