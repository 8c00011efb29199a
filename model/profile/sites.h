// Source positions as a sample profile names them, and lists of them as contexts.
#pragma once

#include <glib.h>
#include <stdint.h>

// A line offset or probe index in the high half, and a discriminator in the low half. So locations sort in
// the order in which a profile lists them.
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

// Compresses recursion in a list of Site, as llvm-profgen does: adjacent repeats of any period are folded,
// shortest period first. So "a b b a b c" becomes "a b a b c" and then "a b c".
void sites_compress(GArray *sites);

// As in "main:2 @ foo:8.1 @ bar": the last has no location.
void sites_append(GString *text, const Site *sites, size_t count);

// Appends a name. The compiler must find each name unchanged, so only what is unprintable or would break the
// line's syntax is escaped.
void site_append_name(GString *text, const char *name);

// Decimal digits, without the cost of a format.
void number_append(GString *text, uint64_t number);
