// The system calls of x86-64 Linux, by number.
#pragma once

#include "decode/place.h"

#include <stdbool.h>

// A number that the flow does not prove, or one too large to be a system call's.
#define UNKNOWN_SYSTEM_CALL 4095U

// As in "read". NULL for UNKNOWN_SYSTEM_CALL and for numbers that this table lacks.
const char *system_call_name(unsigned number);
// The name under which it is listed among functions: "[syscall read]", "[syscall 500]" or "[syscall]".
// Interned.
const char *system_call_label(unsigned number);

// Where calls are timed, a system call counts as a function. Its place lies in the last page of user space,
// which Linux never maps.
#define FIRST_SYSTEM_CALL_PLACE UINT64_C(0x7ffffffff000)

static inline Place system_call_place(unsigned number)
{
    return FIRST_SYSTEM_CALL_PLACE + number;
}

static inline bool place_is_system_call(Place place)
{
    return place - FIRST_SYSTEM_CALL_PLACE <= UNKNOWN_SYSTEM_CALL;
}

static inline unsigned system_call_at(Place place)
{
    return (unsigned)(place - FIRST_SYSTEM_CALL_PLACE);
}
