// The one bounds-checked cursor, through which every parser reads. A read past the end gives zeros and makes
// the cursor fail for good, so a parser reads a whole structure and then tests `failed` once.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at, *end;
    bool failed;     // a read went past the end; no bytes are left from then on
    bool big_endian; // cursors cut from this one inherit the byte order
} Bytes;

static inline Bytes bytes_of(const void *data, size_t size)
{
    const uint8_t *start = data ? data : (const void *)"";
    return (Bytes){.at = start, .end = start + size};
}

static inline size_t bytes_left(const Bytes *bytes)
{
    return (size_t)(bytes->end - bytes->at);
}

static inline void bytes_fail(Bytes *bytes)
{
    bytes->at = bytes->end;
    bytes->failed = true;
}

// Steps over `size` bytes and gives their start, or NULL.
static inline const uint8_t *bytes_take(Bytes *bytes, uint64_t size)
{
    if (__builtin_expect(size > bytes_left(bytes), 0)) {
        bytes_fail(bytes);
        return NULL;
    }
    bytes->at += size;
    return bytes->at - size;
}

static inline void bytes_skip(Bytes *bytes, uint64_t size)
{
    bytes_take(bytes, size);
}

// Steps over `size` bytes and gives a cursor on them. Both cursors fail if there are fewer.
static inline Bytes bytes_cut(Bytes *bytes, uint64_t size)
{
    Bytes part = *bytes;
    bytes_skip(bytes, size);
    if (bytes->failed)
        return *bytes;
    part.end = bytes->at;
    return part;
}

// Like bytes_cut(), for `count` items whose total size may overflow.
static inline Bytes bytes_cut_array(Bytes *bytes, uint64_t count, size_t item_size)
{
    uint64_t size;
    if (__builtin_mul_overflow(count, item_size, &size))
        size = UINT64_MAX;
    return bytes_cut(bytes, size);
}

// A cursor on `size` bytes that lie `offset` ahead, which has failed if they are not all there.
static inline Bytes bytes_slice(Bytes bytes, uint64_t offset, uint64_t size)
{
    bytes_skip(&bytes, offset);
    return bytes_cut(&bytes, size);
}

static inline void bytes_copy(Bytes *bytes, void *to, size_t size)
{
    const uint8_t *from = bytes_take(bytes, size);
    if (from)
        memcpy(to, from, size);
    else
        memset(to, 0, size);
}

// The next byte without stepping over it, or -1 at the end.
static inline int bytes_peek(const Bytes *bytes)
{
    return bytes->at < bytes->end ? *bytes->at : -1;
}

static inline uint8_t bytes_u8(Bytes *bytes)
{
    uint8_t value;
    bytes_copy(bytes, &value, sizeof value);
    return value;
}

static inline bool bytes_need_swap(const Bytes *bytes)
{
    return bytes->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

static inline uint16_t bytes_u16(Bytes *bytes)
{
    uint16_t value;
    bytes_copy(bytes, &value, sizeof value);
    return bytes_need_swap(bytes) ? __builtin_bswap16(value) : value;
}

static inline uint32_t bytes_u32(Bytes *bytes)
{
    uint32_t value;
    bytes_copy(bytes, &value, sizeof value);
    return bytes_need_swap(bytes) ? __builtin_bswap32(value) : value;
}

static inline int32_t bytes_i32(Bytes *bytes)
{
    return (int32_t)bytes_u32(bytes);
}

static inline uint64_t bytes_u64(Bytes *bytes)
{
    uint64_t value;
    bytes_copy(bytes, &value, sizeof value);
    return bytes_need_swap(bytes) ? __builtin_bswap64(value) : value;
}

// Reads a LEB128 number. One of more than ten bytes fails.
static inline uint64_t bytes_leb(Bytes *bytes, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = bytes_u8(bytes);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;

        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return bytes->failed ? 0 : value;
    }
    bytes_fail(bytes);
    return 0;
}

static inline uint64_t bytes_uleb(Bytes *bytes)
{
    return bytes_leb(bytes, false);
}

static inline int64_t bytes_sleb(Bytes *bytes)
{
    return (int64_t)bytes_leb(bytes, true);
}

// Steps over the next `separator` and gives a cursor on what came before it, or on all the rest without one.
static inline Bytes bytes_split(Bytes *bytes, uint8_t separator)
{
    const uint8_t *found = memchr(bytes->at, separator, bytes_left(bytes));
    Bytes part = *bytes;
    part.end = found ? found : bytes->end;
    bytes->at = found ? found + 1 : bytes->end;
    return part;
}

// A NUL-terminated string, in place. Without a terminator it fails and gives "".
static inline const char *bytes_string(Bytes *bytes)
{
    Bytes text = bytes_split(bytes, 0);
    if (text.end != bytes->end)
        return (const char *)text.at;
    bytes_fail(bytes);
    return "";
}
