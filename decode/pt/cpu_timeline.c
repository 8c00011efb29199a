#include "decode/pt/cpu_timeline.h"

#include "decode/sorted.h"

enum {
    // Tracing resumes before the kernel writes the switch-in record: half a microsecond on bare metal.
    RESUME_LEAD_NS = 20 * 1000,
    MAX_CANDIDATES = 64, // timeslices to try between two ticks of the clock
};

typedef struct {
    const Timeslice *timeslices;
    uint64_t time;
} TimesliceSearch;

static bool has_ended(const void *data, size_t index)
{
    const TimesliceSearch *search = data;
    return search->timeslices[index].end <= search->time;
}

uint32_t cpu_timeline_first_ending_after(const CpuTimeline *timeline, uint64_t time)
{
    TimesliceSearch search = {.timeslices = timeline->timeslices, .time = time};
    return (uint32_t)sorted_lower_bound(timeline->count, has_ended, &search);
}

static uint64_t earliest_resume(const Timeslice *timeslice)
{
    return timeslice->start - MIN(timeslice->start, RESUME_LEAD_NS);
}

bool timeslice_may_own(const Timeslice *timeslice, bool is_user)
{
    return !timeslice->is_untraced && !(is_user && timeslice->is_idle);
}

// The kernel keeps running on a task's behalf after its switch-out record, until about this time.
static uint64_t switch_end(const CpuTimeline *timeline, uint32_t index)
{
    uint64_t end = timeline->timeslices[index].end;
    return MIN(end + MIN(END_OF_TIME - end, RESUME_LEAD_NS),
               index + 1 < timeline->count ? timeline->timeslices[index + 1].start : END_OF_TIME);
}

TimeWindow cpu_timeline_window(const CpuTimeline *timeline, uint32_t index)
{
    const Timeslice *timeslice = &timeline->timeslices[index];
    TimeWindow window = {.from = index == 0 ? NO_TIME : timeslice[-1].end, .to = timeslice->end};

    // Flow that is timed within earlier timeslices that cannot own it is given to this timeslice.
    for (uint32_t after = index; after > 0 && window.from > earliest_resume(timeslice); after--) {
        if (timeslice_may_own(&timeline->timeslices[after - 1], true))
            break;
        window.from =
            MAX(after > 1 ? timeline->timeslices[after - 2].end : NO_TIME, earliest_resume(timeslice));
    }

    if (index + 1 == timeline->count && timeline->is_per_thread)
        window.to = END_OF_TIME;
    else if (timeline->traces_kernel)
        window.to =
            MAX(switch_end(timeline, index), index + 1 < timeline->count ? timeslice[1].start : NO_TIME);
    return window;
}

bool cpu_timeline_is_past(const CpuTimeline *timeline, uint32_t index, uint64_t time)
{
    return index >= timeline->count ||
           (index > 0 &&
            MIN(timeline->timeslices[index - 1].end, earliest_resume(&timeline->timeslices[index])) > time);
}

bool cpu_timeline_owns_all(const CpuTimeline *timeline, TimeWindow block)
{
    if (timeline->is_per_thread)
        return true;

    uint32_t index = cpu_timeline_first_ending_after(timeline, block.from);
    return block.from != NO_TIME && index < timeline->count &&
           timeslice_may_own(&timeline->timeslices[index], true) &&
           timeline->timeslices[index].start <= block.from && block.to < timeline->timeslices[index].end;
}

static bool maps_address(const CpuTimeline *timeline, uint32_t index, const Arrival *arrival)
{
    const Timeslice *timeslice = &timeline->timeslices[index];
    const MemoryMap *memory_map =
        image_memory_map(timeline->image, timeslice->pid, MAX(timeslice->start, arrival->earliest));
    return timeslice_may_own(timeslice, true) &&
           memory_map_region(memory_map, arrival->address).binary != UNMAPPED_BINARY;
}

// The next timeslice that began before the clock ticked again and whose task has code at the address.
static uint32_t find_other_candidate(const CpuTimeline *timeline, uint32_t index, const Arrival *arrival)
{
    uint32_t end = MIN(timeline->count, index + MAX_CANDIDATES);
    for (uint32_t next = index + 1; next < end && timeline->timeslices[next].start <= arrival->latest; next++)
        if (maps_address(timeline, next, arrival))
            return next;
    return NO_TIMESLICE;
}

// Between two ticks of a coarse clock, addresses are the only evidence of a switch.
static Owner settle_by_address(const CpuTimeline *timeline, Owner owner, const Arrival *arrival)
{
    bool same_owner = arrival->previous == owner.timeslice;
    if (same_owner && arrival->interrupted == arrival->address)
        return owner;

    uint32_t candidate = find_other_candidate(timeline, owner.timeslice, arrival);
    if (candidate == NO_TIMESLICE)
        return owner;

    owner.in_doubt = true;
    if ((same_owner && arrival->interrupted != 0) || !maps_address(timeline, owner.timeslice, arrival))
        owner.timeslice = candidate;
    return owner;
}

Owner cpu_timeline_owner(const CpuTimeline *timeline, const Arrival *arrival)
{
    bool is_user = arrival->address != 0 && !address_is_kernel(arrival->address);
    // With the kernel untraced, a switch turns tracing off. So flow that stays on until a tick belongs to the
    // task that was running at the time of that tick.
    bool is_timed = arrival->runs_until_latest && !timeline->traces_kernel && arrival->latest != END_OF_TIME;
    Owner owner = {.timeslice = NO_TIMESLICE, .time = is_timed ? arrival->latest : arrival->earliest};
    if (owner.time == NO_TIME && !timeline->is_per_thread && timeline->count > 1)
        return owner;

    uint32_t index = cpu_timeline_first_ending_after(timeline, owner.time);
    // A tick in the same nanosecond as a switch-out record came before the record.
    if (is_timed && index > 0 && timeline->timeslices[index - 1].end == owner.time)
        index--;
    if (arrival->was_running && !is_user && timeline->traces_kernel && index > 0 &&
        owner.time < switch_end(timeline, index - 1))
        index--;

    // Owners never go back in time, and timeslices that cannot own the flow are passed over.
    if (arrival->previous != NO_TIMESLICE)
        index = MAX(index, arrival->previous);
    while (index < timeline->count && !timeslice_may_own(&timeline->timeslices[index], is_user) &&
           earliest_resume(&timeline->timeslices[index]) <= arrival->latest)
        index++;
    if (timeline->is_per_thread)
        index = MIN(index, timeline->count - 1);
    else if (index == timeline->count || earliest_resume(&timeline->timeslices[index]) > arrival->latest)
        return owner;

    owner.timeslice = index;
    if (is_user && !is_timed && !arrival->stops_at_switches && !timeline->is_per_thread)
        owner = settle_by_address(timeline, owner, arrival);
    if (owner.time != NO_TIME)
        owner.time = MAX(owner.time, timeline->timeslices[owner.timeslice].start);
    return owner;
}
