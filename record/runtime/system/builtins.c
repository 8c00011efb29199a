// The functions of <string.h> that the runtime, or the compiler on its behalf, calls.
#include <stddef.h>

// Link-time optimisation must keep them, as the compiler adds calls after it has run.
#define KEPT __attribute__((used))

KEPT void *memcpy(void *to, const void *from, size_t size);
KEPT void *memmove(void *to, const void *from, size_t size);
KEPT void *memset(void *to, int byte, size_t size);
KEPT size_t strlen(const char *text);

void *memcpy(void *to, const void *from, size_t size)
{
    void *next = to;
    __asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if (to <= from)
        return memcpy(to, from, size);

    while (size--)
        ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    void *next = to;
    __asm__ volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
    return to;
}

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}
