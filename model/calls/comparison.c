#include "model/calls/comparison.h"

#include "decode/binary/debug_info.h"
#include "decode/sorted.h"
#include "decode/x86/system_call.h"
#include "model/pt/stack_index.h"
#include "model/pt/walk.h"
#include "model/stacks/hiding.h"
#include "model/stacks/overloads.h"
#include "model/stacks/source_text.h"

enum {
    MAX_BLOCKS_LISTED = 500,
    // A callee's callee is listed if it explains at least this fraction of the difference: a hundredth.
    MIN_SHARE_DIVISOR = 100,
};

typedef struct CalleeNode CalleeNode;
struct CalleeNode {
    CalleeRow row; // its costs exclude its callees' until sum_up()
    Place function;
    CalleeNode *parent;
    GPtrArray *children; // CalleeNode
};

typedef struct {
    Session *session;
    Hiding *hiding;
    GPtrArray *nodes;   // CalleeNode, parents first; the first is the function that is compared
    GHashTable *blocks; // BlockRow, by place
    CalleeNode *rest;   // for what a call did after its `to`; NULL until one needs it

    // Of the call that is being walked.
    Side side;
    const Call *call;
    CalleeNode **node_of; // by context
    CalleeNode *current;
    uint64_t time;
    guint rank;           // among the thread's executions, of the one before the next pause
    DecisionId parked_by; // the switch whose resumption the call waits for, or NO_DECISION
    bool is_first_run;    // a switch to it came before the call
} Comparer;

static uint64_t cost_measure(const Cost *cost, Measure measure)
{
    if (measure == MEASURE_INSTRUCTIONS)
        return cost->instructions;
    return cost->elapsed - (measure == MEASURE_ON_CPU ? cost->off_cpu + cost->parked : 0);
}

int64_t cost_growth(const Cost costs[SIDE_COUNT], Measure measure)
{
    return (int64_t)(cost_measure(&costs[SIDE_THIS], measure) - cost_measure(&costs[SIDE_TYPICAL], measure));
}

static void node_free(void *node)
{
    g_ptr_array_unref(((CalleeNode *)node)->children);
    g_free(node);
}

static CalleeNode *add_node(Comparer *comparer, CalleeNode *parent, Place function)
{
    CalleeNode *node = g_new(CalleeNode, 1);
    *node = (CalleeNode){
        .row = {.name = image_callee_name(comparer->session->image, function),
                .label = overload_label(comparer->session->image, function),
                .depth = parent ? parent->row.depth + 1 : 0},
        .function = function,
        .parent = parent,
        .children = g_ptr_array_new(),
    };

    g_ptr_array_add(comparer->nodes, node);
    if (parent)
        g_ptr_array_add(parent->children, node);
    return node;
}

// The node for a frame that `caller` has called. A recursive call gets the node of its outermost level.
static CalleeNode *find_callee(Comparer *comparer, CalleeNode *caller, const Context *context)
{
    if (context->callee == NO_PLACE || context->flags & CONTEXT_STUB ||
        hiding_covers_function(comparer->hiding, context->callee))
        return caller;

    for (guint i = 0; i < caller->children->len; i++)
        if (((CalleeNode *)caller->children->pdata[i])->function == context->callee)
            return caller->children->pdata[i];
    for (CalleeNode *outer = caller; outer; outer = outer->parent)
        if (outer->function == context->callee)
            return outer;
    return add_node(comparer, caller, context->callee);
}

static bool has_node(const void *comparer, ContextId context)
{
    return ((const Comparer *)comparer)->node_of[context] != NULL;
}

static CalleeNode *find_node(Comparer *comparer, const ContextTree *tree, ContextId context)
{
    if (comparer->node_of[context])
        return comparer->node_of[context];

    g_autoptr(GArray) path = g_array_new(false, false, sizeof(ContextId));
    context_tree_path(tree, context, has_node, comparer, path);
    CalleeNode *node =
        comparer->node_of[tree->contexts[g_array_index(path, ContextId, path->len - 1)].parent];
    for (guint i = path->len; i-- > 0;) {
        ContextId id = g_array_index(path, ContextId, i);
        node = comparer->node_of[id] = find_callee(comparer, node, &tree->contexts[id]);
    }
    return node;
}

