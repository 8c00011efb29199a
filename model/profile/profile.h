// An LLVM sample profile: a tree of function bodies, each with a count per line or probe. In a context
// profile, a body's path from the root is its calling context. In a flat or nested profile, the root's
// children are the functions, and the bodies below them are inlined copies.
#pragma once

#include "decode/sorted.h"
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
ASSERT_SORTED_BY(ProfileLine, location);

typedef struct Body {
    const char *name;  // interned; NULL for the root
    LineLocation site; // in the parent
    struct Body *parent, *first_child, *next_sibling;
    uint32_t id;
    GArray *lines; // ProfileLine, by location. NULL while the body is only part of the path to other bodies.
    uint64_t total;
    uint64_t head;     // how often the function was entered
    uint64_t checksum; // of the control flow graph, in a profile by probe
    bool was_inlined;
} Body;

typedef struct {
    GPtrArray *bodies; // Body, by id: the root first, and every parent before its children
    GHashTable *index; // set of Body, keyed by parent, site and name
    bool has_contexts, by_probe;
} Profile;

Profile *profile_new(bool has_contexts, bool by_probe);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

static inline Body *profile_root(const Profile *profile)
{
    return profile->bodies->pdata[0];
}

// Finds a body, and adds it if it is missing.
Body *profile_child(Profile *profile, Body *parent, LineLocation site, const char *name);

// The top-level body of a function, which in a context profile is its one-frame context. Added if missing.
Body *profile_function(Profile *profile, const char *name);

// Adds each body of `from` to the body with the same path in `into`.
void profile_add(Profile *into, const Profile *from);
// Adds the counts, targets, checksum and attribute of one body, but not its children.
void body_add(Body *into, const Body *from);

// The body's children (Body *), by site and name. The caller frees the array.
GPtrArray *body_children(const Body *body);

// Marks the body as one that the profile lists, even without lines, and returns it.
Body *body_use(Body *body);

// Sets `sites` (Site) to the body's path.
void body_path(const Body *body, GArray *sites);

// These three mark the body as used, and add the line if it is missing. The pointer to a line is valid until
// another line is added to the body.
ProfileLine *body_line(Body *body, LineLocation location);
void body_add_target(Body *body, LineLocation location, const char *name, uint64_t count);
// Adds to the line and to the total, and unless `callee` is NULL to that target.
void body_add_call(Body *body, LineLocation location, const char *callee, uint64_t count);

// Raises each of the body's lines to the sum of its targets.
void body_lift_calls(Body *body);
// The same for each top-level body of a flat profile.
void profile_lift_calls(Profile *profile);

// Makes the nested form of a context profile. This spoils `contexts`, which may only be freed afterwards.
Profile *profile_nest(Profile *contexts);
