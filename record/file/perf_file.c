#include "record/file/perf_file.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

enum {
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_TIME_CONV = 79,

    AUXTRACE_INTEL_PT = 1,
    PT_PMU = 8, // any number above the kernel's fixed ones will do
    PT_EVENT_ID = 1,
    FLUSH_SIZE = 64 << 10,
};

// Bits of the PT event's config.
enum {
    CONFIG_PASS_THROUGH = 1 << 0,
    CONFIG_CYC = 1 << 1,
    CONFIG_MTC = 1 << 9,
    CONFIG_TSC = 1 << 10,
    CONFIG_NORETCOMP = 1 << 11,
    CONFIG_BRANCH = 1 << 13,
    CONFIG_MTC_PERIOD = 0xf << 14,
};

typedef struct {
    uint64_t offset, size;
} Section;

typedef struct {
    char magic[8];
    uint64_t size, attr_size;
    Section attrs, data, event_types;
    uint64_t features[4];
} FileHeader;

// Old versions of perf refuse attrs that are larger than they know.
typedef struct {
    uint8_t attr[PERF_ATTR_SIZE_VER5];
    Section ids;
} FileAttr;

typedef struct {
    FileHeader header;
    uint64_t ids[2];
    FileAttr attrs[2];
} Preamble;

static const uint8_t zeros[8];

static size_t padding_after(size_t size)
{
    return -size % sizeof zeros;
}

static void append(PerfFile *file, const void *bytes, size_t size)
{
    g_byte_array_append(file->buffer, bytes, (guint)size);
    file->size += size;
}

// Returns 0 or an errno.
static int write_parts(int descriptor, struct iovec *parts, int count)
{
    while (count > 0) {
        ssize_t result = writev(descriptor, parts, count);
        if (result < 0)
            return errno;

        size_t done = (size_t)result;
        for (; count > 0 && done >= parts->iov_len; parts++, count--)
            done -= parts->iov_len;
        if (count > 0)
            *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
    }
    return 0;
}

// Writes the buffer, then `body` with its padding.
static void flush_with(PerfFile *file, struct iovec body, size_t padding)
{
    struct iovec parts[] = {{file->buffer->data, file->buffer->len}, body, {(void *)zeros, padding}};
    file->size += body.iov_len + padding;
    if (!file->error && file->size > file->written) {
        file->error = write_parts(file->descriptor, parts, G_N_ELEMENTS(parts));
        if (file->error)
            (void)!ftruncate(file->descriptor, (off_t)file->written);
        else
            file->written = file->size;
    }
    g_byte_array_set_size(file->buffer, 0);
}

void perf_file_flush(PerfFile *file)
{
    flush_with(file, (struct iovec){0}, 0);
}

void perf_file_add(PerfFile *file, uint32_t type, uint16_t misc, const struct iovec *parts, size_t count)
{
    size_t size = sizeof(struct perf_event_header);
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len + padding_after(parts[i].iov_len);
    g_assert(size <= UINT16_MAX);

    if (file->buffer->len >= FLUSH_SIZE)
        perf_file_flush(file);
    struct perf_event_header header = {.type = type, .misc = misc, .size = (uint16_t)size};
    append(file, &header, sizeof header);
    for (size_t i = 0; i < count; i++) {
        append(file, parts[i].iov_base, parts[i].iov_len);
        append(file, zeros, padding_after(parts[i].iov_len));
    }
}

void perf_file_add_trace(PerfFile *file, const TraceData *trace)
{
    size_t size = trace->head.iov_len + trace->body.iov_len;
    struct {
        uint64_t size, offset, reference;
        uint32_t index;
        int32_t tid, cpu, reserved;
    } record = {
        .size = size + padding_after(size),
        .offset = trace->offset,
        .reference = trace->tsc,
        .index = trace->stream,
        .tid = trace->tid,
        .cpu = -1,
    };
    Section place = {.offset = file->size, .size = sizeof(struct perf_event_header) + sizeof record};
    g_byte_array_append(file->trace_index, (const guint8 *)&place, sizeof place);

    perf_file_add(file, RECORD_AUXTRACE, 0, &PART(record), 1);
    append(file, trace->head.iov_base, trace->head.iov_len);
    flush_with(file, trace->body, padding_after(size));
}

