#include "tests/recorder/encoder/sideband.h"

#include "tests/recorder/encoder/clock.h"
#include "tests/recorder/encoder/options.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#define PAGE_MASK UINT64_C(0xfff)

void sideband_name(Origin origin, const char *name, bool is_exec)
{
    struct {
        int32_t pid, tid;
        char name[16];
    } body = {origin.pid, origin.tid, ""};
    size_t size = sizeof body - sizeof body.name + g_strlcpy(body.name, name, sizeof body.name) + 1;
    perf_file_add_record(SOURCE_SIDEBAND, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0, &body,
                         size, origin);
}

void sideband_map(Origin origin, const Mapping *mapping, uint32_t copy)
{
    const Elf64_Phdr *code = &mapping->module->code;
    uint64_t start = code->p_vaddr & ~PAGE_MASK,
             end = (code->p_vaddr + code->p_memsz + PAGE_MASK) & ~PAGE_MASK;
    struct {
        int32_t pid, tid;
        uint64_t start, size, file_offset;
        uint64_t identity[3];
        uint32_t protection, flags;
        char path[sizeof(LogMapping)];
    } body = {.pid = origin.pid,
              .tid = origin.tid,
              .start = start + mapping->bias + mapping->copy_step * copy,
              .size = end - start,
              .file_offset = code->p_offset & ~PAGE_MASK,
              .protection = PROT_READ | PROT_EXEC,
              .flags = MAP_PRIVATE};
    size_t size = sizeof body - sizeof body.path +
                  g_strlcpy(body.path, mapping->module->recorded_path, sizeof body.path) + 1;
    perf_file_add_record(SOURCE_SIDEBAND, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &body, size, origin);
}

static void add_task_record(uint32_t type, Origin origin, int32_t pid, int32_t tid)
{
    struct {
        int32_t pid, parent_pid, tid, parent_tid;
        uint64_t time;
    } body = {pid, origin.pid, tid, origin.tid, clock_nanoseconds(origin.time)};
    perf_file_add_record(SOURCE_SIDEBAND, type, 0, &body, sizeof body, origin);
}

void sideband_fork(Origin parent, int32_t pid, int32_t tid)
{
    add_task_record(PERF_RECORD_FORK, parent, pid, tid);
}

void sideband_exit(Origin origin)
{
    add_task_record(PERF_RECORD_EXIT, origin, origin.pid, origin.tid);
}

static void add_switch(Origin origin, Origin other, uint16_t misc)
{
    int32_t body[] = {other.pid, other.tid};
    if (options.switches == SWITCHES_CPU_WIDE)
        perf_file_add_record(SOURCE_SIDEBAND, PERF_RECORD_SWITCH_CPU_WIDE, misc, body, sizeof body, origin);
    else if (options.switches == SWITCHES_TASK && origin.tid != 0)
        perf_file_add_record(SOURCE_SIDEBAND, PERF_RECORD_SWITCH, misc, body, 0, origin);
}

void sideband_switch_in(Origin origin, Origin other)
{
    add_switch(origin, other, 0);
}

void sideband_switch_out(Origin origin, Origin other, bool preempted)
{
    add_switch(origin, other,
               PERF_RECORD_MISC_SWITCH_OUT | (preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0));
}
