#include "model/pt/round_plan.h"

#include "decode/sorted.h"

// A thread's first execution begins, or its last one ends.
typedef struct {
    uint64_t time;
    uint32_t index; // in the list of threads
    bool is_end;
} LifeEvent;
ASSERT_SORTED_BY(LifeEvent, time);

// By time. The caller frees the array.
static GArray *list_events(const Schedule *schedule, const GArray *threads)
{
    GArray *events = g_array_new(false, false, sizeof(LifeEvent));
    for (uint32_t i = 0; i < threads->len; i++) {
        const GArray *executions = schedule_thread(schedule, g_array_index(threads, uint32_t, i))->executions;
        LifeEvent life[] = {{.index = i}, {.index = i, .is_end = true}};
        if (executions->len > 0) {
            life[0].time = schedule_execution(schedule, g_array_index(executions, uint32_t, 0))->start;
            uint32_t last = g_array_index(executions, uint32_t, executions->len - 1);
            life[1].time = MAX(life[0].time, schedule_execution(schedule, last)->end);
        }
        g_array_append_vals(events, life, 2);
    }
    sorted_order(events);
    return events;
}

static void add_to_round(GPtrArray *rounds, size_t round, uint32_t thread)
{
    while (rounds->len <= round)
        g_ptr_array_add(rounds, g_array_new(false, false, sizeof(uint32_t)));
    g_array_append_val((GArray *)rounds->pdata[round], thread);
}

// Each living thread has a seat, which it leaves to a later thread. A round has `most_alive` of the seats.
GPtrArray *round_plan_by_lifetime(const Schedule *schedule, const GArray *threads, size_t most_alive)
{
    g_autoptr(GArray) events = list_events(schedule, threads);
    g_autofree uint32_t *seats = g_new0(uint32_t, threads->len);
    g_autofree uint32_t *free_seats = g_new0(uint32_t, threads->len);
    uint32_t seat_count = 0, free_count = 0;
    for (guint i = 0; i < events->len; i++) {
        const LifeEvent *event = &g_array_index(events, LifeEvent, i);
        if (event->is_end)
            free_seats[free_count++] = seats[event->index];
        else
            seats[event->index] = free_count > 0 ? free_seats[--free_count] : seat_count++;
    }

    GPtrArray *rounds = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < threads->len; i++)
        add_to_round(rounds, seats[i] / most_alive, g_array_index(threads, uint32_t, i));
    return rounds;
}

GPtrArray *round_plan_in_order(const GArray *threads, size_t most)
{
    GPtrArray *rounds = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < threads->len; i++)
        add_to_round(rounds, i / most, g_array_index(threads, uint32_t, i));
    return rounds;
}
