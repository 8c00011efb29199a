// The less common columns of `perf script`, with the spacing that perf 6.1 and 6.12 give them.
#include "tests/support/recording_checks.h"

#define TASK "            shop       7/8       [003] "
#define TIME "    12.500000: "
#define EVENT "       211 cycles:u: "
#define IP "           4000a1"
#define ENTRY " 0x10/0x20/P/-/-/0//- "
#define CHAIN "\n\t          4000a1\n\t          4000b1\n"
#define MAP_LINE "PERF_RECORD_MMAP2 7/7: [0x555000(0x1000) @ 0x2000 08:01 100 0]: r-xp /opt/app\n"

static Recording *open_text(const char *text)
{
    g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
    return open_bytes(content);
}

// Reads the lines twice over, so that one sample must also end in the right place.
static void assert_sample(const char *lines, const char *expected)
{
    g_test_message("%s", lines);
    g_autofree char *text = g_strconcat(lines, lines, NULL), *both = g_strconcat(expected, expected, NULL);
    g_autoptr(Recording) recording = open_text(text);
    assert_samples(recording, both);
    g_assert_cmpuint(notes_length(recording->notes), ==, 0);

    const SampleRef *ref = &g_array_index(recording->samples, SampleRef, 1);
    g_assert_cmpint(ref->tid, ==, 8);
    g_assert_cmpstr(g_array_index(recording->events, Event, ref->event).name, ==, "cycles:u");
    g_assert_cmpstr(g_array_index(recording->changes, TaskChange, 0).name, ==, "shop");
}

