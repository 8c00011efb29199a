#include "model/export/pprof_tables.h"

#include "decode/binary/debug_info.h"
#include "decode/hash.h"
#include "model/stacks/hiding.h"
#include "model/text/escape.h"

#include <inttypes.h>

// Field numbers of profile.proto.
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SYSTEM_NAME,
    FUNCTION_FILE,
    FUNCTION_START_LINE
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_FILE_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINED_FRAMES,
};

// The lowest and highest address among a binary's locations.
typedef struct {
    uint64_t first, last;
    bool is_used;
} AddressBounds;

typedef struct {
    Place place;
    const char *name; // of the outermost frame
    Place function;
} LocationKey;

struct PprofTables {
    const Image *image;
    Hiding *hiding;
    ProtobufFile *file;
    GHashTable *strings, *functions, *locations;  // a string, a function's key or a LocationKey -> its id
    AddressBounds *address_bounds;                // by binary
    GArray *frames;                               // Frame: scratch
    uint64_t earlier_locations, earlier_mappings; // the ids that earlier traces have used up
};

static guint location_hash(const void *data)
{
    const LocationKey *key = data;
    return hash_word(key->place * 31 + key->function, 32);
}

static gboolean location_equal(const void *a, const void *b)
{
    const LocationKey *one = a, *other = b;
    return one->place == other->place && one->function == other->function && one->name == other->name;
}

PprofTables *pprof_tables_new(ProtobufFile *file)
{
    PprofTables *tables = g_new(PprofTables, 1);
    *tables = (PprofTables){
        .file = file,
        .strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .locations = g_hash_table_new_full(location_hash, location_equal, g_free, NULL),
        .frames = g_array_new(false, false, sizeof(Frame)),
    };

    // The format requires string 0 to be empty.
    g_autoptr(GString) empty = g_string_new(NULL);
    protobuf_file_move(file, PROFILE_STRING, empty);
    return tables;
}

void pprof_tables_free(PprofTables *tables)
{
    if (!tables)
        return;
    g_array_unref(tables->frames);
    g_hash_table_unref(tables->locations);
    g_hash_table_unref(tables->functions);
    g_hash_table_unref(tables->strings);
    g_free(tables);
}

void pprof_tables_begin_trace(PprofTables *tables, const Image *image, const Selection *selection)
{
    tables->image = image;
    tables->hiding = hiding_new(selection, image);
    tables->address_bounds = g_new0(AddressBounds, image_binary_count(image));
}

// 0 stands for no mapping.
static uint64_t mapping_id(const PprofTables *tables, BinaryId binary)
{
    return binary == UNMAPPED_BINARY ? 0 : tables->earlier_mappings + binary;
}

// Ids count from 1.
static uint64_t add_row(GHashTable *table, void *key)
{
    guint id = g_hash_table_size(table) + 1;
    g_hash_table_insert(table, key, GUINT_TO_POINTER(id));
    return id;
}

static uint64_t find_row(GHashTable *table, const void *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
}

uint64_t pprof_tables_string(PprofTables *tables, const char *text)
{
    if (!text || !*text)
        return 0;
    uint64_t id = find_row(tables->strings, text);
    if (id)
        return id;

    // Readers insist on UTF-8, and print names without escaping them.
    g_autoptr(GString) escaped = g_string_new(NULL);
    escape_append(escaped, text);
    protobuf_file_move(tables->file, PROFILE_STRING, escaped);
    return add_row(tables->strings, g_strdup(text));
}

// `source` is the frame as the debug info has it, or NULL.
static uint64_t function_of(PprofTables *tables, const Frame *frame, const SourceFrame *source)
{
    uint64_t name = pprof_tables_string(tables, frame->name), file = pprof_tables_string(tables, frame->file);
    uint64_t symbol = source ? pprof_tables_string(tables, source->symbol) : name;
    uint32_t start_line = source ? source->declaration_line : 0;

    g_autofree char *key =
        g_strdup_printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu32, name, symbol, file, start_line);
    uint64_t id = find_row(tables->functions, key);
    if (id)
        return id;

    id = add_row(tables->functions, g_steal_pointer(&key));
    g_autoptr(GString) function = g_string_new(NULL);
    protobuf_add_number(function, FUNCTION_ID, id);
    protobuf_add_number(function, FUNCTION_NAME, name);
    protobuf_add_number(function, FUNCTION_SYSTEM_NAME, symbol);
    protobuf_add_number(function, FUNCTION_FILE, file);
    protobuf_add_number(function, FUNCTION_START_LINE, start_line);
    protobuf_file_move(tables->file, PROFILE_FUNCTION, function);
    return id;
}

