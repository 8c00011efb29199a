#include "record/runtime/syscalls/exec.h"

#include "record/runtime/signals/settings.h"
#include "record/runtime/syscalls/exec_target.h"
#include "record/runtime/syscalls/limits.h"
#include "record/runtime/syscalls/proc_self.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/system/text.h"
#include "record/runtime/thread/program_memory.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/trace/writer.h"

#include <fcntl.h>
#include <sys/stat.h>

// The new runtime must find the program's descriptor even if the recorder has gone, and the arguments and the
// environment are the program's. So the number is spelled in the runtime's path: "./" is a 1 and "//" a 0.
#define RUNTIME_FOLDER "/proc/self/"
enum {
    FD_BITS = 31
};

static void spell_runtime_path(char *path, int fd)
{
    path = text_append(path, RUNTIME_FOLDER);
    for (int bit = 0; bit < FD_BITS; bit++)
        path = text_append(path, fd >> bit & 1 ? "./" : "//");
    text_append(path, "exe");
}

int exec_program_fd(const char *runtime_path)
{
    const char *digit = text_after(runtime_path, RUNTIME_FOLDER);
    if (!digit || strlen(digit) != 2 * (size_t)FD_BITS + strlen("exe"))
        return -1;

    int fd = 0;
    for (int bit = 0; bit < FD_BITS; bit++, digit += 2)
        fd |= (*digit == '.') << bit;
    return fd;
}

static long exec_with_signals(Thread *thread, ExecCall call)
{
    signals_prepare_exec(thread);
    long result =
        interruptible_syscall(SYS_execveat, (uint64_t[6]){(uint64_t)call.folder_fd, call.path, call.arguments,
                                                          call.environment, (uint64_t)call.flags});
    signals_cancel_exec(thread);
    return result;
}

static long exec_natively(Thread *thread, ExecCall call)
{
    limits_prepare_native_exec();
    long result = exec_with_signals(thread, call);
    limits_cancel_native_exec();
    return result;
}

// A debugger must find its program, not the runtime. One that watches the recorder too is no such debugger.
static bool is_debugged(void)
{
    char status[1024] = "";
    long fd = KERNEL(SYS_open, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    KERNEL(SYS_read, fd, status, sizeof status - 1);
    KERNEL(SYS_close, fd);

    for (const char *next = status; *next; next++) {
        const char *number = text_after(next, "\nTracerPid:\t");
        if (number)
            return recorder_find_process(text_number(number));
    }
    return false;
}

// Puts the scripts' interpreters before the arguments, in memory that the thread owns. Returns 0 or an error.
static long add_interpreters(Thread *thread, const ExecTarget *target, const char *name, ExecCall *call)
{
    size_t count = 0;
    for (uint64_t argument = call->arguments; argument; count += argument != 0)
        if (!program_read(&argument, call->arguments + count * sizeof argument, sizeof argument))
            return -EFAULT;

    thread->exec_arguments_size = (2 * (size_t)MAX_SCRIPT_DEPTH + count + 2) * sizeof(char *);
    const char **next = thread->exec_arguments = kernel_allocate(thread->exec_arguments_size);
    if (!next)
        return -ENOMEM;

    for (size_t i = target->script_count; i-- > 0;) {
        *next++ = target->scripts[i].interpreter;
        if (target->scripts[i].argument)
            *next++ = target->scripts[i].argument;
    }
    *next++ = name;
    if (count > 1 && !program_read(next, call->arguments + sizeof(char *), (count - 1) * sizeof(char *)))
        return -EFAULT;

    call->arguments = (uint64_t)thread->exec_arguments;
    return 0;
}

static long exec_runtime(Thread *thread, int program_fd, const char *name, ExecCall call)
{
    // A thread that execs takes its process's id, and to the recorder that is another thread.
    SharedThread *entry = thread->trace.shared;
    int pid = (int)KERNEL(SYS_getpid);
    if (entry->tid == pid)
        trace_prepare_exec(thread);
    else
        entry = recorder_add_thread(pid, pid);
    if (entry) {
        text_append(recorder_buffers(entry)->exec_name, name);
        entry->runtime.is_in_exec = true;
    }

    char path[sizeof RUNTIME_FOLDER + 2 * (size_t)FD_BITS + sizeof "exe"];
    spell_runtime_path(path, program_fd);
    long result =
        exec_with_signals(thread, (ExecCall){AT_FDCWD, (uint64_t)path, call.arguments, call.environment, 0});

    if (entry)
        entry->runtime.is_in_exec = false;
    if (entry && entry != thread->trace.shared)
        recorder_end_thread(entry);
    return result;
}

static long exec_traced(Thread *thread, const ExecTarget *target, const char *name, ExecCall call)
{
    long result = target->script_count > 0 ? add_interpreters(thread, target, name, &call) : 0;
    if (result == 0)
        result = exec_runtime(thread, target->fd, name, call);

    kernel_free(thread->exec_arguments, thread->exec_arguments_size);
    thread->exec_arguments = NULL;
    return result;
}

// The name that the kernel gives the file. False if it is too long, or the call is one for the kernel to
// judge.
static bool name_file(char *name, const char *path, ExecCall call)
{
    enum {
        MAX_FOLDER_SIZE = 32
    };
    struct stat status = {0};
    bool is_link = call.flags & AT_SYMLINK_NOFOLLOW &&
                   KERNEL(SYS_newfstatat, call.folder_fd, path, &status, call.flags) == 0 &&
                   S_ISLNK(status.st_mode);
    if (is_link || call.flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) ||
        (!*path && !(call.flags & AT_EMPTY_PATH)) || strlen(path) + MAX_FOLDER_SIZE > PATH_MAX)
        return false;

    if (*path != '/' && call.folder_fd != AT_FDCWD) {
        name = text_append_number(text_append(name, "/dev/fd/"), (unsigned)call.folder_fd);
        name = text_append(name, *path ? "/" : "");
    }
    text_append(name, path);
    return true;
}

