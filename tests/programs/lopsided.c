// `choose` calls `left` in as many of 1,000 rounds as the argument says, and `right` in the others. Its one
// statement in `mix` gets many discriminators from gcc. `dispatch` nearly always calls `usual`, through a
// pointer.
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define ROUNDS 1000
#define PICK(bit) ((value & (bit)) ? sink + 1 : sink - 1)

static volatile long sink;

NOINLINE void left(void);
NOINLINE void right(void);
NOINLINE void choose(int is_left);
NOINLINE void mix(long value);
void usual(void);
void unusual(void);
NOINLINE void dispatch(void (*function)(void));

void left(void)
{
    sink += 1;
}

void right(void)
{
    sink += 2;
}

void choose(int is_left)
{
    if (is_left)
        left();
    else
        right();
    sink++;
}

void mix(long value)
{
    sink = PICK(1) + PICK(2) + PICK(4) + PICK(8) + PICK(16) + PICK(32) + PICK(64);
}

void usual(void)
{
    sink += 3;
}

void unusual(void)
{
    sink += 4;
}

void dispatch(void (*function)(void))
{
    function();
    sink++;
}

int main(int argc, char **argv)
{
    long lefts = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long round = 0; round < ROUNDS; round++) {
        choose(round < lefts);
        mix(round);
        dispatch(round % 100 ? usual : unusual);
    }
    return 0;
}
