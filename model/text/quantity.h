// Numbers, sizes and times as people read them. Each text is ASCII and is returned by value, so it can be
// used in place: printf("%s", quantity_count(n).text).
#pragma once

#include <stdint.h>

typedef struct {
    char text[40];
} Quantity;

Quantity quantity_count(uint64_t count);                  // "1,234,567"
Quantity quantity_short_count(uint64_t count);            // "987", "1.23 M"
Quantity quantity_of(uint64_t count, const char *noun);   // "1 thread", "1,200 threads"; for a short noun
Quantity quantity_bytes(uint64_t bytes);                  // "12.3 MB"
Quantity quantity_percent(uint64_t part, uint64_t whole); // "12.3%"
Quantity quantity_duration(uint64_t ns);                  // "412 ns", "9.10 us", "1.94 ms"

// Both are exact, and --time takes them.
Quantity quantity_timestamp(uint64_t time);              // "5021.000412700"
Quantity quantity_offset(uint64_t time, uint64_t start); // "+0.412700ms"
