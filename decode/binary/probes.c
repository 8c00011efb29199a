#include "decode/binary/probes.h"

#include "decode/intern.h"
#include "decode/sorted.h"

#include <inttypes.h>

#define DESCRIPTOR_SECTION ".pseudo_probe_desc"
#define PROBE_SECTION ".pseudo_probe"
#define DEEPEST_INLINING 4096

enum {
    FLAG_KIND_MASK = 0x0f,
    FLAG_SENTINEL = 0x20,
    FLAG_DISCRIMINATOR = 0x40,
    FLAG_DELTA = 0x80,
};

// The function symbols of one name. Static functions may share one; their nodes then come in the same order.
typedef struct {
    uint64_t guid;
    GArray *addresses; // uint64_t
    guint used;        // the index of the address that the next node of this name starts at
} SymbolGroup;

typedef struct {
    Bytes bytes;
    ProbeTable *table;
    GHashTable *symbols; // SymbolGroup by GUID
    uint64_t address;    // of the previous probe
    bool has_address;

    // Before clang 16, one absolute address starts a chain of deltas. Later, each node starts at a symbol.
    bool has_absolute_addresses;
    const uint64_t *start_symbol; // the GUID of the symbol that the next delta counts from, or NULL
} ProbeParser;

// A function's GUID is the first half of its name's MD5.
static uint64_t guid_of(GChecksum *md5, const char *name)
{
    uint8_t digest[16];
    gsize size = sizeof digest;
    g_checksum_reset(md5);
    g_checksum_update(md5, (const guchar *)name, -1);
    g_checksum_get_digest(md5, digest, &size);

    Bytes bytes = bytes_of(digest, size);
    return bytes_u64(&bytes);
}

static void symbol_group_free(void *data)
{
    SymbolGroup *group = data;
    g_array_unref(group->addresses);
    g_free(group);
}

static GHashTable *index_symbols(const Symbol *symbols, size_t count)
{
    GHashTable *index = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, symbol_group_free);
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    for (size_t i = 0; i < count; i++) {
        uint64_t guid = guid_of(md5, symbols[i].name);
        SymbolGroup *group = g_hash_table_lookup(index, &guid);
        if (!group) {
            group = g_new(SymbolGroup, 1);
            *group = (SymbolGroup){.guid = guid,
                                   .addresses = g_array_sized_new(false, false, sizeof(uint64_t), 1)};
            g_hash_table_add(index, group);
        }

        GArray *addresses = group->addresses;
        if (!addresses->len || g_array_index(addresses, uint64_t, addresses->len - 1) != symbols[i].address)
            g_array_append_val(addresses, symbols[i].address);
    }
    return index;
}

static void start_at_symbol(ProbeParser *parser, uint64_t guid)
{
    SymbolGroup *group = g_hash_table_lookup(parser->symbols, &guid);
    parser->start_symbol = NULL;
    parser->has_address = group;
    if (!group)
        return;

    parser->address = g_array_index(group->addresses, uint64_t, group->used);
    group->used = MIN(group->used + 1, group->addresses->len - 1);
}

static const ProbeFunction *add_function(ProbeTable *table, ProbeFunction function, const char *name)
{
    function.name = intern(name);
    ProbeFunction *kept = g_memdup2(&function, sizeof function);
    g_hash_table_add(table->functions, kept);
    return kept;
}

static bool read_descriptors(ProbeTable *table, Bytes *bytes)
{
    while (bytes_left(bytes)) {
        ProbeFunction function = {.guid = bytes_u64(bytes), .has_descriptor = true};
        function.checksum = bytes_u64(bytes);
        Bytes text = bytes_cut(bytes, bytes_uleb(bytes));
        g_autofree char *name = g_strndup((const char *)text.at, bytes_left(&text));
        if (!bytes->failed && !g_hash_table_contains(table->functions, &function.guid))
            add_function(table, function, name);
    }
    return !bytes->failed;
}

static const ProbeFunction *find_function(ProbeTable *table, uint64_t guid)
{
    const ProbeFunction *function = g_hash_table_lookup(table->functions, &guid);
    if (function)
        return function;

    g_autofree char *name = g_strdup_printf("0x%016" PRIx64, guid);
    return add_function(table, (ProbeFunction){.guid = guid}, name);
}

static void read_address(ProbeParser *parser, uint8_t flags)
{
    if (flags & FLAG_DELTA) {
        if (parser->start_symbol)
            start_at_symbol(parser, *parser->start_symbol);
        parser->address += (uint64_t)bytes_sleb(&parser->bytes);
    } else if (flags & FLAG_SENTINEL) {
        start_at_symbol(parser, bytes_u64(&parser->bytes));
    } else {
        parser->address = bytes_u64(&parser->bytes);
        parser->has_address = parser->has_absolute_addresses = true;
        parser->start_symbol = NULL;
    }
}

