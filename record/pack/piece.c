#include "record/pack/piece.h"

#include "record/log/log.h"
#include "record/pack/branches.h"

enum {
    PSB_PERIOD = 16 << 10, // perf's default. ptview decodes that much to show any one instruction
    LOG_TSC_BITS = 56,
    LOG_ADDRESS_BITS = 48,
};

typedef struct {
    PacketWriter writer;
    const uint8_t *next_sync; // where the next PSB is due
    const uint8_t *log;
    const Mark *mark, *marks_end;
    TscScale scale;
    const uint8_t *stack_load; // a LogStackLoad that waits for its time, or NULL
    PackedPiece piece;         // its `end` is the state so far
} Packer;

// The marks between two readings of the clock, taken together.
typedef struct {
    bool exists;
    uint64_t from, to;
} Absence;

static LogEvent event_at(const uint8_t *log)
{
    LogEvent event;
    memcpy(&event, log, sizeof event);
    event.value &= (UINT64_C(1) << LOG_ADDRESS_BITS) - 1;
    return event;
}

static uint64_t number_at(const uint8_t *log, unsigned bits)
{
    uint64_t number;
    memcpy(&number, log, sizeof number);
    return number & ((UINT64_C(1) << bits) - 1);
}

// The log tells how long the thread was off the CPU before the reading at `tsc`, but not just when.
static Absence take_logged_absence(Packer *packer, uint64_t tsc)
{
    const PackState *state = &packer->piece.end;
    uint64_t ticks = tsc_ticks(packer->scale, event_at(packer->log).value);
    packer->log += sizeof(LogEvent);
    if (tsc <= state->tsc + 2)
        return (Absence){0};

    // It lies strictly between the readings, so that each belongs to an execution.
    Absence absence = {.exists = true, .to = tsc - 1};
    absence.from = absence.to - MIN(ticks, absence.to - state->tsc - 1);
    bool was_running = state->is_on && !state->is_paused;
    Mark marks[] = {
        {.tsc = absence.from, .turn = was_running ? TURN_IS_PREEMPTED : TURN_BLOCKS},
        {.tsc = absence.to, .turn = TURN_BEGINS},
    };
    g_array_append_vals(packer->piece.marks, marks, G_N_ELEMENTS(marks));
    return absence;
}

// Call this just after the record that holds the reading.
static Absence take_absence(Packer *packer, uint64_t tsc)
{
    Absence absence = {0};
    if (packer->log[0] == LOG_EVENT && packer->log[1] == LOG_OFF_CPU)
        absence = take_logged_absence(packer, tsc);

    for (; packer->mark < packer->marks_end && packer->mark->tsc <= tsc; packer->mark++) {
        if (!absence.exists)
            absence = (Absence){.exists = true, .from = packer->mark->tsc};
        absence.to = MAX(absence.to, packer->mark->tsc);
    }
    return absence;
}

static void time_stack_load(Packer *packer)
{
    LogStackLoad load;
    memcpy(&load, packer->stack_load, sizeof load);
    StackLoadRecord record = {.time = packer->writer.tsc, .from = load.from, .to = load.to};
    g_array_append_val(packer->piece.stack_loads, record);
    packer->stack_load = NULL;
}

// The thread has run up to the instruction at `address`, and the clock says `tsc`. If it was preempted since
// the reading before, this is the first place since then whose address is known.
static void arrive(Packer *packer, uint64_t tsc, uint64_t address)
{
    PacketWriter *writer = &packer->writer;
    Absence absence = take_absence(packer, tsc);
    if (absence.exists) {
        packets_time(writer, absence.from - 1);
        packets_interrupt(writer, address);
        packets_enable(writer, absence.to, address);
    }
    packets_time(writer, tsc);
    packer->piece.end.tsc = writer->tsc;
    if (packer->stack_load)
        time_stack_load(packer);
}

static void sync_if_due(Packer *packer, uint64_t address)
{
    if (packer->writer.at < packer->next_sync)
        return;
    packets_sync(&packer->writer, address);
    packer->next_sync = packer->writer.at + PSB_PERIOD;
}

static void take_time(Packer *packer)
{
    uint64_t high_bits = packer->writer.tsc >> LOG_TSC_BITS << LOG_TSC_BITS;
    uint64_t tsc = high_bits | number_at(packer->log + 1, LOG_TSC_BITS);
    uint64_t address = number_at(packer->log + 1 + LOG_TSC_BITS / 8, LOG_ADDRESS_BITS);
    packer->log += LOG_TIME_SIZE;

    arrive(packer, tsc, address);
    sync_if_due(packer, address);
}

// A pause leaves no more in the trace than a step in time, unless something happened in it.
static void take_start(Packer *packer, LogEvent event)
{
    PacketWriter *writer = &packer->writer;
    PackState *state = &packer->piece.end;
    bool was_absent = take_absence(packer, event.tsc).exists;
    if (state->is_paused && event.tsc > state->tsc)
        g_array_append_vals(packer->piece.pauses, &(PauseRecord){state->tsc, event.tsc}, 1);

    if (state->is_on && !was_absent && state->address == event.value) {
        packets_time(writer, event.tsc);
        sync_if_due(packer, event.value);
    } else {
        if (state->is_on)
            packets_interrupt(writer, state->address);
        else
            sync_if_due(packer, 0);
        packets_enable(writer, event.tsc, event.value);
    }
    *state = (PackState){.tsc = writer->tsc, .is_on = true};
}

