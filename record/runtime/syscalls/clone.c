#include "record/runtime/syscalls/clone.h"

#include "record/runtime/signals/settings.h"
#include "record/runtime/syscalls/proc_self.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/program_memory.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/trace/writer.h"

#include <linux/sched.h>
#include <sys/stat.h>

// A call to clone or clone3.
typedef struct {
    long number;
    uint64_t arguments[6];
    struct clone_args extended; // to which clone3's first argument points
    uint64_t flags;
    uint64_t sp; // of the child, or 0 for the same as the parent's
} CloneCall;

// What a child needs to know of its parent.
typedef struct {
    Message message;
    uint64_t flags;
    SignalSet mask;
    bool is_recorded;
    void (*resume)(Thread *);
} Birth;

// Returns 0 or an error. The program's stack is taken out of the call, as the child starts in the runtime.
static long read_call(CloneCall *call, long number, const uint64_t *arguments)
{
    *call = (CloneCall){.number = SYS_clone};
    if (number == SYS_clone3) {
        size_t size = arguments[1];
        if (size < CLONE_ARGS_SIZE_VER0 || size > sizeof call->extended)
            return -ENOSYS; // callers then fall back on clone
        if (!program_read(&call->extended, arguments[0], size))
            return -EFAULT;
        if (!call->extended.stack != !call->extended.stack_size)
            return -EINVAL;

        call->number = number;
        call->arguments[0] = (uint64_t)&call->extended;
        call->arguments[1] = size;
        call->flags = call->extended.flags;
        call->sp = call->extended.stack + call->extended.stack_size;
        call->extended.stack = call->extended.stack_size = 0;
    } else if (number == SYS_clone) {
        memcpy(call->arguments, arguments, sizeof call->arguments);
        call->flags = (uint32_t)arguments[0];
        call->sp = arguments[1];
        call->arguments[1] = 0;
    } else {
        call->flags = call->arguments[0] = SIGCHLD | (number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0);
    }
    return 0;
}

static void begin_child(Thread *child, const Birth *birth)
{
    SharedThread *entry = NULL;
    if (birth->is_recorded && recorder_is_recording()) {
        entry = recorder_add_thread((int)KERNEL(SYS_getpid), (int)KERNEL(SYS_gettid));
        if (!entry)
            shared->lost_threads++;
    }

    trace_begin(child, entry);
    proc_self_publish(child);
    recorder_send(child, birth->message, NULL, 0);
    if (birth->flags & CLONE_CLEAR_SIGHAND)
        signals_clear_handlers(child);
    signals_set_mask(child, birth->mask);
}

// The parent leaves a Birth at the bottom of the child's stack.
static Birth *birth_of(Thread *child)
{
    return (Birth *)child->stack_memory;
}

static void start_sharing_child(Thread *child)
{
    thread_adopt(child);
    begin_child(child, birth_of(child));
    birth_of(child)->resume(child);
}

static long clone_sharing_memory(Thread *parent, const CloneCall *call, const Birth *birth)
{
    Thread *child = thread_new();
    if (!child)
        return -ENOMEM;

    memcpy(child->registers, parent->registers, sizeof child->registers);
    child->registers[RAX] = 0;
    if (call->sp)
        child->registers[RSP] = call->sp;
    child->flags = parent->flags;
    child->pc = parent->pc;
    *birth_of(child) = *birth;

    bool is_vfork = child->is_vfork_child = call->flags & CLONE_VFORK;
    if (is_vfork)
        child->signals.stack = parent->signals.stack;
    child->signals.actions = parent->signals.actions;
    if (!(call->flags & CLONE_SIGHAND)) {
        child->signals.own_actions = *parent->signals.actions;
        child->signals.actions = &child->signals.own_actions;
    }

    long result = clone_syscall(call->number, call->arguments, child, start_sharing_child);
    if (is_error(result) || is_vfork)
        thread_free(child);
    return result;
}

static long clone_copying_memory(Thread *thread, const CloneCall *call, Birth *birth)
{
    // The child must not get a cache that is half changed, or code that the recorder takes for later.
    lock_take(&runtime_lock);
    birth->message.tsc = __builtin_ia32_rdtsc();
    const uint64_t *arguments = call->arguments;
    long result = KERNEL(call->number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
    if (result != 0) {
        lock_release(&runtime_lock);
        return result;
    }

    thread->signals.own_actions = *thread->signals.actions;
    thread->signals.actions = &thread->signals.own_actions;
    thread->is_vfork_child = false;
    thread_free_others(thread);
    lock_release(&runtime_lock);

    if (call->sp)
        thread->registers[RSP] = call->sp;
    begin_child(thread, birth);
    return 0;
}

// The recorder would take the ids of another pid namespace for those of other processes.
static bool leaves_pid_namespace(uint64_t flags)
{
    if (flags & CLONE_THREAD)
        return false;

    // After an unshare, the second link leads nowhere until the namespace has a process.
    struct stat own = {0}, of_children = {0};
    if (KERNEL(SYS_stat, "/proc/thread-self/ns/pid", &own) != 0 ||
        KERNEL(SYS_lstat, "/proc/thread-self/ns/pid_for_children", &of_children) != 0)
        return flags & CLONE_NEWPID;
    KERNEL(SYS_stat, "/proc/thread-self/ns/pid_for_children", &of_children);
    return flags & CLONE_NEWPID || own.st_ino != of_children.st_ino;
}

long clone_thread(Thread *thread, long number, const uint64_t *arguments, void (*resume)(Thread *))
{
    CloneCall call;
    long result = read_call(&call, number, arguments);
    if (result != 0)
        return result;

    Birth birth = {
        .message = {.kind = MESSAGE_FORK,
                    .tsc = __builtin_ia32_rdtsc(),
                    .fork = {(int32_t)KERNEL(SYS_getpid), (int32_t)KERNEL(SYS_gettid)}},
        .flags = call.flags,
        .is_recorded = thread->trace.shared,
        .resume = resume,
    };
    if (birth.is_recorded && leaves_pid_namespace(call.flags)) {
        birth.is_recorded = false;
        recorder_send_text(thread, (Message){.kind = MESSAGE_UNTRACED, .untraced = UNTRACED_OUT_OF_REACH},
                           proc_self_program());
    }
    if (!signals_hold(thread, &birth.mask))
        return SYSCALL_RESTART;

    signals_block_all();
    if (call.flags & CLONE_VM)
        result = clone_sharing_memory(thread, &call, &birth);
    else
        result = clone_copying_memory(thread, &call, &birth);
    if (result != 0)
        signals_set_mask(thread, birth.mask);
    return result;
}

long end_thread(Thread *thread, long number, int status)
{
    SignalSet mask;
    if (!signals_hold(thread, &mask))
        return SYSCALL_RESTART;

    signals_block_all();
    recorder_send(thread, (Message){.kind = MESSAGE_EXIT}, NULL, 0);
    trace_end(thread);
    if (number == SYS_exit_group)
        KERNEL(SYS_exit_group, status);
    thread_exit(thread, status);
}
