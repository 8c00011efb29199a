// Holds the flow decoder to libipt's pt_insn_next: on made-up programs, on recorded runs, and on damaged
// trace.
#include "model/open/open.h"
#include "model/pt/trace.h"
#include "model/pt/walk.h"
#include "tests/support/flow_memo_check.h"
#include "tests/support/perf_builder.h"
#include "tests/support/pt_writer.h"
#include "tests/support/recorded.h"

#include <glib/gstdio.h>
#include <inttypes.h>

#define BASE                                                                                                 \
    UINT64_C(0x7f12345ff000) // the code crosses a 64 KiB border, so addresses compress in several ways

enum {
    SLOT_SIZE = 8, // each instruction, with the padding after it
    SLOTS = 1024,
    RUN_LENGTH = 6000,
    CPU_STACK_SIZE = 64,
};

typedef enum {
    PLAIN,
    CONDITIONAL,
    JUMP,
    CALL,
    INDIRECT_JUMP,
    INDIRECT_CALL,
    RETURN,
    SYSTEM_CALL
} Operation;

// A made-up program and a CPU that runs it, taking random turns.
typedef struct {
    GRand *random;
    uint8_t code[SLOTS * SLOT_SIZE];
    Operation operations[SLOTS];
    unsigned targets[SLOTS];

    PtWriter writer;
    GArray *truth;
    GArray *stack; // the slots to return to, as far as the CPU remembers them
    uint64_t bits;
    unsigned bit_count, bit_limit;
    GArray *deferred;
} Machine;

static unsigned pick(Machine *machine, unsigned limit)
{
    return (unsigned)g_rand_int_range(machine->random, 0, (gint32)limit);
}

static uint64_t slot_address(unsigned slot)
{
    return BASE + (uint64_t)slot * SLOT_SIZE;
}

// Prefixes that change nothing stretch every instruction to the size of a slot.
static void make_up_program(Machine *machine)
{
    static const struct {
        const char *opcode;
        bool is_direct;
    } forms[] = {{"\x90", false},     {"\x0f\x85", true},  {"\xe9", true},  {"\xe8", true},
                 {"\xff\xe0", false}, {"\xff\xd0", false}, {"\xc3", false}, {"\x0f\x05", false}};
    static const Operation mix[] = {PLAIN,  PLAIN,       PLAIN,       PLAIN,         PLAIN,
                                    PLAIN,  CONDITIONAL, CONDITIONAL, CONDITIONAL,   CONDITIONAL,
                                    JUMP,   CALL,        CALL,        INDIRECT_JUMP, INDIRECT_CALL,
                                    RETURN, RETURN,      RETURN,      SYSTEM_CALL};
    memset(machine->code, 0x2e, sizeof machine->code);
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        Operation operation = slot + 2 >= SLOTS ? INDIRECT_JUMP : mix[pick(machine, G_N_ELEMENTS(mix))];
        // Only a branch that leaves a mark in the trace may go back, or a loop could pass unseen.
        unsigned target = operation == CONDITIONAL || slot + 2 >= SLOTS
                              ? pick(machine, SLOTS)
                              : slot + 2 + pick(machine, SLOTS - slot - 2);
        int32_t displacement = ((int32_t)target - (int32_t)slot - 1) * SLOT_SIZE;
        uint8_t *end = machine->code + (size_t)(slot + 1) * SLOT_SIZE;
        if (forms[operation].is_direct)
            memcpy(end -= sizeof displacement, &displacement, sizeof displacement);
        memcpy(end - strlen(forms[operation].opcode), forms[operation].opcode,
               strlen(forms[operation].opcode));
        machine->operations[slot] = operation;
        machine->targets[slot] = target;
    }
}

static void flush_bits(Machine *machine)
{
    pt_write_tnt(&machine->writer, machine->bits, machine->bit_count);
    machine->bits = machine->bit_count = 0;
    for (guint i = 0; i < machine->deferred->len; i++)
        pt_write_ip(&machine->writer, ppt_tip, g_array_index(machine->deferred, uint64_t, i));
    g_array_set_size(machine->deferred, 0);
}

