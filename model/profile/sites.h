// Source positions as a sample profile names them, and lists of them as contexts.
#pragma once

#include <glib.h>
#include <stdint.h>

// A line offset or probe index, above a discriminator. Locations sort as the profile lists them.
typedef uint64_t LineLocation;

static inline LineLocation location_make(uint32_t offset, uint32_t discriminator)
{
    return (uint64_t)offset << 32 | discriminator;
}

static inline uint32_t location_offset(LineLocation location)
{
    return (uint32_t)(location >> 32);
}

static inline uint32_t location_discriminator(LineLocation location)
{
    return (uint32_t)location;
}

// As in "8" or "8.2".
void location_append(GString *text, LineLocation location);

// A frame of a context. Names are interned, so equal ones are equal pointers.
typedef struct {
    const char *name;
    LineLocation location;
} Site;

// Folds the repeats that recursion leaves in a list of Site, shortest first.
void sites_compress(GArray *sites);

// As in "main:2 @ foo:8.1 @ bar": the last has no location.
void sites_append(GString *text, const Site *sites, size_t count);

// The compiler must find each name as it is, so only bytes that would break the line are escaped.
void site_append_name(GString *text, const char *name);

// Decimal digits, without the cost of a format.
void number_append(GString *text, uint64_t number);
