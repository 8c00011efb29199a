// A library whose run() calls the function WORK once. Its builds differ in that name.
#include "../../programs/program.h"

#ifndef WORK
#define WORK alpha
#endif

void run(void);

static volatile unsigned sink;

static NOINLINE void WORK(void)
{
    sink++;
}

void run(void)
{
    WORK();
    sink = 0;
}
