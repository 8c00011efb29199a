#include "decode/input/perf/sample.h"

enum {
    WORD = sizeof(uint64_t),
    BRANCH_ENTRY_SIZE = 3 * WORD,
    CONTEXT_USER_DEFERRED = -640, // in a call chain: the user frames follow in a later record
    PREFETCH_DISTANCE = 2048,
};

// The bit fields of a branch entry's flags.
enum {
    FLAG_MISPREDICTED,
    FLAG_PREDICTED,
    FLAG_IN_TRANSACTION,
    FLAG_ABORTED,
    FLAG_CYCLES,
    CYCLES_WIDTH = 16,
    FLAG_SPECULATION = 24,
    SPECULATION_WIDTH = 2,
    FLAG_NOT_TAKEN = 33,
};

#define SPECULATION_WRONG_PATH 1

static uint64_t optional_word(Bytes *body, uint64_t is_present)
{
    return is_present ? bytes_u64(body) : 0;
}

// Steps over one word for each bit of `mask`.
static void skip_words(Bytes *body, uint64_t mask)
{
    if (mask)
        bytes_cut_array(body, (uint64_t)__builtin_popcountll(mask), WORD);
}

static Bytes cut_counts(Bytes *body, uint64_t format)
{
    uint64_t count = format & PERF_FORMAT_GROUP ? bytes_u64(body) : 1;
    skip_words(body, format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t words = 1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    return bytes_cut_array(body, count, words * WORD);
}

static Bytes cut_branches(const PerfAttr *attr, Bytes *body)
{
    uint64_t count = bytes_u64(body);
    skip_words(body, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    Bytes entries = bytes_cut_array(body, count, BRANCH_ENTRY_SIZE);
    // Only the AUX trace lies beyond the counters. Samples without one stay readable even if the file does
    // not describe its groups, and `has_branch_counters` is wrong.
    if (attr->has_branch_counters && (attr->sample_type & PERF_SAMPLE_AUX))
        bytes_cut_array(body, count, WORD);
    return entries;
}

static void skip_registers(Bytes *body, uint64_t mask)
{
    if (bytes_u64(body) != PERF_SAMPLE_REGS_ABI_NONE)
        skip_words(body, mask);
}

// Steps over the fields between the branch stack and the AUX trace, and gives the trace.
static Bytes cut_trace(const PerfAttr *attr, Bytes *body)
{
    uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_REGS_USER)
        skip_registers(body, attr->user_registers);
    uint64_t stack_size = optional_word(body, type & PERF_SAMPLE_STACK_USER);
    bytes_skip(body, stack_size);
    optional_word(body, stack_size); // how much of the stack is used
    optional_word(body, type & PERF_SAMPLE_WEIGHT_TYPE);
    skip_words(body, type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));

    if (type & PERF_SAMPLE_REGS_INTR)
        skip_registers(body, attr->interrupt_registers);
    skip_words(body, type & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
                             PERF_SAMPLE_CODE_PAGE_SIZE));
    return bytes_cut(body, bytes_u64(body));
}

bool perf_sample_split(const PerfAttr *attr, Bytes body, PerfSample *fields)
{
    uint64_t type = attr->sample_type;
    fields->counts = fields->callchain = fields->branches = fields->trace = bytes_of(NULL, 0);

    optional_word(&body, type & PERF_SAMPLE_IDENTIFIER);
    fields->ip = optional_word(&body, type & PERF_SAMPLE_IP);
    fields->origin.pid = fields->origin.tid = NO_ID;
    if (type & PERF_SAMPLE_TID) {
        fields->origin.pid = bytes_i32(&body);
        fields->origin.tid = bytes_i32(&body);
    }
    fields->origin.time = optional_word(&body, type & PERF_SAMPLE_TIME);
    skip_words(&body, type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    fields->origin.cpu = NO_ID;
    if (type & PERF_SAMPLE_CPU) {
        fields->origin.cpu = bytes_i32(&body);
        bytes_u32(&body);
    }
    fields->period = optional_word(&body, type & PERF_SAMPLE_PERIOD);

    if (type & PERF_SAMPLE_READ)
        fields->counts = cut_counts(&body, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        fields->callchain = bytes_cut_array(&body, bytes_u64(&body), WORD);
    if (type & PERF_SAMPLE_RAW)
        bytes_skip(&body, bytes_u32(&body));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        fields->branches = cut_branches(attr, &body);
    if (type & PERF_SAMPLE_AUX)
        fields->trace = cut_trace(attr, &body);
    return !body.failed;
}

size_t perf_sample_branch_count(const PerfSample *fields)
{
    return bytes_left(&fields->branches) / BRANCH_ENTRY_SIZE;
}

// Inlined once for each byte order, which makes the shifts constant.
G_ALWAYS_INLINE static inline void add_branches(Bytes entries, bool big_endian, Sample *sample)
{
    entries.big_endian = big_endian;
    BranchEntry *entry = sample_reserve_branches(sample, bytes_left(&entries) / BRANCH_ENTRY_SIZE);
    while (bytes_left(&entries) >= BRANCH_ENTRY_SIZE) {
        // Samples are read in about the file's order, but each is too short to start the CPU's prefetcher.
        __builtin_prefetch(entries.at + PREFETCH_DISTANCE);
        Bytes words = bytes_cut(&entries, BRANCH_ENTRY_SIZE);
        entry->from = bytes_u64(&words);
        entry->to = bytes_u64(&words);

        uint64_t flags = bytes_u64(&words);
        entry->mispredicted = perf_bit_field(flags, FLAG_MISPREDICTED, 1, big_endian);
        entry->predicted = perf_bit_field(flags, FLAG_PREDICTED, 1, big_endian);
        entry->in_transaction = perf_bit_field(flags, FLAG_IN_TRANSACTION, 1, big_endian);
        entry->aborted = perf_bit_field(flags, FLAG_ABORTED, 1, big_endian);
        entry->cycles = (uint16_t)perf_bit_field(flags, FLAG_CYCLES, CYCLES_WIDTH, big_endian);

        bool is_wrong_path =
            perf_bit_field(flags, FLAG_SPECULATION, SPECULATION_WIDTH, big_endian) == SPECULATION_WRONG_PATH;
        if (G_UNLIKELY(is_wrong_path || perf_bit_field(flags, FLAG_NOT_TAKEN, 1, big_endian)))
            sample_drop_branch(sample, entry);
        else
            entry += branch_is_filled(entry);
    }
    sample->branch_count = (size_t)(entry - sample->branches);
}

// Gives the cookie that stands for the rest of the chain, or 0.
static uint64_t add_frames(Bytes chain, Sample *sample)
{
    while (bytes_left(&chain) > 0) {
        uint64_t address = bytes_u64(&chain);
        if (address == (uint64_t)CONTEXT_USER_DEFERRED)
            return bytes_u64(&chain);
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            sample_add_frame(sample, address);
    }
    return 0;
}

void perf_sample_expand(const PerfSample *fields, GHashTable *deferred_chains, Sample *sample)
{
    sample->ip = fields->ip;
    sample->period = fields->period;

    uint64_t cookie = add_frames(fields->callchain, sample);
    const DeferredChain *deferred = cookie ? g_hash_table_lookup(deferred_chains, &cookie) : NULL;
    if (deferred)
        add_frames(deferred->callchain, sample);

    if (fields->branches.big_endian)
        add_branches(fields->branches, true, sample);
    else
        add_branches(fields->branches, false, sample);
}
