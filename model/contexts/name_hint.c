#include "model/contexts/name_hint.h"

#include "decode/elf/symbol_name.h"
#include "decode/sorted.h"
#include "model/contexts/call_tree.h"
#include "model/session/context_pattern.h"

#include <string.h>

#define MAX_HINTS 3

GHashTable *names_that_ran(Session *session, const Selection *selection, Progress *progress)
{
    g_autoptr(Selection) wider = selection_copy(selection);
    g_ptr_array_set_size(wider->contexts, 0);
    g_ptr_array_set_size(wider->hidden, 0);
    g_autoptr(CallTree) call_tree = call_tree_collect(session, wider, NULL, progress, NULL);

    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    if (!call_tree)
        return names;
    const CallTreeNode *root = call_tree_root(call_tree);
    for (const CallTreeNode *node = call_tree_next(call_tree, root, true); node;
         node = call_tree_next(call_tree, node, true))
        g_hash_table_add(names, (char *)node->name);
    return names;
}

// The name demangled, and without the parameters that other tools print.
static char *bare_name(const char *name)
{
    char *bare = g_strdup(symbol_display_name(name));
    char *parameters = strrchr(bare, '(');
    if (parameters && parameters != bare && !strstr(parameters, ")::"))
        *parameters = '\0';
    return bare;
}

static int compare_lengths(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    if (strlen(a) != strlen(b))
        return sorted_compare(strlen(a), strlen(b));
    return strcmp(a, b);
}

static void append_hint(GString *hint, GHashTable *names, const char *name)
{
    if (g_hash_table_contains(names, name))
        return;

    g_autofree char *bare = bare_name(name);
    g_autoptr(GPtrArray) alike = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *other; g_hash_table_iter_next(&iterator, &other, NULL);)
        if (strcasestr(other, bare))
            g_ptr_array_add(alike, other);
    g_ptr_array_sort(alike, compare_lengths);

    guint count = MIN(alike->len, MAX_HINTS);
    for (guint i = 0; i < count; i++) {
        if (i == 0)
            g_string_append(hint, "; did you mean ");
        else
            g_string_append(hint, i + 1 == count ? " or " : ", ");
        g_string_append(hint, alike->pdata[i]);
    }
    if (count > 0)
        g_string_append_c(hint, '?');
}

char *name_hint_for_function(Session *session, const Selection *selection, const char *name,
                             Progress *progress)
{
    g_autoptr(GHashTable) names = names_that_ran(session, selection, progress);
    GString *hint = g_string_new(NULL);
    append_hint(hint, names, name);
    return g_string_free(hint, false);
}

char *name_hint_for_contexts(Session *session, const Selection *selection, Progress *progress)
{
    if (selection->contexts->len == 0)
        return g_strdup("");

    g_autoptr(GHashTable) names = names_that_ran(session, selection, progress);
    GString *hint = g_string_new(NULL);
    for (guint i = 0; i < selection->contexts->len; i++) {
        g_autoptr(ContextPattern) pattern = context_pattern_parse(selection->contexts->pdata[i], NULL);
        for (guint step = 0; pattern && step < pattern->steps->len && hint->len == 0; step++)
            append_hint(hint, names, g_array_index(pattern->steps, PatternStep, step).name);
    }
    return g_string_free(hint, false);
}
