// Events of hybrid CPUs and of sampled groups, and the branch records of recent CPUs.
#include "tests/support/perf_builder.h"
#include "tests/support/recording_checks.h"

#define WRONG_PATH (UINT64_C(1) << 24)
#define CORRECT_PATH (UINT64_C(3) << 24)
#define NOT_TAKEN (UINT64_C(1) << 33)
#define BRANCH_COUNTERS (1 << 19)

static const Event *event_at(const Recording *recording, size_t index)
{
    return &g_array_index(recording->events, Event, index);
}

static const SampleRef *sample_at(const Recording *recording, size_t index)
{
    return &g_array_index(recording->samples, SampleRef, index);
}

// Without names, only the upper half of the config tells the kinds of core apart.
static void test_kinds_of_core(void)
{
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    const uint64_t configs[] = {PAIR(PERF_COUNT_HW_CPU_CYCLES, 4), PAIR(PERF_COUNT_HW_CPU_CYCLES, 10),
                                PAIR(PERF_COUNT_HW_INSTRUCTIONS, 4), PAIR(PERF_COUNT_HW_INSTRUCTIONS, 4)};
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++)
        perf_builder_event(builder,
                           (struct perf_event_attr){.config = configs[i], .sample_type = USUAL_FIELDS});
    for (builder->event = 0; builder->event < G_N_ELEMENTS(configs); builder->event++)
        perf_builder_sample(builder, 0xa1, NO_WORDS);

    // An event that was opened twice on one kind of core would count its code twice.
    g_autoptr(Recording) recording = perf_builder_open(builder);
    g_assert_cmpuint(recording->events->len, ==, 5);
    g_assert_cmpstr(event_at(recording, 4)->name, ==, "cycles");
    g_assert_cmpuint(event_at(recording, 4)->samples, ==, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++)
        g_assert_cmpint(recording_sample_is_of(recording, sample_at(recording, i), 4), ==, i < 2);
}

static void test_group_members(void)
{
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    perf_builder_event(builder, (struct perf_event_attr){.sample_type = USUAL_FIELDS | PERF_SAMPLE_READ |
                                                                        PERF_SAMPLE_CALLCHAIN,
                                                         .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
                                                         .inherit = 1});
    perf_builder_event(
        builder, (struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS, .sample_type = USUAL_FIELDS});
    const struct {
        int32_t tid;
        uint64_t count;
    } reads[] = {{7, 10}, {7, 10}, {8, 4}, {7, 13}};
    for (size_t i = 0; i < G_N_ELEMENTS(reads); i++) {
        perf_builder_at(builder, i + 1, 0, 7, reads[i].tid);
        perf_builder_sample(builder, i, WORDS(2, i, EVENT_ID(0), reads[i].count, EVENT_ID(1), 1, 0xb0 + i));
    }

    g_autoptr(Recording) recording = perf_builder_open(builder);
    assert_samples(recording, "0 [b0]\n0 [b0]\n1 [b1]\n2 [b2]\n2 [b2]\n3 [b3]\n3 [b3]\n");
    g_assert_cmpuint(event_at(recording, 1)->samples, ==, 3);
    g_assert_true(event_at(recording, 1)->has_callchain);
    g_auto(Sample) sample = {0};
    recording_read_sample(recording, sample_at(recording, 6), &sample);
    g_assert_cmpuint(sample.period, ==, 13 - 10);
}

static Recording *open_branches(uint64_t kinds, Words stack)
{
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    perf_builder_event(builder,
                       (struct perf_event_attr){.sample_type = USUAL_FIELDS | PERF_SAMPLE_BRANCH_STACK,
                                                .branch_sample_type = kinds});
    perf_builder_sample(builder, 0xa1, stack);
    return perf_builder_open(builder);
}

static void test_branches_that_were_not_taken(void)
{
    g_autoptr(Recording) recording = open_branches(
        PERF_SAMPLE_BRANCH_ANY, WORDS(4, 1, 2, WRONG_PATH, 3, 4, CORRECT_PATH, 5, 6, NOT_TAKEN, 7, 8, 0));
    assert_samples(recording, "a1 [] 3>4 7>8\n");
}

// `perf inject --itrace` sets only the bit of the index, and a group's member may set only that of counters.
static void test_bits_that_filter_nothing(void)
{
    g_autoptr(Recording) injected = open_branches(PERF_SAMPLE_BRANCH_HW_INDEX, WORDS(1, UINT64_MAX, 1, 2, 0));
    g_autoptr(Recording) counted = open_branches(BRANCH_COUNTERS, WORDS(1, 1, 2, 0, 5));
    g_autoptr(Recording) calls =
        open_branches(BRANCH_COUNTERS | PERF_SAMPLE_BRANCH_ANY_CALL, WORDS(1, 1, 2, 0, 5));
    assert_samples(injected, "a1 [] 1>2\n");
    assert_samples(counted, "a1 [] 1>2\n");
    g_assert_false(event_at(injected, 0)->branches_filtered);
    g_assert_false(event_at(counted, 0)->branches_filtered);
    g_assert_true(event_at(calls, 0)->branches_filtered);
}

static void test_notnt(void)
{
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    perf_builder_pt_event(builder, UINT64_C(1) << 55, false);
    g_autoptr(Recording) recording = perf_builder_open(builder);
    g_assert_false(recording->pt.has_flow);
    note_count(recording, "no flow, because `notnt`");
}

static void test_kernel_symbols_and_patches(void)
{
    const uint64_t address = UINT64_C(0xffffffffc0001000);
    g_autoptr(PerfBuilder) builder = perf_builder_new();
    perf_builder_event(builder, (struct perf_event_attr){.sample_type = USUAL_FIELDS});
    perf_builder_at(builder, 9, 0, 7, 7);
    perf_builder_record(builder, PERF_RECORD_KSYMBOL, 0,
                        WORDS(address, PAIR(0x40, PERF_RECORD_KSYMBOL_TYPE_BPF)), "bpf_prog");
    perf_builder_record(builder, PERF_RECORD_TEXT_POKE, 0, WORDS(address, PAIR(2 | 2 << 16, 0x10eb9066)),
                        NULL);

    g_autoptr(Recording) recording = perf_builder_open(builder);
    const KernelSymbol *symbol = &g_array_index(recording->kernel_symbols, KernelSymbol, 0);
    g_assert_true(symbol->address == address && symbol->size == 0x40 &&
                  g_str_equal(symbol->name, "bpf_prog"));
    const CodePatch *patch = &g_array_index(recording->patches, CodePatch, 0);
    g_assert_true(patch->time == 9 && patch->address == address && patch->old_size == 2);
    g_assert_true(patch->old_size + patch->new_size == 4 && memcmp(patch->bytes, "\x66\x90\xeb\x10", 4) == 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-events/kinds-of-core", test_kinds_of_core);
    g_test_add_func("/perf-events/group-members", test_group_members);
    g_test_add_func("/perf-events/not-taken", test_branches_that_were_not_taken);
    g_test_add_func("/perf-events/bits-that-filter-nothing", test_bits_that_filter_nothing);
    g_test_add_func("/perf-events/notnt", test_notnt);
    g_test_add_func("/perf-events/kernel-symbols-and-patches", test_kernel_symbols_and_patches);
    return g_test_run();
}
