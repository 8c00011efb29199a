// Not position-independent, so its array covers all low addresses from the program up.
#include <stdio.h>

static volatile char array[(size_t)2100 << 20];

int main(void)
{
    int sum = 0;
    for (size_t i = 0; i < sizeof array; i += 1 << 20)
        sum += array[i] == 0;
    printf("%d\n", sum);
    return 0;
}