static void add_bit(Machine *machine, bool taken)
{
    machine->bits = machine->bits << 1 | taken;
    if (++machine->bit_count == machine->bit_limit)
        flush_bits(machine);
}

static void write_ip(Machine *machine, enum pt_packet_type type, uint64_t address)
{
    flush_bits(machine);
    pt_write_ip(&machine->writer, type, address);
}

static unsigned run_return(Machine *machine)
{
    GArray *stack = machine->stack;
    unsigned target = pick(machine, SLOTS);
    if (stack->len == 0) {
        write_ip(machine, ppt_tip, slot_address(target));
        return target;
    }
    target = g_array_index(stack, unsigned, stack->len - 1);
    g_array_set_size(stack, stack->len - 1);
    add_bit(machine, true);
    return target;
}

static unsigned run_slot(Machine *machine, unsigned slot, bool defers)
{
    Operation operation = machine->operations[slot];
    unsigned next = slot + 1,
             target = operation < INDIRECT_JUMP ? machine->targets[slot] : pick(machine, SLOTS);
    uint64_t address = slot_address(slot), target_address = slot_address(target);
    g_array_append_val(machine->truth, address);
    if (operation == CALL || operation == INDIRECT_CALL) {
        if (machine->stack->len == CPU_STACK_SIZE)
            g_array_remove_index(machine->stack, 0);
        g_array_append_val(machine->stack, next);
    }
    switch (operation) {
    case PLAIN:
        return next;
    case CONDITIONAL:
        add_bit(machine, target % 2 == pick(machine, 2) ? true : (target = next, false));
        return target;
    case INDIRECT_JUMP:
    case INDIRECT_CALL:
        if (defers && machine->bit_count > 0)
            g_array_append_val(machine->deferred, target_address);
        else
            write_ip(machine, ppt_tip, target_address);
        return target;
    case RETURN:
        return run_return(machine);
    case SYSTEM_CALL:
        write_ip(machine, ppt_tip_pgd, 0);
        write_ip(machine, ppt_tip_pge, slot_address(next));
        return next;
    default:
        return target;
    }
}

static void write_psb(Machine *machine, uint64_t address)
{
    flush_bits(machine);
    pt_write_bare(&machine->writer, ppt_psb);
    pt_write_mode(&machine->writer, ptem_64bit);
    pt_write_ip(&machine->writer, ppt_fup, address);
    pt_write_bare(&machine->writer, ppt_psbend);
    g_array_set_size(machine->stack, 0);
}

static void run_machine(Machine *machine, unsigned psb_period, bool defers)
{
    unsigned slot = 0;
    write_psb(machine, slot_address(slot));
    for (unsigned i = 0; i < RUN_LENGTH; i++) {
        slot = run_slot(machine, slot, defers);
        if (pick(machine, psb_period) == 0)
            write_psb(machine, slot_address(slot));
        if (pick(machine, 100) == 0 || i + 1 == RUN_LENGTH) {
            write_ip(machine, ppt_fup, slot_address(slot));
            write_ip(machine, ppt_tip_pgd, 0);
            if (i + 1 < RUN_LENGTH)
                write_ip(machine, ppt_tip_pge, slot_address(slot));
        }
    }
}

typedef struct {
    GArray *addresses;
    bool met_gap;
} Decoded;

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid G_GNUC_UNUSED, uint64_t ip,
                     void *data)
{
    const Session *session = data;
    Place place = memory_map_place(image_memory_map(session->image, NO_ID, NO_TIME), ip);
    size_t available = 0;
    const uint8_t *code =
        binary_code(image_binary(session->image, place_binary(place)), place_address(place), &available);
    if (!code)
        return -pte_nomap;
    memcpy(buffer, code, MIN(size, available));
    return (int)MIN(size, available);
}

