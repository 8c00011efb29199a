// Built twice with different names, to the same layout.
#include <stdio.h>

#ifndef NAME
#define NAME "library"
#endif

int library_letter(void);

int library_letter(void)
{
    return NAME[0];
}

static __attribute__((constructor)) void announce(void)
{
    printf("%s is loaded\n", NAME);
}
