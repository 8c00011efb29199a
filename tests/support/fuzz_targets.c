#include "tests/support/fuzz_targets.h"

#include "decode/binary/probes.h"
#include "decode/input/open/open.h"
#include "decode/input/psb.h"
#include "model/contexts/collect.h"
#include "model/contexts/context_counts.h"
#include "model/open/open.h"
#include "model/pt/flow_stats.h"
#include "model/session/schedule_build.h"
#include "tests/support/fuzz_seeds.h"
#include "tests/support/perf_builder.h"

static Bytes bytes_in(GBytes *input)
{
    return bytes_of(g_bytes_get_data(input, NULL), g_bytes_get_size(input));
}

// The caller frees the path.
static char *write_file(const char *folder, const char *name, Bytes content)
{
    char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_file_set_contents_full(path, (const char *)content.at, (gssize)bytes_left(&content),
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

static void check_samples(const Recording *recording, const Schedule *schedule)
{
    g_auto(Sample) sample = {0};
    for (size_t i = 0; i < recording->samples->len; i++) {
        const SampleRef *ref = &g_array_index(recording->samples, SampleRef, i);
        g_assert_cmpuint(ref->event, <, recording->events->len);
        g_assert_cmpuint(schedule_sample_thread(schedule, ref), <, schedule->threads->len);
        recording_read_sample(recording, ref, &sample);
        g_assert_cmpuint(sample.repeat, >, 0);
        g_assert_cmpuint(sample.branch_count, <=,
                         g_array_index(recording->events, Event, ref->event).branch_entries);
    }
}

static void check_streams(const Recording *recording, const Schedule *schedule)
{
    for (size_t i = 0; i < recording->streams->len; i++) {
        const PtStream *stream = &g_array_index(recording->streams, PtStream, i);
        g_assert_cmpuint(stream->size, >, 0);
        g_array_unref(psb_blocks(stream));
        const StreamOwners *owners = &g_array_index(schedule->owners, StreamOwners, i);
        g_assert_cmpuint(schedule_execution(schedule, owners->unowned)->stream, ==, i);
    }
    for (uint32_t i = 0; i < schedule->executions->len; i++) {
        const Execution *execution = schedule_execution(schedule, i);
        g_assert_cmpuint(execution->thread, <, schedule->threads->len);
        g_assert_cmpuint(execution->start, <=, execution->end);
    }
}

static void check_recording(const char *folder, GBytes *content)
{
    g_autofree char *path = g_build_filename(folder, "input", NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording = recording_from_bytes(path, content, &error);
    g_assert_true(!recording != !error);
    if (!recording)
        return;
    g_autoptr(Schedule) schedule = schedule_new(recording);
    check_samples(recording, schedule);
    check_streams(recording, schedule);
}

// Without a slash, or an escape that spells one, a description can only name files in its own folder.
static bool stays_in_folder(Bytes content)
{
    return !memchr(content.at, '{', bytes_left(&content)) ||
           (!memchr(content.at, '/', bytes_left(&content)) &&
            !memchr(content.at, '\\', bytes_left(&content)));
}

static void run_file(const char *folder, GBytes *input)
{
    Bytes content = bytes_in(input);
    if (bytes_peek(&content) == 'P' || stays_in_folder(content))
        check_recording(folder, input);
}

static void run_bundle(const char *folder, GBytes *input)
{
    Bytes rest = bytes_in(input), description = bytes_split(&rest, 0);
    g_free(write_file(folder, "a.pt", bytes_of("trace", 5)));
    g_free(write_file(folder, "switches", rest));
    g_autoptr(GBytes) content = g_bytes_new(description.at, bytes_left(&description));
    run_file(folder, content);
}

static void run_probes(G_GNUC_UNUSED const char *folder, GBytes *input)
{
    static const Symbol symbols[] = {{.address = 0x1000, .size = 16, .name = "f", .is_function = true},
                                     {.address = 0x1010, .size = 16, .name = "g", .is_function = true}};
    Bytes probes = bytes_in(input), descriptors = bytes_cut(&probes, bytes_u8(&probes));
    g_autoptr(GError) error = NULL;
    g_autoptr(ProbeTable) table =
        probe_table_parse(descriptors, probes, symbols, G_N_ELEMENTS(symbols), &error);
    g_assert_true(!table != !error);
    for (size_t i = 0; table && i < table->probes->len; i++) {
        const Probe *probe = &g_array_index(table->probes, Probe, i);
        size_t count;
        const Probe *first = probe_table_between(table, probe->address, probe->address, &count);
        g_assert_true(first <= probe && probe < first + count);
        g_assert_nonnull(probe->node->function->name);
    }
}

// Two threads take turns on a CPU, and the packets come in two chunks.
static GBytes *wrap_packets(FlowMode mode, Bytes packets)
{
    enum {
        CONFIG_BRANCHES = 0x2001,
        CONFIG_TIME = 0x600,
        CONFIG_CYCLES = 0x2,
        TURN = 0x40
    };
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    perf_builder_pt_event(builder,
                          CONFIG_BRANCHES | (mode & FLOW_UNTIMED ? 0 : CONFIG_TIME) |
                              (mode & FLOW_CYCLES ? CONFIG_CYCLES : 0),
                          mode & FLOW_SNAPSHOTS);
    perf_builder_string_feature(builder, 9,
                                mode & FLOW_ERRATA ? "GenuineIntel,6,61,4" : "GenuineIntel,6,143,0");
    for (int32_t turn = 0; turn < 4; turn++) {
        perf_builder_at(builder, 1 + (uint64_t)turn * TURN, 0, 7, 7 + turn % 2);
        perf_builder_record(builder, PERF_RECORD_SWITCH, 0, NO_WORDS, NULL);
        builder->time += TURN - 1;
        perf_builder_record(builder, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, NO_WORDS, NULL);
    }
    int32_t cpu = mode & FLOW_PER_THREAD ? NO_ID : 0;
    size_t half = bytes_left(&packets) / 2;
    perf_builder_trace(builder, cpu, 7, 0, packets.at, half);
    perf_builder_trace(builder, cpu, 7, half, packets.at + half, bytes_left(&packets) - half);
    return perf_builder_file(builder);
}

// Counting the flow and unwinding it must agree on how much there is.
static void check_flow(Session *session)
{
    g_autoptr(Selection) everything = selection_new();
    g_autoptr(FlowStats) stats = flow_stats_collect(session, everything, NULL, NULL);
    g_autoptr(ContextCounts) counts =
        context_counts_collect(session, everything, &(CountScope){.everywhere = true}, NULL, NULL);
    uint64_t instructions = 0;
    for (size_t i = 0; stats && i < session->schedule->threads->len; i++)
        instructions += stats->threads[i].instructions;
    g_assert_cmpuint(counts ? context_counts_total(counts) : 0, ==, instructions);
}

static void run_flow(const char *folder, GBytes *input)
{
    Bytes rest = bytes_in(input);
    FlowMode mode = bytes_u8(&rest);
    Bytes code = bytes_cut(&rest, FLOW_CODE_SIZE);
    if (bytes_left(&rest) == 0)
        return;
    g_autoptr(GBytes) file = wrap_packets(mode, rest);
    g_autofree char *path = write_file(folder, "perf.data", bytes_in(file));
    g_autofree char *code_path = write_file(folder, "code", code);
    g_autofree char *memory = g_strdup_printf("%s@%#x", code_path, FLOW_CODE_ADDRESS);
    SessionOptions options = {.image.memories = (char *[]){memory, NULL}, .threads = 1};
    g_autoptr(GError) error = NULL;
    g_autoptr(Session) session = session_open(path, &options, &error);
    g_assert_no_error(error);
    check_flow(session);
}

const FuzzTarget fuzz_targets[] = {
    {"perf-data", run_file, fuzz_seed_perf_data, 4000},
    {"text", run_file, fuzz_seed_text, 4000},
    {"bundle", run_bundle, fuzz_seed_bundle, 1000},
    {"probes", run_probes, fuzz_seed_probes, 1000},
    {"flow", run_flow, fuzz_seed_flow, 300},
    {0},
};

GPtrArray *fuzz_target_seeds(const FuzzTarget *target)
{
    GPtrArray *seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    target->add_seeds(seeds);
    return seeds;
}