// Both stop at the first thing that they cannot follow.
static Decoded decode_by_libipt(Session *session, uint32_t index)
{
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    const PtStream *stream = trace_stream(session, index);
    uint8_t *bytes = (uint8_t *)psb_bytes(stream, 0, stream->size, scratch);
    struct pt_config config = {.size = sizeof config, .begin = bytes, .end = bytes + stream->size};
    struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
    pt_image_set_callback(pt_insn_get_image(decoder), read_code, session);
    Decoded decoded = {g_array_new(false, false, sizeof(uint64_t)), false};
    int status = pt_insn_sync_forward(decoder);
    while (status >= 0 && !decoded.met_gap && decoded.addresses->len < 1 << 24) {
        struct pt_event event;
        struct pt_insn instruction;
        if (status & pts_event_pending) {
            status = pt_insn_event(decoder, &event, sizeof event);
            decoded.met_gap = status >= 0 && event.type == ptev_overflow;
        } else if ((status = pt_insn_next(decoder, &instruction, sizeof instruction)) >= 0) {
            g_array_append_val(decoded.addresses, instruction.ip);
        }
    }
    decoded.met_gap |= status != -pte_eos;
    pt_insn_free_decoder(decoder);
    return decoded;
}

static bool collect(void *data, const Slice *slice)
{
    Decoded *decoded = data;
    for (size_t i = slice->first_run; i < slice->end_run && !decoded->met_gap; i++) {
        const Run *run = &slice->span->runs[i];
        uint64_t address = run->address;
        for (unsigned k = 0; k < run->instructions; address += run->lengths[k++])
            g_array_append_val(decoded->addresses, address);
        decoded->met_gap = run->kind == RUN_GAP;
    }
    return !decoded->met_gap;
}

static Decoded decode_by_ptview(Session *session, uint32_t stream)
{
    g_autoptr(Selection) selection = selection_new();
    g_array_append_val(selection->tids, trace_stream(session, stream)->tid);
    Decoded decoded = {g_array_new(false, false, sizeof(uint64_t)), false};
    g_assert_true(walk_flow(session, selection, &(Walk){.visit = collect, .data = &decoded}, NULL, NULL));
    return decoded;
}

static size_t common_length(const GArray *a, const GArray *b)
{
    size_t length = 0;
    while (length < MIN(a->len, b->len) &&
           g_array_index(a, uint64_t, length) == g_array_index(b, uint64_t, length))
        length++;
    return length;
}

static void assert_same(Decoded decoded, const GArray *expected)
{
    g_autoptr(GArray) addresses = decoded.addresses;
    g_assert_cmpuint(common_length(addresses, expected), ==, expected->len);
    g_assert_cmpuint(addresses->len, ==, expected->len);
    g_assert_false(decoded.met_gap);
}

