#include "decode/input/script/build_ids.h"

// The mappings lie side by side, above the addresses that processes use.
#define FIRST_START (UINT64_C(1) << 48)
#define MAPPING_SIZE (UINT64_C(1) << 40)
#define LONGEST_ID_TEXT (2 * sizeof(BuildId){0}.bytes)

struct BuildIdMaps {
    GPtrArray *ids;      // char *: in hex, by first occurrence
    GHashTable *numbers; // from an id to its index plus 1
    bool has_plain_addresses;
    uint64_t first_start;
};

typedef struct {
    char text[LONGEST_ID_TEXT + 1];
} IdText;

static IdText id_text(Bytes digits)
{
    IdText id = {0};
    for (size_t i = 0; i < MIN(bytes_left(&digits), LONGEST_ID_TEXT); i++)
        id.text[i] = g_ascii_tolower((char)digits.at[i]);
    return id;
}

BuildIdMaps *build_id_maps_new(void)
{
    BuildIdMaps *maps = g_new0(BuildIdMaps, 1);
    maps->ids = g_ptr_array_new_with_free_func(g_free);
    maps->numbers = g_hash_table_new(g_str_hash, g_str_equal);
    return maps;
}

void build_id_maps_free(BuildIdMaps *maps)
{
    if (!maps)
        return;
    g_hash_table_unref(maps->numbers);
    g_ptr_array_unref(maps->ids);
    g_free(maps);
}

void build_id_maps_add(BuildIdMaps *maps, PrintedAddress address)
{
    if (bytes_left(&address.build_id) == 0) {
        maps->has_plain_addresses = true;
        return;
    }

    IdText id = id_text(address.build_id);
    if (g_hash_table_contains(maps->numbers, id.text))
        return;
    char *kept = g_strdup(id.text);
    g_ptr_array_add(maps->ids, kept);
    g_hash_table_insert(maps->numbers, kept, GUINT_TO_POINTER(maps->ids->len));
}

static bool has_mappings(const Recording *recording)
{
    for (guint i = 0; i < recording->changes->len; i++)
        if (g_array_index(recording->changes, TaskChange, i).kind == TASK_MAP)
            return true;
    return false;
}

void build_id_maps_finish(BuildIdMaps *maps, Recording *recording, bool has_plain_samples)
{
    // With mmap lines, the addresses are run-time ones already.
    if (has_mappings(recording)) {
        g_hash_table_remove_all(maps->numbers);
        return;
    }

    // A binary that has the text to itself keeps its addresses.
    bool is_alone = maps->ids->len == 1 && !maps->has_plain_addresses && !has_plain_samples;
    maps->first_start = is_alone ? 0 : FIRST_START;
    for (guint i = 0; i < maps->ids->len; i++) {
        const char *id = maps->ids->pdata[i];
        Bytes digits = bytes_of(id, strlen(id));
        TaskChange map = {
            .kind = TASK_MAP,
            .pid = NO_ID,
            .tid = NO_ID,
            .name = storage_string(recording, id),
            .start = maps->first_start + i * MAPPING_SIZE,
            .size = is_alone ? UINT64_MAX : MAPPING_SIZE,
            .is_by_build_id = true,
            .build_id = text_build_id(&digits),
        };
        g_array_append_val(recording->changes, map);
    }
}

uint64_t build_id_maps_resolve(const BuildIdMaps *maps, PrintedAddress address)
{
    if (bytes_left(&address.build_id) == 0 || address.number >= MAPPING_SIZE)
        return address.number; // a kernel's addresses cannot be mistaken for another binary's

    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(maps->numbers, id_text(address.build_id).text));
    return number ? maps->first_start + (number - 1) * MAPPING_SIZE + address.number : address.number;
}
