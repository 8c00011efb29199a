#include "decode/input/limits.h"
#include "decode/input/open/open.h"
#include "tests/support/perf_builder.h"
#include "tests/support/recording_checks.h"
#include "tests/support/specimen.h"

typedef struct perf_event_attr Attr;

static PerfBuilder *builder_with(uint64_t more_fields, uint64_t branch_kinds)
{
    PerfBuilder *builder = perf_builder_new();
    perf_builder_event(builder,
                       (Attr){.sample_type = USUAL_FIELDS | more_fields, .branch_sample_type = branch_kinds});
    perf_builder_at(builder, 1000, 2, 7, 8);
    return builder;
}

static const SampleRef *sample_at(const Recording *recording, size_t index)
{
    return &g_array_index(recording->samples, SampleRef, index);
}

static const TaskChange *change_at(const Recording *recording, size_t index)
{
    return &g_array_index(recording->changes, TaskChange, index);
}

static const Event *event_at(const Recording *recording, size_t index)
{
    return &g_array_index(recording->events, Event, index);
}

static void test_hybrid_sample(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(
        PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK, PERF_SAMPLE_BRANCH_ANY);
    perf_builder_sample(builder, 0x10,
                        WORDS(211, 4, PERF_CONTEXT_KERNEL, 0x10, PERF_CONTEXT_USER, 0x20, //
                              3, 0xa, 0xb, 1 | 77 << 4, 0, 0, 0, 0xc, 0xd, 2 | 4 | 8));
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_samples(recording, "10 [10 20] a>b c>d\n");
    g_assert_cmpuint(event_at(recording, 0)->branch_entries, ==, 3);
    g_assert_false(event_at(recording, 0)->branches_filtered);

    const SampleRef *ref = sample_at(recording, 0);
    g_assert_true(ref->time == 1000 && ref->cpu == 2 && ref->pid == 7 && ref->tid == 8);
    g_auto(Sample) sample = {0};
    recording_read_sample(recording, ref, &sample);
    g_assert_true(sample.period == 211 && sample.repeat == 1);
    g_assert_true(sample.branches[0].mispredicted && !sample.branches[0].predicted &&
                  sample.branches[0].cycles == 77);
    g_assert_true(sample.branches[1].predicted && sample.branches[1].in_transaction &&
                  sample.branches[1].aborted);
}

static void test_fields_before_the_branches_are_skipped(void)
{
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    perf_builder_event(
        builder,
        (Attr){.sample_type = USUAL_FIELDS | PERF_SAMPLE_READ | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK,
               .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING,
               .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX});
    perf_builder_sample(builder, 0x10, WORDS(2, 99, 5, 100, 6, 101, PAIR(12, 0), 0, 1, 31, 0xa, 0xb, 0));
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_samples(recording, "10 [] a>b\n");
    g_assert_true(event_at(recording, 0)->branches_are_stack && event_at(recording, 0)->branches_filtered);
}

static void test_events_with_different_layouts(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    perf_builder_event(builder,
                       (Attr){.config = PERF_COUNT_HW_INSTRUCTIONS,
                              .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME});
    perf_builder_sample(builder, 0x10, NO_WORDS);
    perf_builder_record(builder, PERF_RECORD_SAMPLE, 0, WORDS(EVENT_ID(1), PAIR(7, 9), 500), NULL);
    perf_builder_record(builder, PERF_RECORD_SAMPLE, 0, WORDS(EVENT_ID(5), PAIR(7, 9), 500), NULL);
    builder->event = 1;
    perf_builder_record(builder, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, WORDS(PAIR(7, 7)), "shell");
    g_autoptr(Recording) recording = perf_builder_open(builder);

    assert_samples(recording, "0 []\n10 []\n");
    g_assert_true(sample_at(recording, 0)->event == 1 && sample_at(recording, 0)->cpu == NO_ID);
    g_assert_cmpstr(event_at(recording, 1)->name, ==, "instructions");
    g_assert_true(change_at(recording, 0)->kind == TASK_EXEC && change_at(recording, 0)->time == 1000);
    g_assert_cmpstr(change_at(recording, 0)->name, ==, "shell");
    g_assert_true(recording->start_time == 500 && recording->end_time == 1000);
    g_assert_cmpuint(note_count(recording, "event is not in the file"), ==, 1);
}

