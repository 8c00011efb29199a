#include "tests/recorder/encoder/perf_events.h"

#include "tests/recorder/encoder/clock.h"
#include "tests/recorder/encoder/options.h"

#define PT_PASS_THROUGH 0x1
#define PT_CYC 0x2
#define PT_MTC 0x200
#define PT_TSC 0x400
#define PT_NO_RETURN_COMPRESSION 0x800
#define PT_BRANCH 0x2000
#define PT_MTC_PERIOD_SHIFT 14
#define NEAR_TAKEN_BRANCHES 0x20c4

bool perf_events_have_cpu(void)
{
    return options.trace != TRACE_THREAD || options.switches != SWITCHES_NONE;
}

uint64_t perf_event_id(Source source, int32_t cpu)
{
    return 100 + source * (uint64_t)options.cpus + (uint64_t)cpu;
}

static uint64_t pt_config(void)
{
    uint64_t config = PT_PASS_THROUGH | PT_BRANCH;
    if (options.timing >= TIMING_TSC)
        config |= PT_TSC;
    if (options.timing >= TIMING_MTC)
        config |= PT_MTC | (uint64_t)options.mtc_period << PT_MTC_PERIOD_SHIFT;
    if (options.timing >= TIMING_CYC)
        config |= PT_CYC;
    return config | (options.no_return_compression ? PT_NO_RETURN_COMPRESSION : 0);
}

static void describe_samples(struct perf_event_attr *attr)
{
    attr->type = PERF_TYPE_RAW;
    attr->config = NEAR_TAKEN_BRANCHES;
    attr->sample_period = (unsigned)options.sample_period;
    attr->precise_ip = 2;
    attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (options_sample_callchains())
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (options_sample_branches()) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
    }
}

static void describe_sideband(struct perf_event_attr *attr)
{
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->context_switch = options.switches != SWITCHES_NONE;
}

PerfEvent perf_event_for(Source source)
{
    PerfEvent event = {.attr = {.size = sizeof event.attr,
                                .sample_period = 1,
                                .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                               PERF_SAMPLE_TIME |
                                               (perf_events_have_cpu() ? PERF_SAMPLE_CPU : 0),
                                .exclude_kernel = 1,
                                .exclude_hv = 1,
                                .sample_id_all = 1}};
    if (source == SOURCE_PT && options.trace != TRACE_NONE) {
        event.name = "intel_pt//u";
        event.attr.type = PT_PMU_TYPE;
        event.attr.config = pt_config();
    } else if (source == SOURCE_SAMPLES && options.samples != SAMPLES_NONE) {
        event.name = "br_inst_retired.near_taken:upp";
        describe_samples(&event.attr);
    } else if (source == SOURCE_SIDEBAND) {
        event.name = "dummy:u";
        describe_sideband(&event.attr);
    }
    return event;
}

GBytes *perf_events_pt_info(void)
{
    static const uint64_t switch_sources[] = {[SWITCHES_TASK] = 2, [SWITCHES_CPU_WIDE] = 3};
    uint64_t words[] = {
        1, // Intel PT
        PT_PMU_TYPE,
        CLOCK_SHIFT,
        CLOCK_MULTIPLIER,
        CLOCK_ZERO,
        true, // those three are valid
        PT_TSC,
        PT_NO_RETURN_COMPRESSION,
        switch_sources[options.switches],
        options.snapshot_size > 0,
        options.trace != TRACE_THREAD, // buffers are per CPU
        PT_MTC,
        0xf << PT_MTC_PERIOD_SHIFT,
        UINT64_C(2) * CLOCK_TICKS_PER_CRYSTAL, // over
        2,
        PT_CYC,
        CLOCK_BUS_RATIO,
        0, // no address filter
    };
    return g_bytes_new(words, sizeof words);
}
