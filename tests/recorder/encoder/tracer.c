#include "tests/recorder/encoder/tracer.h"

#include "tests/recorder/encoder/clock.h"
#include "tests/recorder/encoder/options.h"
#include "tests/recorder/encoder/packets.h"

#include <linux/perf_event.h>

#define RETURN_STACK_DEPTH 64
#define MTCS_BEFORE_SLEEP 64 // an idle CPU soon powers down, and wakes with a TSC packet
#define OVERFLOW_TICKS 300

typedef enum {
    STATE_STOPPED, // not started yet, or the buffer was full. It starts at a switch.
    STATE_TRACING,
    STATE_OVERFLOWED,
} TracerState;

struct Tracer {
    AuxArea area;
    Packets packets;
    TracerState state;
    Origin thread; // the one on the CPU
    uint64_t time, next_mtc;
    uint64_t next_overflow, overflow_end;
    uint64_t instructions, next_truncation; // a count of instructions, since only they fill the buffer
    uint64_t next_psb;                      // an offset in the trace
    bool needs_mode;
    uint64_t returns[RETURN_STACK_DEPTH]; // a ring
    unsigned return_top, return_count;
};

Tracer *tracer_new(int32_t tid, int32_t cpu)
{
    Tracer *tracer = g_new0(Tracer, 1);
    tracer->area = aux_area_new(tid, cpu);
    tracer->packets.bytes = tracer->area.bytes;
    return tracer;
}

void tracer_free(Tracer *tracer)
{
    if (tracer)
        aux_area_close(&tracer->area, tracer->time);
    g_free(tracer);
}

static uint64_t mtc_interval(void)
{
    return (uint64_t)CLOCK_TICKS_PER_CRYSTAL << options.mtc_period;
}

static uint64_t time_of_next(const Tracer *tracer, int period)
{
    return period ? tracer->time + options_vary(period) : UINT64_MAX;
}

static void skip_to(Tracer *tracer, uint64_t time)
{
    tracer->time = tracer->packets.time = tracer->packets.cycles_time = time;
    tracer->next_mtc =
        options.timing >= TIMING_MTC ? (time / mtc_interval() + 1) * mtc_interval() : UINT64_MAX;
}

static void advance_to(Tracer *tracer, uint64_t time)
{
    for (; tracer->next_mtc <= time; tracer->next_mtc += mtc_interval()) {
        tracer->packets.time = tracer->next_mtc;
        if (tracer->state == STATE_TRACING)
            packets_mtc(&tracer->packets);
    }
    tracer->time = tracer->packets.time = time;
}

static bool psb_is_due(const Tracer *tracer)
{
    return aux_area_head(&tracer->area) >= tracer->next_psb;
}

// `address` is 0 in the kernel.
static void synchronise(Tracer *tracer, uint64_t address)
{
    packets_psb(&tracer->packets);
    packets_full_time(&tracer->packets);
    packets_mode(&tracer->packets);
    if (address)
        packets_address(&tracer->packets, PACKET_FUP, address);
    packets_psb_end(&tracer->packets);
    tracer->next_psb = aux_area_head(&tracer->area) + (uint64_t)options.psb_period;
    tracer->return_count = 0;
}

static void start(Tracer *tracer)
{
    int32_t task[] = {tracer->thread.pid, tracer->thread.tid};
    if (aux_area_head(&tracer->area) == 0)
        perf_file_add_record(SOURCE_PT, PERF_RECORD_ITRACE_START, 0, task, sizeof task, tracer->thread);
    tracer->state = STATE_TRACING;
    tracer->next_overflow = time_of_next(tracer, options.overflow_period);
    tracer->next_truncation = UINT64_MAX;
    if (options.truncation_period)
        tracer->next_truncation = tracer->instructions + options_vary(options.truncation_period);
    synchronise(tracer, 0);
}

static void end_overflow(Tracer *tracer)
{
    tracer->state = STATE_TRACING;
    tracer->return_count = 0;
    tracer->next_overflow = time_of_next(tracer, options.overflow_period);
}

static void enter_kernel(Tracer *tracer)
{
    if (tracer->state == STATE_TRACING)
        packets_disable(&tracer->packets);
    else if (tracer->state == STATE_OVERFLOWED)
        end_overflow(tracer);
}

