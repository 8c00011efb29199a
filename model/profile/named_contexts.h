// The contexts of a profile as numbers, without their counts. A context is the path of names that the profile
// prints, and takes 40 bytes here. Only those that the profile lists are given a body.
#pragma once

#include "model/profile/profile.h"
#include "unwind/context_tree.h"

// ROOT_CONTEXT is the empty path. Every parent has a lower id than its children.
typedef struct NamedContexts NamedContexts;

NamedContexts *named_contexts_new(void);
void named_contexts_free(NamedContexts *contexts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NamedContexts, named_contexts_free)

uint32_t named_contexts_count(const NamedContexts *contexts);

// Both find a context, and add it if it is missing. The last site's location is not used.
ContextId named_contexts_child(NamedContexts *contexts, ContextId parent, LineLocation site,
                               const char *name);
ContextId named_contexts_find(NamedContexts *contexts, const GArray *sites);

typedef struct {
    const char *name;  // interned; NULL for the root
    LineLocation site; // in the parent
    ContextId parent;
} NamedContext;

NamedContext named_contexts_at(const NamedContexts *contexts, ContextId id);

// Sets `sites` (Site) to the context's path.
void named_contexts_path(const NamedContexts *contexts, ContextId id, GArray *sites);

// The context's body, which is added to the profile if it is missing. Every call must give the same profile.
Body *named_contexts_body(NamedContexts *contexts, ContextId id, Profile *profile);
