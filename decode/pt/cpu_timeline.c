#include "decode/pt/cpu_timeline.h"

enum {
    // Tracing resumes before the kernel writes the switch-in record: half a microsecond on bare metal.
    RESUME_LEAD_NS = 20 * 1000,
    MAX_RIVALS = 64,
};

uint32_t roster_first_ending_after(const Roster *roster, uint64_t time)
{
    uint32_t low = 0, high = roster->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (roster->stays[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static uint64_t earliest_resume(const Stay *stay)
{
    return stay->start - MIN(stay->start, RESUME_LEAD_NS);
}

bool stay_may_own(const Stay *stay, bool is_user)
{
    return !stay->is_untraced && !(is_user && stay->is_idle);
}

// The kernel runs on for a task after it has written its switch-out record, until about this time.
static uint64_t switch_end(const Roster *roster, uint32_t index)
{
    uint64_t end = roster->stays[index].end;
    return MIN(end + MIN(END_OF_TIME - end, RESUME_LEAD_NS),
               index + 1 < roster->count ? roster->stays[index + 1].start : END_OF_TIME);
}

TimeWindow roster_window(const Roster *roster, uint32_t index)
{
    const Stay *stay = &roster->stays[index];

    TimeWindow window = {.from = index == 0 ? NO_TIME : stay[-1].end, .to = stay->end};
    // Flow that is timed within stays that cannot own it passes on to this one.
    for (uint32_t after = index; after > 0 && window.from > earliest_resume(stay); after--) {
        if (stay_may_own(&roster->stays[after - 1], true))
            break;
        window.from = MAX(after > 1 ? roster->stays[after - 2].end : NO_TIME, earliest_resume(stay));
    }
    if (index + 1 == roster->count && roster->is_per_thread)
        window.to = END_OF_TIME;
    else if (roster->traces_kernel)
        window.to = MAX(switch_end(roster, index), index + 1 < roster->count ? stay[1].start : NO_TIME);
    return window;
}

bool roster_is_past(const Roster *roster, uint32_t index, uint64_t time)
{
    return index >= roster->count ||
           (index > 0 && MIN(roster->stays[index - 1].end, earliest_resume(&roster->stays[index])) > time);
}

bool roster_owns_all(const Roster *roster, TimeWindow block)
{
    if (roster->is_per_thread)
        return true;
    uint32_t index = roster_first_ending_after(roster, block.from);
    return block.from != NO_TIME && index < roster->count && stay_may_own(&roster->stays[index], true) &&
           roster->stays[index].start <= block.from && block.to < roster->stays[index].end;
}

static bool maps_address(const Roster *roster, uint32_t index, const Arrival *arrival)
{
    const Stay *stay = &roster->stays[index];
    const Layout *layout = image_layout(roster->image, stay->pid, MAX(stay->start, arrival->earliest));
    return stay_may_own(stay, true) && layout_region(layout, arrival->address).binary != UNMAPPED_BINARY;
}

// The next task that came on the CPU before the clock ticked again and that has code at the address.
static uint32_t find_rival(const Roster *roster, uint32_t index, const Arrival *arrival)
{
    for (uint32_t rival = index + 1;
         rival < MIN(roster->count, index + MAX_RIVALS) && roster->stays[rival].start <= arrival->latest;
         rival++)
        if (maps_address(roster, rival, arrival))
            return rival;
    return NO_STAY;
}

// Between two ticks of a coarse clock, addresses are the only evidence of a switch.
static Owner settle_by_address(const Roster *roster, Owner owner, const Arrival *arrival)
{
    bool goes_on = arrival->previous == owner.stay;
    if (goes_on && arrival->interrupted == arrival->address)
        return owner;
    uint32_t rival = find_rival(roster, owner.stay, arrival);
    if (rival == NO_STAY)
        return owner;
    owner.in_doubt = true;
    if ((goes_on && arrival->interrupted != 0) || !maps_address(roster, owner.stay, arrival))
        owner.stay = rival;
    return owner;
}

Owner roster_owner(const Roster *roster, const Arrival *arrival)
{
    bool is_user = arrival->address != 0 && !address_is_kernel(arrival->address);
    // With the kernel untraced, a switch turns tracing off. So flow that sees a tick was running at that
    // time.
    bool is_timed = arrival->runs_until_latest && !roster->traces_kernel && arrival->latest != END_OF_TIME;
    Owner owner = {.stay = NO_STAY, .time = is_timed ? arrival->latest : arrival->earliest};
    if (owner.time == NO_TIME && !roster->is_per_thread && roster->count > 1)
        return owner;

    uint32_t index = roster_first_ending_after(roster, owner.time);
    // A tick in the very nanosecond of a switch-out record came before it.
    if (is_timed && index > 0 && roster->stays[index - 1].end == owner.time)
        index--;
    if (arrival->was_running && !is_user && roster->traces_kernel && index > 0 &&
        owner.time < switch_end(roster, index - 1))
        index--;
    if (arrival->previous != NO_STAY)
        index = MAX(index, arrival->previous);
    while (index < roster->count && !stay_may_own(&roster->stays[index], is_user) &&
           earliest_resume(&roster->stays[index]) <= arrival->latest)
        index++;
    if (roster->is_per_thread)
        index = MIN(index, roster->count - 1);
    else if (index == roster->count || earliest_resume(&roster->stays[index]) > arrival->latest)
        return owner;

    owner.stay = index;
    if (is_user && !is_timed && !arrival->stops_at_switches && !roster->is_per_thread)
        owner = settle_by_address(roster, owner, arrival);
    if (owner.time != NO_TIME)
        owner.time = MAX(owner.time, roster->stays[owner.stay].start);
    return owner;
}