static void test_columns_with_branches(void)
{
    static const char *const texts[] = {
        TASK "U     2025-01-02 03:04:05.678901 " TIME EVENT IP ENTRY "\n",
        "            shop       8 U     " EVENT IP ENTRY "\n",
        "VM: 1234 VCPU:001 " TASK TIME EVENT IP ENTRY "\n",
        TASK TIME EVENT
        "    7ffd12345678        68100142 |OP LOAD|LVL L1 or L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A"
        "              31               4 /user.slice" IP ENTRY "\n",
        TASK TIME EVENT IP " f+0x1 (/a+0xa1) 0x10 (/a (deleted)+0x10)/0x20 ([unknown])/P/-/-/0//- \n",
        TASK TIME EVENT IP " f\n  shop.c:12" ENTRY "\n|12       return 1;\n",
        TASK TIME EVENT IP "\n  shop[10a1]" ENTRY "\n",
        TASK TIME EVENT IP " ABI:2    AX:0x1    R8:0xdead " ENTRY
                           " ilen: 1 insn: c3        1234a000 4K 2M \t IPC: 0.50 (1/2) \n",
        TASK TIME EVENT IP ENTRY
        "\n\tf+1:\n\t00000000004000a1\tinsn: c3 \t# PRED 1 cycles [1]\n\t... not reaching sample ...\n\n",
        "# Branch counter abbr list:\n# cycles = A\n" TASK TIME EVENT IP ENTRY "\n" TASK TIME
        "\tmetric:    0.50  insn per cycle\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_sample(texts[i], "4000a1 [] 10>20\n");
}

static void test_columns_with_chains(void)
{
    assert_sample(TASK TIME EVENT "    7ffd12345678" CHAIN ENTRY "\n", "4000a1 [4000a1 4000b1] 10>20\n");
    assert_sample(TASK TIME EVENT CHAIN " ABI:2    AX:0x1 " ENTRY "\n", "4000a1 [4000a1 4000b1] 10>20\n");
    assert_sample(TASK TIME EVENT
                  "\n\t          4000a1\n  shop.c:3 (inlined)\n\t          4000b1\n  ??:0\n" ENTRY "\n",
                  "4000a1 [4000a1 4000b1] 10>20\n");

    static const char *const trailers[] = {"        1234a000", " 4K", " ilen: 1 insn: c3",
                                           " ABI:2    AX:0x1 "};
    for (size_t i = 0; i < G_N_ELEMENTS(trailers); i++) {
        g_autofree char *text = g_strconcat(TASK TIME EVENT CHAIN, trailers[i], "\n", NULL);
        assert_sample(text, "4000a1 [4000a1 4000b1]\n");
    }
}

static void test_addresses_around_the_ip(void)
{
    assert_sample(TASK TIME EVENT "    7ffd12345678" IP "        1234a000\n", "4000a1 []\n");
}

static void test_branches_that_were_not_taken(void)
{
    g_autoptr(Recording) recording =
        open_text(" a1 0x1/0x2/P/-/-/3/RET/NON_SPEC_CORRECT_PATH 0x3/0x4/P/-/-/4/COND/SPEC_WRONG_PATH"
                  " 0x5/0x6/PN/-/-/5/COND/- 0x7/0x8/M/-/-/6/COND/SPEC_CORRECT_PATH\n");
    assert_samples(recording, "a1 [] 1>2 7>8\n");
    g_auto(Sample) sample = {0};
    recording_read_sample(recording, &g_array_index(recording->samples, SampleRef, 0), &sample);
    g_assert_cmpuint(sample.branches[0].cycles, ==, 3 + 4 + 5);
}

static void test_branch_offsets(void)
{
    g_autoptr(Recording) recording =
        open_text(MAP_LINE "7/7            555010 0x2010 (/opt/app)/0x2020 (/opt/app)/P/-/-/0\n");
    assert_samples(recording, "555010 [] 555010>555020\n");
}

static void test_build_ids(void)
{
    g_autoptr(Recording) alone = open_text("2\n\taabbccdd:0x30\n aabbccdd:0x10/aabbccdd:0x20\n");
    assert_samples(alone, "30 [30] 10>20\n");

    // The same address in two libraries and in the main program is three places.
    g_autoptr(Recording) mixed = open_text(" 0x10/aabbccdd:0x10/P/-/-/0 11223344:0x10/0x10/P/-/-/0\n");
    assert_samples(mixed, "0 [] 10>1000000000010 1010000000010>10\n");
    g_assert_cmpuint(g_array_index(mixed->events, Event, 0).branch_entries, ==, 2);
    const TaskChange *second = &g_array_index(mixed->changes, TaskChange, 1);
    g_assert_true(second->is_by_build_id && second->start == 0x1010000000000);
    g_assert_true(second->build_id.size == 4 && memcmp(second->build_id.bytes, "\x11\x22\x33\x44", 4) == 0);

    g_autoptr(Recording) mapped = open_text(MAP_LINE " aabbccdd:0x555010/11223344:0x20\n");
    assert_samples(mapped, "0 [] 555010>20\n");
}

static void test_text_that_cannot_serve(void)
{
    const char *branches =
        TASK TIME "         1 branches:u:   call             4000a1 f (/a) =>           4000b1 g (/a)\n";
    g_autoptr(GBytes) content = g_bytes_new(branches, strlen(branches));
    assert_refused(content, "Intel PT.*give the perf.data");

    g_autoptr(Recording) named = open_text(TASK TIME EVENT IP " f+0x1/g+0x0/P/-/-/0//- \n" TASK TIME EVENT IP
                                                              " f+0x1/g+0x0/P/-/-/0//- \n");
    g_assert_cmpuint(note_count(named, "brstacksym"), ==, 2);
    assert_samples(named, "4000a1 []\n4000a1 []\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-columns/with-branches", test_columns_with_branches);
    g_test_add_func("/perf-columns/with-chains", test_columns_with_chains);
    g_test_add_func("/perf-columns/around-the-ip", test_addresses_around_the_ip);
    g_test_add_func("/perf-columns/not-taken", test_branches_that_were_not_taken);
    g_test_add_func("/perf-columns/branch-offsets", test_branch_offsets);
    g_test_add_func("/perf-columns/build-ids", test_build_ids);
    g_test_add_func("/perf-columns/cannot-serve", test_text_that_cannot_serve);
    return g_test_run();
}
