#include "record/software/segment.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    // Enough for a thread to go on while the packer is busy, and still under 2 MB.
    WHOLE_RING_CHUNKS = 6,
    LEAST_RING_CHUNKS = 2,
    BASE_CHUNKS = LEAST_RING_CHUNKS * SHARED_MAX_THREADS,
    LEAST_CHUNKS = 64,
    FULL_FLIGHT_RINGS = 256, // so many threads can fill their rings, if memory allows
    ADDRESS_SPACE_SHARE = 8, // of a limited address space, the chunks take one part in so many
    CHUNKS_IN_HUGE_PAGE = SHARED_ALIGNMENT / CHUNK_SIZE,
    MOST_CHUNKS_AHEAD = 8 * CHUNKS_IN_HUGE_PAGE,
    COLLAPSE_PAGES = 25, // MADV_COLLAPSE
};

static uint64_t memory_in_chunks(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / CHUNK_SIZE;
}

// Chunks cost only address space until they are used, but they cost that in every traced process.
static uint32_t wanted_chunks(uint64_t ring_chunks)
{
    uint64_t count = BASE_CHUNKS + MIN(ring_chunks * FULL_FLIGHT_RINGS, memory_in_chunks() / 2);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        count = MIN(count, limit.rlim_cur / ADDRESS_SPACE_SHARE / CHUNK_SIZE);
    return (uint32_t)MAX(count, LEAST_CHUNKS);
}

// Returns -1 on failure, as shmat does.
static void *attach_aligned(int id, size_t size)
{
    void *room = mmap(NULL, size + SHARED_ALIGNMENT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return room;

    munmap(room, size + SHARED_ALIGNMENT);
    return shmat(id, (char *)room + (shared_align((size_t)room) - (size_t)room), 0);
}

static bool attach(SharedSegment *segment)
{
    segment->id = shmget(IPC_PRIVATE, shared_size(segment->chunk_count), IPC_CREAT | SHM_NORESERVE | 0600);
    if (segment->id < 0)
        return false;

    segment->shared = attach_aligned(segment->id, shared_size(segment->chunk_count));
    int number = errno;
    shmctl(segment->id, IPC_RMID, NULL);
    errno = number;
    return (intptr_t)segment->shared != -1;
}

static void hold_alive_lock(Shared *shared)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->recorder_alive, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(&shared->recorder_alive);
}

bool segment_open(SharedSegment *segment, const char *program, const RecordOptions *options, GError **error)
{
    uint64_t ring_chunks =
        options->last ? MAX(options->last / CHUNK_SIZE, LEAST_RING_CHUNKS) : WHOLE_RING_CHUNKS;
    if (ring_chunks > memory_in_chunks() / 2)
        return record_fail(error, FAILURE_OWN, "--last is kept in memory, and asks for over half of it");

    *segment = (SharedSegment){.chunk_count = wanted_chunks(ring_chunks)};
    while (!attach(segment)) {
        if (segment->chunk_count / 2 < LEAST_CHUNKS)
            return record_fail(error, FAILURE_OWN, "cannot make shared memory for the trace: %s",
                               g_strerror(errno));
        segment->chunk_count /= 2;
    }

    Shared *shared = segment->shared;
    shared->chunk_count = segment->chunk_count;
    shared->ring_chunks = (uint32_t)MIN(ring_chunks, segment->chunk_count / 2);
    shared->state = options->last ? RECORDING_FLIGHT : RECORDING_WHOLE;
    shared->clock = options->times_calls ? CLOCK_AT_CALLS : CLOCK_COARSE;
    shared->has_trigger = options->trigger != NULL;
    g_strlcpy(shared->command, program, sizeof shared->command);
    hold_alive_lock(shared);
    return true;
}

void segment_close(SharedSegment *segment)
{
    segment->shared->state = RECORDING_ENDED;
    pthread_mutex_unlock(&segment->shared->recorder_alive);
    shmdt(segment->shared);
}

// From Linux 6.1 on, a range that has a page can be made into a huge one, which spares the program TLB
// misses.
static void make_huge_page(void *start)
{
    madvise(start, 1, MADV_POPULATE_READ);
    if (madvise(start, SHARED_ALIGNMENT, COLLAPSE_PAGES) != 0)
        madvise(start, SHARED_ALIGNMENT, MADV_POPULATE_READ);
}

void segment_prepare_chunks(SharedSegment *segment)
{
    uint32_t used = MIN(segment->shared->chunks_used, segment->chunk_count);
    uint32_t growth = used - MIN(segment->chunks_seen, used);
    segment->chunks_seen = used;
    if (growth == 0 || used < CHUNKS_IN_HUGE_PAGE / 2)
        return;

    uint32_t wanted = used + MIN(2 * growth + CHUNKS_IN_HUGE_PAGE, MOST_CHUNKS_AHEAD);
    uint32_t end = MIN(wanted, segment->chunk_count) / CHUNKS_IN_HUGE_PAGE;
    uint32_t page = MAX(segment->pages_prepared, used / CHUNKS_IN_HUGE_PAGE + 1);
    for (; page < end; page++)
        make_huge_page((void *)segment_log(segment, page * CHUNKS_IN_HUGE_PAGE));
    segment->pages_prepared = page;
}

void segment_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void segment_ring_doorbell(SharedSegment *segment)
{
    segment->shared->doorbell++;
    segment_wake(&segment->shared->doorbell);
}

void segment_await_doorbell(SharedSegment *segment, uint32_t seen, long nanoseconds)
{
    struct timespec timeout = {.tv_nsec = nanoseconds};
    syscall(SYS_futex, &segment->shared->doorbell, FUTEX_WAIT, seen, &timeout, NULL, 0);
}
