// Loads each library in the arguments in turn, calls it, and unloads it. The library calls back.
#include "program.h"

#include <dlfcn.h>
#include <stddef.h>

static NOINLINE void note(void)
{
    work();
}

static NOINLINE void callback(void)
{
    note();
    work();
}

static NOINLINE void use(void (*entry)(void (*)(void)))
{
    for (int round = 0; round < 10; round++) {
        entry(callback);
        note();
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (!library)
            return 1;
        use((void (*)(void (*)(void)))dlsym(library, "library_entry"));
        dlclose(library);
    }
    return 0;
}
