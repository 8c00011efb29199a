#include "model/export/pprof.h"

#include "model/contexts/collect.h"
#include "model/contexts/context_counts.h"
#include "model/export/pprof_tables.h"
#include "model/stacks/range_split.h"

#include <inttypes.h>

#define NOT_YET_KNOWN UINT32_MAX

enum {
    VALUE_TYPE = 1,
    VALUE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT
};

typedef struct {
    const ExportJob *job;
    ProtobufFile *file;
    PprofTables *tables;
    RangeSplitter *splitter;
    GArray *chain; // scratch
    // For one thread at a time. A stack is a node of a tree in which each site is a location's id.
    ContextTree *stacks;
    Counters *weights;       // by stack
    const ContextTree *tree; // the thread's own
    ContextId *callers;      // for each of its contexts, the stack above it
} Writer;

static ContextId push(Writer *writer, ContextId stack, uint64_t location)
{
    return location ? context_tree_intern(writer->stacks, &(Context){.parent = stack, .site = location})
                    : stack;
}

// Worked out on demand, as a thread's tree also holds the contexts that the selection left out.
static ContextId callers_of(Writer *writer, ContextId context)
{
    const Context *contexts = writer->tree->contexts;
    GArray *unknown = g_array_set_size(writer->chain, 0);
    for (ContextId id = context; writer->callers[id] == NOT_YET_KNOWN; id = contexts[id].parent)
        g_array_append_val(unknown, id);
    for (guint i = unknown->len; i-- > 0;) {
        ContextId id = g_array_index(unknown, ContextId, i), parent = contexts[id].parent;
        uint64_t call = pprof_tables_location(writer->tables, writer->tree, parent, contexts[id].site);
        writer->callers[id] = push(writer, writer->callers[parent], call);
    }
    return writer->callers[context];
}

static void add_weight(Writer *writer, ContextId context, Place place, uint64_t weight)
{
    if (!weight)
        return;
    ContextId callers = callers_of(writer, context);
    ContextId stack =
        push(writer, callers, pprof_tables_location(writer->tables, writer->tree, context, place));
    if (stack == ROOT_CONTEXT)
        stack = push(writer, stack, pprof_tables_stand_in(writer->tables, writer->tree, context));
    counters_add(writer->weights, stack, NO_PLACE, NO_PLACE, weight);
}

static void begin_thread(Writer *writer, const ContextTree *tree)
{
    context_tree_clear(writer->stacks);
    counters_clear(writer->weights);
    writer->tree = tree;
    writer->callers = g_renew(ContextId, writer->callers, tree->count);
    for (ContextId id = 0; id < tree->count; id++)
        writer->callers[id] = id == ROOT_CONTEXT ? ROOT_CONTEXT : NOT_YET_KNOWN;
}

// Ranges say on which lines a context's weight lies. What they leave goes to its function as a whole.
static void weigh_stacks(Writer *writer, const ThreadCounts *part)
{
    const ContextTree *tree = part->tree;
    begin_thread(writer, tree);
    g_autofree uint64_t *left = g_memdup2(part->weights, tree->count * sizeof *left);
    g_autofree Counter *ranges = counters_sorted(part->ranges); // so that equal tallies give equal files
    for (uint32_t i = 0; i < part->ranges->count; i++) {
        const Counter *range = &ranges[i];
        size_t count;
        const RangePiece *pieces = range_split(writer->splitter, range->from, range->to, &count);
        for (size_t p = 0; p < count; p++) {
            uint64_t weight = MIN(range->count * pieces[p].instructions, left[range->context]);
            left[range->context] -= weight;
            add_weight(writer, range->context, pieces[p].from, weight);
        }
    }
    for (ContextId id = 0; id < tree->count; id++)
        add_weight(writer, id, NO_PLACE, left[id]);
}

