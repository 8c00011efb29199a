// Numbers as the explorer shows them. A label is a value: use `label_count(n).text` within one expression.
#pragma once

#include "model/session.h"

typedef struct {
    char text[48];
} Label;

Label label_count(uint64_t count);       // 1,234,567
Label label_short_count(uint64_t count); // 1.23M: at most 5 cells
Label label_percent(double fraction);    // 12.3%: at most 6 cells
Label label_duration(uint64_t ns);       // 412 µs, 1.94 ms: at most 7 cells below 10,000 s
// From the start of the trace, as +412.7 µs, with the digits that tell times `resolution_ns` apart.
// NO_TIME and END_OF_TIME give "?".
Label label_time(const Session *session, uint64_t time, uint64_t resolution_ns);
// "shop 4001", or "CPU 2, no owner" for flow that nobody owns.
Label label_thread(const Thread *thread);
