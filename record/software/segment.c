#include "record/software/segment.h"

#include <errno.h>
#include <linux/futex.h>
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

static bool attach(SharedSegment *segment)
{
    segment->id = shmget(IPC_PRIVATE, shared_size(segment->chunk_count), IPC_CREAT | SHM_NORESERVE | 0600);
    if (segment->id < 0)
        return false;

    segment->shared = shmat(segment->id, NULL, 0);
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
