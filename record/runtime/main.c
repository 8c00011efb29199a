// The runtime: the part of `ptview record` that runs inside each traced process. docs/translator.md explains
// it.
#include "record/runtime/cache/cache.h"
#include "record/runtime/dispatch.h"
#include "record/runtime/load/load.h"
#include "record/runtime/signals/settings.h"
#include "record/runtime/syscalls/exec.h"
#include "record/runtime/syscalls/limits.h"
#include "record/runtime/syscalls/proc_self.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/system/text.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/trace/writer.h"

#include <fcntl.h>
#include <sys/prctl.h>

enum {
    CANNOT_RUN_STATUS = 126,
    NOT_FOUND_STATUS = 127,
    INITIAL_FLAGS = 0x202,
};

static InitialStack initial_stack;

// Called by switch.S.
__attribute__((used)) _Noreturn void runtime_main(uint64_t *top);

static long exec_command(Thread *thread, const char *path, char **arguments)
{
    return exec_program(thread, (ExecCall){AT_FDCWD, (uint64_t)path, (uint64_t)arguments,
                                           (uint64_t)initial_stack.environment, 0});
}

// The recorder has started the runtime. The command is run like any other exec of a traced process.
static _Noreturn void launch_command(Thread *thread)
{
    if (!shared)
        fail("the runtime cannot attach the recorder's shared memory");
    if (shared->threads_used > 0)
        fail("an untraced program ran a recorded one's /proc/PID/exe, which is the recorder's runtime");

    int pid = (int)KERNEL(SYS_getpid);
    trace_begin(thread, recorder_add_thread(pid, pid));
    proc_self_start(-1);
    limits_start();

    long error = exec_command(thread, shared->command, initial_stack.arguments);
    if (error == -ENOEXEC) {
        // The count of the arguments makes room for one more.
        char **arguments = initial_stack.arguments - 1;
        arguments[0] = "/bin/sh";
        arguments[1] = shared->command;
        error = exec_command(thread, arguments[0], arguments);
    }

    shared->command_error = (int32_t)-error;
    trace_end(thread);
    for (;;)
        KERNEL(SYS_exit_group, error == -ENOENT ? NOT_FOUND_STATUS : CANNOT_RUN_STATUS);
}

static _Noreturn void start_program(Thread *thread, int fd)
{
    static char name[PATH_MAX];
    SharedThread *entry = recorder_find_after_exec();
    proc_self_start(fd);
    text_append(name, entry ? recorder_buffers(entry)->exec_name : proc_self_program());
    if (entry)
        entry->runtime.is_in_exec = false;

    trace_begin(thread, entry);
    proc_self_publish(thread);
    KERNEL(SYS_prctl, PR_SET_NAME, path_base_name(name));
    send_own_name(thread, MESSAGE_EXEC);

    cache_replace();
    load_program(thread, fd, name, &initial_stack);
    thread->flags = INITIAL_FLAGS;
    dispatch_resume(thread);
}

static void start(Thread *thread)
{
    thread_adopt(thread);
    signals_start(thread);
    recorder_attach();

    int fd = exec_program_fd((const char *)initial_stack_value(&initial_stack, AT_EXECFN));
    if (fd < 0)
        launch_command(thread);
    start_program(thread, fd);
}

void runtime_main(uint64_t *top)
{
    // The stack that the kernel has made is left to the program.
    initial_stack = initial_stack_at(top);
    Thread *thread = thread_new();
    if (!thread)
        fail("no memory for the translator");
    run_on_own_stack(thread, start);
}
