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

static void copy(AuxArea *area, uint64_t time)
{
    perf_file_add_trace(area->buffer, area->copied, (uint8_t *)area->bytes->str, area->bytes->len, time);
    if (area->bare)
        fwrite(area->bytes->str, 1, area->bytes->len, area->bare);
    area->copied += area->bytes->len;
    g_string_truncate(area->bytes, 0);
}

void aux_area_poll(AuxArea *area, uint64_t time)
{
    if (area->bytes->len >= (size_t)options.aux_size)
        copy(area, time);
}

void aux_area_report(AuxArea *area, Origin origin)
{
    uint64_t body[] = {area->reported, aux_area_head(area) - area->reported, 0};
    perf_file_add_record(SOURCE_PT, PERF_RECORD_AUX, 0, body, sizeof body, origin);
    area->reported = aux_area_head(area);
}

void aux_area_close(AuxArea *area, uint64_t time)
{
    if (area->bytes->len)
        copy(area, time);
    output_close(area->bare);
}
