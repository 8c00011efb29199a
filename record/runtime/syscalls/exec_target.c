#include "record/runtime/syscalls/exec_target.h"

#include "record/runtime/load/elf_file.h"
#include "record/runtime/syscalls/proc_self.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/system/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void set_untraceable(ExecTarget *target, UntracedReason reason)
{
    target->kind = TARGET_UNTRACEABLE;
    target->reason = reason;
}

static bool may_execute(const char *path, struct stat *status)
{
    if (KERNEL(SYS_stat, path, status) != 0 || !S_ISREG(status->st_mode))
        return false;

    // Only newer kernels can check as the effective user.
    long result = KERNEL(SYS_faccessat2, AT_FDCWD, path, X_OK, AT_EACCESS);
    if (result == -ENOSYS || result == -EPERM)
        result = KERNEL(SYS_access, path, X_OK);

    // They also open the file before they read the arguments, and so tell if someone is writing to it.
    return result == 0 && KERNEL(SYS_execve, path, UINT64_MAX, NULL) != -ETXTBSY;
}

static bool gains_privileges(int fd, const struct stat *status)
{
    long user = KERNEL(SYS_geteuid);
    bool sets_group = (status->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
    bool changes_identity = (status->st_mode & S_ISUID && status->st_uid != user) ||
                            (sets_group && status->st_gid != KERNEL(SYS_getegid));
    bool has_capabilities = user != 0 && KERNEL(SYS_fgetxattr, fd, "security.capability") > 0;
    return (changes_identity || has_capabilities) && KERNEL(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static char *skip_blanks(char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

// As the kernel does: all that follows the interpreter is one argument, and a long line is cut short.
static bool read_script(Script *script, int fd)
{
    *script = (Script){0};
    KERNEL(SYS_pread64, fd, script->head, sizeof script->head - 1);
    if (!text_after(script->head, "#!"))
        return false;

    char *end = script->head;
    while (*end && *end != '\n')
        end++;
    while (is_blank(end[-1]))
        end--;
    *end = '\0';

    char *next = skip_blanks(script->head + 2);
    script->interpreter = next;
    while (*next && !is_blank(*next))
        next++;
    if (*next) {
        *next = '\0';
        script->argument = skip_blanks(next + 1);
    }
    return true;
}

static bool has_interpreter(const ElfFile *program)
{
    char path[PATH_MAX];
    if (!elf_interpreter_path(program, path))
        return false;

    ElfFile interpreter;
    long fd = elf_open(&interpreter, path);
    if (fd >= 0)
        KERNEL(SYS_close, fd);
    return fd >= 0 || (fd == -EMFILE && may_execute(path, &(struct stat){0}));
}

static void judge_elf_file(ExecTarget *target, int fd, const struct stat *status)
{
    ElfFile program;
    ElfVerdict verdict = elf_read(&program, fd);
    if (verdict == ELF_FOREIGN)
        set_untraceable(target, UNTRACED_FOREIGN);
    if (verdict != ELF_LOADABLE || (elf_segment(&program, PT_INTERP) && !has_interpreter(&program)))
        return;

    if (gains_privileges(fd, status))
        set_untraceable(target, UNTRACED_PRIVILEGED);
    else
        target->kind = TARGET_TRACEABLE;
}

void exec_target_find(ExecTarget *target, const char *path)
{
    target->kind = TARGET_UNKNOWN;
    target->script_count = 0;
    for (struct stat status = {0}; may_execute(path, &status);) {
        long fd = KERNEL(SYS_open, path, O_RDONLY);
        if (fd < 0) {
            bool is_privileged = status.st_mode & (S_ISUID | S_ISGID);
            set_untraceable(target, is_privileged ? UNTRACED_PRIVILEGED : UNTRACED_UNREADABLE);
            return;
        }

        Script *script = &target->scripts[target->script_count];
        if (target->script_count == MAX_SCRIPT_DEPTH || !read_script(script, (int)fd)) {
            judge_elf_file(target, (int)fd, &status);
            target->fd = (int)fd;
            if (target->kind != TARGET_TRACEABLE)
                KERNEL(SYS_close, fd);
            return;
        }

        KERNEL(SYS_close, fd);
        target->script_count++;
        path = script->interpreter;
    }
}
