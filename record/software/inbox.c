#include "record/software/inbox.h"

typedef struct {
    uint64_t tsc;
    uint32_t thread;
    uint32_t position, size; // in the thread's queue
} Envelope;

static void copy_from_queue(const SharedBuffers *buffers, uint32_t position, void *target, size_t size)
{
    size_t at = position % SHARED_QUEUE_SIZE, before_wrap = MIN(size, SHARED_QUEUE_SIZE - at);
    memcpy(target, buffers->queue + at, before_wrap);
    memcpy((uint8_t *)target + before_wrap, buffers->queue, size - before_wrap);
}

// Returns how far the queue has been listed. One that the program has overwritten is skipped to its end.
static uint32_t list_messages(const Shared *shared, uint32_t index, uint64_t until, GArray *envelopes)
{
    uint32_t position = shared->threads[index].consumed, sent = shared->threads[index].sent;
    if (sent - position > SHARED_QUEUE_SIZE)
        return sent;

    for (uint64_t latest = 0; position != sent;) {
        Message message;
        copy_from_queue(&shared->buffers[index], position, &message, sizeof message);
        if (message.size < sizeof message || message.size > MIN(MESSAGE_MAX_SIZE, sent - position))
            return sent;
        if (message.tsc > until)
            break;

        latest = MAX(latest, message.tsc);
        Envelope envelope = {.tsc = latest, .thread = index, .position = position, .size = message.size};
        g_array_append_val(envelopes, envelope);
        position += message.size;
    }
    return position;
}

static int compare_times(const void *left, const void *right)
{
    const Envelope *a = left, *b = right;
    return (a->tsc > b->tsc) - (a->tsc < b->tsc);
}

static void take_exit(const Collector *collector, TracedThread *thread, const Message *message, uint64_t tsc)
{
    thread->exit_tsc = tsc;
    thread->has_told_exit = true;
    FatalSignalRecord fatal = {
        .signal = message->fatal.signal, .code = message->fatal.code, .address = message->fatal.address};
    if (fatal.signal != 0)
        annotate_fatal_signal(collector->file, thread->stream->tid, &fatal);
}

static void take_message(Collector *collector, const Envelope *envelope)
{
    Shared *shared = collector->segment->shared;
    union {
        Message message;
        char bytes[MESSAGE_MAX_SIZE + 1];
    } copy;
    copy_from_queue(&shared->buffers[envelope->thread], envelope->position, &copy, envelope->size);
    copy.bytes[envelope->size] = '\0';
    copy.message.size = envelope->size;

    TracedThread *thread = &collector->threads[envelope->thread];
    RecordOrigin origin = {.pid = thread->pid, .tid = thread->stream->tid, .tsc = envelope->tsc};
    if (copy.message.kind == MESSAGE_EXIT)
        take_exit(collector, thread, &copy.message, origin.tsc);
    if (processes_take(collector->processes, origin, &copy.message, &shared->threads[envelope->thread]))
        marks_add(&thread->stream->marks, (Mark){.tsc = origin.tsc, .is_code = true});
}

void inbox_read(Collector *collector, uint64_t tsc)
{
    Shared *shared = collector->segment->shared;
    g_autoptr(GArray) envelopes = g_array_new(false, false, sizeof(Envelope));
    g_autofree uint32_t *listed = g_new(uint32_t, collector->threads_used);
    for (uint32_t i = 0; i < collector->threads_used; i++)
        if (traced_thread_is_followed(&collector->threads[i]))
            listed[i] = list_messages(shared, i, tsc, envelopes);

    g_array_sort(envelopes, compare_times); // it is stable
    for (guint i = 0; i < envelopes->len; i++)
        take_message(collector, &g_array_index(envelopes, Envelope, i));

    for (uint32_t i = 0; i < collector->threads_used; i++) {
        if (traced_thread_is_followed(&collector->threads[i]) && shared->threads[i].consumed != listed[i]) {
            shared->threads[i].consumed = listed[i];
            segment_wake(&shared->threads[i].consumed);
        }
    }
}
