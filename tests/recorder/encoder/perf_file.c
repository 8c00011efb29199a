#include "tests/recorder/encoder/perf_file.h"

#include "tests/recorder/encoder/clock.h"
#include "tests/recorder/encoder/options.h"
#include "tests/recorder/encoder/output.h"
#include "tests/recorder/encoder/perf_events.h"
#include "tests/recorder/encoder/perf_features.h"

#define RECORD_FINISHED_ROUND 68
#define RECORD_AUXTRACE_INFO 70
#define RECORD_AUXTRACE 71
#define RECORDS_PER_ROUND 64

typedef struct {
    char magic[8];
    uint64_t size, attr_size;
    Section attrs, data, event_types;
    uint64_t features[4];
} FileHeader;

static FILE *file;
static FileHeader header = {"PERFILE2", sizeof header,
                            .attr_size = sizeof(struct perf_event_attr) + sizeof(Section)};
static GArray *traces;
static uint64_t newest, newest_at_last_round, records_in_round;

static uint64_t position(void)
{
    return (uint64_t)ftell(file);
}

static size_t padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static void put_padded(const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, file);
    fwrite(&(uint64_t){0}, 1, padded(size) - size, file);
}

static void put_header(uint32_t type, uint16_t misc, size_t body_size)
{
    struct perf_event_header record = {type, misc, (uint16_t)(sizeof record + body_size)};
    put_padded(&record, sizeof record);
}

static uint64_t pair(int32_t low, int32_t high)
{
    return (uint32_t)low | (uint64_t)(uint32_t)high << 32;
}

static void put_events(void)
{
    uint64_t ids = position(), ids_size = (uint64_t)options.cpus * sizeof(uint64_t);
    for (Source source = SOURCE_PT; source <= SOURCE_SIDEBAND; source++)
        for (int32_t cpu = 0; cpu < options.cpus; cpu++)
            put_padded(&(uint64_t){perf_event_id(source, cpu)}, sizeof(uint64_t));
    header.attrs.offset = position();
    for (Source source = SOURCE_PT; source <= SOURCE_SIDEBAND; source++) {
        PerfEvent event = perf_event_for(source);
        if (event.name) {
            put_padded(&event.attr, sizeof event.attr);
            put_padded(&(Section){ids + source * ids_size, ids_size}, sizeof(Section));
        }
    }
    header.attrs.size = position() - header.attrs.offset;
}

void perf_file_open(void)
{
    file = output_open("perf.data");
    traces = g_array_new(false, false, sizeof(Section));
    put_padded(&header, sizeof header);
    put_events();
    header.data.offset = position();
    if (options.trace != TRACE_NONE) {
        g_autoptr(GBytes) info = perf_events_pt_info();
        put_header(RECORD_AUXTRACE_INFO, 0, g_bytes_get_size(info));
        put_padded(g_bytes_get_data(info, NULL), g_bytes_get_size(info));
    }
}

void perf_file_close(void)
{
    put_header(RECORD_FINISHED_ROUND, 0, 0);
    header.data.size = position() - header.data.offset;
    header.features[0] = perf_features_write(file, traces);
    fseek(file, 0, SEEK_SET);
    put_padded(&header, sizeof header);
    output_close(file);
}

// Writes the fields that samples and trailers share, and returns the next place.
static uint64_t *add_origin(uint64_t *words, Origin origin)
{
    newest = MAX(newest, origin.time);
    records_in_round++;
    *words++ = pair(origin.pid, origin.tid);
    *words++ = clock_nanoseconds(origin.time);
    if (perf_events_have_cpu())
        *words++ = pair(origin.cpu, 0);
    return words;
}

void perf_file_add_record(Source source, uint32_t type, uint16_t misc, const void *body, size_t size,
                          Origin origin)
{
    uint64_t trailer[4], *end = add_origin(trailer, origin);
    *end++ = perf_event_id(source, origin.cpu);
    size_t trailer_size = (size_t)(end - trailer) * sizeof *end;
    put_header(type, misc, padded(size) + trailer_size);
    put_padded(body, size);
    put_padded(trailer, trailer_size);
}

void perf_file_add_sample(Origin origin, uint64_t ip, const uint64_t *tail, size_t words)
{
    uint64_t head[6] = {perf_event_id(SOURCE_SAMPLES, origin.cpu), ip}, *end = add_origin(head + 2, origin);
    *end++ = (uint64_t)options.sample_period;
    size_t head_size = (size_t)(end - head) * sizeof *end;
    put_header(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP,
               head_size + words * sizeof *tail);
    put_padded(head, head_size);
    put_padded(tail, words * sizeof *tail);
}

void perf_file_add_trace(AuxBuffer buffer, uint64_t offset, const uint8_t *bytes, size_t size, uint64_t time)
{
    uint64_t body[] = {padded(size), offset, time, pair((int32_t)buffer.index, buffer.tid),
                       pair(buffer.cpu, 0)};
    Section section = {position(), sizeof(struct perf_event_header) + sizeof body};
    g_array_append_val(traces, section);
    put_header(RECORD_AUXTRACE, 0, sizeof body);
    put_padded(body, sizeof body);
    put_padded(bytes, size);
}

// At the end of a round, readers take everything up to the newest time of the round before as complete.
void perf_file_settle(uint64_t time)
{
    if (records_in_round < RECORDS_PER_ROUND || time <= newest_at_last_round)
        return;
    put_header(RECORD_FINISHED_ROUND, 0, 0);
    newest_at_last_round = newest;
    records_in_round = 0;
}
