#include "model/export/pprof.h"

#include "decode/hash.h"
#include "model/contexts/collect.h"
#include "model/contexts/context_counts.h"
#include "model/contexts/thread_sum.h"
#include "model/export/pprof_tables.h"
#include "model/stacks/range_split.h"

#include <inttypes.h>

// Every thread repeats its stacks in the file. Once both of these are passed, further threads are summed by
// their name.
#define MAX_SAMPLES_BY_THREAD 500000
#define MIN_THREADS_APART 100

#define MAX_SIZE_OF_SUMS (1 << 18)

// Field numbers of profile.proto.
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

// A stack is a chain of locations, from a leaf up to the root. Equal stacks are one node.
typedef struct StackNode {
    const struct StackNode *caller; // NULL for an outermost frame
    uint64_t location;
    uint64_t weight; // of the samples whose leaf this is
} StackNode;

// The threads of one name.
typedef struct {
    const char *name; // may be NULL
    int32_t pid;      // NO_ID unless all have the same
    ThreadSum *sum;
} NamedSum;

typedef struct {
    const ExportJob *job;
    FILE *out;
    WeightUnit job_unit; // of the job's own trace
    ProtobufFile *file;  // NULL until there is something to write
    PprofTables *tables; // likewise
    GArray *path;        // ContextId: scratch
    uint64_t written_threads, written_samples;

    // For one trace at a time.
    const ExportJob *trace;
    WeightUnit unit;
    RangeSplitter *splitter;
    bool has_weight;
    GTree *sums; // a thread's name -> NamedSum *
    size_t size_of_sums;

    // For one thread at a time.
    const ContextTree *tree;
    GHashTable *stacks; // set of StackNode
    GPtrArray *samples; // StackNode *: those with a weight, in the order in which they got it
    GHashTable
        *callers; // ContextId -> the StackNode * above the context's frames, or NULL for the empty stack
} PprofWriter;

static guint stack_hash(const void *data)
{
    const StackNode *node = data;
    return hash_three((uintptr_t)node->caller, node->location, 0);
}

static gboolean stack_equal(const void *one, const void *other)
{
    const StackNode *a = one, *b = other;
    return a->caller == b->caller && a->location == b->location;
}

// The stack with one more location. Location 0 stands for no frame, and adds nothing.
static StackNode *push(PprofWriter *writer, StackNode *stack, uint64_t location)
{
    if (location == 0)
        return stack;

    StackNode wanted = {.caller = stack, .location = location};
    StackNode *node = g_hash_table_lookup(writer->stacks, &wanted);
    if (!node) {
        node = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(writer->stacks, node);
    }
    return node;
}

static bool has_callers(const void *callers, ContextId context)
{
    return g_hash_table_contains((GHashTable *)callers, GUINT_TO_POINTER(context));
}

// The stack above a context. It is made on demand, since a thread's tree also contains the contexts that the
// selection left out.
static StackNode *callers_of(PprofWriter *writer, ContextId context)
{
    context_tree_path(writer->tree, context, has_callers, writer->callers, writer->path);
    for (guint i = writer->path->len; i-- > 0;) {
        ContextId id = g_array_index(writer->path, ContextId, i);
        const Context *frame = &writer->tree->contexts[id];
        uint64_t call =
            pprof_tables_location(writer->tables, writer->tree, frame->parent, context_known_site(frame));
        StackNode *above = g_hash_table_lookup(writer->callers, GUINT_TO_POINTER(frame->parent));
        g_hash_table_insert(writer->callers, GUINT_TO_POINTER(id), push(writer, above, call));
    }
    return g_hash_table_lookup(writer->callers, GUINT_TO_POINTER(context));
}

static void add_weight(PprofWriter *writer, ContextId context, Place place, uint64_t weight)
{
    if (!weight)
        return;

    StackNode *callers = callers_of(writer, context);
    StackNode *stack =
        push(writer, callers, pprof_tables_location(writer->tables, writer->tree, context, place));
    if (!stack)
        stack = push(writer, NULL, pprof_tables_stand_in(writer->tables, writer->tree, context));

    if (stack->weight == 0)
        g_ptr_array_add(writer->samples, stack);
    stack->weight += weight;
}

static void begin_thread(PprofWriter *writer, const ContextTree *tree)
{
    writer->tree = tree;
    g_ptr_array_set_size(writer->samples, 0);
    g_hash_table_remove_all(writer->callers);
    g_hash_table_remove_all(writer->stacks);
}

