#include "model/calls/inlining.h"

#include "decode/sorted.h"
#include "model/contexts/call_tree.h"

#define MAX_NAMED_HOSTS 3

// A function into which the one in question was inlined.
typedef struct {
    Place function;
    uint64_t weight;
} Host;

static void add_host(GArray *hosts, const CallTreeNode *node)
{
    guint i = 0;
    while (i < hosts->len && g_array_index(hosts, Host, i).function != node->function)
        i++;
    g_array_set_size(hosts, MAX(hosts->len, i + 1));
    g_array_index(hosts, Host, i).function = node->function;
    g_array_index(hosts, Host, i).weight += node->total;
}

static int compare_hosts(const void *left, const void *right)
{
    const Host *a = left, *b = right;
    return sorted_compare(b->weight, a->weight);
}

static char *describe(const char *name, const GArray *hosts, const Image *image)
{
    GString *text = g_string_new(name);
    for (guint i = 0; i < MIN(hosts->len, MAX_NAMED_HOSTS); i++) {
        if (i == 0)
            g_string_append(text, " is inlined into ");
        else
            g_string_append(text, i + 1 == hosts->len ? " and " : ", ");
        g_string_append(text, image_function_name(image, g_array_index(hosts, Host, i).function));
    }
    if (hosts->len > MAX_NAMED_HOSTS)
        g_string_append_printf(text, " and %u more", hosts->len - MAX_NAMED_HOSTS);
    return g_string_free(g_string_append(text, ", and has no calls there"), false);
}

bool inlining_find(Session *session, const Selection *selection, const char *name, Inlining *inlining,
                   Progress *progress, GError **error)
{
    *inlining = (Inlining){0};
    g_autoptr(CallTree) call_tree = call_tree_collect(session, selection, NULL, progress, error);
    if (!call_tree)
        return false;

    g_autoptr(GArray) hosts = g_array_new(false, true, sizeof(Host));
    for (const CallTreeNode *node = call_tree_next(call_tree, call_tree_root(call_tree), true); node;
         node = call_tree_next(call_tree, node, true))
        if (node->marks & MARK_INLINED && strcmp(node->name, name) == 0)
            add_host(hosts, node);

    g_array_sort(hosts, compare_hosts);
    if (hosts->len > 0)
        *inlining = (Inlining){.host = g_array_index(hosts, Host, 0).function,
                               .remark = describe(name, hosts, session->image)};
    return true;
}

void inlining_clear(Inlining *inlining)
{
    g_clear_pointer(&inlining->remark, g_free);
}
