// Throws through frames with and without destructors, rethrows, and with the argument `nested` catches in
// the middle of a recursion.
#include "program.h"

NOINLINE void release()
{
    work();
}

NOINLINE void recover()
{
    work();
}

struct Guard {
    __attribute__((always_inline)) ~Guard()
    {
        release();
    }
};

NOINLINE void fail(int really)
{
    if (really)
        throw really;
    work();
}

NOINLINE void descend(int depth, int really)
{
    if (depth)
        descend(depth - 1, really);
    else
        fail(really);
    work();
}

NOINLINE void guarded(int round)
{
    Guard guard;
    descend(round % 3, round % 4);
}

NOINLINE void pass_on(int round)
{
    try {
        guarded(round);
    } catch (int cause) {
        if (cause == 2)
            throw;
        recover();
    }
    work();
}

NOINLINE void nest(int depth);

NOINLINE void catch_at_depth(int depth)
{
    try {
        nest(depth);
    } catch (int) {
        if (depth < 3)
            throw;
        recover();
    }
    work();
}

NOINLINE void nest(int depth)
{
    if (depth)
        catch_at_depth(depth - 1);
    else
        fail(1);
    work();
}

int main(int argc, char **)
{
    for (int round = 0; round < 4; round++) {
        try {
            argc > 1 ? nest(5) : pass_on(round);
        } catch (...) {
            recover();
        }
        release();
    }
    return 0;
}