// The ranges tell on which lines a context's weight lies. Any weight that they do not account for goes to the
// function as a whole.
static void weigh_stacks(PprofWriter *writer, const ThreadCounts *part)
{
    const ContextTree *tree = part->tree;
    begin_thread(writer, tree);

    g_autofree uint64_t *left = g_memdup2(part->weights, tree->count * sizeof *left);
    g_autofree Counter *ranges = counters_sorted(part->ranges); // so that equal counts give equal files
    for (uint32_t i = 0; i < part->ranges->count; i++) {
        const Counter *range = &ranges[i];
        size_t count;
        const RangePiece *pieces = range_split(writer->splitter, range->from, range->to, &count);
        for (size_t p = 0; p < count; p++) {
            uint64_t weight =
                MIN(range_piece_weight(writer->unit, range, pieces, count, p), left[range->context]);
            left[range->context] -= weight;
            add_weight(writer, range->context, pieces[p].from, weight);
        }
    }

    for (ContextId id = 0; id < tree->count; id++)
        add_weight(writer, id, NO_PLACE, left[id]);
}

static void add_label(PprofWriter *writer, GString *labels, const char *key, const char *text)
{
    g_autoptr(GString) label = g_string_new(NULL);
    protobuf_add_number(label, LABEL_KEY, pprof_tables_string(writer->tables, key));
    protobuf_add_number(label, LABEL_TEXT, pprof_tables_string(writer->tables, text));
    protobuf_move(labels, SAMPLE_LABEL, label);
}

// Ids are text, since pprof would drop a number that is 0 and scale the others like measurements.
static void add_id_label(PprofWriter *writer, GString *labels, const char *key, int32_t id)
{
    g_autofree char *text = g_strdup_printf("%" PRId32, id);
    if (id != NO_ID)
        add_label(writer, labels, key, text);
}

static void write_samples(PprofWriter *writer, int32_t pid, int32_t tid, const char *name)
{
    writer->written_threads++;
    writer->written_samples += writer->samples->len;

    g_autoptr(GString) labels = g_string_new(NULL);
    add_id_label(writer, labels, "pid", pid);
    add_id_label(writer, labels, "tid", tid);
    if (name)
        add_label(writer, labels, "thread", name);

    g_autoptr(GString) sample = g_string_new(NULL);
    g_autoptr(GString) numbers = g_string_new(NULL);
    for (guint i = 0; i < writer->samples->len && progress_check(writer->job->progress, NULL); i++) {
        const StackNode *leaf = writer->samples->pdata[i];
        for (const StackNode *node = leaf; node; node = node->caller)
            protobuf_add_varint(numbers, node->location);
        protobuf_move(sample, SAMPLE_LOCATIONS, numbers);
        protobuf_add_number(sample, SAMPLE_VALUES, leaf->weight);
        g_string_append_len(sample, labels->str, (gssize)labels->len);
        protobuf_file_move(writer->file, PROFILE_SAMPLE, sample);
    }
}

static void write_sample_type(PprofWriter *writer, WeightUnit unit)
{
    static const char *const names[] = {[WEIGHT_INSTRUCTIONS] = "instructions",
                                        [WEIGHT_SAMPLED_INSTRUCTIONS] = "sampled_instructions",
                                        [WEIGHT_SAMPLES] = "samples",
                                        [WEIGHT_ELAPSED] = "elapsed",
                                        [WEIGHT_ON_CPU] = "on_cpu",
                                        [WEIGHT_OFF_CPU] = "off_cpu"};
    g_autoptr(GString) type = g_string_new(NULL);
    protobuf_add_number(type, VALUE_TYPE, pprof_tables_string(writer->tables, names[unit]));
    protobuf_add_number(
        type, VALUE_UNIT,
        pprof_tables_string(writer->tables, weight_unit_is_time(unit) ? "nanoseconds" : "count"));
    protobuf_file_move(writer->file, PROFILE_SAMPLE_TYPE, type);
}

// Nothing is written before there is some weight, so that an empty selection leaves the stream untouched.
static void begin_trace(PprofWriter *writer, WeightUnit unit)
{
    if (!writer->file) {
        writer->file = protobuf_file_new(writer->out);
        writer->tables = pprof_tables_new(writer->file);
        write_sample_type(writer, unit);
    }

    writer->unit = unit;
    writer->has_weight = true;
    pprof_tables_begin_trace(writer->tables, writer->trace->session->image, writer->trace->selection);
}

static gboolean write_sum(void *name G_GNUC_UNUSED, void *value, void *writer)
{
    const NamedSum *named = value;
    g_autoptr(ContextCounts) counts = context_counts_new();
    const ThreadCounts *part = thread_sum_flush(named->sum, counts);
    if (part) {
        weigh_stacks(writer, part);
        write_samples(writer, named->pid, NO_ID, named->name);
    }
    return false;
}