static void add_label(Writer *writer, GString *labels, const char *key, const char *text)
{
    g_autoptr(GString) label = g_string_new(NULL);
    protobuf_add_number(label, LABEL_KEY, pprof_tables_string(writer->tables, key));
    protobuf_add_number(label, LABEL_TEXT, pprof_tables_string(writer->tables, text));
    protobuf_move(labels, SAMPLE_LABEL, label);
}

// Ids are text, since pprof would drop a number that is 0 and scale the others like measurements.
static void add_id_label(Writer *writer, GString *labels, const char *key, int32_t id)
{
    g_autofree char *text = g_strdup_printf("%" PRId32, id);
    if (id != NO_ID)
        add_label(writer, labels, key, text);
}

static void write_samples(Writer *writer, const Thread *thread)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    add_id_label(writer, labels, "pid", thread->pid);
    add_id_label(writer, labels, "tid", thread->tid);
    if (thread->comm)
        add_label(writer, labels, "thread", thread->comm);

    g_autoptr(GString) sample = g_string_new(NULL);
    g_autoptr(GString) numbers = g_string_new(NULL);
    const Context *nodes = writer->stacks->contexts;
    for (uint32_t i = 0; i < writer->weights->count && progress_check(writer->job->progress, NULL); i++) {
        const Counter *weight = &writer->weights->items[i];
        for (ContextId node = weight->context; node != ROOT_CONTEXT; node = nodes[node].parent)
            protobuf_add_varint(numbers, nodes[node].site);
        protobuf_move(sample, SAMPLE_LOCATIONS, numbers);
        protobuf_add_number(sample, SAMPLE_VALUES, weight->count);
        g_string_append_len(sample, labels->str, (gssize)labels->len);
        protobuf_file_move(writer->file, PROFILE_SAMPLE, sample);
    }
}

static void write_sample_type(Writer *writer, WeightUnit unit)
{
    static const char *const names[] = {[WEIGHT_INSTRUCTIONS] = "instructions",
                                        [WEIGHT_SAMPLED_INSTRUCTIONS] = "sampled_instructions",
                                        [WEIGHT_SAMPLES] = "samples"};
    g_autoptr(GString) type = g_string_new(NULL);
    protobuf_add_number(type, VALUE_TYPE, pprof_tables_string(writer->tables, names[unit]));
    protobuf_add_number(type, VALUE_UNIT, pprof_tables_string(writer->tables, "count"));
    protobuf_file_move(writer->file, PROFILE_SAMPLE_TYPE, type);
}

static void write_profile(const ExportJob *job, const ContextCounts *counts, FILE *out)
{
    const Session *session = job->session;
    g_autoptr(RangeSplitter) splitter = range_splitter_new(session->image, true);
    g_autoptr(ContextTree) stacks = context_tree_new();
    g_autoptr(Counters) weights = counters_new();
    ProtobufFile *file = protobuf_file_new(out);
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(ContextId));
    Writer writer = {
        job, file, pprof_tables_new(session->image, file), splitter, chain, stacks, .weights = weights};
    write_sample_type(&writer, counts->unit);
    progress_begin(job->progress, "writing", counts->parts->len);
    for (guint i = 0; i < counts->parts->len && !ferror(out) && progress_check(job->progress, NULL); i++) {
        const ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, i);
        weigh_stacks(&writer, part);
        write_samples(&writer, schedule_thread(session->schedule, part->thread));
        progress_advance(job->progress, 1);
    }
    g_free(writer.callers);
    pprof_tables_close(writer.tables);
    protobuf_file_close(file);
}

bool pprof_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(ContextCounts) counts = context_counts_collect(
        job->session, job->selection, &(CountScope){.with_debug_info = true}, job->progress, error);
    if (!counts)
        return false;
    notes_merge(job->notes, counts->notes);
    if (context_counts_total(counts) == 0)
        return export_fail_empty(job, error);
    write_profile(job, counts, out);
    return progress_check(job->progress, error);
}
