// An LLVM sample profile: a tree of function bodies. In a context profile each body's path is its context; in
// any other, the root's children are functions, and the bodies below them are inlined.
#pragma once

#include "model/profile/sites.h"

#include <stdbool.h>

typedef struct {
    const char *name; // interned
    uint64_t count;
} CallTarget;

typedef struct {
    LineLocation location;
    uint64_t count;
    GArray *targets; // CallTarget, or NULL
} ProfileLine;

typedef struct Body {
    const char *name;  // interned; NULL for the root
    LineLocation site; // in the parent
    struct Body *parent, *first_child, *next_sibling;
    uint32_t id;
    GArray *lines; // ProfileLine, by location. NULL while the body is only on the way to others.
    uint64_t total, head, checksum;
    bool was_inlined;
} Body;

typedef struct {
    GPtrArray *bodies; // by id: the root first, and every parent before its children
    GHashTable *index;
    bool has_contexts, by_probe;
} Profile;

Profile *profile_new(bool has_contexts, bool by_probe);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

static inline Body *profile_root(const Profile *profile)
{
    return profile->bodies->pdata[0];
}

// Each adds what it does not find. The last site's location is not used.
Body *profile_child(Profile *profile, Body *parent, LineLocation site, const char *name);
Body *profile_path(Profile *profile, const Site *sites, size_t count);

// Makes the body one that is written, and returns it.
Body *body_use(Body *body);

// Sets `sites` (Site) to the body's path.
void body_path(const Body *body, GArray *sites);

// Each uses the body and adds the line if it is missing. The line stays in place until another is added.
ProfileLine *body_line(Body *body, LineLocation location);
void body_add_target(Body *body, LineLocation location, const char *name, uint64_t count);
// Adds to the line and to the total, and unless `callee` is NULL to that target.
void body_add_call(Body *body, LineLocation location, const char *callee, uint64_t count);

// Raises each line's count to the sum of its targets, in the bodies that are not inlined.
void profile_lift_calls(Profile *profile);

// The nested form of a context profile, which is left fit only to be freed.
Profile *profile_nest(Profile *contexts);