// The address of the `syscall` is not in the log, so a preemption just before it counts as within the call.
static void take_system_call(Packer *packer, LogEvent event)
{
    Absence absence = take_absence(packer, event.tsc);
    packets_time(&packer->writer, absence.exists ? absence.from - 1 : event.tsc);
    packets_disable(&packer->writer);
    packer->piece.end = (PackState){.tsc = MAX(event.tsc, packer->writer.tsc)};
}

static void take_interrupt(Packer *packer, LogEvent event)
{
    arrive(packer, event.tsc, event.value);
    packets_interrupt(&packer->writer, event.value);
    packer->piece.end.is_on = false;
}

static void take_pause(Packer *packer, LogEvent event)
{
    arrive(packer, event.tsc, event.value);
    packer->piece.end.address = event.value;
    packer->piece.end.is_paused = true;
}

static void take_transaction(Packer *packer, LogEvent event)
{
    arrive(packer, event.tsc, event.value);
    packets_transaction(&packer->writer, event.kind == LOG_ABORT, event.value);
}

// While the thread is not in its own code, an event can only begin a pause or end one.
static void take_event_while_stopped(Packer *packer, LogEvent event)
{
    PackState *state = &packer->piece.end;
    if (event.kind == LOG_START) {
        take_start(packer, event);
        return;
    }

    if (take_absence(packer, event.tsc).exists && state->is_on) {
        packets_interrupt(&packer->writer, state->address);
        state->is_on = false;
    }
    if (event.kind == LOG_PAUSE && !state->is_paused)
        *state = (PackState){.tsc = MAX(state->tsc, event.tsc), .is_paused = true};
}

static bool is_running(const Packer *packer)
{
    return packer->piece.end.is_on && !packer->piece.end.is_paused;
}

// False at the end of the log, and at a record that cannot stand where it does.
static bool take_record(Packer *packer)
{
    if (*packer->log == LOG_TIME && is_running(packer)) {
        take_time(packer);
        return true;
    }
    if (*packer->log == LOG_STACK_LOAD && is_running(packer)) {
        packer->stack_load = packer->log;
        packer->log += sizeof(LogStackLoad);
        return true;
    }
    if (*packer->log != LOG_EVENT)
        return false;

    LogEvent event = event_at(packer->log);
    packer->log += sizeof event;
    if (!is_running(packer))
        take_event_while_stopped(packer, event);
    else if (event.kind == LOG_SYSCALL)
        take_system_call(packer, event);
    else if (event.kind == LOG_INTERRUPT)
        take_interrupt(packer, event);
    else if (event.kind == LOG_PAUSE)
        take_pause(packer, event);
    else if (event.kind == LOG_TRANSACTION || event.kind == LOG_ABORT)
        take_transaction(packer, event);
    else
        return event.kind == LOG_OFF_CPU;
    return true;
}

// The packets for the first start depend on the piece before, so they are left to the stream.
static bool take_first_start(Packer *packer, const uint8_t *end)
{
    while (packer->log < end && *packer->log == LOG_EVENT) {
        LogEvent event = event_at(packer->log);
        packer->log += sizeof event;
        take_absence(packer, event.tsc);
        if (event.kind != LOG_START)
            continue;

        packer->piece.start = (PackState){.tsc = event.tsc, .address = event.value, .is_on = true};
        packer->piece.end = packer->piece.start;
        packer->writer.tsc = event.tsc;
        packer->writer.last_ip = event.value;
        return true;
    }
    return false;
}

PackedPiece piece_pack(const PieceSource *source, uint8_t *buffer)
{
    Packer packer = {
        .writer = {.at = buffer},
        .next_sync = buffer + PSB_PERIOD,
        .log = source->log,
        .mark = source->marks,
        .marks_end = source->mark_count ? source->marks + source->mark_count : source->marks,
        .scale = source->scale,
        .piece = {.packets = buffer,
                  .pauses = g_array_new(false, false, sizeof(PauseRecord)),
                  .stack_loads = g_array_new(false, false, sizeof(StackLoadRecord)),
                  .marks = g_array_new(false, false, sizeof(Mark))},
    };
    BranchPacker *pack_branches = branches_packer();
    const uint8_t *end = source->log + source->size;

    for (bool goes_on = take_first_start(&packer, end); goes_on;) {
        if (is_running(&packer))
            packer.log = pack_branches(&packer.writer, packer.log, end);
        goes_on = packer.log < end && take_record(&packer);
    }

    packer.piece.log_size = (size_t)(packer.log - source->log);
    packer.piece.size = (size_t)(packer.writer.at - buffer);
    return packer.piece;
}

void piece_clear(PackedPiece *piece)
{
    g_clear_pointer(&piece->pauses, g_array_unref);
    g_clear_pointer(&piece->stack_loads, g_array_unref);
    g_clear_pointer(&piece->marks, g_array_unref);
}

uint64_t piece_start_time(const uint8_t *log)
{
    return *log == LOG_EVENT ? event_at(log).tsc : 0;
}
