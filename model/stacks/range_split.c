#include "model/stacks/range_split.h"

#include "decode/binary/debug_info.h"
#include "decode/hash.h"
#include "decode/x86/instruction.h"

enum {
    RECENT_BITS = 13
};

// A range that has been cut.
typedef struct {
    Place from, to;
    uint32_t first, count; // in `pieces`
} Split;

struct RangeSplitter {
    const Image *image;
    bool by_line;
    InstructionReader *reader;
    GHashTable *splits; // a set of Split
    GArray *pieces;     // RangePiece
    Split *recent; // a direct-mapped cache in front of `splits`, since every context asks for the same ranges
};

static guint split_hash(const void *key)
{
    const Split *split = key;
    return hash_three(split->from, split->to, 0);
}

static gboolean split_equal(const void *a, const void *b)
{
    const Split *one = a, *other = b;
    return one->from == other->from && one->to == other->to;
}

RangeSplitter *range_splitter_new(const Image *image, bool by_line)
{
    RangeSplitter *splitter = g_new(RangeSplitter, 1);
    *splitter = (RangeSplitter){
        .image = image,
        .by_line = by_line,
        .reader = instruction_reader_new(),
        .splits = g_hash_table_new_full(split_hash, split_equal, g_free, NULL),
        .pieces = g_array_sized_new(false, false, sizeof(RangePiece), 1),
        .recent = g_new0(Split, 1 << RECENT_BITS),
    };
    return splitter;
}

void range_splitter_free(RangeSplitter *splitter)
{
    if (!splitter)
        return;
    instruction_reader_free(splitter->reader);
    g_hash_table_unref(splitter->splits);
    g_array_unref(splitter->pieces);
    g_free(splitter->recent);
    g_free(splitter);
}

static bool same_frames(SourceStack a, SourceStack b, bool by_line)
{
    if (!by_line && a.count <= 1 && b.count <= 1)
        return true;
    if (a.count != b.count)
        return false;
    for (size_t i = 0; i < a.count; i++)
        if (a.frames[i].name != b.frames[i].name || (by_line && a.frames[i].line != b.frames[i].line))
            return false;
    return true;
}

// 0 where there is no instruction.
static uint8_t instruction_length(RangeSplitter *splitter, Binary *binary, Place place)
{
    size_t size;
    const uint8_t *bytes = binary_code(binary, place_address(place), &size);
    Instruction instruction;
    if (!bytes || instruction_read(splitter->reader, bytes, size, binary_mode(binary), &instruction, 1) == 0)
        return 0;
    return instruction.length;
}

static void cut(RangeSplitter *splitter, Split *split)
{
    Binary *binary = image_binary(splitter->image, place_binary(split->from));
    if (!debug_info_exists(binary))
        return;

    SourceStack before = {0};
    for (Place place = split->from; place <= split->to;) {
        SourceStack source = debug_info_stack(binary, place_address(place));
        if (split->count == 0 || !same_frames(before, source, splitter->by_line)) {
            RangePiece piece = {.from = place, .is_inlined = source.count > 1};
            g_array_append_val(splitter->pieces, piece);
            split->count++;
            before = source;
        }

        RangePiece *piece = &g_array_index(splitter->pieces, RangePiece, splitter->pieces->len - 1);
        piece->to = place;
        piece->instructions++;

        uint8_t length = place < split->to ? instruction_length(splitter, binary, place) : 0;
        if (length == 0)
            break;
        place += length;
    }
}

static const Split *find_split(RangeSplitter *splitter, Place from, Place to)
{
    Split wanted = {.from = from, .to = to, .first = splitter->pieces->len};
    Split *split = g_hash_table_lookup(splitter->splits, &wanted);
    if (!split) {
        split = g_memdup2(&wanted, sizeof wanted);
        cut(splitter, split);
        g_hash_table_add(splitter->splits, split);
    }
    return split;
}

const RangePiece *range_split(RangeSplitter *splitter, Place from, Place to, size_t *count)
{
    Split *split = &splitter->recent[hash_word(from, RECENT_BITS)];
    if (split->from != from || split->to != to)
        *split = *find_split(splitter, from, to);

    *count = split->count;
    return &g_array_index(splitter->pieces, RangePiece, split->first);
}