// An interpreter cannot open a script by way of a descriptor that the exec closes.
static bool is_lost_script(const ExecTarget *target, const char *path, ExecCall call)
{
    return target->script_count > 0 && *path != '/' && call.folder_fd != AT_FDCWD &&
           KERNEL(SYS_fcntl, call.folder_fd, F_GETFD) & FD_CLOEXEC;
}

// Returns false, having changed the target's kind, if the program is to run untraced after all.
static bool try_exec_traced(Thread *thread, ExecTarget *target, const char *name, ExecCall call, long *error)
{
    target->reason = UNTRACED_OUT_OF_REACH;
    if (is_debugged()) {
        target->reason = UNTRACED_DEBUGGED;
    } else if (!limits_leave_room()) {
        target->reason = UNTRACED_LIMITED;
    } else if (proc_self_has_runtime() && recorder_is_in_reach()) {
        *error = exec_traced(thread, target, name, call);
        // A security module may allow the program and not the runtime.
        if (*error != -EACCES && *error != -EPERM)
            return true;
    }

    target->kind = TARGET_UNTRACEABLE;
    return false;
}

long exec_program(Thread *thread, ExecCall call)
{
    char path[PATH_MAX], name[PATH_MAX];
    if (!program_read_text(path, call.path, sizeof path) || !name_file(name, path, call))
        return exec_natively(thread, call);

    const char *file = proc_exe_target(call.folder_fd, path);
    if (file)
        call.path = (uint64_t)file;
    if (!thread->trace.shared || !recorder_is_recording())
        return exec_natively(thread, call);

    ExecTarget target;
    exec_target_find(&target, file ? file : name);
    if (target.kind == TARGET_TRACEABLE) {
        long error = -ENOENT;
        bool has_failed =
            is_lost_script(&target, path, call) || try_exec_traced(thread, &target, name, call, &error);
        KERNEL(SYS_close, target.fd);
        if (has_failed)
            return error;
    }

    if (target.kind == TARGET_UNTRACEABLE)
        recorder_send_text(thread, (Message){.kind = MESSAGE_UNTRACED, .untraced = target.reason}, name);
    return exec_natively(thread, call);
}