static void test_old_files_find_the_event_by_id(void)
{
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    builder->attr_size = PERF_ATTR_SIZE_VER0;
    uint64_t fields = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
    perf_builder_event(builder, (Attr){.sample_type = fields});
    perf_builder_event(builder, (Attr){.sample_type = fields | PERF_SAMPLE_CALLCHAIN});
    perf_builder_record(builder, PERF_RECORD_SAMPLE, 0, WORDS(0x10, 5, EVENT_ID(1), 1, 0x11), NULL);
    perf_builder_record(builder, PERF_RECORD_SAMPLE, 0, WORDS(0x20, 6, EVENT_ID(0)), NULL);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_samples(recording, "10 [11]\n20 []\n");
    g_assert_true(recording->samples_have_time && !recording->samples_have_tid &&
                  !recording->samples_have_cpu);
}

static void test_changes_come_in_order_of_time(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    perf_builder_record(builder, PERF_RECORD_EXIT, 0, WORDS(PAIR(9, 7), PAIR(9, 8), 1000), NULL);
    builder->time = 900;
    perf_builder_record(builder, PERF_RECORD_FORK, 0, WORDS(PAIR(9, 7), PAIR(9, 8), 900), NULL);
    perf_builder_record(builder, PERF_RECORD_COMM, 0, WORDS(PAIR(9, 9)), "child");
    g_autoptr(Recording) recording = perf_builder_open(builder);
    const TaskChange *fork = change_at(recording, 0);
    g_assert_true(fork->kind == TASK_FORK && fork->pid == 9 && fork->parent_pid == 7 &&
                  fork->parent_tid == 8);
    g_assert_true(change_at(recording, 1)->kind == TASK_RENAME && change_at(recording, 2)->kind == TASK_EXIT);
}

static void add_build_id(PerfBuilder *builder, uint8_t first_byte, const char *path)
{
    struct {
        struct perf_event_header header;
        int32_t pid;
        uint8_t id[20], size, unused[3];
        char path[28];
    } entry = {.header = {.misc = 1 << 15, .size = sizeof entry}, .pid = -1, .id = {first_byte}, .size = 8};
    g_strlcpy(entry.path, path, sizeof entry.path);
    uint64_t words[sizeof entry / 8];
    memcpy(words, &entry, sizeof entry);
    perf_builder_feature(builder, 2, (Words){words, G_N_ELEMENTS(words)}, NULL);
}

static void test_mappings_get_their_build_ids(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    add_build_id(builder, 0xaa, "/bin/a");
    add_build_id(builder, 0xcc, "[kernel.kallsyms]");
    Words place = WORDS(PAIR(7, 8), 0x1000, 0x2000, 0x3000);
    perf_builder_record(builder, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, place, "/bin/a");
    perf_builder_record(builder, PERF_RECORD_MMAP, PERF_RECORD_MISC_MMAP_DATA, place, "/data");
    perf_builder_record(builder, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID,
                        WORDS(PAIR(7, 8), 0x5000, 0x1000, 0, PAIR(20, 0xbb), 0, 0, PAIR(5, 2)), "/bin/a");
    perf_builder_record(builder, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, place, "[kernel.kallsyms]_text");
    g_autoptr(Recording) recording = perf_builder_open(builder);

    g_assert_cmpuint(recording->changes->len, ==, 3);
    const TaskChange *listed = change_at(recording, 0), *own = change_at(recording, 1),
                     *kernel = change_at(recording, 2);
    g_assert_true(listed->pid == 7 && listed->start == 0x1000 && listed->size == 0x2000 &&
                  listed->file_offset == 0x3000);
    g_assert_true(listed->build_id.size == 8 && listed->build_id.bytes[0] == 0xaa);
    g_assert_true(own->build_id.size == 20 && own->build_id.bytes[0] == 0xbb);
    g_assert_cmpstr(own->name, ==, "/bin/a");
    g_assert_true(kernel->is_kernel && kernel->pid == NO_ID && kernel->build_id.bytes[0] == 0xcc);
}