static void write_sums(PprofWriter *writer)
{
    g_tree_foreach(writer->sums, write_sum, writer);
    g_tree_remove_all(writer->sums);
    writer->size_of_sums = 0;
}

static void named_sum_free(void *named)
{
    thread_sum_free(((NamedSum *)named)->sum);
    g_free(named);
}

static int compare_names(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return g_strcmp0(a, b);
}

// False if the thread must be written alone.
static bool add_to_sum(PprofWriter *writer, const ThreadCounts *part, const Thread *thread)
{
    if (writer->written_samples < MAX_SAMPLES_BY_THREAD || writer->written_threads < MIN_THREADS_APART)
        return false;

    NamedSum *named = g_tree_lookup(writer->sums, thread->comm);
    if (!named) {
        named = g_new(NamedSum, 1);
        *named = (NamedSum){.name = thread->comm, .pid = thread->pid, .sum = thread_sum_new()};
        g_tree_insert(writer->sums, (void *)thread->comm, named);
    }

    size_t size_before = thread_sum_size(named->sum);
    if (!thread_sum_add(named->sum, part))
        return false;
    if (named->pid != thread->pid)
        named->pid = NO_ID;
    notes_count(
        writer->trace->notes, 1,
        "threads that are summed by name, without a tid label, because the profile has over %d samples; "
        "totals are exact",
        MAX_SAMPLES_BY_THREAD);

    writer->size_of_sums += thread_sum_size(named->sum) - size_before;
    if (writer->size_of_sums > MAX_SIZE_OF_SUMS)
        write_sums(writer);
    return true;
}

static void write_threads(void *data, ContextCounts *counts)
{
    PprofWriter *writer = data;
    const ExportJob *trace = writer->trace;
    if (!writer->has_weight && context_counts_total(counts) == 0)
        return;
    if (!writer->has_weight)
        begin_trace(writer, counts->unit);

    for (guint i = 0; i < counts->parts->len && !ferror(writer->out) && progress_check(trace->progress, NULL);
         i++) {
        const ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, i);
        const Thread *thread = schedule_thread(trace->session->schedule, part->thread);
        if (add_to_sum(writer, part, thread))
            continue;
        weigh_stacks(writer, part);
        write_samples(writer, thread->pid, thread->tid, thread->comm);
    }
}

static bool add_trace(void *data, const ExportJob *trace, GError **error)
{
    PprofWriter *writer = data;
    g_autoptr(RangeSplitter) splitter = range_splitter_new(trace->session->image, true);
    g_autoptr(GTree) sums = g_tree_new_full(compare_names, NULL, NULL, named_sum_free);
    writer->trace = trace;
    writer->sums = sums;
    writer->splitter = splitter;
    writer->has_weight = false;

    CountScope scope = {.with_debug_info = true, .unit = trace->options.unit};
    CountsSink sink = {.take = write_threads, .data = writer, .in_order = true};
    g_autoptr(ContextCounts) counts =
        context_counts_stream(trace->session, trace->selection, &scope, &sink, trace->progress, error);
    write_sums(writer);
    if (writer->has_weight)
        pprof_tables_end_trace(writer->tables);
    if (!counts)
        return false;

    notes_merge(trace->notes, counts->notes);
    if (!writer->has_weight)
        export_note_empty_trace(trace);
    if (trace == writer->job)
        writer->job_unit = counts->unit;
    return export_check_unit(writer->job, writer->job_unit, trace, counts->unit, error) &&
           progress_check(trace->progress, error);
}

static bool write_profile(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(ContextId));
    g_autoptr(GHashTable) stacks = g_hash_table_new_full(stack_hash, stack_equal, g_free, NULL);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    g_autoptr(GHashTable) callers = g_hash_table_new(NULL, NULL);
    PprofWriter writer = {
        .job = job, .out = out, .path = path, .stacks = stacks, .samples = samples, .callers = callers};

    bool written = export_each_trace(job, add_trace, &writer, error);
    if (written && !writer.file)
        return export_fail_empty(job, error);

    pprof_tables_free(writer.tables);
    if (writer.file)
        protobuf_file_close(writer.file);
    return written;
}

bool pprof_write(const ExportJob *job, FILE *out, GError **error)
{
    if (job->more.count == 0)
        return write_profile(job, out, error);

    // A later trace may yet be refused, and a profile of the earlier ones would look complete.
    g_autofree char *bytes = NULL;
    size_t size;
    FILE *memory = open_memstream(&bytes, &size);
    if (!memory)
        return error_fail(error, "no memory for the profile");

    bool written = write_profile(job, memory, error);
    if (fclose(memory) != 0 && written)
        written = error_fail(error, "no memory for the profile");
    if (written)
        fwrite(bytes, 1, size, out);
    return written;
}
