#include "model/calls/stack_loads.h"

#include "decode/input/software.h"

enum {
    // How far above the point where it left its stack a task may go on, as after a longjmp. Two stacks are
    // never this close.
    MAX_RISE = 512,
    // The times of flow are counted up from cycles, and so are rounded in another way.
    ROUNDING_NS = 2,
};

struct StackLoads {
    const Session *session;
    GHashTable *resumed; // by thread: a ParkingId for each of its loads
};

// A load among those of all threads.
typedef struct {
    const StackLoad *load;
    ParkingId parking, *resumed;
} ListedLoad;

static const GArray *loads_of(const Session *session, uint32_t thread)
{
    return software_stack_loads(session->recording->software,
                                schedule_thread(session->schedule, thread)->tid);
}

static ParkingId parking_id(uint32_t thread, guint index)
{
    return (uint64_t)thread << 32 | (index + 1);
}

static int by_time(const void *a, const void *b)
{
    return sorted_compare(((const ListedLoad *)a)->load->time, ((const ListedLoad *)b)->load->time);
}

static int by_address(const void *a, const void *b)
{
    return sorted_compare(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

// Of the loads that left a stack just below `address`, the latest. The others are of tasks that have ended.
static ParkingId take_left_below(GTree *left, uint64_t address)
{
    const ListedLoad *latest = NULL;
    for (;;) {
        GTreeNode *node = g_tree_lower_bound(left, GSIZE_TO_POINTER(address - MIN(address, MAX_RISE)));
        const ListedLoad *listed = node ? g_tree_node_value(node) : NULL;
        if (!listed || listed->load->from > address)
            return latest ? latest->parking : NO_PARKING;

        if (!latest || listed->load->time > latest->load->time)
            latest = listed;
        g_tree_remove(left, g_tree_node_key(node));
    }
}

StackLoads *stack_loads_new(const Session *session, int32_t pid)
{
    StackLoads *loads = g_new(StackLoads, 1);
    *loads = (StackLoads){.session = session, .resumed = g_hash_table_new_full(NULL, NULL, NULL, g_free)};

    g_autoptr(GArray) all = g_array_new(false, false, sizeof(ListedLoad));
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
        const GArray *own =
            schedule_thread(session->schedule, thread)->pid == pid ? loads_of(session, thread) : NULL;
        if (!own)
            continue;

        ParkingId *resumed = g_new(ParkingId, own->len);
        g_hash_table_insert(loads->resumed, GUINT_TO_POINTER(thread), resumed);
        for (guint i = 0; i < own->len; i++)
            g_array_append_vals(
                all, (&(ListedLoad){&g_array_index(own, StackLoad, i), parking_id(thread, i), &resumed[i]}),
                1);
    }
    g_array_sort(all, by_time);

    g_autoptr(GTree) left = g_tree_new(by_address); // ListedLoad, by the stack pointer that it replaced
    for (guint i = 0; i < all->len; i++) {
        ListedLoad *listed = &g_array_index(all, ListedLoad, i);
        *listed->resumed = take_left_below(left, listed->load->to);
        g_tree_insert(left, GSIZE_TO_POINTER(listed->load->from), listed);
    }

    if (all->len == 0)
        g_clear_pointer(&loads, stack_loads_free);
    return loads;
}

void stack_loads_free(StackLoads *loads)
{
    if (!loads)
        return;
    g_hash_table_unref(loads->resumed);
    g_free(loads);
}

static const StackLoad *find_load(const GArray *loads, uint64_t since, uint64_t time)
{
    const StackLoad *load = loads ? sorted_floor(loads, time + ROUNDING_NS) : NULL;
    return load && load->time > since + ROUNDING_NS ? load : NULL;
}

ParkingId stack_loads_parking(const StackLoads *loads, uint32_t thread, uint64_t since, uint64_t time)
{
    const GArray *own = loads_of(loads->session, thread);
    const StackLoad *load = find_load(own, since, time);
    return load ? parking_id(thread, (guint)(load - (const StackLoad *)own->data)) : NO_PARKING;
}

ParkingId stack_loads_resumed(const StackLoads *loads, uint32_t thread, uint64_t since, uint64_t time)
{
    const GArray *own = loads_of(loads->session, thread);
    const StackLoad *load = find_load(own, since, time);
    if (!load)
        return NO_PARKING;

    const ParkingId *resumed = g_hash_table_lookup(loads->resumed, GUINT_TO_POINTER(thread));
    return resumed[load - (const StackLoad *)own->data];
}

static bool stays_on_stack(const StackLoad *load)
{
    return load->from <= load->to && load->to - load->from <= MAX_RISE;
}

bool stack_loads_resume_other(const StackLoads *loads, uint32_t thread, uint64_t since, uint64_t time)
{
    ParkingId parking = stack_loads_resumed(loads, thread, since, time);
    if (parking == NO_PARKING || stays_on_stack(find_load(loads_of(loads->session, thread), since, time)))
        return false;

    // The running task leaves stack pointers behind too, by its earlier jumps and by starting a task.
    uint32_t parker = (uint32_t)(parking >> 32);
    const StackLoad *left =
        &g_array_index(loads_of(loads->session, parker), StackLoad, (uint32_t)parking - 1);
    return !stays_on_stack(left) && (parker != thread || left->time <= since + ROUNDING_NS);
}
