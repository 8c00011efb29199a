#include "model/overview/lanes.h"

#include "decode/appender.h"
#include "decode/sorted.h"
#include "model/overview/thread_rows.h"
#include "model/samples/sample_selection.h"

static LaneItem execution_item(const Lanes *lanes, uint32_t index)
{
    const Execution *execution = schedule_execution(lanes->session->schedule, index);
    LaneItem item = {
        .start = execution->start, .end = execution->end, .index = index, .thread = execution->thread};
    bool lacks_start = execution->start_bound == BOUND_UNKNOWN;
    bool lacks_end = execution->end_bound == BOUND_UNKNOWN;
    if (!lacks_start && !lacks_end)
        return item;

    const FlowCount *flow = lanes->stats ? &lanes->stats->executions[index] : NULL;
    bool is_timed = flow && flow->has_flow && flow->first_time != NO_TIME;
    if (lacks_start)
        item.start = MIN(is_timed ? flow->first_time : lanes->session->start_time, item.end);
    if (lacks_end)
        item.end = MAX(is_timed ? flow->last_time : lanes->session->end_time, item.start);
    item.is_vague = lacks_start && lacks_end;
    return item;
}

LaneItem lane_item(const Lanes *lanes, const Lane *lane, size_t row)
{
    uint32_t index = g_array_index(lane->items, uint32_t, row);
    if (!lanes->options.of_samples)
        return execution_item(lanes, index);

    const SampleRef *sample = sample_ref_at(lanes->session, index);
    return (LaneItem){.start = sample->time,
                      .end = sample->time,
                      .index = index,
                      .thread = schedule_sample_thread(lanes->session->schedule, sample)};
}

// An item without length still takes the moment at which it stands.
static uint64_t last_moment(const Lanes *lanes, const Lane *lane, size_t row)
{
    uint32_t index = g_array_index(lane->items, uint32_t, row);
    if (lanes->options.of_samples)
        return sample_ref_at(lanes->session, index)->time;

    LaneItem item = execution_item(lanes, index);
    return item.end > item.start ? item.end - 1 : item.start;
}

typedef struct {
    const Lanes *lanes;
    const Lane *lane;
    uint64_t time;
} LaneSearch;

static bool ends_before_time(const void *data, size_t row)
{
    const LaneSearch *search = data;
    return last_moment(search->lanes, search->lane, row) < search->time;
}

size_t lane_find(const Lanes *lanes, const Lane *lane, uint64_t time)
{
    LaneSearch search = {.lanes = lanes, .lane = lane, .time = time};
    return sorted_lower_bound(lane->items->len, ends_before_time, &search);
}

LaneStretch lane_measure(const Lanes *lanes, const Lane *lane, uint64_t from, uint64_t to)
{
    size_t first = lane_find(lanes, lane, from), end = lane_find(lanes, lane, to);
    if (end < lane->items->len && lane_item(lanes, lane, end).start < to)
        end++;

    LaneStretch stretch = {.first_row = first, .count = end > first ? end - first : 0};
    if (stretch.count == 0 || lanes->options.of_samples)
        return stretch;

    // The first and the last item may reach out of the range.
    uint64_t start = lane_item(lanes, lane, first).start, finish = lane_item(lanes, lane, end - 1).end;
    stretch.running_ns =
        lane->ns_before[end] - lane->ns_before[first] - (from - MIN(from, start)) - (MAX(to, finish) - to);
    return stretch;
}

static bool is_wanted(const Lanes *lanes, uint32_t index)
{
    const Schedule *schedule = lanes->session->schedule;
    return thread_has_data(schedule, lanes->stats, index) ||
           (lanes->options.all_tasks && schedule_thread(schedule, index)->tid != NO_ID);
}

static int compare_cpus(const void *a, const void *b)
{
    int32_t one = *(const int32_t *)a, other = *(const int32_t *)b;
    return (one > other) - (one < other);
}

// The lane that shows this thread on this CPU; NULL if there is none.
static Lane *lane_for(const Lanes *lanes, uint32_t thread, int32_t cpu)
{
    guint index = thread;
    if (lanes->options.by_cpu &&
        !g_array_binary_search(lanes->session->schedule->cpus, &cpu, compare_cpus, &index))
        return NULL;
    return &g_array_index(lanes->lanes, Lane, index);
}

