#include "decode/input/perf/features.h"

enum {
    MISC_BUILD_ID_SIZE = 1 << 15,
};

// A string with its length before it. NULL for an empty one.
static const char *read_string(Recording *recording, Bytes *body)
{
    const char *string = storage_text(recording, bytes_cut(body, bytes_u32(body)));
    return *string ? string : NULL;
}

bool perf_features_read_build_id(PerfReader *reader, PerfRecord record)
{
    BuildId id;
    bytes_i32(&record.body); // the pid, which tells guests from the host
    bytes_copy(&record.body, id.bytes, sizeof id.bytes);
    uint8_t size = bytes_u8(&record.body);
    id.size = record.misc & MISC_BUILD_ID_SIZE ? MIN(size, sizeof id.bytes) : sizeof id.bytes;
    bytes_skip(&record.body, 3);
    if (record.body.failed)
        return false;

    static const uint8_t zeros[sizeof id.bytes];
    if (memcmp(id.bytes, zeros, sizeof zeros) != 0)
        g_hash_table_insert(reader->build_ids, (void *)storage_text(reader->recording, record.body),
                            g_memdup2(&id, sizeof id));
    return true;
}

static void read_build_ids(PerfReader *reader, Bytes *body)
{
    while (bytes_left(body) > 0) {
        PerfRecord record = perf_record_next(body);
        if (record.is_impossible || !perf_features_read_build_id(reader, record))
            bytes_fail(body);
    }
}

void perf_features_apply_build_ids(PerfReader *reader)
{
    GArray *changes = reader->recording->changes;
    for (size_t i = 0; i < changes->len; i++) {
        TaskChange *map = &g_array_index(changes, TaskChange, i);
        if (map->kind != TASK_MAP || map->build_id.size > 0)
            continue;
        // The kernel's mapping has a symbol's name appended.
        const char *path = g_str_has_prefix(map->name, KERNEL_NAME) ? KERNEL_NAME : map->name;
        const BuildId *id = g_hash_table_lookup(reader->build_ids, path);
        if (id)
            map->build_id = *id;
    }
}

static void read_arch(Recording *recording, Bytes *body)
{
    recording->arch = read_string(recording, body);
    recording->is_x86 = !recording->arch || g_regex_match_simple("^(x86|amd64|i.86)", recording->arch, 0, 0);
}

// The CPU's vendor, family, model and stepping, as in "GenuineIntel,6,78,3".
static void read_cpu_id(Recording *recording, Bytes *body)
{
    const char *text = read_string(recording, body);

    g_auto(GStrv) parts = g_strsplit(text ? text : "", ",", 5);
    guint64 family, model, stepping;
    if (g_strv_length(parts) == 4 && g_str_equal(parts[0], "GenuineIntel") &&
        g_ascii_string_to_unsigned(parts[1], 10, 0, UINT16_MAX, &family, NULL) &&
        g_ascii_string_to_unsigned(parts[2], 10, 0, UINT8_MAX, &model, NULL) &&
        g_ascii_string_to_unsigned(parts[3], 10, 0, UINT8_MAX, &stepping, NULL))
        recording->pt.cpu = (CpuModel){.known = true,
                                       .family = (uint16_t)family,
                                       .model = (uint8_t)model,
                                       .stepping = (uint8_t)stepping};
}

static void read_command_line(Recording *recording, Bytes *body)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t count = bytes_u32(body); count > 0 && !body->failed; count--) {
        const char *word = read_string(recording, body);
        if (word)
            g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
    }
    recording->command_line = line->len ? storage_string(recording, line->str) : NULL;
}

static void read_event_names(PerfReader *reader, Bytes *body)
{
    uint32_t count = bytes_u32(body), attr_size = bytes_u32(body);
    for (uint32_t i = 0; i < count && !body->failed; i++) {
        bytes_skip(body, attr_size);
        uint32_t id_count = bytes_u32(body);
        const char *name = read_string(reader->recording, body);
        Bytes ids = bytes_cut_array(body, id_count, sizeof(uint64_t));
        const PerfId *id = perf_attrs_find(&reader->attrs, bytes_u64(&ids));
        uint32_t index = id ? id->attr : i;
        if (name && index < reader->attrs.list->len)
            perf_attrs_at(&reader->attrs, index)->name = name;
    }
}

// If one member of a group asks for branch counters, the samples of all members have them.
static void read_groups(PerfReader *reader, Bytes *body)
{
    uint64_t end = 0;
    for (uint32_t count = bytes_u32(body); count > 0 && !body->failed; count--) {
        read_string(reader->recording, body);
        uint32_t leader = bytes_u32(body), members = bytes_u32(body);
        bool overlaps = leader < end;
        end = (uint64_t)leader + members;
        if (overlaps || end > reader->attrs.list->len) {
            bytes_fail(body);
            return;
        }

        bool has_counters = false;
        for (uint32_t i = leader; i < end; i++)
            has_counters |= perf_attrs_at(&reader->attrs, i)->has_branch_counters;
        for (uint32_t i = leader; i < end; i++)
            perf_attrs_at(&reader->attrs, i)->has_branch_counters = has_counters;
    }
}

bool perf_features_read(PerfReader *reader, uint64_t feature, Bytes body)
{
    Recording *recording = reader->recording;
    if (bytes_left(&body) == 0) // perf could not determine the feature
        return true;

    switch (feature) {
    case FEATURE_BUILD_ID:
        read_build_ids(reader, &body);
        break;
    case FEATURE_HOST:
        recording->host = read_string(recording, &body);
        break;
    case FEATURE_KERNEL_RELEASE:
        recording->kernel_release = read_string(recording, &body);
        break;
    case FEATURE_PERF_VERSION:
        recording->perf_version = read_string(recording, &body);
        break;
    case FEATURE_ARCH:
        read_arch(recording, &body);
        break;
    case FEATURE_CPU_NAME:
        recording->cpu_name = read_string(recording, &body);
        break;
    case FEATURE_CPU_ID:
        read_cpu_id(recording, &body);
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(recording, &body);
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(reader, &body);
        break;
    case FEATURE_GROUPS:
        read_groups(reader, &body);
        break;
    default:
        break;
    }
    return !body.failed;
}
