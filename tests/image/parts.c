// With twin.c: two static functions of one name, each with a cold part.
#include <stdio.h>
#include <string.h>

void complain(const char *text) __attribute__((cold));
int twin(const char *text);

static __attribute__((noinline, used)) int check(const char *text)
{
    int length = (int)strlen(text);
    if (length > 100) {
        complain(text);
        return length + puts(text);
    }
    return length + 1;
}

int (*volatile chosen)(const char *) = twin;

int main(int argc, char **argv)
{
    return check(argv[0]) + chosen(argv[argc - 1]);
}
