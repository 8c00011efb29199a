#include "decode/input/software.h"

enum {
    PAUSE_SIZE = 2 * sizeof(uint64_t),
    PAUSES_PER_GROUP = 16,
};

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
        .dropped = g_array_new(false, false, sizeof(DroppedStretch)),
        .fatal_signals = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return facts;
}

void software_facts_free(SoftwareFacts *facts)
{
    if (!facts)
        return;
    g_hash_table_unref(facts->fatal_signals);
    g_array_unref(facts->dropped);
    g_hash_table_unref(facts->stack_loads);
    g_hash_table_unref(facts->pauses);
    g_hash_table_unref(facts->names);
    g_byte_array_unref(facts->vdso);
    g_free(facts);
}

static RecorderPause pause_at(const uint8_t *pairs, size_t index)
{
    Bytes pair = {.at = pairs + index * PAUSE_SIZE, .end = pairs + (index + 1) * PAUSE_SIZE};
    RecorderPause pause = {.start = bytes_u64(&pair)};
    pause.end = bytes_u64(&pair);
    return pause;
}

static uint64_t paused_until(const GArray *pauses, uint64_t time)
{
    const PauseGroup *group = sorted_floor(pauses, time);
    if (!group)
        return 0;

    uint64_t paused = group->earlier;
    for (size_t i = 0; i < group->count; i++) {
        RecorderPause pause = pause_at(group->pairs, i);
        if (pause.start >= time)
            break;
        paused += MIN(time, pause.end) - pause.start;
    }
    return paused;
}

static uint64_t end_of_last(const GArray *pauses)
{
    const PauseGroup *last = sorted_floor(pauses, UINT64_MAX);
    return last ? pause_at(last->pairs, last->count - 1).end : 0;
}

bool software_add_pauses(SoftwareFacts *facts, int32_t tid, Bytes pairs)
{
    GArray *pauses = g_hash_table_lookup(facts->pauses, GINT_TO_POINTER(tid));
    if (!pauses) {
        pauses = g_array_new(false, false, sizeof(PauseGroup));
        g_hash_table_insert(facts->pauses, GINT_TO_POINTER(tid), pauses);
    }

    uint64_t last_end = end_of_last(pauses), paused = paused_until(pauses, UINT64_MAX);
    PauseGroup *group = NULL; // that the next pause may join
    bool is_whole = true;
    while (bytes_left(&pairs) >= PAUSE_SIZE) {
        const uint8_t *pair = bytes_take(&pairs, PAUSE_SIZE);
        RecorderPause pause = pause_at(pair, 0);
        if (pause.start < last_end || pause.end < pause.start) {
            is_whole = false;
            group = NULL;
            continue;
        }

        if (!group || group->count == PAUSES_PER_GROUP) {
            g_array_append_vals(pauses, &(PauseGroup){.start = pause.start, .earlier = paused, .pairs = pair},
                                1);
            group = &g_array_index(pauses, PauseGroup, pauses->len - 1);
        }
        group->count++;
        paused += pause.end - pause.start;
        last_end = pause.end;
    }
    return is_whole && bytes_left(&pairs) == 0;
}

const GArray *software_pauses(const SoftwareFacts *facts, int32_t tid)
{
    return facts ? g_hash_table_lookup(facts->pauses, GINT_TO_POINTER(tid)) : NULL;
}

uint64_t software_time_paused(const GArray *pauses, uint64_t from, uint64_t to)
{
    if (!pauses || from >= to)
        return 0;
    return paused_until(pauses, to) - paused_until(pauses, from);
}

bool software_pause_after(const GArray *pauses, uint64_t time, RecorderPause *pause)
{
    const PauseGroup *first = (const PauseGroup *)pauses->data, *floor = sorted_floor(pauses, time);
    for (size_t group = floor ? (size_t)(floor - first) : 0; group < pauses->len; group++) {
        for (size_t i = 0; i < first[group].count; i++) {
            *pause = pause_at(first[group].pairs, i);
            if (pause->end > time)
                return true;
        }
    }
    return false;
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
