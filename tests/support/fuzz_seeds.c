#include "tests/support/fuzz_seeds.h"

#include "tests/support/perf_builder.h"

#define ADD(seeds, literal) g_ptr_array_add(seeds, g_bytes_new_static(literal, sizeof(literal) - 1))

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define PSB_END "\x02\x23"

static void add_sideband(PerfBuilder *builder)
{
    perf_builder_at(builder, 10, 0, 7, 7);
    perf_builder_record(builder, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, WORDS(PAIR(7, 7)), "shop");
    perf_builder_record(builder, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID,
                        WORDS(PAIR(7, 7), 0x1000, 0x1000, 0, PAIR(20, 1), 2, 3, PAIR(5, 2)), "shop");
    perf_builder_record(builder, PERF_RECORD_FORK, 0, WORDS(PAIR(7, 7), PAIR(8, 7), 10), NULL);
    perf_builder_record(builder, PERF_RECORD_ITRACE_START, 0, WORDS(PAIR(7, 7)), NULL);
    builder->time = 20;
    perf_builder_record(builder, PERF_RECORD_AUX, 0, WORDS(0, 8, PERF_AUX_FLAG_TRUNCATED), NULL);
    perf_builder_record(builder, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT, WORDS(PAIR(7, 8)),
                        NULL);
    perf_builder_at(builder, 30, 0, 7, 8);
    perf_builder_record(builder, PERF_RECORD_SWITCH, 0, NO_WORDS, NULL);
    perf_builder_record(builder, PERF_RECORD_EXIT, 0, WORDS(PAIR(7, 7), PAIR(8, 7), 30), NULL);
}

void fuzz_seed_perf_data(GPtrArray *seeds)
{
    static const char trace[] = "abc" PSB PSB_END "def" PSB PSB_END;
    for (int form = 0; form < 4; form++) {
        g_autoptr(PerfBuilder) builder = perf_builder_new();
        builder->big_endian = form == 3;
        perf_builder_pt_event(builder, 0x300e601, form == 1);
        uint64_t fields =
            PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_AUX;
        perf_builder_event(builder, (struct perf_event_attr){.sample_type = USUAL_FIELDS | fields});
        add_sideband(builder);
        builder->event = 1;
        uint64_t psb_half = 0x8202820282028202;
        perf_builder_sample(
            builder, 0x1000,
            WORDS(5, 2, 0x1000, 0x1010, 1, 0x1020, 0x1000, 2, 24, psb_half, psb_half, 0x2302));
        if (form == 2)
            perf_builder_compress(builder, 200, true);
        for (size_t offset = 0; form < 2 && offset < 2 * sizeof trace; offset += sizeof trace)
            perf_builder_trace(builder, 0, 7, offset, trace, sizeof trace);
        perf_builder_string_feature(builder, 9, "GenuineIntel,6,85,4");
        perf_builder_feature(builder, 2, WORDS(PAIR(0, 48 << 16), 1, 2, 3, 4), "shop");
        perf_builder_feature(builder, 12, WORDS(PAIR(1, 0), PAIR(0, 8)), "cycles");
        perf_builder_feature(builder, 17, WORDS(PAIR(1, 0), PAIR(0, 2)), NULL);
        g_ptr_array_add(seeds, perf_builder_file(builder));
        g_ptr_array_add(seeds, perf_builder_pipe(builder));
    }
}

void fuzz_seed_text(GPtrArray *seeds)
{
    ADD(seeds, "PERF_RECORD_MMAP 7/7: [0x1000(0x1000) @ 0]: x /a\n3\n\t  1010\n\t  1020\n 0x1/0x2/P/-/-/4  "
               "0x3/0x4\n");
    ADD(seeds, "# comment\n            1010\n   42             1010 0x1/0x2/M/X/A/4/  0x3/0x4/P/-/-/0");
    ADD(seeds, "a b 7 [001] 1.5: PERF_RECORD_MMAP2 7/7: [0x5000(0x1000) @ 0x1000 <0a0b>]: r-xp /a\n"
               "a b 7 [001] 1.6: PERF_RECORD_COMM exec: a b:7/7\n"
               "a b 7 [001] 1.7: PERF_RECORD_FORK(7:8):(7:7)\n"
               "a b 8 [001] 1.8: PERF_RECORD_SWITCH_CPU_WIDE OUT preempt\n"
               "a b 7/8 [001] 1.9: 211 cycles:u: \n\t1010 f (inlined)\n\t1010 g(int) (/a)\n "
               "0x1(/a)/0x2(/a)/P/-/-/0/\n");
}

