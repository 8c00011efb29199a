#include "decode/input/software.h"

static void text_free(void *text)
{
    g_string_free(text, true);
}

SoftwareFacts *software_facts_new(void)
{
    SoftwareFacts *facts = g_new(SoftwareFacts, 1);
    *facts = (SoftwareFacts){
        .vdso = g_byte_array_new(),
        .names = g_hash_table_new_full(NULL, NULL, NULL, text_free),
        .pauses = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .stack_loads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    return facts;
}

void software_facts_free(SoftwareFacts *facts)
{
    if (!facts)
        return;
    g_hash_table_unref(facts->stack_loads);
    g_hash_table_unref(facts->pauses);
    g_hash_table_unref(facts->names);
    g_byte_array_unref(facts->vdso);
    g_free(facts);
}

bool software_add_pause(SoftwareFacts *facts, int32_t tid, uint64_t start, uint64_t end)
{
    GArray *pauses = g_hash_table_lookup(facts->pauses, GINT_TO_POINTER(tid));
    if (!pauses) {
        pauses = g_array_new(false, false, sizeof(RecorderPause));
        g_hash_table_insert(facts->pauses, GINT_TO_POINTER(tid), pauses);
    }

    RecorderPause last = {0};
    if (pauses->len > 0)
        last = g_array_index(pauses, RecorderPause, pauses->len - 1);
    if (start < last.end || end < start)
        return false;

    RecorderPause pause = {.start = start, .end = end, .earlier = last.earlier + (last.end - last.start)};
    g_array_append_val(pauses, pause);
    return true;
}

const GArray *software_pauses(const SoftwareFacts *facts, int32_t tid)
{
    return facts ? g_hash_table_lookup(facts->pauses, GINT_TO_POINTER(tid)) : NULL;
}

static uint64_t paused_until(const GArray *pauses, uint64_t time)
{
    const RecorderPause *pause = sorted_floor(pauses, time);
    return pause ? pause->earlier + (MIN(time, pause->end) - pause->start) : 0;
}

uint64_t software_time_paused(const GArray *pauses, uint64_t from, uint64_t to)
{
    if (!pauses || from >= to)
        return 0;
    return paused_until(pauses, to) - paused_until(pauses, from);
}

uint64_t software_total_paused(const SoftwareFacts *facts)
{
    uint64_t total = 0;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, facts->pauses);
    for (void *pauses; g_hash_table_iter_next(&threads, NULL, &pauses);)
        total += paused_until(pauses, UINT64_MAX);
    return total;
}

bool software_add_stack_load(SoftwareFacts *facts, int32_t tid, StackLoad load)
{
    GArray *loads = g_hash_table_lookup(facts->stack_loads, GINT_TO_POINTER(tid));
    if (!loads) {
        loads = g_array_new(false, false, sizeof(StackLoad));
        g_hash_table_insert(facts->stack_loads, GINT_TO_POINTER(tid), loads);
    }

    if (loads->len > 0 && load.time < g_array_index(loads, StackLoad, loads->len - 1).time)
        return false;
    g_array_append_val(loads, load);
    return true;
}

const GArray *software_stack_loads(const SoftwareFacts *facts, int32_t tid)
{
    return facts ? g_hash_table_lookup(facts->stack_loads, GINT_TO_POINTER(tid)) : NULL;
}
