#include "record/pack/size_limit.h"

#define LONGEST_TAIL (UINT64_C(64) << 20)
#define LEAST_ROOM (UINT64_C(256) << 10)

static uint64_t room(const SizeLimit *limit)
{
    return limit->limit - MIN(limit->limit, limit->output.file->size);
}

static uint64_t tail_capacity(const SizeLimit *limit)
{
    return MIN(limit->limit / 2, LONGEST_TAIL);
}

static void free_kept(StreamEntry *entry)
{
    g_free((void *)entry->piece.packets);
    piece_clear(&entry->piece);
    g_free(entry);
}

// A quiet thread's first piece comes late, once it is found asleep. Without it the thread would have no
// callers, or be missing altogether. So such pieces may take a part of the tail's room.
static bool is_spared(const SizeLimit *limit, const StreamEntry *entry)
{
    return !entry->is_end && stream_is_new(entry->stream) &&
           limit->spared_size + stream_entry_size(entry) <= tail_capacity(limit) / 4;
}

static void remove_oldest(SizeLimit *limit)
{
    StreamEntry *entry = g_queue_pop_head(&limit->tail);
    size_t size = stream_entry_size(entry);
    limit->tail_size -= size;
    if (is_spared(limit, entry) && size <= room(limit)) {
        limit->spared_size += size;
        stream_write(&limit->output, entry);
        free_kept(entry);
        return;
    }

    if (!entry->is_end && !limit->has_dropped) {
        annotate_drop(limit->output.file, DROPPED_BY_MAX_SIZE);
        limit->has_dropped = true;
    }
    stream_drop(&limit->output, entry);
    free_kept(entry);
}

static void shorten_tail(SizeLimit *limit, uint64_t reserve)
{
    while (limit->tail_size > 0 &&
           (limit->tail_size + reserve > room(limit) || limit->tail_size > LONGEST_TAIL))
        remove_oldest(limit);
}

void size_limit_add(SizeLimit *limit, StreamEntry *entry)
{
    size_t size = stream_entry_size(entry);
    limit->is_in_tail |= size + tail_capacity(limit) > room(limit);
    if (!limit->is_in_tail) {
        stream_write(&limit->output, entry);
        piece_clear(&entry->piece);
        return;
    }

    StreamEntry *kept = g_memdup2(entry, sizeof *entry);
    kept->piece.packets = g_memdup2(entry->piece.packets, entry->piece.size);
    g_queue_push_tail(&limit->tail, kept);
    limit->tail_size += size;
    shorten_tail(limit, 0);
}

bool size_limit_is_exhausted(const SizeLimit *limit)
{
    return room(limit) < MIN(LEAST_ROOM, limit->limit / 4);
}

void size_limit_finish(SizeLimit *limit, uint64_t reserve)
{
    shorten_tail(limit, reserve);
    for (StreamEntry *entry; (entry = g_queue_pop_head(&limit->tail));) {
        stream_write(&limit->output, entry);
        free_kept(entry);
    }
    limit->tail_size = 0;
}
