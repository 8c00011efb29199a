#include "model/calls/parked_calls.h"

#include "decode/sorted.h"
#include "model/pt/indexer.h"
#include "model/pt/span_find.h"

struct ParkedCalls {
    Session *session;
    uint32_t thread;
    const GArray *decisions; // ResyncDecision
    GTree *tasks;            // ParkedTask, by DecisionId

    // Found at first use.
    GHashTable *parked_elsewhere; // a set of the functions within which other threads park movable tasks
    bool is_seen_from_birth;
};

static bool has_switch(const StackIndex *index, bool must_be_foreign)
{
    for (DecisionId id = 1; index && id <= index->decisions->len; id++) {
        const TaskSwitch *task_switch = task_switch_at(index->decisions, id);
        if (must_be_foreign ? task_switch->is_foreign : task_switch->parks)
            return true;
    }
    return false;
}

bool parked_calls_prepare(Session *session, const Selection *selection, Progress *progress, GError **error)
{
    if (!indexer_index_stacks(session, selection, progress, error))
        return false;

    g_autoptr(Selection) everything = selection_new();
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++)
        if (has_switch(session->trace->stack_indexes[thread], false))
            return indexer_index_stacks(session, everything, progress, error);
    return true;
}

static int compare_ids(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return sorted_compare(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

ParkedCalls *parked_calls_new(Session *session, uint32_t thread)
{
    const StackIndex *index = session->trace->stack_indexes[thread];
    ParkedCalls *parked = g_new(ParkedCalls, 1);
    *parked = (ParkedCalls){.session = session,
                            .thread = thread,
                            .decisions = index->decisions,
                            .tasks = g_tree_new_full(compare_ids, NULL, NULL, g_free)};
    return parked;
}

void parked_calls_free(ParkedCalls *parked)
{
    if (!parked)
        return;
    g_tree_unref(parked->tasks);
    g_clear_pointer(&parked->parked_elsewhere, g_hash_table_unref);
    g_free(parked);
}

const TaskSwitch *parked_calls_switch(const ParkedCalls *parked, DecisionId id)
{
    return task_switch_at(parked->decisions, id);
}

void parked_calls_add(ParkedCalls *parked, DecisionId id, CallBoundary left, const OpenCall *calls,
                      uint32_t count)
{
    ParkedTask *task = g_malloc(sizeof *task + count * sizeof *calls);
    task->left = left;
    task->count = count;
    memcpy(task->calls, calls, count * sizeof *calls);
    g_tree_insert(parked->tasks, GUINT_TO_POINTER(id), task);
}

ParkedTask *parked_calls_take(ParkedCalls *parked, DecisionId id)
{
    GTreeNode *node = id == NO_DECISION ? g_tree_node_first(parked->tasks)
                                        : g_tree_lookup_node(parked->tasks, GUINT_TO_POINTER(id));
    if (!node)
        return NULL;

    ParkedTask *task = g_tree_node_value(node);
    g_tree_steal(parked->tasks, g_tree_node_key(node));
    return task;
}

static void add_parked_functions(GHashTable *functions, const StackIndex *index)
{
    const Context *contexts = index->tree->contexts;
    g_autofree bool *is_added = g_new0(bool, index->tree->count);
    is_added[ROOT_CONTEXT] = true;
    for (DecisionId id = 1; id <= index->decisions->len; id++) {
        const TaskSwitch *task_switch = task_switch_at(index->decisions, id);
        for (ContextId at = task_switch->left; task_switch->parks && !is_added[at];
             at = contexts[at].parent) {
            g_hash_table_add(functions, GSIZE_TO_POINTER(contexts[at].callee));
            is_added[at] = true;
        }
    }
}

// The trace has the thread's birth, or else begins at the entry of a function, as a program does.
static bool is_seen_from_birth(Session *session, uint32_t index)
{
    const Thread *thread = schedule_thread(session->schedule, index);
    if (thread->birth_time != NO_TIME)
        return !holes_miss_execution(session, g_array_index(thread->executions, uint32_t, 0));

    g_autoptr(HeldSpan) first = span_first_of_thread(session, index, NULL);
    return first && first->runs[0].entered;
}

static void look_at_process(ParkedCalls *parked)
{
    if (parked->parked_elsewhere)
        return;
    Session *session = parked->session;
    parked->parked_elsewhere = g_hash_table_new(NULL, NULL);
    parked->is_seen_from_birth = is_seen_from_birth(session, parked->thread);

    // Tasks move if any thread resumes a task that it has not parked.
    int32_t pid = schedule_thread(session->schedule, parked->thread)->pid;
    bool tasks_move = false;
    for (uint32_t i = 0; i < session->schedule->threads->len && !tasks_move; i++)
        tasks_move = schedule_thread(session->schedule, i)->pid == pid &&
                     has_switch(session->trace->stack_indexes[i], true);

    for (uint32_t i = 0; i < session->schedule->threads->len && tasks_move; i++) {
        const StackIndex *index = session->trace->stack_indexes[i];
        if (index && i != parked->thread && schedule_thread(session->schedule, i)->pid == pid)
            add_parked_functions(parked->parked_elsewhere, index);
    }
}

bool parked_calls_can_trust(ParkedCalls *parked, Place function)
{
    look_at_process(parked);
    return parked->is_seen_from_birth &&
           !g_hash_table_contains(parked->parked_elsewhere, GSIZE_TO_POINTER(function));
}

bool parked_calls_migrate(ParkedCalls *parked)
{
    look_at_process(parked);
    return g_hash_table_size(parked->parked_elsewhere) > 0;
}
