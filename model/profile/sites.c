#include "model/profile/sites.h"

#include "model/text/escape.h"

#include <stdbool.h>
#include <string.h>

void number_append(GString *text, uint64_t number)
{
    if (number >= 10)
        number_append(text, number / 10);
    g_string_append_c(text, (char)('0' + number % 10));
}

void location_append(GString *text, LineLocation location)
{
    number_append(text, location_offset(location));
    if (location_discriminator(location)) {
        g_string_append_c(text, '.');
        number_append(text, location_discriminator(location));
    }
}

static bool are_equal(const Site *a, const Site *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i].location != b[i].location || a[i].name != b[i].name)
            return false;
    return true;
}

void sites_compress(GArray *sites)
{
    Site *items = (Site *)sites->data;
    size_t count = sites->len;
    for (size_t period = 1; 2 * period <= count; period++) {
        size_t written = period;
        for (size_t read = period; read < count;) {
            if (read + period <= count && are_equal(items + written - period, items + read, period))
                read += period;
            else
                items[written++] = items[read++];
        }
        count = written;
    }
    g_array_set_size(sites, (guint)count);
}

void site_append_name(GString *text, const char *name)
{
    // At the start of a name, these would be read as an indent, a comment or a context.
    if (*name && strchr(" #[", *name)) {
        g_string_append_printf(text, "\\x%02x", (unsigned char)*name);
        name++;
    }
    escape_append(text, name);
}

void sites_append(GString *text, const Site *sites, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        site_append_name(text, sites[i].name);
        if (i + 1 == count)
            break;
        g_string_append_c(text, ':');
        location_append(text, sites[i].location);
        g_string_append(text, " @ ");
    }
}