void tracer_switch_in(Tracer *tracer, Origin origin)
{
    tracer->thread = origin;
    if (tracer->state != STATE_STOPPED && options.trace == TRACE_SYSTEM &&
        origin.time - tracer->time < MTCS_BEFORE_SLEEP * mtc_interval())
        return;
    skip_to(tracer, origin.time);
    if (tracer->state == STATE_STOPPED) {
        start(tracer);
    } else {
        packets_full_time(&tracer->packets);
        tracer->packets.has_last_ip = false;
    }
    tracer->needs_mode = true;
}

void tracer_switch_out(Tracer *tracer, Origin origin)
{
    advance_to(tracer, origin.time);
    if (options.trace != TRACE_SYSTEM)
        aux_area_report(&tracer->area, origin);
}

void tracer_enter_user(Tracer *tracer, uint64_t address, uint64_t time)
{
    advance_to(tracer, time);
    if (tracer->state == STATE_STOPPED)
        return;
    if (psb_is_due(tracer))
        synchronise(tracer, 0);
    if (tracer->needs_mode)
        packets_mode(&tracer->packets);
    packets_address(&tracer->packets, PACKET_TIP_PGE, address);
    tracer->needs_mode = false;
    tracer->return_count = 0;
}

void tracer_interrupt(Tracer *tracer, uint64_t next_address)
{
    if (tracer->state == STATE_TRACING)
        packets_address(&tracer->packets, PACKET_FUP, next_address);
    enter_kernel(tracer);
}

bool tracer_run(Tracer *tracer, const Instruction *first, uint32_t count, uint32_t copy, uint64_t time)
{
    aux_area_poll(&tracer->area, time);
    if (tracer->state == STATE_OVERFLOWED && time >= tracer->overflow_end) {
        end_overflow(tracer);
        packets_address(&tracer->packets, PACKET_FUP, instruction_address(first, copy));
    } else if (tracer->state == STATE_TRACING && psb_is_due(tracer)) {
        uint32_t index = (uint32_t)g_random_int_range(0, (int32_t)count);
        advance_to(tracer, time + index);
        synchronise(tracer, instruction_address(&first[index], copy));
    }
    advance_to(tracer, time + count);
    tracer->instructions += count;
    return tracer->state == STATE_TRACING;
}

bool tracer_is_tracing(const Tracer *tracer)
{
    return tracer->state == STATE_TRACING;
}

static void push_return(Tracer *tracer, uint64_t address)
{
    tracer->returns[++tracer->return_top % RETURN_STACK_DEPTH] = address;
    tracer->return_count = MIN(tracer->return_count + 1, RETURN_STACK_DEPTH);
}

// Decoders differ on whether a return that is spelt out pops their stack, so no older call is relied on.
static void trace_return(Tracer *tracer, uint64_t target)
{
    if (!options.no_return_compression && tracer->return_count &&
        tracer->returns[tracer->return_top-- % RETURN_STACK_DEPTH] == target) {
        tracer->return_count--;
        packets_outcome(&tracer->packets, true);
    } else {
        tracer->return_count = 0;
        packets_address(&tracer->packets, PACKET_TIP, target);
    }
}

// Called right after a branch's packet, where it is clear which instructions the trace proves.
static void lose_trace_if_due(Tracer *tracer)
{
    if (tracer->instructions >= tracer->next_truncation) {
        packets_flush(&tracer->packets);
        tracer->thread.time = tracer->time;
        aux_area_truncate(&tracer->area, tracer->thread);
        tracer->state = STATE_STOPPED;
    } else if (tracer->time >= tracer->next_overflow) {
        packets_overflow(&tracer->packets);
        tracer->overflow_end = time_of_next(tracer, OVERFLOW_TICKS);
        tracer->state = STATE_OVERFLOWED;
    }
}

void tracer_branch(Tracer *tracer, InstructionClass class, uint64_t next_address, uint64_t target)
{
    if (class == CLASS_SYSCALL)
        enter_kernel(tracer);
    if (tracer->state != STATE_TRACING)
        return;
    if (class == CLASS_INDIRECT_CALL || (class == CLASS_CALL && target != next_address))
        push_return(tracer, next_address);
    if (class == CLASS_CONDITIONAL)
        packets_outcome(&tracer->packets, target != next_address);
    else if (class == CLASS_INDIRECT_CALL || class == CLASS_INDIRECT_JUMP)
        packets_indirect_target(&tracer->packets, target);
    else if (class == CLASS_RETURN)
        trace_return(tracer, target);
    else
        return;
    lose_trace_if_due(tracer);
}
