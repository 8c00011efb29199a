// A quick, repeatable share of `make fuzz`, and the inputs with which it once found a fault.
#include "tests/support/fuzz_targets.h"
#include "tests/support/specimen.h"

enum {
    MOST_EDITS = 4,
};

static guint below(GRand *random, size_t limit)
{
    return (guint)(g_rand_int(random) % limit);
}

static void edit(GRand *random, GByteArray *bytes)
{
    guint at = below(random, bytes->len), size = below(random, MIN(bytes->len - at, 8)) + 1;
    switch (below(random, 6)) {
    case 0:
        bytes->data[at] ^= (uint8_t)(1 << below(random, 8));
        break;
    case 1:
        bytes->data[at] = (uint8_t)below(random, 256);
        break;
    case 2:
        memset(bytes->data + at, g_rand_boolean(random) ? 0 : 0xff, size);
        break;
    case 3:
        memmove(bytes->data + at, bytes->data + below(random, bytes->len - size + 1), size);
        break;
    case 4:
        g_byte_array_remove_range(bytes, at, size);
        break;
    default:
        g_byte_array_set_size(bytes, below(random, 4) == 0 ? at : bytes->len);
    }
}

// The copy has no room to spare, so the sanitizer sees any read past its end.
static GBytes *mutate(GRand *random, GBytes *seed)
{
    g_autoptr(GByteArray) bytes = g_bytes_unref_to_array(g_bytes_ref(seed));
    for (guint edits = below(random, MOST_EDITS) + 1; edits > 0 && bytes->len > 0; edits--)
        edit(random, bytes);
    return g_bytes_new(bytes->data, bytes->len);
}

static void run_mutations(const void *data)
{
    const FuzzTarget *target = data;
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(GPtrArray) seeds = fuzz_target_seeds(target);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < target->quick_rounds; round++) {
        g_autoptr(GBytes) input = mutate(random, seeds->pdata[round % seeds->len]);
        target->run(scene->folder, input);
    }
}

static void run_findings(const void *data)
{
    const FuzzTarget *target = data;
    g_autoptr(Scene) scene = scene_new();
    g_autofree char *folder = g_build_filename("tests/fuzz/findings", target->name, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        char *content;
        gsize size;
        g_assert_true(g_file_get_contents(path, &content, &size, NULL));
        g_autoptr(GBytes) input = g_bytes_new_take(content, size);
        g_test_message("%s", path);
        target->run(scene->folder, input);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        g_autofree char *mutations = g_strconcat("/mutations/", target->name, NULL);
        g_autofree char *findings = g_strconcat("tests/fuzz/findings/", target->name, NULL);
        g_test_add_data_func(mutations, target, run_mutations);
        if (g_file_test(findings, G_FILE_TEST_IS_DIR))
            g_test_add_data_func(strstr(findings, "/findings"), target, run_findings);
    }
    return g_test_run();
}
