#include "record/file/features.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CMDLINE = 11,
    FEATURE_AUXTRACE = 18,

    MISC_BUILD_ID_SIZE = 1 << 15,
    TEXT_ALIGNMENT = 64,
    MOST_FOR_MACHINE = 1024, // the sections about it, and the table of all
};

static uint32_t padded_size(const char *text)
{
    return (uint32_t)(strlen(text) / TEXT_ALIGNMENT + 1) * TEXT_ALIGNMENT;
}

static void append_u32(GByteArray *body, uint32_t number)
{
    g_byte_array_append(body, (const guint8 *)&number, sizeof number);
}

static void append_padded(GByteArray *body, const char *text)
{
    guint start = body->len;
    g_byte_array_set_size(body, start + padded_size(text));
    strncpy((char *)body->data + start, text, body->len - start);
}

static void append_text(GByteArray *body, const char *text)
{
    append_u32(body, padded_size(text));
    append_padded(body, text);
}

void features_list_build_id(GByteArray *table, const char *path, const ElfId *id)
{
    struct {
        struct perf_event_header header;
        int32_t machine; // -1: the host
        uint8_t id[20];
        uint32_t id_size;
    } entry = {
        .header = {.misc = PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE,
                   .size = (uint16_t)(sizeof entry + padded_size(path))},
        .machine = -1,
        .id_size = id->size,
    };
    memcpy(entry.id, id->bytes, id->size);
    g_byte_array_append(table, (const guint8 *)&entry, sizeof entry);
    append_padded(table, path);
}

static Feature text_feature(unsigned number, const char *text)
{
    Feature feature = {.number = number, .body = g_byte_array_new()};
    append_text(feature.body, text);
    return feature;
}

static Feature cpus_feature(void)
{
    Feature feature = {.number = FEATURE_NRCPUS, .body = g_byte_array_new()};
    append_u32(feature.body, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
    append_u32(feature.body, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    return feature;
}

static Feature command_line_feature(char **words)
{
    Feature feature = {.number = FEATURE_CMDLINE, .body = g_byte_array_new()};
    append_u32(feature.body, g_strv_length(words));
    for (char **word = words; *word; word++)
        append_text(feature.body, *word);
    return feature;
}

// perf takes a file for a trace only if it has this.
static Feature trace_index_feature(const GByteArray *index)
{
    Feature feature = {.number = FEATURE_AUXTRACE, .body = g_byte_array_new()};
    uint64_t count = index->len / (2 * sizeof(uint64_t));
    g_byte_array_append(feature.body, (const guint8 *)&count, sizeof count);
    g_byte_array_append(feature.body, index->data, index->len);
    return feature;
}

size_t features_size(const PerfFile *file, const GByteArray *build_ids, char **command_line)
{
    size_t size = MOST_FOR_MACHINE + build_ids->len + file->trace_index->len;
    for (char **word = command_line; *word; word++)
        size += sizeof(uint32_t) + padded_size(*word);
    return size;
}

void features_finish_file(PerfFile *file, GByteArray *build_ids, char **command_line)
{
    struct utsname system;
    uname(&system);
    Feature features[] = {
        {.number = FEATURE_BUILD_ID, .body = g_byte_array_ref(build_ids)},
        text_feature(FEATURE_HOSTNAME, system.nodename),
        text_feature(FEATURE_OSRELEASE, system.release),
        text_feature(FEATURE_ARCH, system.machine),
        cpus_feature(),
        command_line_feature(command_line),
        trace_index_feature(file->trace_index),
    };
    perf_file_finish(file, features, G_N_ELEMENTS(features));

    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        g_byte_array_unref(features[i].body);
}
