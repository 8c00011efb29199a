#include "decode/pt/filter.h"

// With a path, `start` is an offset in that file. With an empty path, it is an address in the kernel.
static bool find_start(Image *image, const char *path, uint64_t start, Place *place)
{
    if (*path == '\0') {
        *place = memory_map_place(image_memory_map(image, NO_ID, NO_TIME), start);
        return true;
    }

    for (size_t id = 0; id < image_binary_count(image); id++) {
        Binary *binary = image_binary(image, (BinaryId)id);
        uint64_t address = 0;
        if (g_strcmp0(binary_info(binary)->path, path) == 0 &&
            binary_address_of_offset(binary, start, &address)) {
            *place = place_make((BinaryId)id, address);
            return true;
        }
    }
    return false;
}

GArray *filter_ranges(Image *image, const char *text)
{
    GArray *ranges = g_array_new(false, false, sizeof(FilterRange));
    g_autoptr(GRegex) pattern =
        g_regex_new("^ *filter (0x[0-9a-f]+)/(0x[0-9a-f]+)@?(.*)$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_strsplit(text ? text : "", ",", 0);

    for (char **part = parts; *part; part++) {
        g_auto(GStrv) fields = g_regex_split(pattern, *part, 0); // the text before the match, then the groups
        FilterRange range = {0};
        if (g_strv_length(fields) < 4 ||
            !find_start(image, fields[3], g_ascii_strtoull(fields[1], NULL, 16), &range.start))
            return g_array_set_size(ranges, 0);
        range.size = g_ascii_strtoull(fields[2], NULL, 16);
        g_array_append_val(ranges, range);
    }
    return ranges;
}

bool filter_excludes(const GArray *ranges, Place place)
{
    for (guint i = 0; i < ranges->len; i++) {
        const FilterRange *range = &g_array_index(ranges, FilterRange, i);
        if (place - range->start < range->size)
            return false;
    }
    return ranges->len > 0;
}
