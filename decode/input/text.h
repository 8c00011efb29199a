// Reads words and numbers through a cursor. A function that gives false has not moved the cursor.
#pragma once

#include "decode/bytes.h"
#include "decode/input/recording.h"

static inline bool text_is_space(int character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static inline void text_skip_space(Bytes *text)
{
    const uint8_t *at = text->at;
    while (at < text->end && text_is_space(*at))
        at++;
    text->at = at;
}

static inline Bytes text_trim(Bytes text)
{
    text_skip_space(&text);
    while (text.end > text.at && text_is_space(text.end[-1]))
        text.end--;
    return text;
}

// Steps over any space and the word after it. Empty at the end.
static inline Bytes text_word(Bytes *text)
{
    text_skip_space(text);
    Bytes word = *text;
    for (word.end = word.at; word.end < text->end && !text_is_space(*word.end);)
        word.end++;
    text->at = word.end;
    return word;
}

static inline bool text_accept(Bytes *text, const char *expected)
{
    size_t length = strlen(expected);
    if (bytes_left(text) < length || memcmp(text->at, expected, length) != 0)
        return false;
    text->at += length;
    return true;
}

static inline bool text_equals(Bytes text, const char *expected)
{
    return text_accept(&text, expected) && bytes_left(&text) == 0;
}

static inline bool text_ends_with(Bytes text, const char *suffix)
{
    return text_equals(bytes_slice(text, bytes_left(&text) - strlen(suffix), strlen(suffix)), suffix);
}

// Steps over the first `sought`, and gives what came before it in `before`.
static inline bool text_seek(Bytes *text, const char *sought, Bytes *before)
{
    const uint8_t *found = memmem(text->at, bytes_left(text), sought, strlen(sought));
    if (!found)
        return false;
    *before = bytes_cut(text, (size_t)(found - text->at));
    return text_accept(text, sought);
}

static inline bool text_accept_hex_prefix(Bytes *text)
{
    return text_accept(text, "0x") || text_accept(text, "0X");
}

// Reads eight hex digits at once, if that many come next. Text of branch stacks is mostly addresses.
static inline bool text_eight_hex_digits(Bytes *text, uint64_t *value)
{
    const uint64_t each = UINT64_C(0x0101010101010101), high_bits = 0x80 * each;
    uint64_t word;
    if (bytes_left(text) < sizeof word)
        return false;
    memcpy(&word, text->at, sizeof word);
    word = GUINT64_FROM_BE(word);

    // Adding 0x80 - X to a byte of ASCII sets its high bit if the byte is at least X.
    uint64_t lower = word | 0x20 * each;
    uint64_t digits = (word + (0x80 - '0') * each) & ~(word + (0x80 - '9' - 1) * each);
    uint64_t letters = (lower + (0x80 - 'a') * each) & ~(lower + (0x80 - 'f' - 1) * each) & high_bits;
    if (((digits | letters) & ~word & high_bits) != high_bits)
        return false;

    // From a digit's value in each byte, join neighbours three times.
    word = (word & 0x0f * each) + (letters >> 7) * 9;
    word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
    *value = (uint32_t)(word | word >> 16);
    text->at += sizeof word;
    return true;
}

// Reads one to sixteen hex digits, after an optional "0x".
static inline bool text_hex(Bytes *text, uint64_t *value)
{
    static const uint8_t digit_plus_one[256] = {
        ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
        ['A'] = 11, 12, 13, 14, 15, 16,              //
        ['a'] = 11, 12, 13, 14, 15, 16,
    };

    Bytes rest = *text;
    text_accept_hex_prefix(&rest);
    const uint8_t *first = rest.at;
    uint64_t number = 0;
    text_eight_hex_digits(&rest, &number);
    for (; rest.at < rest.end && digit_plus_one[*rest.at]; rest.at++)
        number = (number << 4) + digit_plus_one[*rest.at] - 1;

    if (rest.at == first || rest.at - first > 16)
        return false;
    *value = number;
    text->at = rest.at;
    return true;
}

static inline bool text_decimal(Bytes *text, uint64_t *value)
{
    Bytes rest = *text;
    uint64_t number = 0;
    while (bytes_left(&rest) > 0 && g_ascii_isdigit(*rest.at))
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, bytes_u8(&rest) - '0', &number))
            return false;

    if (rest.at == text->at)
        return false;
    *value = number;
    *text = rest;
    return true;
}

// Reads a pid, tid or CPU, which may be -1.
static inline bool text_id(Bytes *text, int32_t *id)
{
    if (text_accept(text, "-1")) {
        *id = -1;
        return true;
    }

    Bytes rest = *text;
    uint64_t number;
    if (!text_decimal(&rest, &number) || number > INT32_MAX)
        return false;
    *id = (int32_t)number;
    *text = rest;
    return true;
}

// Reads a pid and a tid, as in "4000/4001".
static inline bool text_id_pair(Bytes *text, const char *separator, int32_t *pid, int32_t *tid)
{
    Bytes rest = *text;
    int32_t first, second;
    if (!text_id(&rest, &first) || !text_accept(&rest, separator) || !text_id(&rest, &second))
        return false;
    *pid = first;
    *tid = second;
    *text = rest;
    return true;
}

// Reads pairs of hex digits, with any dashes between them, for as long as they fit. Without any, the size is
// 0.
static inline BuildId text_build_id(Bytes *text)
{
    BuildId id = {0};
    while (id.size < sizeof id.bytes) {
        text_accept(text, "-");
        Bytes pair = bytes_slice(*text, 0, 2);
        uint64_t byte;
        if (!text_hex(&pair, &byte) || bytes_left(&pair) > 0)
            break;
        id.bytes[id.size++] = (uint8_t)byte;
        bytes_skip(text, 2);
    }
    return id;
}

// The number of the line that contains `place`, counted from 1.
static inline size_t text_line_number(Bytes text, const uint8_t *place)
{
    size_t number = 0;
    for (; bytes_left(&text) > 0 && text.at <= place; number++)
        bytes_split(&text, '\n');
    return number;
}
