#include "record/runtime/load/load.h"

#include "record/runtime/cache/code_map.h"
#include "record/runtime/load/elf_file.h"
#include "record/runtime/system/kernel.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    MAX_EXECUTABLE_STACK_SIZE = 1 << 30
};

InitialStack initial_stack_at(uint64_t *top)
{
    InitialStack stack = {.top = top, .arguments = (char **)(top + 1)};
    stack.environment = stack.arguments + *top + 1;

    char **end = stack.environment;
    while (*end)
        end++;
    stack.auxiliary = (Elf64_auxv_t *)(end + 1);
    return stack;
}

// The AT_NULL at the end if there is no such entry.
static Elf64_auxv_t *find_entry(const InitialStack *stack, uint64_t type)
{
    Elf64_auxv_t *entry = stack->auxiliary;
    while (entry->a_type != type && entry->a_type != AT_NULL)
        entry++;
    return entry;
}

uint64_t initial_stack_value(const InitialStack *stack, uint64_t type)
{
    return find_entry(stack, type)->a_un.a_val;
}

static void set_value(const InitialStack *stack, uint64_t type, uint64_t value)
{
    find_entry(stack, type)->a_un.a_val = value;
}

static uint64_t address_of_segment_table(const ElfFile *file)
{
    uint64_t offset = file->header.e_phoff;
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + file->header.e_phnum;
         segment++)
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
            return segment->p_vaddr + (offset - segment->p_offset);
    return 0;
}

static void add_vdso(Thread *thread, const InitialStack *stack)
{
    uint64_t start = initial_stack_value(stack, AT_SYSINFO_EHDR);
    if (!start)
        return;

    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    uint64_t size = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
    code_map_add_vdso(thread, start, page_ceiling(start + size));
}

// For the trampolines of nested functions.
static void make_stack_executable(const InitialStack *stack)
{
    struct rlimit limit = {0};
    KERNEL(SYS_getrlimit, RLIMIT_STACK, &limit);
    uint64_t size = limit.rlim_cur < MAX_EXECUTABLE_STACK_SIZE ? limit.rlim_cur : MAX_EXECUTABLE_STACK_SIZE;

    uint64_t end = page_floor((uint64_t)stack->top) + PAGE_BYTES;
    KERNEL(SYS_mprotect, end - PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
    code_map_replace(page_floor(end - size), end, CODE_GENERATED);
}

static uint64_t end_of_texts(char *const *texts, uint64_t start)
{
    for (; *texts; texts++)
        start = (uint64_t)*texts + strlen(*texts) + 1;
    return start;
}

// Mends /proc/self/auxv, on kernels that can restore checkpoints. The call takes the other fields too.
static void tell_kernel(const InitialStack *stack, const ElfFile *program, uint64_t bias)
{
    struct prctl_mm_map map = {
        .start_code = UINT64_MAX,
        .start_stack = (uint64_t)stack->top,
        .arg_start = (uint64_t)stack->arguments[0],
        .auxv = (__u64 *)stack->auxiliary,
        .auxv_size = (uint32_t)((char *)(find_entry(stack, AT_NULL) + 1) - (char *)stack->auxiliary),
        .exe_fd = UINT32_MAX,
    };
    map.start_brk = map.brk = (uint64_t)KERNEL(SYS_brk, 0);
    map.env_start = map.arg_end = end_of_texts(stack->arguments, map.arg_start);
    map.env_end = end_of_texts(stack->environment, map.env_start);

    for (size_t i = 0; i < program->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &program->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;

        map.start_data = bias + segment->p_vaddr;
        map.end_data = map.start_data + segment->p_filesz;
        if (segment->p_flags & PF_X) {
            map.start_code = map.start_data < map.start_code ? map.start_data : map.start_code;
            map.end_code = map.end_data;
        }
    }
    KERNEL(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
}

void load_program(Thread *thread, int fd, const char *name, const InitialStack *stack)
{
    ElfFile program, interpreter;
    if (elf_read(&program, fd) != ELF_LOADABLE)
        fail("the program changed while it was being started");

    lock_take(&runtime_lock);
    uint64_t bias = elf_map(&program, thread);
    thread->pc = bias + program.header.e_entry;
    set_value(stack, AT_PHDR, bias + address_of_segment_table(&program));
    set_value(stack, AT_PHNUM, program.header.e_phnum);
    set_value(stack, AT_ENTRY, thread->pc);
    set_value(stack, AT_EXECFN, (uint64_t)name);

    // The program's limit may leave room for only one descriptor.
    char interpreter_path[PATH_MAX];
    bool has_interpreter = elf_interpreter_path(&program, interpreter_path);
    KERNEL(SYS_close, fd);
    if (has_interpreter) {
        if (elf_open(&interpreter, interpreter_path) < 0)
            fail("cannot open the program's interpreter");
        uint64_t base = elf_map(&interpreter, thread);
        KERNEL(SYS_close, interpreter.fd);
        set_value(stack, AT_BASE, base);
        thread->pc = base + interpreter.header.e_entry;
    }

    add_vdso(thread, stack);
    const Elf64_Phdr *stack_segment = elf_segment(&program, PT_GNU_STACK);
    if (stack_segment && stack_segment->p_flags & PF_X)
        make_stack_executable(stack);
    lock_release(&runtime_lock);

    tell_kernel(stack, &program, bias);
    thread->registers[RSP] = (uint64_t)stack->top;
}
