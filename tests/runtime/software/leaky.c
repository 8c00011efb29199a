// Leaks a block in a thread. With an argument, it also reads past the end of one.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *leak(void *unused)
{
    printf("%d\n", malloc(24) != NULL);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    pthread_create(&thread, NULL, leak, arguments);
    pthread_join(thread, NULL);

    char *block = calloc(2, 1);
    printf("%d\n", block[count]);
    free(block);
    return 0;
}
