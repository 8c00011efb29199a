#include "record/runtime/syscalls/memory.h"

#include "record/runtime/cache/cache.h"
#include "record/runtime/cache/code_map.h"
#include "record/runtime/load/elf_file.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/switch.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

// How far below its address an mprotect of a stack is taken to reach.
enum {
    STACK_REACH = 8 << 20
};

// Most of these calls take an address and a size first.
static bool overlaps_code(uint64_t address, uint64_t size)
{
    return code_map_overlaps(address, address + page_ceiling(size));
}

static bool concerns_code(long number, const uint64_t *arguments)
{
    switch (number) {
    case SYS_mmap:
        return arguments[2] & PROT_EXEC ||
               (arguments[3] & MAP_FIXED && overlaps_code(arguments[0], arguments[1]));
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return arguments[2] & PROT_EXEC || overlaps_code(arguments[0], arguments[1]);
    case SYS_mremap:
        return overlaps_code(arguments[0], arguments[1] ? arguments[1] : 1) ||
               (arguments[3] & MREMAP_FIXED && overlaps_code(arguments[4], arguments[2]));
    case SYS_shmat:
        return arguments[2] & SHM_EXEC;
    default:
        return overlaps_code(arguments[0], arguments[1]);
    }
}

// A reader finds code by a file's segments. What lies elsewhere, as in a Lisp's saved heap, must be saved.
static bool is_code_segment(int fd, uint64_t offset, uint64_t size)
{
    ElfFile file;
    if (elf_read(&file, fd) != ELF_LOADABLE)
        return false;

    for (const Elf64_Phdr *segment = file.segments; segment < file.segments + file.header.e_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_offset < offset + size &&
            offset < segment->p_offset + segment->p_filesz)
            return true;
    return false;
}

static void note_mmap(Thread *thread, const uint64_t *arguments, uint64_t start)
{
    uint64_t end = start + page_ceiling(arguments[1]), flags = arguments[3];
    int protection = (int)arguments[2];
    if (!(protection & PROT_EXEC))
        code_map_replace(start, end, CODE_NONE);
    else if (flags & MAP_ANONYMOUS || !is_code_segment((int)arguments[4], arguments[5], end - start))
        code_map_replace(start, end, CODE_GENERATED);
    else // Someone else can write to a shared mapping.
        code_map_add_file(thread, start, end, protection | (flags & MAP_SHARED ? PROT_WRITE : 0),
                          (int)arguments[4], arguments[5]);
}

static void note_mremap(const uint64_t *arguments, uint64_t new_start)
{
    CodeKind kind = overlaps_code(arguments[0], 1) ? CODE_GENERATED : CODE_NONE;
    code_map_replace(arguments[0], arguments[0] + page_ceiling(arguments[1]), CODE_NONE);
    code_map_replace(new_start, new_start + page_ceiling(arguments[2]), kind);
}

static void note_shmat(const uint64_t *arguments, uint64_t start)
{
    struct shmid_ds segment = {0};
    KERNEL(SYS_shmctl, arguments[0], IPC_STAT, &segment);
    code_map_replace(start, start + page_ceiling(segment.shm_segsz), CODE_GENERATED);
}

static void note_success(Thread *thread, long number, const uint64_t *arguments, uint64_t result)
{
    uint64_t start = arguments[0], end = start + page_ceiling(arguments[1]);
    if (number == SYS_mmap)
        note_mmap(thread, arguments, result);
    else if (number == SYS_mremap)
        note_mremap(arguments, result);
    else if (number == SYS_shmat)
        note_shmat(arguments, result);
    else if (number == SYS_munmap)
        code_map_replace(start, end, CODE_NONE);
    else
        code_map_protect(start - (arguments[2] & PROT_GROWSDOWN ? STACK_REACH : 0), end, (int)arguments[2]);
}

typedef struct {
    uint64_t start, size;
} Range;

// The addresses that a call takes for the program's own, whatever is there.
static Range claimed_range(long number, const uint64_t *arguments)
{
    bool is_fixed_mmap = number == SYS_mmap && arguments[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE);
    if (is_fixed_mmap || number == SYS_munmap)
        return (Range){arguments[0], page_ceiling(arguments[1])};
    if (number == SYS_mremap && arguments[3] & MREMAP_FIXED)
        return (Range){arguments[4], page_ceiling(arguments[2])};
    return (Range){0};
}

long memory_syscall(Thread *thread, long number, const uint64_t *arguments)
{
    Range claimed = claimed_range(number, arguments);
    lock_take(&runtime_lock);
    cache_make_way(claimed.start, claimed.start + claimed.size);
    if (!concerns_code(number, arguments)) {
        lock_release(&runtime_lock);
        return interruptible_syscall(number, arguments);
    }

    // The translator must be able to read what may run.
    uint64_t readable[6];
    memcpy(readable, arguments, sizeof readable);
    bool has_protection = number == SYS_mmap || number == SYS_mprotect || number == SYS_pkey_mprotect;
    if (has_protection && readable[2] & PROT_EXEC)
        readable[2] |= PROT_READ;

    long result = interruptible_syscall(number, readable);
    if (!is_error(result))
        note_success(thread, number, readable, (uint64_t)result);
    lock_release(&runtime_lock);
    return result;
}
