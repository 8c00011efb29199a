#include "decode/input/script/branches.h"

#include "decode/input/text.h"

enum {
    OVERLAP = 2,       // the bytes that "/0x" reaches past its first
    LOWER_CASE = 0x20, // the bit that makes a letter lower case
};

// Sixteen bytes that are compared at once.
typedef uint8_t ByteVector __attribute__((vector_size(16)));

static ByteVector load_vector(Bytes text, size_t offset)
{
    ByteVector vector;
    bytes_skip(&text, offset);
    bytes_copy(&text, &vector, sizeof vector);
    return vector;
}

// Counts "/0x", which each entry contains once.
size_t branches_count(Bytes text)
{
    size_t count = 0;
    while (bytes_left(&text) >= sizeof(ByteVector) + OVERLAP) {
        ByteVector sums = {0}; // a true comparison is -1, and a lane can count UINT8_MAX of them
        for (int i = 0; i < UINT8_MAX && bytes_left(&text) >= sizeof(ByteVector) + OVERLAP; i++) {
            sums -= (ByteVector)((load_vector(text, 0) == '/') & (load_vector(text, 1) == '0') &
                                 ((load_vector(text, 2) | LOWER_CASE) == 'x'));
            bytes_skip(&text, sizeof(ByteVector));
        }
        for (size_t i = 0; i < sizeof(ByteVector); i++)
            count += sums[i];
    }

    while (bytes_left(&text) > 0)
        count += bytes_u8(&text) == '/' && text_accept_hex_prefix(&text);
    return count;
}

// Steps over "(FILE)", if it comes next. The name may itself contain brackets and spaces.
static inline void skip_file(Bytes *text)
{
    const uint8_t *end = bytes_peek(text) == '(' ? memmem(text->at, bytes_left(text), ")/", 2) : NULL;
    if (end)
        bytes_skip(text, (size_t)(end + 1 - text->at));
}

// Gives the first character of the next field, or -1 if the entry has no more.
static inline int next_field(Bytes *text)
{
    if (!text_accept(text, "/"))
        return -1;
    int first = bytes_peek(text);
    while (bytes_peek(text) > ' ' && *text->at != '/')
        text->at++;
    return first;
}

static inline bool has_hex_prefix(Bytes text)
{
    return text_accept_hex_prefix(&text);
}

static inline bool read_entry(Bytes *text, BranchEntry *entry)
{
    if (!text_hex(text, &entry->from))
        return false;
    skip_file(text);
    if (!text_accept(text, "/") || !has_hex_prefix(*text) || !text_hex(text, &entry->to))
        return false;
    skip_file(text);
    if (bytes_peek(text) > ' ' && *text->at != '/')
        return false;

    int prediction = next_field(text);
    entry->mispredicted = prediction == 'M';
    entry->predicted = prediction == 'P';
    entry->in_transaction = next_field(text) == 'X';
    entry->aborted = next_field(text) == 'A';

    uint64_t cycles = 0;
    if (text_accept(text, "/"))
        text_decimal(text, &cycles);
    entry->cycles = (uint16_t)MIN(cycles, UINT16_MAX);

    while (bytes_peek(text) > ' ')
        text->at++;
    return true;
}

__attribute__((flatten)) void branches_read(Bytes text, Sample *sample)
{
    // What does not begin like an entry is a later column.
    while (has_hex_prefix(text)) {
        BranchEntry *entry = sample_reserve_branches(sample, 1);
        if (!read_entry(&text, entry)) {
            sample->is_damaged = true;
            return;
        }
        sample->branch_count += branch_is_filled(entry);
        text_skip_space(&text);
    }
}
