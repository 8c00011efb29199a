#include "model/export/folded.h"

#include "model/contexts/call_tree.h"
#include "model/session/context_pattern.h"
#include "model/text/digits.h"

#include <string.h>

enum {
    FLUSH_BYTES =
        1 << 18 // a compiler's stacks take hundreds of megabytes, so they are written in large pieces
};

typedef struct {
    const ExportJob *job;
    FILE *out;
    GString *lines; // not yet written
    bool has_failed;
    WeightUnit unit; // of the job's own trace
    uint64_t total;
    GTree *sums; // a stack's text -> uint64_t *; NULL for a sole trace, whose stacks are written as they come
} FoldedWriter;

static void flush_lines(FoldedWriter *writer)
{
    fwrite(writer->lines->str, 1, writer->lines->len, writer->out);
    g_string_truncate(writer->lines, 0);
    writer->has_failed = ferror(writer->out);
}

static void write_stack(FoldedWriter *writer, const char *stack, size_t length, uint64_t weight)
{
    char ending[1 + MAX_DIGITS + 1] = " ";
    char *end = digits_write(ending + 1, weight, 10, 1);
    *end++ = '\n';
    g_string_append_len(writer->lines, stack, (gssize)length);
    g_string_append_len(writer->lines, ending, end - ending);
    if (writer->lines->len >= FLUSH_BYTES)
        flush_lines(writer);
}

static gboolean write_sum(void *stack, void *weight, void *data)
{
    FoldedWriter *writer = data;
    write_stack(writer, stack, strlen(stack), *(const uint64_t *)weight);
    return writer->has_failed; // ends a traversal
}

static void add_stack(FoldedWriter *writer, const GString *stack, uint64_t weight)
{
    if (!writer->sums) {
        write_stack(writer, stack->str, stack->len, weight);
        return;
    }

    uint64_t *sum = g_tree_lookup(writer->sums, stack->str);
    if (sum)
        *sum += weight;
    else
        g_tree_insert(writer->sums, g_strdup(stack->str), g_memdup2(&weight, sizeof weight));
}

static bool add_stacks(FoldedWriter *writer, CallTree *call_tree, GError **error)
{
    const CallTreeNode *node = call_tree_root(call_tree);
    g_autoptr(GString) stack = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(false, true, sizeof(size_t)); // of `stack`, by depth
    while (!writer->has_failed) {
        node = call_tree_next(call_tree, node, true);
        if (!node)
            break;
        if (!progress_check(writer->job->progress, error))
            return false;

        g_array_set_size(lengths, node->depth);
        g_string_truncate(stack, g_array_index(lengths, size_t, node->depth - 1));
        if (node->depth > 1)
            g_string_append_c(stack, ';');
        context_pattern_append_name(stack, node->name);
        g_array_append_val(lengths, stack->len);

        if (node->self > 0)
            add_stack(writer, stack, node->self);
    }
    return true;
}

static bool add_trace(void *data, const ExportJob *part, GError **error)
{
    FoldedWriter *writer = data;
    g_autoptr(CallTree) call_tree =
        call_tree_weigh(part->session, part->selection, (CallTreeOptions){.unit = part->options.unit},
                        part->notes, part->progress, error);
    if (!call_tree)
        return false;
    if (part == writer->job)
        writer->unit = call_tree_unit(call_tree);
    if (!export_check_unit(writer->job, writer->unit, part, call_tree_unit(call_tree), error))
        return false;

    uint64_t total = call_tree_root(call_tree)->total;
    if (total == 0)
        export_note_empty_trace(part);
    writer->total += total;
    return add_stacks(writer, call_tree, error);
}

static int compare_stacks(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return strcmp(a, b);
}

bool folded_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(GTree) sums =
        job->more.count > 0 ? g_tree_new_full(compare_stacks, NULL, g_free, g_free) : NULL;
    g_autoptr(GString) lines = g_string_new(NULL);
    FoldedWriter writer = {.job = job, .out = out, .lines = lines, .sums = sums};
    if (!export_each_trace(job, add_trace, &writer, error))
        return false;
    if (writer.total == 0)
        return export_fail_empty(job, error);

    if (sums)
        g_tree_foreach(sums, write_sum, &writer);
    flush_lines(&writer);
    return true;
}
