#include "decode/binary/saved_code.h"

#include "decode/range_map.h"

#include <string.h>

typedef struct {
    uint64_t address, size;
    const uint8_t *bytes;
} SavedPiece;

struct SavedCode {
    GPtrArray *originals; // SavedPiece: revision 0
    RangePool *pool;
    RangeMap *by_address; // to those

    GPtrArray *revisions;   // SavedPiece: revision 1 and on
    GHashTable *by_content; // from those to their revision
};

static guint hash_piece(const void *key)
{
    const SavedPiece *piece = key;
    guint hash = (guint)piece->address;
    for (uint64_t i = 0; i < piece->size; i++)
        hash = hash * 31 + piece->bytes[i];
    return hash;
}

static gboolean is_same_piece(const void *left, const void *right)
{
    const SavedPiece *a = left, *b = right;
    return a->address == b->address && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

SavedCode *saved_code_new(void)
{
    SavedCode *code = g_new(SavedCode, 1);
    *code = (SavedCode){
        .originals = g_ptr_array_new_with_free_func(g_free),
        .pool = range_pool_new(),
        .revisions = g_ptr_array_new_with_free_func(g_free),
        .by_content = g_hash_table_new(hash_piece, is_same_piece),
    };
    return code;
}

void saved_code_free(SavedCode *code)
{
    if (!code)
        return;
    g_hash_table_unref(code->by_content);
    g_ptr_array_unref(code->revisions);
    range_pool_free(code->pool);
    g_ptr_array_unref(code->originals);
    g_free(code);
}

static bool agrees_with_originals(const SavedCode *code, const SavedPiece *piece)
{
    for (uint64_t at = piece->address, end = at + piece->size; at < end;) {
        MappedRange range = range_map_find(code->by_address, at);
        const SavedPiece *old = range.value;
        uint64_t size = MIN(range.end, end) - at;
        if (old && memcmp(old->bytes + (at - old->address), piece->bytes + (at - piece->address), size) != 0)
            return false;
        at += size;
    }
    return true;
}

Revision saved_code_add(SavedCode *code, uint64_t address, const uint8_t *bytes, uint64_t size,
                        uint64_t overhang)
{
    SavedPiece piece = {.address = address, .size = size + overhang, .bytes = bytes};
    if (agrees_with_originals(code, &piece)) {
        SavedPiece *kept = g_memdup2(&piece, sizeof piece);
        g_ptr_array_add(code->originals, kept);
        code->by_address = range_map_put(code->pool, code->by_address, address, address + size, kept);
        return 0;
    }

    Revision revision = GPOINTER_TO_UINT(g_hash_table_lookup(code->by_content, &piece));
    if (revision == 0) {
        SavedPiece *kept = g_memdup2(&piece, sizeof piece);
        g_ptr_array_add(code->revisions, kept);
        revision = code->revisions->len;
        g_hash_table_insert(code->by_content, kept, GUINT_TO_POINTER(revision));
    }
    return revision;
}

// A segment goes on to the end of its piece, as a later piece may begin within an instruction.
GArray *saved_code_segments(const SavedCode *code)
{
    GArray *segments = g_array_new(false, false, sizeof(Segment));
    for (MappedRange range = {0}; range.end != UINT64_MAX;) {
        range = range_map_find(code->by_address, range.end);
        const SavedPiece *piece = range.value;
        if (!piece)
            continue;

        uint64_t skipped = range.start - piece->address;
        Segment segment = {
            .offset = range.start,
            .address = range.start,
            .size = piece->size - skipped,
            .bytes = piece->bytes + skipped,
        };
        g_array_append_val(segments, segment);
    }
    return segments;
}

const uint8_t *saved_code_revised(const SavedCode *code, Revision revision, uint64_t address, size_t *size)
{
    const SavedPiece *piece = code->revisions->pdata[revision - 1];
    uint64_t skipped = address - piece->address;
    *size = skipped < piece->size ? piece->size - skipped : 0;
    return *size ? piece->bytes + skipped : NULL;
}