static void test_features_in_file_and_pipe(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    perf_builder_string_feature(builder, 3, "builder");
    perf_builder_string_feature(builder, 6, "aarch64");
    perf_builder_string_feature(builder, 9, "GenuineIntel,6,85,4");
    perf_builder_sample(builder, 0x10, NO_WORDS);
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        g_autoptr(GBytes) file = is_pipe ? perf_builder_pipe(builder) : perf_builder_file(builder);
        g_autoptr(Recording) recording = open_bytes(file);
        g_assert_cmpstr(recording->host, ==, "builder");
        g_assert_false(recording->is_x86);
        CpuModel cpu = recording->pt.cpu;
        g_assert_true(cpu.known && cpu.family == 6 && cpu.model == 85 && cpu.stepping == 4);
        assert_samples(recording, "10 []\n");
        g_assert_cmpuint(notes_length(recording->notes), ==, 0);
    }
}

static void test_big_endian(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(PERF_SAMPLE_BRANCH_STACK, PERF_SAMPLE_BRANCH_ANY);
    builder->big_endian = true;
    perf_builder_string_feature(builder, 3, "mainframe");
    perf_builder_record(builder, PERF_RECORD_COMM, 0, WORDS(PAIR(8, 7)), "job");
    perf_builder_sample(builder, 0x10, WORDS(1, 0xa, 0xb, UINT64_C(1) << 63 | UINT64_C(77) << 44));
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_samples(recording, "10 [] a>b\n");
    g_assert_cmpstr(recording->host, ==, "mainframe");
    g_assert_true(sample_at(recording, 0)->pid == 7 && sample_at(recording, 0)->cpu == 2);
    g_assert_true(change_at(recording, 0)->tid == 8 && change_at(recording, 0)->time == 1000);
    g_auto(Sample) sample = {0};
    recording_read_sample(recording, sample_at(recording, 0), &sample);
    g_assert_true(sample.branches[0].mispredicted && sample.branches[0].cycles == 77);
}

static void test_cut_at_every_byte(void)
{
    enum {
        SAMPLE_SIZE = 48,
        COUNT = 3
    };
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    for (int i = 0; i < COUNT; i++)
        perf_builder_sample(builder, 0x10, NO_WORDS);
    g_autoptr(GBytes) without_features = perf_builder_file(builder);
    size_t data_at = g_bytes_get_size(without_features) - builder->data->len;
    perf_builder_string_feature(builder, 3, "builder");
    g_autoptr(GBytes) file = perf_builder_file(builder);
    for (size_t size = 1; size < g_bytes_get_size(file); size++) {
        g_autoptr(GBytes) part = g_bytes_new(g_bytes_get_data(file, NULL), size);
        if (size < data_at + SAMPLE_SIZE) {
            assert_refused(part, "truncated");
            continue;
        }
        g_autoptr(Recording) recording = open_bytes(part);
        g_assert_cmpuint(recording->samples->len, ==, MIN((size - data_at) / SAMPLE_SIZE, COUNT));
        note_count(recording, "cut short");
    }
}

static void test_unfinished_recording(void)
{
    enum {
        DATA_SIZE_AT = 48
    };
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    perf_builder_sample(builder, 0x10, NO_WORDS);
    GByteArray *bytes = g_bytes_unref_to_array(perf_builder_file(builder));
    memset(bytes->data + DATA_SIZE_AT, 0, sizeof(uint64_t));
    g_autoptr(GBytes) file = g_byte_array_free_to_bytes(bytes);
    g_autoptr(Recording) recording = open_bytes(file);
    assert_samples(recording, "10 []\n");
    note_count(recording, "cut short");
}

