// Copies each library in turn over plug.so, in place, loads that and calls its run(). All versions get the
// same mtime. With "unlink", plug.so is removed as soon as it is loaded. With "pause", the program prints a
// line and reads one before each load.
//
//     reloader keep|unlink|pause LIBRARY...
#include "../../programs/program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLUG "./plug.so"

static bool install(const char *library)
{
    int source = open(library, O_RDONLY), target = open(PLUG, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    bool is_copied = source >= 0 && target >= 0 && sendfile(target, source, NULL, 1 << 30) > 0 &&
                     futimens(target, (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}}) == 0;
    close(source);
    close(target);
    return is_copied;
}

static NOINLINE bool load_and_run(const char *mode)
{
    if (strcmp(mode, "pause") == 0) {
        puts("ready");
        fflush(stdout);
        getchar();
    }

    void *library = dlopen(PLUG, RTLD_NOW);
    if (!library)
        return false;
    if (strcmp(mode, "unlink") == 0)
        unlink(PLUG);

    void (*run)(void);
    *(void **)&run = dlsym(library, "run");
    run();
    return dlclose(library) == 0;
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++)
        if (!install(argv[i]) || !load_and_run(argv[1]))
            return 1;
    puts("done");
    return 0;
}
