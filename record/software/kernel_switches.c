#include "record/software/kernel_switches.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    HEADER_SIZE = 4096,
    RING_SIZE = 256 << 10, // half of what any user may lock for each CPU
};

// An event that children inherit must be bound to a CPU, so there is one for each.
typedef struct {
    uint32_t cpu;
    struct perf_event_mmap_page *header; // the ring follows it
} CpuRing;

struct KernelSwitches {
    GArray *rings; // CpuRing
};

typedef struct {
    struct perf_event_header header;
    union {
        struct {
            int32_t pid, tid;
            uint64_t time;
        } change;
        struct {
            uint64_t id, count;
        } loss;
    };
} KernelRecord;

// Returns 0 or an errno.
static int open_ring(KernelSwitches *switches, pid_t pid, uint32_t cpu)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .inherit = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .sample_id_all = true,
        .context_switch = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC_RAW,
    };
    int event = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return errno;

    // The mapping keeps the event open.
    void *header = mmap(NULL, HEADER_SIZE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    int number = header == MAP_FAILED ? errno : 0;
    close(event);
    if (number == 0)
        g_array_append_vals(switches->rings, &(CpuRing){.cpu = cpu, .header = header}, 1);
    return number;
}

KernelSwitches *kernel_switches_open(pid_t pid)
{
    KernelSwitches *switches = g_new(KernelSwitches, 1);
    switches->rings = g_array_new(false, false, sizeof(CpuRing));

    bool is_refused = false;
    for (uint32_t cpu = 0, count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF); cpu < count && !is_refused;
         cpu++) {
        int number = open_ring(switches, pid, cpu);
        is_refused = number != 0 && number != ENODEV; // the CPU is offline
    }

    if (is_refused || switches->rings->len == 0)
        g_clear_pointer(&switches, kernel_switches_close);
    return switches;
}

void kernel_switches_close(KernelSwitches *switches)
{
    if (!switches)
        return;
    for (guint i = 0; i < switches->rings->len; i++)
        munmap(g_array_index(switches->rings, CpuRing, i).header, HEADER_SIZE + RING_SIZE);
    g_array_unref(switches->rings);
    g_free(switches);
}

// A record may wrap around, but none of its words does.
static KernelRecord record_at(const CpuRing *ring, uint64_t position)
{
    const uint8_t *bytes = (const uint8_t *)ring->header + HEADER_SIZE;
    KernelRecord record;
    for (size_t at = 0; at < sizeof record; at += sizeof(uint64_t))
        memcpy((uint8_t *)&record + at, bytes + (position + at) % RING_SIZE, sizeof(uint64_t));
    return record;
}

static Turn turn_of(uint16_t misc)
{
    if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
        return TURN_BEGINS;
    return misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? TURN_IS_PREEMPTED : TURN_BLOCKS;
}

// Counting from a fresh anchor keeps the error in the TSC's rate from adding up.
static uint64_t tsc_at(TscScale scale, TscAnchor anchor, uint64_t ns)
{
    if (ns <= anchor.ns)
        return anchor.tsc - tsc_ticks(scale, anchor.ns - ns);
    return anchor.tsc + tsc_ticks(scale, ns - anchor.ns);
}

uint64_t kernel_switches_read(KernelSwitches *switches, TscScale scale, SwitchTaker *take, void *data)
{
    TscAnchor anchor = {0};
    uint64_t lost = 0;
    for (guint i = 0; i < switches->rings->len; i++) {
        const CpuRing *ring = &g_array_index(switches->rings, CpuRing, i);
        uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
        uint64_t tail = ring->header->data_tail;
        if (tail < head && anchor.tsc == 0)
            anchor = tsc_anchor(CLOCK_MONOTONIC_RAW);

        while (tail < head) {
            KernelRecord record = record_at(ring, tail);
            tail += record.header.size;
            if (record.header.type == PERF_RECORD_LOST)
                lost += record.loss.count;
            if (record.header.type != PERF_RECORD_SWITCH)
                continue;

            Mark mark = {
                .tsc = tsc_at(scale, anchor, record.change.time),
                .cpu = ring->cpu,
                .turn = (uint8_t)turn_of(record.header.misc),
            };
            take(data, record.change.tid, mark);
        }
        __atomic_store_n(&ring->header->data_tail, tail, __ATOMIC_RELEASE);
    }
    return lost;
}
