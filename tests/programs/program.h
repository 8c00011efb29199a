// What the test programs share.
#pragma once

// Each function that a test looks for keeps its name and its frame.
#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif

// Work that the compiler cannot drop. After a call, it keeps that from being a tail call.
static inline __attribute__((always_inline)) void work(void)
{
    __asm__ volatile("nop" ::: "memory");
}
