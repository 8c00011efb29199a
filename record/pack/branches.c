// The loop takes eight tags at a time, up to the next indirect branch, with no jump that depends on what a
// single tag says. It writes short TNTs only: they are as dense as long ones, and decode faster.
#include "record/pack/branches.h"

#include "record/log/log.h"

#include <stdbool.h>

#define INLINE static inline __attribute__((always_inline))
#define IN_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum {
    TNT_BITS = 6,
    WORD_OF_TNT_BITS = 8 * TNT_BITS,
};

// Conditional branches that are in no packet yet: the low `count` bits, the oldest highest.
typedef struct {
    uint64_t taken;
    uint64_t count;
} Branches;

// How a number of branches lies in packets, with the newest packet in the low byte of a word.
typedef struct {
    uint64_t stop_bits; // the bit that tops each packet
    uint8_t size;       // how many packets there are
    uint8_t unused;     // how many bits of the word they leave
    uint8_t left_over;  // the branches that do not fill a packet
} TntLayout;

#define LAYOUT(full, rest)                                                                                   \
    {.stop_bits = (IN_EACH_BYTE(0x80) & ((UINT64_C(1) << 8 * (full)) - 1)) |                                 \
                  ((rest) ? UINT64_C(2) << (8 * (full) + (rest)) : 0),                                       \
     .size = (full) + ((rest) > 0),                                                                          \
     .unused = (64 - 8 * ((full) + ((rest) > 0))) % 64,                                                      \
     .left_over = (rest)}
#define LAYOUTS(full)                                                                                        \
    LAYOUT(full, 0), LAYOUT(full, 1), LAYOUT(full, 2), LAYOUT(full, 3), LAYOUT(full, 4), LAYOUT(full, 5)

static const TntLayout layouts[WORD_OF_TNT_BITS] = {
    LAYOUTS(0), LAYOUTS(1), LAYOUTS(2), LAYOUTS(3), LAYOUTS(4), LAYOUTS(5), LAYOUTS(6), LAYOUTS(7),
};

INLINE uint64_t load(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

INLINE uint64_t low_bits(uint64_t word, uint64_t count)
{
    return word & ((UINT64_C(1) << count) - 1);
}

// `tags` has the oldest in its low byte, and no LOG_INDIRECT bits.
INLINE void add_tags(Branches *branches, uint64_t tags, bool has_bmi2)
{
    if (has_bmi2) {
        // An intrinsic would not compile in the portable twin, although it is never reached there.
        uint64_t taken;
        __asm__("pext %2, %1, %0" : "=r"(taken) : "r"(IN_EACH_BYTE(LOG_TAKEN)), "r"(__builtin_bswap64(tags)));
        uint64_t count = (uint64_t)__builtin_popcountll(tags);
        *branches = (Branches){branches->taken << count | taken, branches->count + count};
        return;
    }

    // Count each byte's bits at once.
    uint64_t counts = tags - (tags >> 1 & IN_EACH_BYTE(0x55));
    counts = (counts & IN_EACH_BYTE(0x33)) + (counts >> 2 & IN_EACH_BYTE(0x33));
    counts = (counts + (counts >> 4)) & IN_EACH_BYTE(0x0f);
    branches->count += counts * IN_EACH_BYTE(1) >> 56;
#pragma GCC unroll 8
    for (unsigned shift = 0; shift < 64; shift += 8)
        branches->taken = branches->taken << (uint8_t)(counts >> shift) | (tags >> shift & LOG_TAKEN);
}

// Moves each six bits into bits 1 to 6 of a byte.
INLINE uint64_t spread(uint64_t bits, bool has_bmi2)
{
    if (has_bmi2) {
        __asm__("pdep %2, %1, %0" : "=r"(bits) : "r"(bits), "r"(IN_EACH_BYTE(0x7e)));
        return bits;
    }
    bits = (bits & UINT64_C(0x0000000000ffffff)) | (bits & UINT64_C(0x0000ffffff000000)) << 8;
    bits = (bits & UINT64_C(0x00000fff00000fff)) | (bits & UINT64_C(0x00fff00000fff000)) << 4;
    return (bits & UINT64_C(0x003f003f003f003f)) << 1 | (bits & UINT64_C(0x0fc00fc00fc00fc0)) << 3;
}

// Writes the branches. If they do not fill whole packets, then either the first packet is short, or the
// newest branches are kept for later.
INLINE void put_tnt(PacketWriter *writer, Branches *branches, bool keeps_rest, bool has_bmi2)
{
    while (__builtin_expect(branches->count >= WORD_OF_TNT_BITS, false)) {
        branches->count -= TNT_BITS;
        packets_put(writer, branches->taken >> branches->count << 1 | layouts[TNT_BITS].stop_bits, 1);
        branches->taken = low_bits(branches->taken, branches->count);
    }

    uint64_t kept = keeps_rest ? layouts[branches->count].left_over : 0;
    const TntLayout *layout = &layouts[branches->count - kept];
    uint64_t packets = spread(branches->taken >> kept, has_bmi2) | layout->stop_bits;
    packets_put(writer, __builtin_bswap64(packets) >> layout->unused, layout->size);
    *branches = (Branches){low_bits(branches->taken, kept), kept};
}

INLINE const uint8_t *pack(PacketWriter *shared_writer, const uint8_t *log, const uint8_t *end, bool has_bmi2)
{
    PacketWriter writer = *shared_writer; // a copy can stay in registers
    Branches branches = {0};
    while (log < end) {
        // The lowest bit of `stops` marks the first tag that is LOG_END or has its top bit set.
        uint64_t tags = load(log);
        uint64_t stops = ((tags - IN_EACH_BYTE(1)) | tags) & IN_EACH_BYTE(LOG_INDIRECT);
        if (stops == 0) {
            add_tags(&branches, tags, has_bmi2);
            put_tnt(&writer, &branches, true, has_bmi2);
            log += sizeof tags;
            continue;
        }

        unsigned stop = (unsigned)__builtin_ctzll(stops);
        log += stop / 8;
        uint64_t last = tags >> (stop - 7);
        if ((last & (LOG_INDIRECT | LOG_TAKEN)) != LOG_INDIRECT) {
            add_tags(&branches, low_bits(tags, stop - 7), has_bmi2);
            break;
        }

        add_tags(&branches, low_bits(tags, stop), has_bmi2);
        put_tnt(&writer, &branches, false, has_bmi2);
        packets_ip(&writer, PACKET_TIP, low_bits(load(log + 1), 48));
        log += LOG_INDIRECT_SIZE;
    }

    put_tnt(&writer, &branches, false, has_bmi2);
    *shared_writer = writer;
    return log;
}

const uint8_t *branches_pack_portably(PacketWriter *writer, const uint8_t *log, const uint8_t *end)
{
    return pack(writer, log, end, false);
}

__attribute__((target("bmi,bmi2,popcnt"))) const uint8_t *
branches_pack_with_bmi2(PacketWriter *writer, const uint8_t *log, const uint8_t *end)
{
    return pack(writer, log, end, true);
}

// Before Zen 3, AMD's CPUs run pext and pdep in microcode.
BranchPacker *branches_packer(void)
{
    bool is_slow = __builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h");
    return __builtin_cpu_supports("bmi2") && !is_slow ? branches_pack_with_bmi2 : branches_pack_portably;
}
