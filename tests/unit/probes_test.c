#include "decode/binary/probes.h"

// The first eight bytes of the MD5 of "f", "g" and "f.cold".
#define GUID_F 0x8f, 0xa1, 0x4c, 0xdd, 0x75, 0x4f, 0x91, 0xcc
#define GUID_G 0xb2, 0xf5, 0xff, 0x47, 0x43, 0x66, 0x71, 0xb6
#define GUID_F_COLD 0x59, 0x86, 0xee, 0xba, 0x9d, 0x65, 0xf4, 0x88
#define WORD(low) (low), 0, 0, 0, 0, 0, 0, 0

enum {
    ABSOLUTE = 0,
    SENTINEL = 0x20,
    DISCRIMINATOR = 0x40,
    DELTA = 0x80,
};

#define PARSE(error, ...) parse((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}), error)

static ProbeTable *parse(const uint8_t *probes, size_t size, GError **error)
{
    static const uint8_t descriptors[] = {GUID_F, WORD(7), 1, 'f', GUID_G, WORD(9), 1, 'g'};
    static const Symbol symbols[] = {{.name = "f", .address = 0x100},
                                     {.name = "f.cold", .address = 0x200},
                                     {.name = "f", .address = 0x300}};
    return probe_table_parse(bytes_of(descriptors, sizeof descriptors), bytes_of(probes, size), symbols,
                             G_N_ELEMENTS(symbols), error);
}

// Each probe is "ADDRESS FUNCTION:INDEX.DISCRIMINATOR KIND".
static void assert_probes(ProbeTable *table, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < table->probes->len; i++) {
        const Probe *probe = &g_array_index(table->probes, Probe, i);
        g_string_append_printf(text, "%s%x %s:%u.%u %s", i ? ", " : "", (unsigned)probe->address,
                               probe->node->function->name, probe->index, probe->discriminator,
                               probe_kind_name(probe->kind));
    }
    g_assert_cmpstr(text->str, ==, expected);
    probe_table_free(table);
}

static void test_deltas_run_on_after_an_absolute_address(void)
{
    assert_probes(PARSE(NULL, GUID_G, 1, 0, 1, ABSOLUTE, WORD(0x50), GUID_F, 1, 0, 1, DELTA, 0x7e),
                  "4e f:1.0 block, 50 g:1.0 block");
}

static void test_nodes_start_at_their_symbols_in_order(void)
{
    assert_probes(PARSE(NULL, GUID_F, 1, 0, 1, DELTA, 4, GUID_F, 1, 0, 2, DELTA | DISCRIMINATOR | 1, 8, 3),
                  "104 f:1.0 block, 308 f:2.3 indirect-call");
}

static void test_a_sentinel_names_another_symbol(void)
{
    assert_probes(
        PARSE(NULL, GUID_F, 2, 0, 0, SENTINEL, GUID_F_COLD, 5, DELTA | 2, 1, GUID_F, 1, 0, 1, DELTA, 0),
        "100 f:1.0 block, 201 f:5.0 direct-call");
}

static void test_inlined_nodes(void)
{
    g_autoptr(ProbeTable) table = PARSE(NULL, GUID_F, 0, 1, 6, GUID_G, 1, 0, 1, DELTA, 2);
    size_t count;
    const Probe *probe = probe_table_between(table, 0x102, 0x102, &count);
    g_assert_cmpuint(count, ==, 1);
    g_assert_cmpuint(probe->node->function->checksum, ==, 9);
    g_assert_cmpuint(probe->node->call_index, ==, 6);
    g_assert_cmpstr(probe->node->parent->function->name, ==, "f");
}

static void test_a_function_without_a_symbol_is_counted(void)
{
    ProbeTable *table = PARSE(NULL, GUID_F, 1, 0, 1, DELTA, 0, GUID_G, 1, 0, 1, DELTA, 0);
    g_assert_cmpuint(table->unplaced, ==, 1);
    assert_probes(table, "100 f:1.0 block");
}

static void test_a_function_without_a_descriptor_is_named_by_its_guid(void)
{
    assert_probes(PARSE(NULL, WORD(0x2a), 1, 0, 1, ABSOLUTE, WORD(0x50)), "50 0x000000000000002a:1.0 block");
}

static void test_every_cut_fails(void)
{
    static const uint8_t whole[] = {GUID_F, 1, 1, 1, DELTA, 0, 6, GUID_G, 1, 0, 1, ABSOLUTE, WORD(2)};
    for (size_t size = 1; size < sizeof whole; size++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(parse(whole, size, &error));
        g_assert_nonnull(strstr(error->message, ".pseudo_probe section is damaged"));
    }
}

static void test_endless_counts_and_nesting_fail(void)
{
    g_assert_null(PARSE(NULL, GUID_F, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0));
    static const uint8_t level[] = {GUID_F, 0, 1, 1};
    g_autoptr(GByteArray) nested = g_byte_array_new();
    for (int i = 0; i < 200000; i++)
        g_byte_array_append(nested, level, sizeof level);
    g_assert_null(parse(nested->data, nested->len, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/probes/absolute", test_deltas_run_on_after_an_absolute_address);
    g_test_add_func("/probes/symbols", test_nodes_start_at_their_symbols_in_order);
    g_test_add_func("/probes/sentinel", test_a_sentinel_names_another_symbol);
    g_test_add_func("/probes/inlined", test_inlined_nodes);
    g_test_add_func("/probes/no-symbol", test_a_function_without_a_symbol_is_counted);
    g_test_add_func("/probes/no-descriptor", test_a_function_without_a_descriptor_is_named_by_its_guid);
    g_test_add_func("/probes/cut", test_every_cut_fails);
    g_test_add_func("/probes/endless", test_endless_counts_and_nesting_fail);
    return g_test_run();
}