static FileHeader unfinished_header(void)
{
    return (FileHeader){
        .magic = {'P', 'E', 'R', 'F', 'I', 'L', 'E', '2'},
        .size = sizeof(FileHeader),
        .attr_size = sizeof(FileAttr),
        .attrs = {offsetof(Preamble, attrs), 2 * sizeof(FileAttr)},
        .data = {.offset = sizeof(Preamble)},
    };
}

static FileAttr file_attr(struct perf_event_attr attr, size_t index)
{
    attr.size = PERF_ATTR_SIZE_VER5;
    attr.sample_period = 1;
    attr.sample_type =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    attr.sample_id_all = attr.exclude_kernel = attr.exclude_hv = true;

    FileAttr entry = {.ids = {offsetof(Preamble, ids) + index * sizeof(uint64_t), sizeof(uint64_t)}};
    memcpy(entry.attr, &attr, sizeof entry.attr);
    return entry;
}

static void add_preamble(PerfFile *file)
{
    struct perf_event_attr pt = {
        .type = PT_PMU,
        .config = CONFIG_PASS_THROUGH | CONFIG_BRANCH | CONFIG_TSC | CONFIG_CYC | CONFIG_NORETCOMP,
    };
    struct perf_event_attr sideband = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .context_switch = true,
    };
    Preamble preamble = {
        .header = unfinished_header(),
        .ids = {PT_EVENT_ID, SIDEBAND_EVENT_ID},
        .attrs = {file_attr(pt, 0), file_attr(sideband, 1)},
    };
    append(file, &preamble, sizeof preamble);
}

static void add_pt_settings(PerfFile *file)
{
    uint64_t conversion[] = {TSC_SHIFT, file->scale.multiplier, file->scale.zero};
    perf_file_add(file, RECORD_TIME_CONV, 0, &PART(conversion), 1);

    // The switch source stays 0 although there are switch records: with per-thread buffers, perf would
    // otherwise lose track of the thread.
    struct {
        uint64_t type, pmu, time_shift, time_multiplier, time_zero, time_is_valid, tsc_bit, noretcomp_bit;
        uint64_t switch_source, is_snapshot, is_per_cpu, mtc_bit, mtc_period_bits;
        uint64_t ctc_numerator, ctc_denominator, cyc_bit, nominal_ratio, filter_length;
    } settings = {
        .type = AUXTRACE_INTEL_PT,
        .pmu = PT_PMU,
        .time_shift = TSC_SHIFT,
        .time_multiplier = file->scale.multiplier,
        .time_zero = file->scale.zero,
        .time_is_valid = true,
        .tsc_bit = CONFIG_TSC,
        .noretcomp_bit = CONFIG_NORETCOMP,
        .mtc_bit = CONFIG_MTC,
        .mtc_period_bits = CONFIG_MTC_PERIOD,
        .cyc_bit = CONFIG_CYC,
        .nominal_ratio = NOMINAL_RATIO,
    };
    perf_file_add(file, RECORD_AUXTRACE_INFO, 0, &PART(settings), 1);
}

PerfFile *perf_file_new(int descriptor, TscScale scale)
{
    PerfFile *file = g_new(PerfFile, 1);
    *file = (PerfFile){
        .descriptor = descriptor,
        .scale = scale,
        .buffer = g_byte_array_new(),
        .trace_index = g_byte_array_new(),
    };
    add_preamble(file);
    add_pt_settings(file);
    return file;
}

void perf_file_free(PerfFile *file)
{
    if (!file)
        return;
    g_byte_array_unref(file->trace_index);
    g_byte_array_unref(file->buffer);
    g_free(file);
}

void perf_file_finish(PerfFile *file, const Feature *features, size_t count)
{
    perf_file_flush(file);
    FileHeader header = unfinished_header();
    header.data.size = file->size - header.data.offset;

    Section section = {.offset = file->size + count * sizeof section};
    for (size_t i = 0; i < count; i++) {
        header.features[0] |= UINT64_C(1) << features[i].number;
        section = (Section){section.offset + section.size, features[i].body->len};
        append(file, &section, sizeof section);
    }
    for (size_t i = 0; i < count; i++)
        append(file, features[i].body->data, features[i].body->len);

    perf_file_flush(file);
    if (!file->error && pwrite(file->descriptor, &header, sizeof header, 0) < 0)
        file->error = errno;
}
