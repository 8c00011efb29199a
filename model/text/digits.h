// Writes numbers where printf() would take most of the time, as in the millions of rows of a dump.
#pragma once

#include <stdint.h>

#define MAX_DIGITS 20 // of a uint64_t, in base 10

// Writes the value in base 10 or 16, with leading zeros up to `least` digits, and returns the end. Adds no
// '\0'. Inline, so that a constant base needs no division.
static inline char *digits_write(char *out, uint64_t value, unsigned base, unsigned least)
{
    unsigned count = 1;
    for (uint64_t rest = value / base; rest > 0; rest /= base)
        count++;

    char *end = out + (count > least ? count : least);
    for (char *at = end; at > out; value /= base)
        *--at = "0123456789abcdef"[value % base];
    return end;
}