static void add_executions(Lanes *lanes)
{
    const Schedule *schedule = lanes->session->schedule;
    Lane *first = (Lane *)lanes->lanes->data;
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(Appender)); // by lane
    for (guint i = 0; i < lanes->lanes->len; i++) {
        Appender appender = appender_start(first[i].items);
        g_array_append_val(items, appender);
    }

    for (uint32_t index = 0; index < schedule->executions->len; index++) {
        const Execution *execution = schedule_execution(schedule, index);
        Lane *lane = lane_for(lanes, execution->thread, execution->cpu);
        if (!lane || !is_wanted(lanes, execution->thread))
            continue;

        if (lanes->stats) {
            lane->instructions += lanes->stats->executions[index].instructions;
            lane->gaps += lanes->stats->executions[index].gaps;
        }

        // The execution for flow that nobody owns comes last, and spans the whole trace.
        Appender *own = &g_array_index(items, Appender, lane - first);
        bool overlaps = own->count > 0 && schedule_thread(schedule, execution->thread)->tid == NO_ID;
        if (!lanes->options.of_samples && !overlaps)
            APPEND(own, uint32_t, index);
    }

    for (guint i = 0; i < items->len; i++)
        appender_finish(&g_array_index(items, Appender, i));
}

static void add_samples(Lanes *lanes)
{
    for (uint32_t index = 0; index < lanes->session->recording->samples->len; index++) {
        const SampleRef *sample = sample_ref_at(lanes->session, index);
        Lane *lane = lane_for(lanes, schedule_sample_thread(lanes->session->schedule, sample), sample->cpu);
        if (!lane)
            continue;

        lane->samples++;
        if (lanes->options.of_samples &&
            recording_sample_is_of(lanes->session->recording, sample, lanes->options.event))
            g_array_append_val(lane->items, index);
    }
}

static void sum_times(Lanes *lanes, Lane *lane)
{
    if (lanes->options.of_samples)
        return;

    lane->ns_before = g_new0(uint64_t, lane->items->len + 1);
    for (size_t row = 0; row < lane->items->len; row++) {
        LaneItem item = lane_item(lanes, lane, row);
        lane->ns_before[row + 1] = lane->ns_before[row] + (item.end - item.start);
        lane->running_ns += item.end - item.start -
                            session_time_in_recorder(lanes->session, item.thread, item.start, item.end);
        lane->longest_ns = MAX(lane->longest_ns, item.end - item.start);
        lanes->end = MAX(lanes->end, item.end);
    }
}

// A CPU that ran nothing keeps its lane, since that is worth seeing.
static void drop_empty_lanes(Lanes *lanes)
{
    guint kept = 0;
    for (guint i = 0; i < lanes->lanes->len; i++) {
        Lane lane = g_array_index(lanes->lanes, Lane, i);
        if (lanes->options.by_cpu || lane.items->len > 0 || lane.samples > 0)
            g_array_index(lanes->lanes, Lane, kept++) = lane;
        else
            g_array_unref(lane.items);
    }
    g_array_set_size(lanes->lanes, kept);
}

Lanes *lanes_new(const Session *session, const FlowStats *stats, LaneOptions options)
{
    const Schedule *schedule = session->schedule;
    Lanes *lanes = g_new(Lanes, 1);
    *lanes = (Lanes){.session = session,
                     .stats = stats,
                     .options = options,
                     .lanes = g_array_new(false, false, sizeof(Lane)),
                     .start = session->start_time,
                     .end = session->end_time};

    for (uint32_t i = 0; i < (options.by_cpu ? schedule->cpus : schedule->threads)->len; i++) {
        Lane lane = {.thread = options.by_cpu ? NO_INDEX : i,
                     .cpu = options.by_cpu ? g_array_index(schedule->cpus, int32_t, i) : NO_ID,
                     .items = g_array_new(false, false, sizeof(uint32_t))};
        g_array_append_val(lanes->lanes, lane);
    }

    add_executions(lanes);
    add_samples(lanes);
    drop_empty_lanes(lanes);
    for (guint i = 0; i < lanes->lanes->len; i++)
        sum_times(lanes, &g_array_index(lanes->lanes, Lane, i));

    lanes->end = lanes->start == NO_TIME ? NO_TIME : MIN(lanes->end, END_OF_TIME - 1) + 1;
    return lanes;
}

void lanes_free(Lanes *lanes)
{
    if (!lanes)
        return;
    for (guint i = 0; i < lanes->lanes->len; i++) {
        Lane *lane = &g_array_index(lanes->lanes, Lane, i);
        g_array_unref(lane->items);
        g_free(lane->ns_before);
    }
    g_array_unref(lanes->lanes);
    g_free(lanes);
}
