#include "model/session/selection.h"

Selection *selection_new(void)
{
    Selection *selection = g_new0(Selection, 1);
    selection->pids = g_array_new(false, false, sizeof(int32_t));
    selection->tids = g_array_new(false, false, sizeof(int32_t));
    selection->cpus = g_array_new(false, false, sizeof(int32_t));
    selection->executions = g_array_new(false, false, sizeof(uint32_t));
    selection->contexts = g_ptr_array_new_with_free_func(g_free);
    selection->hidden = g_ptr_array_new_with_free_func(g_free);
    selection->from_time = NO_TIME;
    selection->to_time = END_OF_TIME;
    return selection;
}

static GPtrArray *copy_patterns(const GPtrArray *patterns)
{
    GPtrArray *copy = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < patterns->len; i++)
        g_ptr_array_add(copy, g_strdup(patterns->pdata[i]));
    return copy;
}

Selection *selection_copy(const Selection *selection)
{
    Selection *copy = g_memdup2(selection, sizeof *selection);
    copy->pids = g_array_copy(selection->pids);
    copy->tids = g_array_copy(selection->tids);
    copy->cpus = g_array_copy(selection->cpus);
    copy->executions = g_array_copy(selection->executions);
    copy->contexts = copy_patterns(selection->contexts);
    copy->hidden = copy_patterns(selection->hidden);
    copy->event = g_strdup(selection->event);
    return copy;
}

Selection *selection_at_any_time(const Selection *selection)
{
    Selection *copy = selection_copy(selection);
    copy->from_time = NO_TIME;
    copy->to_time = END_OF_TIME;
    return copy;
}

void selection_free(Selection *selection)
{
    if (!selection)
        return;
    g_array_unref(selection->pids);
    g_array_unref(selection->tids);
    g_array_unref(selection->cpus);
    g_array_unref(selection->executions);
    g_ptr_array_unref(selection->contexts);
    g_ptr_array_unref(selection->hidden);
    g_free(selection->event);
    g_free(selection);
}

static bool list_contains(const GArray *ids, int32_t id)
{
    for (guint i = 0; i < ids->len; i++)
        if (g_array_index(ids, int32_t, i) == id)
            return true;
    return false;
}

bool selection_list_has(const GArray *ids, int32_t id)
{
    return ids->len == 0 || list_contains(ids, id);
}

static bool is_sublist(const GArray *part, const GArray *whole)
{
    for (guint i = 0; i < part->len; i++)
        if (!list_contains(whole, g_array_index(part, int32_t, i)))
            return false;
    return true;
}

static bool has_all_patterns(GPtrArray *whole, const GPtrArray *part)
{
    for (guint i = 0; i < part->len; i++)
        if (!g_ptr_array_find_with_equal_func(whole, part->pdata[i], g_str_equal, NULL))
            return false;
    return true;
}

static bool are_sublists(const Selection *part, const Selection *whole)
{
    return has_all_patterns(whole->contexts, part->contexts) &&
           has_all_patterns(whole->hidden, part->hidden) && is_sublist(part->pids, whole->pids) &&
           is_sublist(part->tids, whole->tids) && is_sublist(part->cpus, whole->cpus) &&
           is_sublist(part->executions, whole->executions);
}

bool selection_equal(const Selection *a, const Selection *b)
{
    return a->from_time == b->from_time && a->to_time == b->to_time && g_strcmp0(a->event, b->event) == 0 &&
           a->has_from == b->has_from && (!a->has_from || position_equal(a->from, b->from)) &&
           a->has_to == b->has_to && (!a->has_to || position_equal(a->to, b->to)) && are_sublists(a, b) &&
           are_sublists(b, a);
}

Selection *selection_new_like(const Selection *selection)
{
    Selection *everything = selection_new();
    g_ptr_array_unref(everything->hidden);
    everything->hidden = copy_patterns(selection->hidden);
    return everything;
}

bool selection_is_everything(const Selection *selection)
{
    g_autoptr(Selection) everything = selection_new_like(selection);
    return selection_equal(selection, everything);
}

bool selection_has_execution(const Selection *selection, const Schedule *schedule, uint32_t index)
{
    const Execution *execution = schedule_execution(schedule, index);
    // The times of flow are clamped to its execution, so some flow may have the very time of the end.
    return execution->start < selection->to_time && execution->end >= selection->from_time &&
           (selection->pids_pick_mappings || selection_list_has(selection->pids, execution->pid)) &&
           selection_list_has(selection->tids, schedule_thread(schedule, execution->thread)->tid) &&
           selection_list_has(selection->cpus, execution->cpu) &&
           selection_list_has(selection->executions, (int32_t)index);
}

static bool is_in_executions(const GArray *executions, const Schedule *schedule, const SampleRef *sample)
{
    uint32_t thread = schedule_sample_thread(schedule, sample);
    for (guint i = 0; i < executions->len; i++) {
        const Execution *execution = schedule_execution(schedule, g_array_index(executions, uint32_t, i));
        if (execution->thread == thread && execution->start <= sample->time && sample->time < execution->end)
            return true;
    }
    return false;
}

bool selection_has_sample(const Selection *selection, const Schedule *schedule, const SampleRef *sample)
{
    return !selection->has_from && !selection->has_to && sample->time >= selection->from_time &&
           (sample->time < selection->to_time || selection->to_time == END_OF_TIME) &&
           (selection->pids_pick_mappings || selection_list_has(selection->pids, sample->pid)) &&
           selection_list_has(selection->tids, sample->tid) &&
           selection_list_has(selection->cpus, sample->cpu) &&
           (selection->executions->len == 0 || is_in_executions(selection->executions, schedule, sample));
}
