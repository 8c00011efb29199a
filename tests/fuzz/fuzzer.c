// The libFuzzer entry points. The program runs in a folder of its own, whose name is that of the target.
#include "tests/support/fuzz_targets.h"

#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const FuzzTarget *target;

static void write_seeds(void)
{
    g_autoptr(GPtrArray) seeds = fuzz_target_seeds(target);
    for (guint i = 0; i < seeds->len; i++) {
        g_autofree char *path = g_strdup_printf("inputs/seed-%u", i);
        gsize size;
        const char *seed = g_bytes_get_data(seeds->pdata[i], &size);
        g_assert_true(g_file_set_contents(path, seed, (gssize)size, NULL));
    }
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    g_autofree char *folder = g_get_current_dir(), *name = g_path_get_basename(folder);
    for (target = fuzz_targets; g_strcmp0(target->name, name) != 0; target++)
        if (!target->name)
            g_error("there is no fuzz target named %s", name);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    write_seeds();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) input = g_bytes_new_static(data, size);
    target->run(".", input);
    return 0;
}
