// Functions and a thread whose names are hard to show: wide, very long, or holding control bytes.
#include <pthread.h>

#define NOINLINE __attribute__((noinline))
#define TEN(text) text text text text text text text text text text

static volatile long sink;

NOINLINE void wide(void) __asm__("注文を処理する");
NOINLINE void with_escape(void) __asm__("\"paint\033[31mred\"");
// shop::Table<shop::Row, ...>::find_slot(), with 100 template arguments.
NOINLINE void templated(void) __asm__("_ZN4shop5TableI" TEN(TEN("N4shop3RowE")) "E9find_slotEv");
// first::module:: ... ::module::last_step, as Rust mangles it.
NOINLINE void nested(void) __asm__("_ZN5first" TEN(TEN("6module")) "9last_step17h0123456789abcdefE");

static inline void work(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink += i;
}

void wide(void)
{
    work(4000);
}

void with_escape(void)
{
    work(3000);
}

void templated(void)
{
    work(2000);
}

void nested(void)
{
    work(1000);
}

int main(void)
{
    pthread_setname_np(pthread_self(), "店\033[2J\xff");
    wide();
    with_escape();
    templated();
    nested();
    return 0;
}
