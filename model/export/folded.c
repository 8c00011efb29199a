#include "model/export/folded.h"

#include "model/contexts/call_tree.h"
#include "model/session/context_pattern.h"

#include <inttypes.h>

bool folded_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(CallTree) call_tree =
        call_tree_weigh(job->session, job->selection, job->options.unit, job->notes, job->progress, error);
    if (!call_tree)
        return false;
    const CallTreeNode *node = call_tree_root(call_tree);
    if (node->total == 0)
        return export_fail_empty(job, error);

    g_autoptr(GString) stack = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(false, true, sizeof(size_t)); // of `stack`, by depth
    while (!ferror(out)) {
        node = call_tree_next(call_tree, node, true);
        if (!node)
            break;
        if (!progress_check(job->progress, error))
            return false;

        g_array_set_size(lengths, node->depth);
        g_string_truncate(stack, g_array_index(lengths, size_t, node->depth - 1));
        if (node->depth > 1)
            g_string_append_c(stack, ';');
        context_pattern_append_name(stack, node->name);
        g_array_append_val(lengths, stack->len);

        if (node->self > 0) {
            fwrite(stack->str, 1, stack->len, out);
            fprintf(out, " %" PRIu64 "\n", node->self);
        }
    }
    return true;
}
