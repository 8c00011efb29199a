#include "decode/image/address_space.h"

#include "decode/binary/binary_state.h"

// One event of the space: either a mapping or a fork.
typedef struct {
    uint64_t time;
    const Mapping *mapping;
    AddressSpace *child;
} SpaceEvent;
ASSERT_SORTED_BY(SpaceEvent, time);

struct AddressSpace {
    uint64_t since;
    bool is_merged;
    GArray *events; // SpaceEvent
    AddressSpace *parent;
    RangeMap *inherited; // set once the parent's periods are known
    GArray *periods;     // Period; NULL until first used
};

static const Mapping ambiguous = {.pid = NO_ID};

AddressSpace *address_space_new(uint64_t since)
{
    AddressSpace *space = g_new0(AddressSpace, 1);
    space->since = since;
    space->events = g_array_new(false, false, sizeof(SpaceEvent));
    return space;
}

void address_space_free(AddressSpace *space)
{
    if (!space)
        return;
    g_clear_pointer(&space->periods, g_array_unref);
    g_array_unref(space->events);
    g_free(space);
}

void address_space_map(AddressSpace *space, uint64_t time, const Mapping *mapping)
{
    g_array_append_vals(space->events, &(SpaceEvent){.time = time, .mapping = mapping}, 1);
}

void address_space_fork(AddressSpace *parent, AddressSpace *child)
{
    child->parent = parent;
    g_array_append_vals(parent->events, &(SpaceEvent){.time = child->since, .child = child}, 1);
}

bool address_space_is_ambiguous(const void *value)
{
    return value == &ambiguous;
}

void address_space_set_merged(AddressSpace *space)
{
    space->is_merged = true;
}

// What a new mapping would cover.
typedef struct {
    bool replaces_code;
    uint64_t ambiguous_start, ambiguous_end;
} Overlap;

// Loaders first map a file's whole span, and later mappings land in its holes, where they replace no code.
// The vdso never replaces any.
static bool replaces_code(const Mapping *new, const Mapping *old, uint64_t start, uint64_t end)
{
    return new->binary->info.kind != BINARY_VDSO &&mapping_may_have_code(old, start, end);
}

static Overlap overlap_of(const AddressSpace *space, const RangeMap *map, const Mapping *new, uint64_t end)
{
    Overlap overlap = {.ambiguous_start = UINT64_MAX};
    for (uint64_t at = new->start, next; at < end; at = next) {
        MappedRange range = range_map_find(map, at);
        const Mapping *old = range.value;
        next = MIN(range.end, end);
        if (!old || mapping_is_same_code(old, new))
            continue;
        if (old != &ambiguous && !replaces_code(new, old, at, next))
            continue;

        overlap.replaces_code |= old != &ambiguous;
        if (old == &ambiguous || (space->is_merged && old->pid != new->pid)) {
            overlap.ambiguous_start = MIN(overlap.ambiguous_start, at);
            overlap.ambiguous_end = next;
        }
    }
    return overlap;
}

// The size of a module whose file is missing is a guess, so such a module gives way to its neighbours.
static RangeMap *make_room_for_module(RangePool *pool, RangeMap *map, const Mapping *module, uint64_t *end)
{
    MappedRange range = range_map_find(map, module->start);
    const Mapping *old = range.value;
    if (old && old != &ambiguous && old->kind == MAPPING_OF_MODULE && old->pid == module->pid &&
        !binary_file(old->binary))
        map = range_map_put(pool, map, module->start, range.end, NULL);
    if (!binary_file(module->binary))
        *end = MIN(*end, range_map_find(map, module->start).end);
    return map;
}

// The mapping whose code `mapping` is a copy of, or NULL.
static const Mapping *find_original(const RangeMap *map, const Mapping *mapping)
{
    if (!mapping->binary->is_generated)
        return NULL;

    const Mapping *file = range_map_find(map, mapping->start).value;
    if (!file)
        file = range_map_find(map, mapping->start - 1).value;
    return file && file != &ambiguous && file->pid == mapping->pid && mapping_is_copy_of(mapping, file)
               ? file
               : NULL;
}

// Puts one mapping into `map`. If it replaces code, a new period begins.
static RangeMap *apply(AddressSpace *space, RangePool *pool, RangeMap *map, const SpaceEvent *event)
{
    const Mapping *mapping = event->mapping;
    uint64_t end = mapping_end(mapping);
    const Mapping *original = find_original(map, mapping);
    if (original) {
        g_atomic_int_set(&original->binary->is_on_huge_pages, true);
        return range_map_put(pool, map, mapping->start, end, original);
    }

    if (mapping->kind == MAPPING_OF_MODULE)
        map = make_room_for_module(pool, map, mapping, &end);

    Overlap overlap = overlap_of(space, map, mapping, end);
    Period *current = &g_array_index(space->periods, Period, space->periods->len - 1);
    if (overlap.replaces_code && event->time > current->since) {
        current->map = map;
        range_pool_keep(pool);
        g_array_append_vals(space->periods, &(Period){.since = event->time}, 1);
    }

    map = range_map_put(pool, map, mapping->start, end, mapping);
    return range_map_put(pool, map, overlap.ambiguous_start, overlap.ambiguous_end, &ambiguous);
}

static void build(AddressSpace *space, RangePool *pool)
{
    space->periods = g_array_new(false, false, sizeof(Period));
    g_array_append_vals(space->periods, &(Period){.since = space->since}, 1);

    sorted_order_runs(space->events);
    RangeMap *map = space->inherited;
    for (guint i = 0; i < space->events->len; i++) {
        const SpaceEvent *event = &g_array_index(space->events, SpaceEvent, i);
        if (event->child) {
            event->child->inherited = map;
            range_pool_keep(pool);
        } else {
            map = apply(space, pool, map, event);
        }
    }

    g_array_index(space->periods, Period, space->periods->len - 1).map = map;
    range_pool_keep(pool);
}

const GArray *address_space_periods(AddressSpace *space, RangePool *pool)
{
    // A space starts with its parent's mappings, so the ancestors are built first.
    g_autoptr(GPtrArray) unbuilt = g_ptr_array_new();
    for (AddressSpace *ancestor = space; !ancestor->periods; ancestor = ancestor->parent) {
        g_ptr_array_add(unbuilt, ancestor);
        if (!ancestor->parent)
            break;
    }

    for (guint i = unbuilt->len; i-- > 0;)
        build(unbuilt->pdata[i], pool);
    return space->periods;
}
