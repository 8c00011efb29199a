#include "record/runtime/trace/recorder.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/switch.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <time.h>

enum {
    WAIT_NANOSECONDS = 50 * 1000 * 1000, // between looks at whether the recorder lives
};

Shared *shared;

static int segment_id(void)
{
    int32_t id;
    memcpy(&id, runtime_start + RUNTIME_SEGMENT_ID_OFFSET, sizeof id);
    return id;
}

void recorder_attach(void)
{
    struct shmid_ds segment = {0};
    if (KERNEL(SYS_shmctl, segment_id(), IPC_STAT, &segment) != 0)
        return;

    // The process has one thread, so room that it has just freed stays free.
    size_t room_size = segment.shm_segsz + SHARED_ALIGNMENT;
    long room = KERNEL(SYS_mmap, 0, room_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (is_error(room))
        return;
    kernel_free((void *)room, room_size);
    long address = KERNEL(SYS_shmat, segment_id(), shared_align((size_t)room));
    if (is_error(address))
        return;

    shared = (Shared *)address;
    KERNEL(SYS_madvise, shared, shared_size(shared->chunk_count), MADV_DONTDUMP);
}

bool recorder_is_recording(void)
{
    if (!shared || shared->state == RECORDING_ENDED)
        return false;

    // A robust mutex starts with its futex, from which the kernel takes the tid of an owner that dies.
    const _Atomic uint32_t *owner = (const _Atomic uint32_t *)&shared->recorder_alive;
    return (*owner & FUTEX_TID_MASK) != 0;
}

bool recorder_is_in_reach(void)
{
    struct shmid_ds segment = {0};
    size_t size = shared_size(shared->chunk_count);
    if (KERNEL(SYS_shmctl, segment_id(), IPC_STAT, &segment) != 0 || segment.shm_segsz < size)
        return false;

    // Capabilities that let another user in do not outlast an exec.
    long user = KERNEL(SYS_geteuid);
    return user == 0 || user == segment.shm_perm.uid;
}

void recorder_ring_doorbell(void)
{
    shared->doorbell++;
    KERNEL(SYS_futex, &shared->doorbell, FUTEX_WAKE, INT32_MAX);
}

bool recorder_wait(_Atomic uint32_t *word, uint32_t value)
{
    if (!recorder_is_recording())
        return false;

    recorder_ring_doorbell();
    KERNEL(SYS_futex, word, FUTEX_WAIT, value, &(struct timespec){.tv_nsec = WAIT_NANOSECONDS});
    return recorder_is_recording();
}

SharedThread *recorder_add_thread(int pid, int tid)
{
    for (uint32_t i = 0; i < SHARED_MAX_THREADS; i++) {
        SharedThread *entry = &shared->threads[i];
        uint32_t state = THREAD_FREE;
        if (entry->state != state || !atomic_compare_exchange_strong(&entry->state, &state, THREAD_TAKEN))
            continue;

        shared_raise(&shared->threads_used, i + 1);
        entry->pid = pid;
        entry->tid = tid;
        entry->sent = entry->consumed = 0;
        memset(&entry->runtime, 0, sizeof entry->runtime);
        entry->state = THREAD_LIVE;
        return entry;
    }
    return NULL;
}

void recorder_end_thread(SharedThread *entry)
{
    uint32_t state = THREAD_LIVE;
    atomic_compare_exchange_strong(&entry->state, &state, THREAD_ENDED);
    recorder_ring_doorbell();
}

static bool is_of_process(const SharedThread *entry, long pid)
{
    return entry->state == THREAD_LIVE && entry->pid == pid;
}

SharedThread *recorder_find_process(int pid)
{
    for (uint32_t i = 0; shared && i < shared->threads_used; i++)
        if (is_of_process(&shared->threads[i], pid))
            return &shared->threads[i];
    return NULL;
}

SharedThread *recorder_find_after_exec(void)
{
    long pid = KERNEL(SYS_getpid);
    SharedThread *found = NULL;
    for (uint32_t i = 0; shared && i < shared->threads_used; i++) {
        SharedThread *entry = &shared->threads[i];
        if (!is_of_process(entry, pid))
            continue;

        if (entry->runtime.is_in_exec && !found)
            found = entry;
        else
            recorder_end_thread(entry);
    }
    return found;
}

static bool wait_until_queue_holds(SharedThread *entry, uint32_t at_most)
{
    for (uint32_t consumed; entry->sent - (consumed = entry->consumed) > at_most;)
        if (!recorder_wait(&entry->consumed, consumed))
            return false;
    return true;
}

static void copy_to_queue(SharedThread *entry, uint32_t position, const void *bytes, size_t size)
{
    uint8_t *queue = recorder_buffers(entry)->queue;
    size_t offset = position % SHARED_QUEUE_SIZE, room = SHARED_QUEUE_SIZE - offset;
    size_t first = size < room ? size : room;
    memcpy(queue + offset, bytes, first);
    memcpy(queue, (const uint8_t *)bytes + first, size - first);
}

void recorder_send(Thread *thread, Message message, const void *payload, size_t size)
{
    SharedThread *entry = thread->trace.shared;
    message.size = (uint32_t)(sizeof message + size + 7) & ~7u;
    if (!entry || !recorder_is_recording() ||
        !wait_until_queue_holds(entry, SHARED_QUEUE_SIZE - message.size))
        return;

    if (!message.tsc)
        message.tsc = __builtin_ia32_rdtsc();
    copy_to_queue(entry, entry->sent, &message, sizeof message);
    copy_to_queue(entry, entry->sent + (uint32_t)sizeof message, payload, size);
    entry->sent += message.size;
}

void recorder_send_text(Thread *thread, Message message, const char *text)
{
    recorder_send(thread, message, text, strlen(text) + 1);
}

bool recorder_wait_for_answer(Thread *thread)
{
    return thread->trace.shared && recorder_is_recording() && wait_until_queue_holds(thread->trace.shared, 0);
}