static char *write_temporary(const void *bytes, size_t size)
{
    char *path = NULL;
    g_close(g_file_open_tmp("ptview-XXXXXX", &path, NULL), NULL);
    g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

// The trace is cut into records at random, also within packets.
static Session *open_trace(const GByteArray *trace, const void *code, size_t size, uint64_t base,
                           GRand *random)
{
    g_autoptr(PerfBuilder) perf = perf_builder_new();
    perf_builder_pt_event(perf, 0, false);
    for (size_t at = 0, part; at < trace->len; at += part) {
        part = (size_t)g_rand_int_range(random, 1, 600);
        perf_builder_trace(perf, NO_ID, 7, at, trace->data + at, part = MIN(part, trace->len - at));
    }
    g_autoptr(GBytes) file = perf_builder_file(perf);
    g_autofree char *path = write_temporary(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    g_autofree char *code_path = write_temporary(code, size);
    g_autofree char *memory = g_strdup_printf("%s@%#" PRIx64, code_path, base);
    g_autoptr(GError) error = NULL;
    Session *session =
        session_open(path, &(SessionOptions){.image.memories = (char *[]){memory, NULL}}, &error);
    g_assert_no_error(error);
    g_unlink(path);
    g_unlink(code_path);
    return session;
}

static Machine *machine_new(guint32 seed, bool defers)
{
    Machine *machine = g_new0(Machine, 1);
    machine->random = g_rand_new_with_seed(seed);
    machine->writer.bytes = g_byte_array_new();
    machine->truth = g_array_new(false, false, sizeof(uint64_t));
    machine->stack = g_array_new(false, false, sizeof(unsigned));
    machine->deferred = g_array_new(false, false, sizeof(uint64_t));
    machine->bit_limit = seed % 2 ? 6 : 47;
    make_up_program(machine);
    run_machine(machine, 2U << seed % 12, defers);
    return machine;
}

static void machine_free(Machine *machine)
{
    g_rand_free(machine->random);
    g_byte_array_unref(machine->writer.bytes);
    g_array_unref(machine->truth);
    g_array_unref(machine->stack);
    g_array_unref(machine->deferred);
    g_free(machine);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

static Session *open_machine(const Machine *machine)
{
    return open_trace(machine->writer.bytes, machine->code, sizeof machine->code, BASE, machine->random);
}

static void test_made_up_programs(void)
{
    uint64_t memoised = 0;
    for (guint32 seed = 0; seed < 72; seed++) {
        g_autoptr(Machine) machine = machine_new(seed, seed % 3 == 0);
        g_autoptr(Session) session = open_machine(machine);
        assert_same(decode_by_libipt(session, 0), machine->truth);
        assert_same(decode_by_ptview(session, 0), machine->truth);
        memoised += flow_memo_check(session);
    }
    g_assert_cmpuint(memoised, >, 1000);
}

static void test_recorded_runs(void)
{
    static const char *const recordings[] = {"static-per-thread", "static-per-thread psb_period=64 seed=2",
                                             "per-thread no_return_compression"};
    for (size_t i = 0; i < G_N_ELEMENTS(recordings); i++) {
        g_autoptr(Session) session = recorded_open(recordings[i], 1);
        for (uint32_t stream = 0; stream < session->recording->streams->len; stream++) {
            g_autoptr(GArray) expected = decode_by_libipt(session, stream).addresses;
            g_assert_cmpuint(expected->len, >, 1000);
            assert_same(decode_by_ptview(session, stream), expected);
        }
    }
}

// Up to the first fault that either sees, both must give the same. They may differ in the last few
// instructions before a fault, but ptview may not give up on trace that libipt decodes right.
static void test_damaged_trace(void)
{
    unsigned faults = 0;
    for (guint32 seed = 0; seed < 300; seed++) {
        g_autoptr(Machine) machine = machine_new(seed, false);
        GByteArray *trace = machine->writer.bytes;
        trace->data[32 + pick(machine, trace->len - 32)] ^= (uint8_t)(1U << pick(machine, 8));
        g_autoptr(Session) session = open_machine(machine);
        Decoded reference = decode_by_libipt(session, 0), ours = decode_by_ptview(session, 0);
        g_autoptr(GArray) expected = reference.addresses, addresses = ours.addresses;
        g_test_message("seed %u", seed);
        flow_memo_check(session);
        size_t common = common_length(addresses, expected);
        if (reference.met_gap && ours.met_gap) {
            g_assert_cmpuint(common + 16, >=, MIN(addresses->len, expected->len));
        } else if (reference.met_gap || expected->len != machine->truth->len ||
                   common_length(expected, machine->truth) != expected->len) {
            g_assert_cmpuint(common, ==, MIN(addresses->len, expected->len));
        } else {
            g_assert_cmpuint(common, ==, expected->len);
            g_assert_cmpuint(common, ==, addresses->len);
        }
        faults += ours.met_gap;
    }
    g_assert_cmpuint(faults, >, 100);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/differential/made-up", test_made_up_programs);
    g_test_add_func("/differential/recorded", test_recorded_runs);
    g_test_add_func("/differential/damaged", test_damaged_trace);
    return g_test_run();
}