// The call's own frame and its callers all lead to the first node. A system call has no frame of its own.
static void begin_side(Comparer *comparer, const ContextTree *tree, ContextId context)
{
    comparer->node_of = g_new0(CalleeNode *, tree->count);
    comparer->node_of[ROOT_CONTEXT] = comparer->nodes->pdata[0];
    while (context != ROOT_CONTEXT && tree->contexts[context].callee != comparer->call->function &&
           !place_is_system_call(comparer->call->function))
        context = tree->contexts[context].parent;
    for (; context != ROOT_CONTEXT; context = tree->contexts[context].parent)
        comparer->node_of[context] = comparer->nodes->pdata[0];
}

// Charges the time up to `time` to the code that ran last.
static void pass_time(Comparer *comparer, uint64_t time)
{
    if (time <= comparer->time)
        return;
    uint64_t in_recorder =
        session_time_in_recorder(comparer->session, comparer->call->thread, comparer->time, time);
    comparer->current->row.costs[comparer->side].elapsed += time - comparer->time - in_recorder;
    if (comparer->parked_by != NO_DECISION)
        comparer->current->row.costs[comparer->side].parked += time - comparer->time - in_recorder;
    comparer->time = time;
}

// Charges the pauses within the call that are over by `time` to the code that ran last.
static void pass_pauses(Comparer *comparer, uint64_t time)
{
    const Schedule *schedule = comparer->session->schedule;
    const Thread *thread = schedule_thread(schedule, comparer->call->thread);
    for (; comparer->rank + 1 < thread->executions->len; comparer->rank++) {
        Pause pause = pause_after(schedule, thread, comparer->rank);
        if (pause.to > time)
            break;
        if (pause.from > comparer->call->start && comparer->call->start != NO_TIME &&
            comparer->parked_by == NO_DECISION)
            comparer->current->row.costs[comparer->side].off_cpu +=
                pause_length(comparer->session, comparer->call->thread, pause);
    }
}

static void count_run(Comparer *comparer, const Span *span, const Run *run)
{
    Side side = comparer->side;
    Position position = span->position;
    position.step = run->step;
    CalleeNode *node = find_node(comparer, span->tree, run->context);
    comparer->current = node;
    if (side == SIDE_THIS && node->row.costs[side].instructions == 0)
        node->row.first = position;
    bool is_hidden = hiding_covers_function(comparer->hiding, span->tree->contexts[run->context].callee);
    node->row.costs[side].calls += run->entered && !is_hidden;
    node->row.costs[side].instructions += run->instructions;

    if (is_hidden)
        return;

    BlockRow *block = g_hash_table_lookup(comparer->blocks, GSIZE_TO_POINTER(run->place));
    if (!block && side == SIDE_THIS) {
        block = g_new(BlockRow, 1);
        *block = (BlockRow){.place = run->place, .middle = run->place, .first = position};
        for (unsigned i = 0; i < run->instructions / 2U; i++)
            block->middle += run->lengths[i];
        g_hash_table_insert(comparer->blocks, GSIZE_TO_POINTER(run->place), block);
    }
    if (block) {
        block->costs[side].calls++;
        block->costs[side].instructions += run->instructions;
    }
}

// A system call begins with the last instruction of a run.
static void count_system_call(Comparer *comparer)
{
    CalleeRow *row = &comparer->current->row;
    row->costs[comparer->side].calls++;
    row->costs[comparer->side].instructions++;
    if (comparer->side == SIDE_THIS)
        row->first = comparer->call->from;
}

static bool is_within_call(const Comparer *comparer, const ContextTree *tree, ContextId context)
{
    while (context != ROOT_CONTEXT && tree->contexts[context].callee != comparer->call->function)
        context = tree->contexts[context].parent;
    return context != ROOT_CONTEXT;
}

// What other user-level threads run is not the call's work. Their time goes to the code that parked the call.
static void take_task_switch(Comparer *comparer, const Span *span, const Run *run)
{
    const StackIndex *index = comparer->session->trace->stack_indexes[span->thread];
    const TaskSwitch *task_switch = task_switch_at(index->decisions, run->task_switch);
    if (comparer->parked_by == NO_DECISION && task_switch->is_resumed &&
        !(task_switch->keeps_callers && is_within_call(comparer, span->tree, run->context)))
        comparer->parked_by = run->task_switch;
    if (task_switch->resumes == comparer->parked_by)
        comparer->parked_by = NO_DECISION;
}

