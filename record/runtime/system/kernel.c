#include "record/runtime/system/kernel.h"

#include "record/runtime/system/text.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    OWN_FAILURE_STATUS = 125
};

void *kernel_allocate(size_t size)
{
    long address =
        KERNEL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    return is_error(address) ? NULL : (void *)address;
}

void kernel_free(void *memory, size_t size)
{
    if (memory)
        KERNEL(SYS_munmap, memory, size);
}

bool kernel_path_of(int fd, char *path)
{
    char link[64];
    text_append_number(text_append(link, "/proc/thread-self/fd/"), (unsigned)fd);

    long length = KERNEL(SYS_readlink, link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return length > 0;
}

void fail(const char *reason)
{
    struct iovec line[] = {{"ptview: ", 8}, {(char *)reason, strlen(reason)}, {"\n", 1}};
    KERNEL(SYS_writev, STDERR_FILENO, line, 3);
    for (;;)
        KERNEL(SYS_exit_group, OWN_FAILURE_STATUS);
}
