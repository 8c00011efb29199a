#include "decode/dwarf/split_unit.h"

#include <dwarf.h>

// The numbers of the columns in a package's index (DWARF 5, section 7.3.5.3). Version 2 has no range lists.
enum {
    COLUMN_INFO = 1,
    COLUMN_ABBREV = 3,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_RNGLISTS = 8,
};

struct SplitFile {
    char *path;
    DebugSections sections;
    GBytes *index; // of a package; otherwise NULL
};

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

// Before DWARF 5 the id is an attribute, not a part of the unit's header.
static uint64_t unit_id(Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    uint64_t id = 0;
    if (dwarf_formudata(dwarf_attr(root, DW_AT_GNU_dwo_id, &attribute), &id) != 0)
        dwarf_cu_info(root->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

Skeleton skeleton_read(const DwarfFile *file, Dwarf_Die *root)
{
    Skeleton skeleton = {.name = text_of(root, DW_AT_dwo_name)};
    if (!skeleton.name)
        skeleton.name = text_of(root, DW_AT_GNU_dwo_name);
    if (!skeleton.name)
        return skeleton;
    skeleton.id = unit_id(root);
    skeleton.build_directory = text_of(root, DW_AT_comp_dir);

    SplitTables *tables = &skeleton.tables;
    dwarf_cu_info(root->cu, &tables->version, NULL, NULL, NULL, NULL, &tables->address_size,
                  &tables->offset_size);
    tables->dies = debug_sections_bytes(&file->sections, DEBUG_INFO);
    tables->lists = debug_sections_bytes(&file->sections, DEBUG_RANGES);
    tables->addresses = debug_sections_bytes(&file->sections, DEBUG_ADDR);
    unsigned addresses_base = tables->version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base;
    bytes_skip(&tables->addresses, die_ranges_offset(root, addresses_base, tables));
    tables->base = die_ranges_low_pc(root, tables);
    skeleton.lists_base = die_ranges_offset(root, DW_AT_GNU_ranges_base, tables);
    return skeleton;
}

SplitFile *split_file_open(ElfFile *file, GError **error)
{
    g_autoptr(SplitFile) split = g_new0(SplitFile, 1);
    split->path = g_strdup(file->path);
    if (!debug_sections_read(&split->sections, file, true, error))
        return NULL;
    if (!split->sections.content[DEBUG_INFO]) {
        error_fail(error, "%s: contains no split DWARF, or is cut short", file->path);
        return NULL;
    }

    const Section *index = elf_file_section(file, ".debug_cu_index");
    if (index) {
        split->index = debug_section_unpack(file, index, error);
        if (!split->index)
            return NULL;
    }
    return g_steal_pointer(&split);
}

void split_file_free(SplitFile *file)
{
    if (!file)
        return;
    g_clear_pointer(&file->index, g_bytes_unref);
    debug_sections_clear(&file->sections);
    g_free(file->path);
    g_free(file);
}

// The parts of a package's index: a hash table of unit ids, and for each unit a row of offsets and of sizes.
typedef struct {
    uint32_t column_count, slot_count;
    Bytes ids, rows, columns, offsets, sizes;
} PackageIndex;

static PackageIndex read_index(const SplitFile *file)
{
    Bytes bytes = bytes_of(g_bytes_get_data(file->index, NULL), g_bytes_get_size(file->index));
    bytes.big_endian = file->sections.is_big_endian;
    bytes_u32(&bytes); // the version

    PackageIndex index = {.column_count = bytes_u32(&bytes)};
    uint64_t cells = (uint64_t)bytes_u32(&bytes) * index.column_count;
    index.slot_count = bytes_u32(&bytes);
    index.ids = bytes_cut_array(&bytes, index.slot_count, sizeof(uint64_t));
    index.rows = bytes_cut_array(&bytes, index.slot_count, sizeof(uint32_t));
    index.columns = bytes_cut_array(&bytes, index.column_count, sizeof(uint32_t));
    index.offsets = bytes_cut_array(&bytes, cells, sizeof(uint32_t));
    index.sizes = bytes_cut_array(&bytes, cells, sizeof(uint32_t));
    return bytes.failed ? (PackageIndex){0} : index;
}

static uint32_t cell_at(Bytes table, uint64_t index)
{
    bytes_cut_array(&table, index, sizeof(uint32_t));
    return bytes_u32(&table);
}

// The unit's row, counted from 1; or 0.
static uint32_t find_row(const PackageIndex *index, uint64_t id)
{
    uint64_t mask = index->slot_count - 1, stride = (id >> 32 & mask) | 1;
    for (uint64_t probe = 0; probe < index->slot_count; probe++) {
        uint64_t slot = (id + probe * stride) & mask;
        Bytes entry = bytes_slice(index->ids, slot * sizeof id, sizeof id);
        uint32_t row = cell_at(index->rows, slot);
        if (row == 0 || bytes_u64(&entry) == id)
            return row;
    }
    return 0;
}

// The unit's part of a package's section, or NULL.
static GBytes *cut_section(const PackageIndex *index, uint32_t row, uint32_t wanted_column, GBytes *whole)
{
    for (uint32_t column = 0; whole && column < index->column_count; column++) {
        uint64_t cell = (uint64_t)(row - 1) * index->column_count + column;
        uint64_t offset = cell_at(index->offsets, cell), size = cell_at(index->sizes, cell);
        if (cell_at(index->columns, column) == wanted_column && offset + size <= g_bytes_get_size(whole))
            return g_bytes_new_from_bytes(whole, offset, size);
    }
    return NULL;
}

// The sections that the unit had as a .dwo file. They are empty if the package lacks the unit.
static DebugSections cut_unit(const SplitFile *package, uint64_t id)
{
    static const uint32_t columns[DEBUG_SECTION_COUNT] = {[DEBUG_INFO] = COLUMN_INFO,
                                                          [DEBUG_ABBREV] = COLUMN_ABBREV,
                                                          [DEBUG_STR_OFFSETS] = COLUMN_STR_OFFSETS,
                                                          [DEBUG_RNGLISTS] = COLUMN_RNGLISTS};
    const DebugSections *all = &package->sections;
    DebugSections own = {.is_split = true, .is_big_endian = all->is_big_endian};
    PackageIndex index = read_index(package);
    uint32_t row = find_row(&index, id);
    if (row == 0)
        return own;

    for (DebugSection kind = 0; kind < DEBUG_SECTION_COUNT; kind++)
        if (columns[kind])
            own.content[kind] = cut_section(&index, row, columns[kind], all->content[kind]);
    if (all->content[DEBUG_STR]) // which all units share
        own.content[DEBUG_STR] = g_bytes_ref(all->content[DEBUG_STR]);
    return own;
}

static bool find_tree(SplitUnit *unit, uint64_t id)
{
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(unit->file->dwarf, at, &at, NULL, NULL, &unit->tree, NULL) == 0;)
        if (unit->tree.addr && dwarf_tag(&unit->tree) == DW_TAG_compile_unit && unit_id(&unit->tree) == id)
            return true;
    return false;
}

SplitUnit *split_unit_open(const SplitFile *file, const Skeleton *skeleton, GError **error)
{
    g_auto(DebugSections) part = {0};
    if (file->index)
        part = cut_unit(file, skeleton->id);
    const DebugSections *sections = file->index ? &part : &file->sections;

    g_autoptr(SplitUnit) unit = g_new0(SplitUnit, 1);
    unit->file = dwarf_file_new(sections, file->path, NULL);
    if (!unit->file || !find_tree(unit, skeleton->id)) {
        error_fail(error, "%s: is of another build, or is damaged", file->path);
        return NULL;
    }

    unit->tables = skeleton->tables;
    unit->tables.dies = debug_sections_bytes(sections, DEBUG_INFO);
    if (unit->tables.version < 5)
        bytes_skip(&unit->tables.lists, skeleton->lists_base);
    else
        unit->tables.lists = debug_sections_bytes(sections, DEBUG_RNGLISTS);
    return g_steal_pointer(&unit);
}

void split_unit_free(SplitUnit *unit)
{
    if (!unit)
        return;
    dwarf_file_free(unit->file);
    g_free(unit);
}