static bool count_slice(void *data, const Slice *slice)
{
    Comparer *comparer = data;
    const Span *span = slice->span;
    if (!comparer->node_of)
        begin_side(comparer, span->tree, span->runs[slice->first_run].context);
    pass_pauses(comparer, schedule_execution(comparer->session->schedule, span->execution)->start);

    for (const Run *run = span->runs + slice->first_run; run < span->runs + slice->end_run; run++) {
        pass_time(comparer, run->time);
        bool is_first = comparer->is_first_run;
        comparer->is_first_run = false;
        if (run->kind == RUN_CODE && run->task_switch != NO_DECISION && !is_first)
            take_task_switch(comparer, span, run);
        if (is_first && place_is_system_call(comparer->call->function))
            count_system_call(comparer);
        else if (run->kind == RUN_CODE && comparer->parked_by == NO_DECISION)
            count_run(comparer, span, run);
    }
    return true;
}

// A call that its user-level thread parks may go on after `to`, where a walk cannot follow. If so, one row
// gets all that is left of it. Returns whether it did.
static bool count_rest(Comparer *comparer)
{
    const Call *call = comparer->call;
    Cost rest = {.instructions = call->instructions,
                 .elapsed = call->end - call->start - call->in_recorder,
                 .off_cpu = call->off_cpu,
                 .parked = call->parked};
    for (guint i = 0; i < comparer->nodes->len; i++) {
        const Cost *seen = &((const CalleeNode *)comparer->nodes->pdata[i])->row.costs[comparer->side];
        rest.instructions -= MIN(rest.instructions, seen->instructions);
        rest.elapsed -= MIN(rest.elapsed, seen->elapsed);
        rest.off_cpu -= MIN(rest.off_cpu, seen->off_cpu);
        rest.parked -= MIN(rest.parked, seen->parked);
    }
    if (rest.instructions == 0)
        return false;

    if (!comparer->rest) {
        comparer->rest = add_node(comparer, comparer->nodes->pdata[0], call->function);
        comparer->rest->function = NO_PLACE;
        comparer->rest->row.name = comparer->rest->row.label = "[parked, and after]";
        comparer->rest->row.first = call->to;
    }
    comparer->rest->row.costs[comparer->side] = rest;
    return true;
}

static bool count_side(Comparer *comparer, Side side, const Call *call, Progress *progress, GError **error)
{
    comparer->side = side;
    comparer->call = call;
    comparer->current = comparer->nodes->pdata[0];
    comparer->time = call->start;
    comparer->rank = 0;
    comparer->parked_by = NO_DECISION;
    comparer->is_first_run = true;

    g_autoptr(Selection) selection = selection_new();
    call_select(call, selection);
    Walk walk = {.needs_stacks = true, .visit = count_slice, .data = comparer};
    bool is_done = walk_flow(comparer->session, selection, &walk, progress, error);

    if (!count_rest(comparer)) {
        pass_pauses(comparer, call->end);
        pass_time(comparer, call->end);
    }
    g_clear_pointer(&comparer->node_of, g_free);
    return is_done;
}

static void sum_up(const GPtrArray *nodes)
{
    for (guint i = nodes->len; i-- > 1;) {
        const CalleeNode *node = nodes->pdata[i];
        for (Side side = 0; side < SIDE_COUNT; side++) {
            Cost *sum = &node->parent->row.costs[side];
            sum->instructions += node->row.costs[side].instructions;
            sum->elapsed += node->row.costs[side].elapsed;
            sum->off_cpu += node->row.costs[side].off_cpu;
            sum->parked += node->row.costs[side].parked;
        }
    }
}

// Negative if `a` grew more than `b`.
static int compare_growth(const Cost *a, const Cost *b, Measure measure)
{
    int64_t left = cost_growth(a, measure), right = cost_growth(b, measure);
    return (left < right) - (left > right);
}

static int compare_nodes(const void *left, const void *right, void *measure)
{
    const Cost *a = (*(CalleeNode *const *)left)->row.costs, *b = (*(CalleeNode *const *)right)->row.costs;
    int order = compare_growth(a, b, *(Measure *)measure);
    return order ? order : compare_growth(a, b, MEASURE_INSTRUCTIONS);
}

