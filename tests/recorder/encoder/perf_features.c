#include "tests/recorder/encoder/perf_features.h"

#include "tests/recorder/encoder/module.h"
#include "tests/recorder/encoder/options.h"
#include "tests/recorder/encoder/perf_events.h"

#include <string.h>

#define FEATURES 6
#define NAME_ALIGNMENT 64
#define MISC_BUILD_ID_SIZE 0x8000

static void put32(FILE *file, uint64_t value)
{
    fwrite(&(uint32_t){(uint32_t)value}, sizeof(uint32_t), 1, file);
}

static void put64(FILE *file, uint64_t value)
{
    fwrite(&value, sizeof value, 1, file);
}

static size_t padded_size(const char *name)
{
    return (strlen(name) / NAME_ALIGNMENT + 1) * NAME_ALIGNMENT;
}

static void put_padded(FILE *file, const char *name)
{
    static const char zeros[NAME_ALIGNMENT];
    fputs(name, file);
    fwrite(zeros, 1, padded_size(name) - strlen(name), file);
}

static void put_string(FILE *file, const char *text)
{
    put32(file, padded_size(text));
    put_padded(file, text);
}

static void put_build_ids(FILE *file)
{
    for (const GList *item = module_list(); item; item = item->next) {
        const Module *module = item->data;
        if (!module->build_id_size)
            continue;
        struct perf_event_header header = {0, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE,
                                           (uint16_t)(36 + padded_size(module->recorded_path))};
        fwrite(&header, sizeof header, 1, file);
        put32(file, UINT32_MAX);
        fwrite(module->build_id, sizeof module->build_id, 1, file);
        put32(file, module->build_id_size);
        put_padded(file, module->recorded_path);
    }
}

static void put_event_names(FILE *file)
{
    put32(file, 1U + (options.trace != TRACE_NONE) + (options.samples != SAMPLES_NONE));
    put32(file, sizeof(struct perf_event_attr));
    for (Source source = SOURCE_PT; source <= SOURCE_SIDEBAND; source++) {
        PerfEvent event = perf_event_for(source);
        if (!event.name)
            continue;
        fwrite(&event.attr, sizeof event.attr, 1, file);
        put32(file, (uint64_t)options.cpus);
        put_string(file, event.name);
        for (int32_t cpu = 0; cpu < options.cpus; cpu++)
            put64(file, perf_event_id(source, cpu));
    }
}

typedef struct {
    uint64_t bits;
    Section sections[FEATURES];
    size_t count;
} Table;

static void begin(Table *table, FILE *file, unsigned feature)
{
    table->bits |= UINT64_C(1) << feature;
    table->sections[table->count++].offset = (uint64_t)ftell(file);
}

uint64_t perf_features_write(FILE *file, const GArray *traces)
{
    Table table = {0};
    long start = ftell(file);
    fwrite(table.sections, sizeof table.sections, 1, file);
    begin(&table, file, 2);
    put_build_ids(file);
    begin(&table, file, 6);
    put_string(file, "x86_64");
    begin(&table, file, 7); // CPUs available and online
    put32(file, (uint64_t)options.cpus);
    put32(file, (uint64_t)options.cpus);
    begin(&table, file, 9);
    put_string(file, "GenuineIntel,6,85,7");
    begin(&table, file, 12);
    put_event_names(file);
    if (traces->len) {
        begin(&table, file, 18);
        put64(file, traces->len);
        fwrite(traces->data, sizeof(Section), traces->len, file);
    }
    for (size_t i = 0; i < table.count; i++) {
        uint64_t end = i + 1 < table.count ? table.sections[i + 1].offset : (uint64_t)ftell(file);
        table.sections[i].size = end - table.sections[i].offset;
    }
    fseek(file, start, SEEK_SET);
    fwrite(table.sections, sizeof table.sections, 1, file);
    return table.bits;
}