static void read_probe(ProbeParser *parser, const ProbeNode *node)
{
    Probe probe = {.node = node, .index = (uint32_t)bytes_uleb(&parser->bytes)};
    uint8_t flags = bytes_u8(&parser->bytes);
    read_address(parser, flags);
    probe.address = parser->address;
    if (flags & FLAG_DISCRIMINATOR)
        probe.discriminator = (uint32_t)bytes_uleb(&parser->bytes);
    probe.kind = flags & FLAG_KIND_MASK;

    if (probe.kind > PROBE_DIRECT_CALL)
        bytes_fail(&parser->bytes);
    else if (!(flags & FLAG_SENTINEL) && parser->has_address)
        g_array_append_val(parser->table->probes, probe);
    else if (!(flags & FLAG_SENTINEL))
        parser->table->unplaced++;
}

static void read_node(ProbeParser *parser, const ProbeNode *parent, unsigned depth)
{
    Bytes *bytes = &parser->bytes;
    ProbeNode *node = g_new(ProbeNode, 1);
    *node = (ProbeNode){
        .parent = parent,
        .call_index = parent ? (uint32_t)bytes_uleb(bytes) : 0,
        .probes = g_ptr_array_new(),
    };
    g_ptr_array_add(parser->table->nodes, node);

    node->function = find_function(parser->table, bytes_u64(bytes));
    if (!parent && !parser->has_absolute_addresses)
        parser->start_symbol = &node->function->guid;

    uint64_t probe_count = bytes_uleb(bytes);
    uint64_t child_count = bytes_uleb(bytes);
    if (depth > DEEPEST_INLINING)
        bytes_fail(bytes);
    for (; probe_count && !bytes->failed; probe_count--)
        read_probe(parser, node);
    for (; child_count && !bytes->failed; child_count--)
        read_node(parser, node, depth + 1);
}

static void node_free(void *data)
{
    ProbeNode *node = data;
    g_ptr_array_unref(node->probes);
    g_free(node);
}

static ProbeTable *fail_damaged(const char *section, GError **error)
{
    error_fail(error, "its %s section is damaged, or is from a clang that ptview does not know", section);
    return NULL;
}

ProbeTable *probe_table_parse(Bytes descriptors, Bytes probes, const Symbol *symbols, size_t symbol_count,
                              GError **error)
{
    g_autoptr(ProbeTable) table = g_new0(ProbeTable, 1);
    table->probes = g_array_new(false, false, sizeof(Probe));
    table->nodes = g_ptr_array_new_with_free_func(node_free);
    table->functions = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    if (!read_descriptors(table, &descriptors))
        return fail_damaged(DESCRIPTOR_SECTION, error);

    g_autoptr(GHashTable) index = index_symbols(symbols, symbol_count);
    ProbeParser parser = {.bytes = probes, .table = table, .symbols = index};
    while (bytes_left(&parser.bytes))
        read_node(&parser, NULL, 0);
    if (parser.bytes.failed)
        return fail_damaged(PROBE_SECTION, error);

    sorted_order(table->probes);
    for (guint i = 0; i < table->probes->len; i++) {
        Probe *probe = &g_array_index(table->probes, Probe, i);
        g_ptr_array_add(probe->node->probes, probe);
    }
    return g_steal_pointer(&table);
}

void probe_table_free(ProbeTable *table)
{
    if (!table)
        return;
    g_array_unref(table->probes);
    g_ptr_array_unref(table->nodes);
    g_hash_table_unref(table->functions);
    g_free(table);
}

static Bytes section_bytes(Binary *binary, const char *name)
{
    const Section *section = binary_section(binary, name);
    return section && section->bytes ? bytes_of(section->bytes, section->size) : bytes_of(NULL, 0);
}

bool probe_table_exists(Binary *binary)
{
    return binary_section(binary, DESCRIPTOR_SECTION) && binary_section(binary, PROBE_SECTION);
}

ProbeTable *probe_table_read(Binary *binary, GError **error)
{
    if (!probe_table_exists(binary))
        return probe_table_parse(bytes_of(NULL, 0), bytes_of(NULL, 0), NULL, 0, error);

    size_t count;
    const Symbol *symbols = binary_symbols(binary, &count);
    ProbeTable *table = probe_table_parse(section_bytes(binary, DESCRIPTOR_SECTION),
                                          section_bytes(binary, PROBE_SECTION), symbols, count, error);
    if (!table)
        g_prefix_error(error, "%s: ", binary_info(binary)->found_at);
    return table;
}

static size_t count_up_to(const ProbeTable *table, uint64_t address)
{
    const Probe *last = sorted_floor(table->probes, address);
    return last ? (size_t)(last - (const Probe *)table->probes->data) + 1 : 0;
}

const Probe *probe_table_between(const ProbeTable *table, uint64_t first, uint64_t last, size_t *count)
{
    size_t start = first ? count_up_to(table, first - 1) : 0;
    size_t end = start; // a range has few probes, and they lie together
    while (end < table->probes->len && g_array_index(table->probes, Probe, end).address <= last)
        end++;
    *count = end - start;
    return *count ? &g_array_index(table->probes, Probe, start) : NULL;
}

const char *probe_kind_name(ProbeKind kind)
{
    static const char *const names[] = {[PROBE_BLOCK] = "block",
                                        [PROBE_INDIRECT_CALL] = "indirect-call",
                                        [PROBE_DIRECT_CALL] = "direct-call"};
    return names[kind];
}