// Adds a line for each frame, innermost first.
static void add_lines(PprofTables *tables, GString *location, const Frame *frames, size_t count)
{
    SourceStack source = {0};
    if (frames[0].file)
        source = debug_info_stack(image_binary(tables->image, place_binary(frames[0].place)),
                                  place_address(frames[0].place));

    // The frames match the debug info's, less its rejoined ones, unless some frame was made up.
    size_t calls = 0;
    for (size_t i = 0; i < source.count; i++)
        if (!source.frames[i].is_rejoined)
            calls++;

    g_autoptr(GString) line = g_string_new(NULL);
    size_t next = source.count;
    for (size_t i = count; i-- > 0;) {
        const SourceFrame *own_source = NULL;
        while (calls == count && (!own_source || own_source->is_rejoined))
            own_source = &source.frames[--next];
        protobuf_add_number(line, LINE_FUNCTION, function_of(tables, &frames[i], own_source));
        protobuf_add_number(line, LINE_NUMBER, frames[i].line);
        protobuf_move(location, LOCATION_LINE, line);
    }
}

static void add_address(PprofTables *tables, GString *location, Place place)
{
    BinaryId binary = place_binary(place);
    uint64_t address = place_address(place);
    protobuf_add_number(location, LOCATION_MAPPING, mapping_id(tables, binary));
    AddressBounds *bounds = &tables->address_bounds[binary];
    if (!bounds->is_used)
        *bounds = (AddressBounds){.first = UINT64_MAX, .is_used = true};

    if (place == image_unknown_function(binary))
        return;
    protobuf_add_number(location, LOCATION_ADDRESS, address);
    bounds->first = MIN(bounds->first, address);
    bounds->last = MAX(bounds->last, address);
}

static uint64_t location_of(PprofTables *tables, const Frame *frames, size_t count)
{
    LocationKey key = {.place = frames[0].place, .name = frames[0].name, .function = frames[0].function};
    uint64_t row = find_row(tables->locations, &key);
    if (row)
        return tables->earlier_locations + row;

    uint64_t id = tables->earlier_locations + add_row(tables->locations, g_memdup2(&key, sizeof key));
    g_autoptr(GString) location = g_string_new(NULL);
    protobuf_add_number(location, LOCATION_ID, id);
    add_address(tables, location, key.place == NO_PLACE ? key.function : key.place);
    add_lines(tables, location, frames, count);
    protobuf_file_move(tables->file, PROFILE_LOCATION, location);
    return id;
}

uint64_t pprof_tables_location(PprofTables *tables, const ContextTree *tree, ContextId context, Place place)
{
    GArray *frames = g_array_set_size(tables->frames, 0);
    frames_append(frames, tables->image, tree, context, place);
    hiding_remove(tables->hiding, frames, 0);
    return frames->len ? location_of(tables, (const Frame *)frames->data, frames->len) : 0;
}

uint64_t pprof_tables_stand_in(PprofTables *tables, const ContextTree *tree, ContextId context)
{
    Frame frame = hiding_stand_in(tables->hiding, tables->image, tree, context);
    return location_of(tables, &frame, 1);
}

// Each binary lies at its link address, so that processes which loaded it elsewhere share its locations.
static void write_mapping(PprofTables *tables, Binary *binary, AddressBounds bounds)
{
    const BinaryInfo *info = binary_info(binary);
    size_t count;
    const Segment *segments = binary_segments(binary, &count);
    uint64_t start = MIN(bounds.first, bounds.last), limit = bounds.last + 1;
    uint64_t offset = start;
    if (count) {
        start = MIN(bounds.first, segments[0].address);
        offset = segments[0].offset - MIN(segments[0].offset, segments[0].address - start);
        limit = MAX(limit, segments[count - 1].address + segments[count - 1].size);
    }

    g_autoptr(GString) mapping = g_string_new(NULL);
    protobuf_add_number(mapping, MAPPING_ID, mapping_id(tables, info->id));
    protobuf_add_number(mapping, MAPPING_START, start);
    protobuf_add_number(mapping, MAPPING_LIMIT, limit);
    protobuf_add_number(mapping, MAPPING_FILE_OFFSET, offset);
    protobuf_add_number(mapping, MAPPING_FILE, pprof_tables_string(tables, info->path));
    protobuf_add_number(mapping, MAPPING_BUILD_ID, pprof_tables_string(tables, info->build_id));
    protobuf_add_number(mapping, MAPPING_HAS_FUNCTIONS, true);
    for (unsigned field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINED_FRAMES; field++)
        protobuf_add_number(mapping, field, debug_info_exists(binary));
    protobuf_file_move(tables->file, PROFILE_MAPPING, mapping);
}

static void write_mappings(PprofTables *tables, bool of_main_programs)
{
    for (size_t id = UNMAPPED_BINARY + 1; id < image_binary_count(tables->image); id++) {
        Binary *binary = image_binary(tables->image, (BinaryId)id);
        if (tables->address_bounds[id].is_used && binary_info(binary)->is_main == of_main_programs)
            write_mapping(tables, binary, tables->address_bounds[id]);
    }
}

void pprof_tables_end_trace(PprofTables *tables)
{
    write_mappings(tables, true); // pprof takes the first mapping for the program's
    write_mappings(tables, false);

    tables->earlier_mappings += image_binary_count(tables->image);
    tables->earlier_locations += g_hash_table_size(tables->locations);
    g_hash_table_remove_all(tables->locations);
    g_clear_pointer(&tables->address_bounds, g_free);
    g_clear_pointer(&tables->hiding, hiding_free);
    tables->image = NULL;
}