static bool explains(const CalleeNode *node, const CalleeNode *root, Measure measure)
{
    int64_t growth = ABS(cost_growth(node->row.costs, measure));
    return growth > 0 && growth >= ABS(cost_growth(root->row.costs, measure)) / MIN_SHARE_DIVISOR;
}

static GArray *list_callees(CalleeNode *root, Measure measure)
{
    GArray *rows = g_array_new(false, false, sizeof(CalleeRow));
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, root);
    while (pending->len > 0) {
        CalleeNode *node = g_ptr_array_remove_index(pending, pending->len - 1);
        if (node->row.depth > 1 && !explains(node, root, measure) &&
            !explains(node, root, MEASURE_INSTRUCTIONS))
            continue;
        g_array_append_val(rows, node->row);
        g_ptr_array_sort_with_data(node->children, compare_nodes, &measure);
        for (guint i = node->children->len; i-- > 0;)
            g_ptr_array_add(pending, node->children->pdata[i]);
    }
    return rows;
}

static int compare_blocks(const void *left, const void *right)
{
    const BlockRow *a = left, *b = right;

    int order = compare_growth(a->costs, b->costs, MEASURE_INSTRUCTIONS);
    return order ? order : sorted_compare(a->place, b->place);
}

static void name_block(BlockRow *block, const Image *image, SourceTexts *texts)
{
    BinaryId binary = place_binary(block->place);
    SourceStack stack = debug_info_stack(image_binary(image, binary), place_address(block->middle));
    if (stack.count == 0 || stack.frames[stack.count - 1].line == 0)
        stack = debug_info_stack(image_binary(image, binary), place_address(block->place));
    block->name =
        stack.count > 1 ? stack.frames[stack.count - 1].name : image_function_name(image, block->place);
    if (stack.count == 0)
        return;

    block->file = stack.frames[stack.count - 1].file;
    block->line = stack.frames[stack.count - 1].line;
    const char *source = source_text_line(source_text(texts, binary, block->file), block->line);
    if (source)
        block->source = g_strstrip(g_strdelimit(g_strdup(source), "\t", ' '));
}

static void clear_block(void *block)
{
    g_free(((BlockRow *)block)->source);
}

static GArray *list_blocks(GHashTable *blocks, const Image *image)
{
    GArray *rows = g_array_new(false, false, sizeof(BlockRow));
    g_array_set_clear_func(rows, clear_block);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, blocks);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const BlockRow *block = value;
        if (block->costs[SIDE_THIS].calls > block->costs[SIDE_TYPICAL].calls)
            g_array_append_vals(rows, block, 1);
    }

    g_array_sort(rows, compare_blocks);
    g_array_set_size(rows, MIN(rows->len, MAX_BLOCKS_LISTED));
    g_autoptr(SourceTexts) texts = source_texts_new(image);
    for (guint i = 0; i < rows->len; i++)
        name_block(&g_array_index(rows, BlockRow, i), image, texts);
    return rows;
}

Comparison *comparison_new(Session *session, const Selection *selection, const Call *call,
                           const Call *typical, Measure measure, Progress *progress, GError **error)
{
    g_assert(call_is_whole(call) && call_is_whole(typical));

    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(node_free);
    g_autoptr(GHashTable) blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(Hiding) hiding = hiding_new(selection, session->image);
    Comparer comparer = {.session = session, .hiding = hiding, .nodes = nodes, .blocks = blocks};
    CalleeNode *root = add_node(&comparer, NULL, call->function);
    if (!count_side(&comparer, SIDE_THIS, call, progress, error) ||
        !count_side(&comparer, SIDE_TYPICAL, typical, progress, error))
        return NULL;

    sum_up(nodes);
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){.calls = {[SIDE_THIS] = *call, [SIDE_TYPICAL] = *typical},
                               .callees = list_callees(root, measure),
                               .blocks = list_blocks(blocks, session->image)};
    return comparison;
}

void comparison_free(Comparison *comparison)
{
    if (!comparison)
        return;
    g_array_unref(comparison->callees);
    g_array_unref(comparison->blocks);
    g_free(comparison);
}