static void test_damaged_records_are_counted(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(PERF_SAMPLE_CALLCHAIN, 0);
    perf_builder_sample(builder, 0x10, WORDS(UINT64_C(1) << 61));
    perf_builder_record(builder, PERF_RECORD_MMAP, 0, WORDS(1), NULL);
    perf_builder_record(builder, 200, 0, WORDS(1), NULL);
    perf_builder_sample(builder, 0x20, WORDS(1, 0x21));
    g_byte_array_append(builder->data, (const uint8_t[24]){0}, 24);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_samples(recording, "20 [21]\n");
    g_assert_cmpuint(note_count(recording, "records skipped"), ==, 2);
    g_assert_cmpuint(note_count(recording, "bytes not read"), ==, 24);
}

static void test_missing_empty_and_foreign_files(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(recording_open("no/such.data", &error));
    g_assert_cmpstr(error->message, ==, "no/such.data: No such file or directory");
    g_autoptr(GBytes) empty = g_bytes_new_static("", 0), picture = g_bytes_new_static("\x89PNG\0\0\0\0", 8);
    assert_refused(empty, "empty");
    assert_refused(picture, "not a trace");
}

static void test_losses_become_notes(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    perf_builder_record(builder, PERF_RECORD_LOST, 0, WORDS(EVENT_ID(0), 12), NULL);
    perf_builder_record(builder, PERF_RECORD_LOST, 0, WORDS(EVENT_ID(0), 3), NULL);
    perf_builder_record(builder, PERF_RECORD_LOST_SAMPLES, 0, WORDS(4), NULL);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    g_assert_cmpuint(note_count(recording, "records lost"), ==, 15);
    g_assert_cmpuint(note_count(recording, "samples lost"), ==, 4);
}

static void test_deferred_user_frames(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(PERF_SAMPLE_CALLCHAIN, 0);
    perf_builder_sample(builder, 0x10, WORDS(3, 0x10, (uint64_t)-640, 55));
    perf_builder_sample(builder, 0x11, WORDS(3, 0x11, (uint64_t)-640, 56));
    perf_builder_record(builder, 22, 0, WORDS(55, 3, PERF_CONTEXT_USER, 0x20, 0x30), NULL);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_samples(recording, "10 [10 20 30]\n11 [11]\n");
}

static void test_branch_counters_of_a_group(void)
{
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    uint64_t fields = USUAL_FIELDS | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_AUX;
    perf_builder_event(builder, (Attr){.sample_type = fields});
    perf_builder_event(builder, (Attr){.sample_type = fields, .branch_sample_type = 1 << 19});
    perf_builder_feature(builder, 17, WORDS(PAIR(1, 0), PAIR(0, 2)), NULL);
    perf_builder_sample(builder, 0x10, WORDS(1, 0xa, 0xb, 0, 0xffff, 0));
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_samples(recording, "10 [] a>b\n");
}

static void test_compressed_pieces_end_within_records(void)
{
    for (int is_padded = 0; is_padded < 2; is_padded++) {
        g_autoptr(PerfBuilder) builder = builder_with(0, 0);
        for (uint64_t ip = 1; ip <= 3; ip++)
            perf_builder_sample(builder, ip, NO_WORDS);
        perf_builder_compress(builder, 20, is_padded);
        perf_builder_sample(builder, 4, NO_WORDS);
        g_autoptr(Recording) recording = perf_builder_open(builder);
        assert_samples(recording, "4 []\n1 []\n2 []\n3 []\n");
        g_assert_cmpuint(notes_length(recording->notes), ==, 0);
    }
}

static void test_damaged_compression_keeps_what_came_before(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    perf_builder_sample(builder, 1, NO_WORDS);
    perf_builder_compress(builder, 1000, false);
    perf_builder_record(builder, 81, 0, WORDS(UINT64_MAX, UINT64_MAX), NULL);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_samples(recording, "1 []\n");
    g_assert_cmpuint(note_count(recording, "compressed bytes"), >, 0);
}

