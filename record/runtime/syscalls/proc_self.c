#include "record/runtime/syscalls/proc_self.h"

#include "record/runtime/cache/code_map.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/system/text.h"
#include "record/runtime/thread/program_memory.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/trace/recorder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    COMM_SIZE = 16
};

static char program_path[PATH_MAX];
static struct stat runtime_file;
static int memory_fd = -1; // of /proc/self/mem, if the program has opened that

void proc_self_start(int program_fd)
{
    kernel_path_of(program_fd, program_path);
    KERNEL(SYS_stat, "/proc/self/exe", &runtime_file);
}

const char *proc_self_program(void)
{
    return program_path;
}

void proc_self_publish(Thread *thread)
{
    if (thread->trace.shared)
        text_append(recorder_buffers(thread->trace.shared)->exec_file, program_path);
}

static bool leads_to_runtime(int folder_fd, const char *path)
{
    struct stat file = {0};
    return KERNEL(SYS_newfstatat, folder_fd, path, &file) == 0 && file.st_dev == runtime_file.st_dev &&
           file.st_ino == runtime_file.st_ino;
}

bool proc_self_has_runtime(void)
{
    return leads_to_runtime(AT_FDCWD, "/proc/self/exe");
}

const char *proc_exe_target(int folder_fd, const char *path)
{
    if (!text_equals(path_base_name(path), "exe") || !leads_to_runtime(folder_fd, path))
        return NULL;

    const SharedThread *other = recorder_find_process(path_folder_number(path));
    return other ? recorder_buffers(other)->exec_file : program_path;
}

static long answer_readlink(const char *target, uint64_t buffer, int size)
{
    size_t length = strlen(target);
    if (size <= 0)
        return -EINVAL;
    if (length > (size_t)size)
        length = (size_t)size;
    return program_write(buffer, target, length) ? (long)length : -EFAULT;
}

static bool follows_link(long number, const uint64_t *arguments)
{
    switch (number) {
    case SYS_open:
        return !(arguments[1] & O_NOFOLLOW);
    case SYS_openat:
        return !(arguments[2] & O_NOFOLLOW);
    case SYS_newfstatat:
        return !(arguments[3] & AT_SYMLINK_NOFOLLOW);
    case SYS_statx:
        return !(arguments[2] & AT_SYMLINK_NOFOLLOW);
    default:
        return true;
    }
}

static void note_open(Thread *thread, const char *path, int fd)
{
    // This is how pthread_setname_np names another thread.
    bool is_comm = text_after(path, "/proc/self/task/") && text_equals(path_base_name(path), "comm");
    thread->comm_tid = is_comm ? path_folder_number(path) : 0;
    thread->comm_fd = fd;

    if (!text_after(path, "/proc/") || !text_equals(path_base_name(path), "mem"))
        return;
    if (text_after(path, "/proc/self/") || text_after(path, "/proc/thread-self/") ||
        path_folder_number(path) == KERNEL(SYS_getpid))
        memory_fd = fd;
}

long path_syscall(Thread *thread, long number, const uint64_t *arguments, int path_index)
{
    char path[PATH_MAX];
    if (!program_read_text(path, arguments[path_index], sizeof path))
        return interruptible_syscall(number, arguments);

    const char *target = proc_exe_target(path_index ? (int)arguments[0] : AT_FDCWD, path);
    if (target && (number == SYS_readlink || number == SYS_readlinkat))
        return answer_readlink(target, arguments[path_index + 1], (int)arguments[path_index + 2]);

    uint64_t changed[6];
    memcpy(changed, arguments, sizeof changed);
    if (target && follows_link(number, arguments))
        changed[path_index] = (uint64_t)target;
    long result = interruptible_syscall(number, changed);

    if ((number == SYS_open || number == SYS_openat) && result >= 0)
        note_open(thread, path, (int)result);
    return result;
}

// Hot patchers write to code this way, as it needs no mprotect. The code then counts as generated.
static void note_write_to_memory(uint64_t start, uint64_t end)
{
    lock_take(&runtime_lock);
    for (uint64_t page = page_floor(start); page < end; page += PAGE_BYTES)
        if (code_map_overlaps(page, page + PAGE_BYTES))
            code_map_protect(page, page + PAGE_BYTES, PROT_WRITE | PROT_EXEC);
    lock_release(&runtime_lock);
}

long write_syscall(Thread *thread, long number, const uint64_t *arguments)
{
    long result = interruptible_syscall(number, arguments);
    if (result > 0 && (int)arguments[0] == memory_fd) {
        long end =
            number == SYS_write ? KERNEL(SYS_lseek, memory_fd, 0, SEEK_CUR) : (long)arguments[3] + result;
        if (end >= result)
            note_write_to_memory((uint64_t)(end - result), (uint64_t)end);
    }

    if (!thread->comm_tid || (int)arguments[0] != thread->comm_fd || result <= 0)
        return result;

    char name[COMM_SIZE] = "";
    if (program_read(name, arguments[1], result < COMM_SIZE ? (size_t)result : COMM_SIZE - 1))
        recorder_send_text(thread, (Message){.kind = MESSAGE_COMM, .named_tid = thread->comm_tid}, name);
    thread->comm_tid = 0;
    return result;
}

void send_own_name(Thread *thread, MessageKind kind)
{
    char name[COMM_SIZE] = "";
    KERNEL(SYS_prctl, PR_GET_NAME, name);
    recorder_send_text(thread, (Message){.kind = kind, .named_tid = (int32_t)KERNEL(SYS_gettid)}, name);
}
