// A library for loader.c. Built with -DSECOND, it has other code under another name at the same addresses.
#include "program.h"

void library_entry(void (*callback)(void));

#ifdef SECOND
static NOINLINE void second_task(void (*callback)(void))
{
    callback();
    for (int i = 0; i < 9; i++)
        work();
}
#define TASK second_task
#else
static NOINLINE void first_task(void (*callback)(void))
{
    for (int i = 0; i < 3; i++)
        callback();
}
#define TASK first_task
#endif

void library_entry(void (*callback)(void))
{
    TASK(callback);
    work();
}
