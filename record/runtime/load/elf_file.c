#include "record/runtime/load/elf_file.h"

#include "record/runtime/cache/cache.h"
#include "record/runtime/cache/code_map.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/system/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

static bool read_exactly(int fd, void *to, size_t size, uint64_t offset)
{
    return KERNEL(SYS_pread64, fd, to, size, offset) == (long)size;
}

ElfVerdict elf_read(ElfFile *file, int fd)
{
    Elf64_Ehdr *header = &file->header;
    memset(file, 0, sizeof *file);
    file->fd = fd;
    if (!read_exactly(fd, header, sizeof *header, 0) || !text_after((const char *)header->e_ident, ELFMAG))
        return ELF_INVALID;
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64)
        return ELF_FOREIGN;

    bool is_valid = (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
                    header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum <= MAX_SEGMENTS &&
                    read_exactly(fd, file->segments, header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff);
    return is_valid && elf_segment(file, PT_LOAD) ? ELF_LOADABLE : ELF_INVALID;
}

const Elf64_Phdr *elf_segment(const ElfFile *file, uint32_t type)
{
    for (size_t i = 0; i < file->header.e_phnum; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return NULL;
}

bool elf_interpreter_path(const ElfFile *program, char *path)
{
    const Elf64_Phdr *name = elf_segment(program, PT_INTERP);
    if (!name || name->p_filesz >= PATH_MAX ||
        !read_exactly(program->fd, path, name->p_filesz, name->p_offset))
        return false;
    path[name->p_filesz] = '\0';
    return true;
}

long elf_open(ElfFile *file, const char *path)
{
    long fd = KERNEL(SYS_open, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || elf_read(file, (int)fd) == ELF_LOADABLE)
        return fd;
    KERNEL(SYS_close, fd);
    return -ENOEXEC;
}

static uint64_t map_or_fail(uint64_t address, uint64_t size, int protection, int flags, int fd,
                            uint64_t offset)
{
    long result = KERNEL(SYS_mmap, address, size, protection, MAP_PRIVATE | flags, fd, offset);
    if (is_error(result))
        fail("cannot map the program into memory");
    return (uint64_t)result;
}

// Finds room for all the segments, and returns what to add to their addresses.
static uint64_t choose_bias(const ElfFile *file)
{
    if (file->header.e_type == ET_EXEC)
        return 0;

    uint64_t start = UINT64_MAX, end = 0, alignment = PAGE_BYTES;
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + file->header.e_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_vaddr < start)
            start = page_floor(segment->p_vaddr);
        if (segment->p_vaddr + segment->p_memsz > end)
            end = page_ceiling(segment->p_vaddr + segment->p_memsz);
        if (segment->p_align > alignment && (segment->p_align & (segment->p_align - 1)) == 0)
            alignment = segment->p_align;
    }

    // The process has one thread, so the room stays free.
    uint64_t size = end - start + alignment - PAGE_BYTES;
    uint64_t room = map_or_fail(0, size, PROT_NONE, MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    kernel_free((void *)room, size);
    return (room - start + alignment - 1) & -alignment;
}

static void map_segment(const ElfFile *file, const Elf64_Phdr *segment, uint64_t bias, Thread *thread)
{
    int protection = (segment->p_flags & (PF_R | PF_X) ? PROT_READ : 0) |
                     (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    uint64_t address = bias + segment->p_vaddr, start = page_floor(address);
    uint64_t end_of_file = address + segment->p_filesz, end = page_ceiling(address + segment->p_memsz);
    cache_make_way(start, end);

    if (segment->p_filesz > 0) {
        uint64_t offset = segment->p_offset - (address - start), mapped_end = page_ceiling(end_of_file);
        map_or_fail(start, mapped_end - start, protection, MAP_FIXED, file->fd, offset);
        if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
            memset((void *)end_of_file, 0, mapped_end - end_of_file);

        if (protection & PROT_EXEC)
            code_map_add_file(thread, start, mapped_end, protection, file->fd, offset);
        else
            code_map_replace(start, mapped_end, CODE_NONE);
        start = mapped_end;
    }

    if (start < end) {
        map_or_fail(start, end - start, protection | PROT_WRITE, MAP_FIXED | MAP_ANONYMOUS, -1, 0);
        code_map_replace(start, end, protection & PROT_EXEC ? CODE_GENERATED : CODE_NONE);
    }
}

uint64_t elf_map(const ElfFile *file, Thread *thread)
{
    uint64_t bias = choose_bias(file);
    for (size_t i = 0; i < file->header.e_phnum; i++)
        if (file->segments[i].p_type == PT_LOAD)
            map_segment(file, &file->segments[i], bias, thread);
    return bias;
}
