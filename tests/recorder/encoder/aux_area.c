#include "tests/recorder/encoder/aux_area.h"

#include "tests/recorder/encoder/options.h"
#include "tests/recorder/encoder/output.h"

#include <linux/perf_event.h>

AuxArea aux_area_new(int32_t tid, int32_t cpu)
{
    static uint32_t count;
    AuxArea area = {.buffer = {count++, tid, cpu}, .bytes = g_string_new(NULL)};
    if (options.streams)
        area.bare = output_open("stream-%u.pt", area.buffer.index);
    return area;
}

static void discard(AuxArea *area, size_t size)
{
    if (area->bare)
        fwrite(area->bytes->str, 1, size, area->bare);
    area->start += size;
    g_string_erase(area->bytes, 0, (gssize)size);
}

// A snapshot is of the whole ring, whatever the one before it held. Otherwise the last `held_back` bytes
// wait.
static void copy(AuxArea *area, size_t held_back, uint64_t time)
{
    size_t ring_size = (size_t)options.snapshot_size;
    if (ring_size && area->bytes->len > ring_size)
        discard(area, area->bytes->len - ring_size);
    size_t size = area->bytes->len - held_back;
    perf_file_add_trace(area->buffer, area->start, (uint8_t *)area->bytes->str, size, time);
    area->copied = area->start + size;
    if (!ring_size)
        discard(area, size);
}

// Padding would break a packet, so records that may straddle one need none.
void aux_area_poll(AuxArea *area, uint64_t time)
{
    if (aux_area_head(area) - area->copied >= (uint64_t)options.aux_size)
        copy(area, options.straddle ? area->bytes->len % 8 : 0, time);
}

static void report(AuxArea *area, Origin origin, uint64_t flags)
{
    uint64_t body[] = {area->reported, aux_area_head(area) - area->reported, flags};
    if (!options.snapshot_size && body[1])
        perf_file_add_record(SOURCE_PT, PERF_RECORD_AUX, 0, body, sizeof body, origin);
    area->reported = aux_area_head(area);
}

void aux_area_report(AuxArea *area, Origin origin)
{
    report(area, origin, 0);
}

void aux_area_truncate(AuxArea *area, Origin origin)
{
    report(area, origin, PERF_AUX_FLAG_TRUNCATED);
    copy(area, 0, origin.time);
}

void aux_area_close(AuxArea *area, uint64_t time)
{
    if (aux_area_head(area) > area->copied)
        copy(area, 0, time);
    discard(area, area->bytes->len);
    output_close(area->bare);
}