void fuzz_seed_bundle(GPtrArray *seeds)
{
#define KIND                                                                                                 \
    "{\"type\":\"intel-pt\",\"cpuInfo\":{\"vendor\":\"GenuineIntel\",\"family\":6,\"model\":79,"             \
    "\"stepping\":1},"
    ADD(seeds, KIND
        "\"processes\":[{\"pid\":7,\"threads\":[{\"tid\":8,\"iptTrace\":\"a.pt\"}],\"modules\":"
        "[{\"systemPath\":\"a\",\"file\":\"b\",\"loadAddress\":\"0x1000\",\"uuid\":\"0102-030405\"}]}]}");
    ADD(seeds,
        KIND "\"cpus\":[{\"id\":1,\"iptTrace\":\"a.pt\",\"contextSwitchTrace\":\"switches\"}],\"kernel\":"
             "{\"file\":\"k\"},\"tscPerfZeroConversion\":{\"timeMult\":1,\"timeShift\":0,\"timeZero\":0}}\0"
             "\x0f\0\0\0\0\0\x20\0\0\0\0\0\0\0\0\0\x07\0\0\0\x08\0\0\0\x09\0\0\0\0\0\0\0");
}

void fuzz_seed_probes(GPtrArray *seeds)
{
#define DESCRIPTORS                                                                                          \
    "\x24"                                                                                                   \
    "GUID-ONE"                                                                                               \
    "checksum\x01"                                                                                           \
    "f"                                                                                                      \
    "GUID-TWO"                                                                                               \
    "checksum\x01"                                                                                           \
    "g"
    ADD(seeds, DESCRIPTORS "GUID-ONE\x02\x01"
                           "\x01\x00\x00\x10\0\0\0\0\0\0"
                           "\x02\xc2\x04\x03"
                           "\x02GUID-TWO\x01\x00"
                           "\x01\x80\x7e");
    ADD(seeds, DESCRIPTORS "GUID-ONE\x02\x00"
                           "\x00\x20GUID-TWO"
                           "\x01\x80\x02");
}

void fuzz_seed_flow(GPtrArray *seeds)
{
    // 00: call 10; jne 00; call *rax; syscall; jmp 00   10: ptwrite eax; je 17; nop; ret
    static const uint8_t code[FLOW_CODE_SIZE] = {0xe8, 0x0b, 0,    0,    0,    0x75, 0xf9, 0xff,
                                                 0xd0, 0x0f, 0x05, 0xeb, 0xf3, 0x90, 0x90, 0x90,
                                                 0xf3, 0x0f, 0xae, 0xe0, 0x74, 0x01, 0x90, 0xc3};
#define TSC(low)                                                                                             \
    "\x19" low "\0\0\0\0\0\0"                                                                                \
    "\x02\x73\0\0\0\0\0"
#define MODE_64 "\x99\x01"
#define PTW                                                                                                  \
    "\x02\x12"                                                                                               \
    "abcd"
    static const char packets[] =
        PSB TSC("\x10") MODE_64 PSB_END "\x51\x00\x10\0\0" // enable at 00
        PTW "\x1e"
                                        "\x59\x01" PTW "\x14"
                                        "\x2d\x10\x10" // two rounds, and the indirect call
        PTW "\x0e"
                                        "\x01" // back to the system call, and disable
        TSC("\x70") "\x31\x0b\x10"
                    "\x0b"
                    "\x3d\x00\x10\x01" // enable in the other thread, and an interrupt
                    "\x31\x00\x10"
                    "\x02\xf3"
                    "\x5d\x14\x10\0\0"
                    "\x06" // overflow
        PSB TSC("\x90") MODE_64 "\x5d\x17\x10\0\0" PSB_END "\x2d\x05\x10"
                                "\x99\x21\x3d\x05\x10"
                                "\x06\x01";
    for (unsigned mode = 0; mode <= FLOW_ERRATA; mode = mode ? 2 * mode : 1) {
        GByteArray *seed = g_byte_array_append(g_byte_array_new(), &(uint8_t){(uint8_t)mode}, 1);
        g_byte_array_append(seed, code, sizeof code);
        g_byte_array_append(seed, (const uint8_t *)packets, sizeof packets - 1);
        g_ptr_array_add(seeds, g_byte_array_free_to_bytes(seed));
    }
}
