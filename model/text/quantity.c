#include "model/text/quantity.h"

#include "model/text/digits.h"

#include <glib.h>
#include <string.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

G_GNUC_PRINTF(1, 2) static Quantity format(const char *pattern, ...)
{
    Quantity quantity;
    va_list arguments;
    va_start(arguments, pattern);
    g_vsnprintf(quantity.text, sizeof quantity.text, pattern, arguments);
    va_end(arguments);
    return quantity;
}

Quantity quantity_count(uint64_t count)
{
    char digits[MAX_DIGITS];
    ptrdiff_t length = digits_write(digits, count, 10, 1) - digits;

    Quantity quantity = {0};
    char *out = quantity.text;
    for (ptrdiff_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return quantity;
}

// The prefix, a number with this many decimals, and the unit. `one` is 10 to the power of `decimals`.
static inline Quantity fixed_point(const char *prefix, uint64_t value, unsigned decimals, uint64_t one,
                                   const char *unit)
{
    Quantity quantity;
    char *end = digits_write(stpcpy(quantity.text, prefix), value / one, 10, 1);
    if (decimals > 0) {
        *end++ = '.';
        end = digits_write(end, value % one, 10, decimals);
    }
    stpcpy(end, unit);
    return quantity;
}

// Three significant digits. Each unit is a thousand times the previous unit, and NULL ends the list. The
// digits are made from integers, so that no locale changes the decimal point.
static Quantity scale(uint64_t value, const char *const *units)
{
    if (value < 1000)
        return fixed_point("", value, 0, 1, units[0]);

    double scaled = (double)value;
    for (; scaled >= 999.5 && units[1]; units++)
        scaled /= 1000;

    unsigned decimals = 0;
    uint64_t one = 1; // in units of the last digit
    if (scaled < 9.995) {
        decimals = 2;
        one = 100;
    } else if (scaled < 99.95) {
        decimals = 1;
        one = 10;
    }

    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is positive
    uint64_t rounded = (uint64_t)(scaled * (double)one + 0.5);
    if (decimals == 0 && rounded >= 1000)
        return format("%s%s", quantity_count(rounded).text, *units);
    return fixed_point("", rounded, decimals, one, *units);
}

Quantity quantity_short_count(uint64_t count)
{
    return scale(count, (const char *const[]){"", " k", " M", " G", " T", NULL});
}

Quantity quantity_of(uint64_t count, const char *noun)
{
    return format("%s %s%s", quantity_count(count).text, noun, count == 1 ? "" : "s");
}

Quantity quantity_bytes(uint64_t bytes)
{
    return scale(bytes, (const char *const[]){" B", " kB", " MB", " GB", " TB", NULL});
}

Quantity quantity_percent(uint64_t part, uint64_t whole)
{
    uint64_t tenths = whole == 0 ? 0 : (uint64_t)(((__uint128_t)part * 1000 + whole / 2) / whole);
    return fixed_point("", tenths, 1, 10, "%");
}

Quantity quantity_duration(uint64_t ns)
{
    return scale(ns, (const char *const[]){" ns", " us", " ms", " s", NULL});
}

Quantity quantity_timestamp(uint64_t time)
{
    return fixed_point("", time, 9, NS_PER_SECOND, "");
}

Quantity quantity_offset(uint64_t time, uint64_t start)
{
    if (time < start)
        return quantity_timestamp(time);
    return fixed_point("+", time - start, 6, NS_PER_MS, "ms");
}
