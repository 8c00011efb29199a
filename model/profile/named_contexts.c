#include "model/profile/named_contexts.h"

struct NamedContexts {
    ContextTree *tree;  // a Context's `site` is a LineLocation, and its `callee` the address of a name
    GArray *last_path;  // ContextId, outermost first. The next path mostly begins the same.
    GHashTable *bodies; // ContextId -> Body *
};

NamedContexts *named_contexts_new(void)
{
    NamedContexts *contexts = g_new(NamedContexts, 1);
    *contexts = (NamedContexts){.tree = context_tree_new(),
                                .last_path = g_array_new(false, true, sizeof(ContextId)),
                                .bodies = g_hash_table_new(NULL, NULL)};
    return contexts;
}

void named_contexts_free(NamedContexts *contexts)
{
    if (!contexts)
        return;
    context_tree_free(contexts->tree);
    g_array_unref(contexts->last_path);
    g_hash_table_unref(contexts->bodies);
    g_free(contexts);
}

uint32_t named_contexts_count(const NamedContexts *contexts)
{
    return contexts->tree->count;
}

ContextId named_contexts_child(NamedContexts *contexts, ContextId parent, LineLocation site, const char *name)
{
    return context_tree_intern(contexts->tree,
                               &(Context){.site = site, .callee = GPOINTER_TO_SIZE(name), .parent = parent});
}

NamedContext named_contexts_at(const NamedContexts *contexts, ContextId id)
{
    const Context *context = &contexts->tree->contexts[id];
    return (NamedContext){
        .name = GSIZE_TO_POINTER(context->callee), .site = context->site, .parent = context->parent};
}

ContextId named_contexts_find(NamedContexts *contexts, const GArray *sites)
{
    g_array_set_size(contexts->last_path, sites->len);
    ContextId parent = ROOT_CONTEXT;
    for (guint i = 0; i < sites->len; i++) {
        const char *name = g_array_index(sites, Site, i).name;
        LineLocation site = i ? g_array_index(sites, Site, i - 1).location : 0;
        ContextId *id = &g_array_index(contexts->last_path, ContextId, i);
        NamedContext last = named_contexts_at(contexts, *id);
        if (last.name != name || last.site != site || last.parent != parent)
            *id = named_contexts_child(contexts, parent, site, name);
        parent = *id;
    }
    return parent;
}

void named_contexts_path(const NamedContexts *contexts, ContextId id, GArray *sites)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(ContextId));
    context_tree_path(contexts->tree, id, NULL, NULL, path);

    g_array_set_size(sites, path->len);
    LineLocation location = 0;
    for (guint i = 0; i < path->len; i++) {
        NamedContext context = named_contexts_at(contexts, g_array_index(path, ContextId, i));
        g_array_index(sites, Site, path->len - 1 - i) = (Site){.name = context.name, .location = location};
        location = context.site;
    }
}

Body *named_contexts_body(NamedContexts *contexts, ContextId id, Profile *profile)
{
    if (id == ROOT_CONTEXT)
        return profile_root(profile);

    Body *body = g_hash_table_lookup(contexts->bodies, GUINT_TO_POINTER(id));
    if (!body) {
        NamedContext context = named_contexts_at(contexts, id);
        Body *parent = named_contexts_body(contexts, context.parent, profile);
        body = profile_child(profile, parent, context.site, context.name);
        g_hash_table_insert(contexts->bodies, GUINT_TO_POINTER(id), body);
    }
    return body;
}