static void test_compression_has_a_limit(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    g_byte_array_set_size(builder->data, 8 << 20);
    memset(builder->data->data, 0, builder->data->len);
    perf_builder_compress(builder, builder->data->len, false);
    g_autoptr(GBytes) file = perf_builder_file(builder);
    assert_refused(file, "expand past the limit");
}

static void test_too_many_events(void)
{
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    builder->attr_size = PERF_ATTR_SIZE_VER0;
    g_array_set_size(builder->attrs, MOST_EVENTS + 1);
    memset(builder->attrs->data, 0, builder->attrs->len * sizeof(Attr));
    g_autoptr(GBytes) file = perf_builder_pipe(builder);
    assert_refused(file, "limit of 65536 events");
}

static void test_directory(void)
{
    g_autoptr(PerfBuilder) builder = builder_with(0, 0);
    perf_builder_feature(builder, 24, WORDS(1), NULL);
    perf_builder_sample(builder, 1, NO_WORDS);
    g_autoptr(GBytes) header = perf_builder_file(builder);
    g_autoptr(Scene) scene = scene_new();
    scene_write(scene, "data", g_bytes_get_data(header, NULL), (gssize)g_bytes_get_size(header));
    g_autoptr(GError) error = NULL;
    g_assert_null(recording_open(scene->folder, &error));
    g_assert_nonnull(strstr(error->message, "data.N"));

    scene_write(scene, "data.0", "", 0);
    scene_write(scene, "data.7", (const char *)builder->data->data, builder->data->len);
    scene_write(scene, "kcore_dir/kallsyms", "", 0);
    g_autoptr(Recording) recording = recording_open(scene->folder, NULL);
    assert_samples(recording, "1 []\n1 []\n");
    g_assert_cmpuint(recording->files->len, ==, 3);
    g_assert_true(g_str_has_prefix(recording->kcore_dir, scene->folder));
    g_assert_cmpstr(recording->folder, ==, g_get_tmp_dir());
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-data/hybrid-sample", test_hybrid_sample);
    g_test_add_func("/perf-data/fields-before-the-branches-are-skipped",
                    test_fields_before_the_branches_are_skipped);
    g_test_add_func("/perf-data/events-with-different-layouts", test_events_with_different_layouts);
    g_test_add_func("/perf-data/old-files-find-the-event-by-id", test_old_files_find_the_event_by_id);
    g_test_add_func("/perf-data/changes-come-in-order-of-time", test_changes_come_in_order_of_time);
    g_test_add_func("/perf-data/mappings-get-their-build-ids", test_mappings_get_their_build_ids);
    g_test_add_func("/perf-data/features-in-file-and-pipe", test_features_in_file_and_pipe);
    g_test_add_func("/perf-data/big-endian", test_big_endian);
    g_test_add_func("/perf-data/cut-at-every-byte", test_cut_at_every_byte);
    g_test_add_func("/perf-data/unfinished-recording", test_unfinished_recording);
    g_test_add_func("/perf-data/damaged-records-are-counted", test_damaged_records_are_counted);
    g_test_add_func("/perf-data/missing-empty-and-foreign-files", test_missing_empty_and_foreign_files);
    g_test_add_func("/perf-data/losses-become-notes", test_losses_become_notes);
    g_test_add_func("/perf-data/deferred-user-frames", test_deferred_user_frames);
    g_test_add_func("/perf-data/branch-counters-of-a-group", test_branch_counters_of_a_group);
    g_test_add_func("/perf-data/compressed-pieces-end-within-records",
                    test_compressed_pieces_end_within_records);
    g_test_add_func("/perf-data/damaged-compression-keeps-what-came-before",
                    test_damaged_compression_keeps_what_came_before);
    g_test_add_func("/perf-data/compression-has-a-limit", test_compression_has_a_limit);
    g_test_add_func("/perf-data/too-many-events", test_too_many_events);
    g_test_add_func("/perf-data/directory", test_directory);
    return g_test_run();
}
