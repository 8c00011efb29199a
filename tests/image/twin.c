#include <stdio.h>

void complain(const char *text) __attribute__((cold, noinline));
int twin(const char *text);

void complain(const char *text)
{
    puts(text);
}

static __attribute__((noinline, used)) int check(const char *text)
{
    int written = puts(text);
    if (written < 0) {
        complain(text);
        return written + puts(text + 1);
    }
    return written + 2;
}

int twin(const char *text)
{
    return check(text) + 3;
}
