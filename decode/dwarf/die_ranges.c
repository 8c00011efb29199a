#include "decode/dwarf/die_ranges.h"

#include <dwarf.h>

#define LAST_POSITION PTRDIFF_MAX // of an iterator whose next step is the end

static uint64_t read_sized(Bytes *bytes, uint8_t size)
{
    return size == sizeof(uint32_t) ? bytes_u32(bytes) : bytes_u64(bytes);
}

// An attribute's number as it is stored, since libdw would follow an index or offset through tables it lacks.
static uint64_t raw_value(Dwarf_Attribute *attribute, const SplitTables *split)
{
    Bytes value = split->dies;
    bytes_skip(&value, (uint64_t)(attribute->valp - value.at));
    switch (attribute->form) {
    case DW_FORM_addr:
        return read_sized(&value, split->address_size);
    case DW_FORM_sec_offset:
        return read_sized(&value, split->offset_size);
    case DW_FORM_addrx1:
    case DW_FORM_data1:
        return bytes_u8(&value);
    case DW_FORM_addrx2:
    case DW_FORM_data2:
        return bytes_u16(&value);
    case DW_FORM_addrx4:
    case DW_FORM_data4:
        return bytes_u32(&value);
    case DW_FORM_data8:
        return bytes_u64(&value);
    case DW_FORM_addrx3: {
        uint64_t first = bytes_u8(&value), rest = bytes_u16(&value);
        return value.big_endian ? first << 16 | rest : rest << 8 | first;
    }
    default:
        return bytes_uleb(&value);
    }
}

static uint64_t address_at(const SplitTables *split, uint64_t index)
{
    Bytes addresses = split->addresses;
    bytes_cut_array(&addresses, index, split->address_size);
    return read_sized(&addresses, split->address_size);
}

static bool is_address_index(unsigned form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static uint64_t address_of(Dwarf_Attribute *attribute, const SplitTables *split)
{
    uint64_t value = raw_value(attribute, split);
    return is_address_index(attribute->form) ? address_at(split, value) : value;
}

uint64_t die_ranges_low_pc(Dwarf_Die *die, const SplitTables *split)
{
    Dwarf_Attribute low;
    return dwarf_attr(die, DW_AT_low_pc, &low) ? address_of(&low, split) : 0;
}

uint64_t die_ranges_offset(Dwarf_Die *die, unsigned attribute_name, const SplitTables *split)
{
    Dwarf_Attribute attribute;
    return dwarf_attr(die, attribute_name, &attribute) ? raw_value(&attribute, split) : 0;
}

// Where the attribute's list begins in `lists`. An index goes through the offsets after the section's header.
static uint64_t list_offset(Dwarf_Attribute *attribute, const SplitTables *split)
{
    uint64_t value = raw_value(attribute, split);
    if (attribute->form != DW_FORM_rnglistx)
        return value;

    size_t header_size = split->offset_size == sizeof(uint32_t) ? 12 : 20;
    Bytes offsets = split->lists;
    bytes_skip(&offsets, header_size);
    bytes_cut_array(&offsets, value, split->offset_size);
    return header_size + read_sized(&offsets, split->offset_size);
}

// Both read one entry of a list. An entry that only sets the base gives an empty range. False at the end.

static bool read_dwarf_4_entry(Bytes *list, const SplitTables *split, DieRange *range)
{
    uint64_t start = read_sized(list, split->address_size), end = read_sized(list, split->address_size);
    bool sets_base = start == (split->address_size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX);
    if (sets_base)
        range->base = end;
    range->start = sets_base ? 0 : range->base + start;
    range->end = sets_base ? 0 : range->base + end;
    return start || end;
}

static bool read_dwarf_5_entry(Bytes *list, const SplitTables *split, DieRange *range)
{
    range->start = range->end = 0;
    switch (bytes_u8(list)) {
    case DW_RLE_base_addressx:
        range->base = address_at(split, bytes_uleb(list));
        return true;
    case DW_RLE_base_address:
        range->base = read_sized(list, split->address_size);
        return true;
    case DW_RLE_offset_pair:
        range->start = range->base + bytes_uleb(list);
        range->end = range->base + bytes_uleb(list);
        return true;
    case DW_RLE_startx_endx:
        range->start = address_at(split, bytes_uleb(list));
        range->end = address_at(split, bytes_uleb(list));
        return true;
    case DW_RLE_startx_length:
        range->start = address_at(split, bytes_uleb(list));
        range->end = range->start + bytes_uleb(list);
        return true;
    case DW_RLE_start_end:
        range->start = read_sized(list, split->address_size);
        range->end = read_sized(list, split->address_size);
        return true;
    case DW_RLE_start_length:
        range->start = read_sized(list, split->address_size);
        range->end = range->start + bytes_uleb(list);
        return true;
    default:
        return false;
    }
}

static bool read_low_and_high(Dwarf_Die *die, const SplitTables *split, DieRange *range)
{
    Dwarf_Attribute high;
    if (!dwarf_attr(die, DW_AT_high_pc, &high))
        return false;

    bool is_address = high.form == DW_FORM_addr || is_address_index(high.form);
    range->start = die_ranges_low_pc(die, split);
    range->end = is_address ? address_of(&high, split) : range->start + raw_value(&high, split);
    range->position = LAST_POSITION;
    return true;
}

// After the first step, the iterator's position is the offset of the list's next entry.
static bool next_split_range(Dwarf_Die *die, const SplitTables *split, DieRange *range)
{
    uint64_t offset = (uint64_t)range->position;
    if (range->position == 0) {
        Dwarf_Attribute ranges;
        if (!dwarf_attr(die, DW_AT_ranges, &ranges))
            return read_low_and_high(die, split, range);
        offset = list_offset(&ranges, split);
        range->base = split->base;
    }

    Bytes list = split->lists;
    bytes_skip(&list, offset);
    bool has_entry = split->version < 5 ? read_dwarf_4_entry(&list, split, range)
                                        : read_dwarf_5_entry(&list, split, range);
    range->position = list.at - split->lists.at;
    return has_entry && !list.failed;
}

static bool next_range(Dwarf_Die *die, const SplitTables *split, DieRange *range)
{
    if (split)
        return next_split_range(die, split, range);
    range->position = dwarf_ranges(die, range->position, &range->base, &range->start, &range->end);
    return range->position > 0;
}

bool die_ranges_next(Dwarf_Die *die, UnitAddresses unit, DieRange *range)
{
    while (next_range(die, unit.split, range))
        if (range->start >= unit.bounds.start && range->start < range->end && range->start < unit.bounds.end)
            return true;
    return false;
}
