#include "record/software/packers.h"

#include <sched.h>

enum {
    MOST_PACKERS = 8, // more would only wait for the file
    ROUND_PERIOD_NS = 10 * 1000 * 1000,
    EXIT_ROUND_PERIOD_NS = 1000 * 1000,
};

struct Packers {
    Collector *collector;
    void (*finish)(void *data);
    void *data;
    GThread *threads[MOST_PACKERS];
    unsigned count;

    GMutex lock; // over the collector, and all below
    GCond has_work, has_turned, has_run_round;
    uint32_t doorbell; // as it was before the last round
    uint64_t taken, handed_back;
    bool is_watched; // some thread waits at the doorbell
    bool is_finished;
};

static void run_job(Packers *packers, PackJob *job, uint8_t *buffer)
{
    Collector *collector = packers->collector;
    uint64_t turn = packers->taken++;
    if (!g_queue_is_empty(&collector->jobs))
        g_cond_signal(&packers->has_work);

    g_mutex_unlock(&packers->lock);
    collector_pack(collector, job, buffer);
    g_mutex_lock(&packers->lock);

    while (packers->handed_back != turn)
        g_cond_wait(&packers->has_turned, &packers->lock);
    collector_hand_back(collector, job);
    packers->handed_back++;
    g_cond_broadcast(&packers->has_turned);
}

static void watch(Packers *packers, uint8_t *buffer)
{
    Collector *collector = packers->collector;
    SharedSegment *segment = collector->segment;
    if (segment->shared->doorbell == packers->doorbell) {
        long period = collector->awaits_exits ? EXIT_ROUND_PERIOD_NS : ROUND_PERIOD_NS;
        packers->is_watched = true;
        g_mutex_unlock(&packers->lock);
        segment_await_doorbell(segment, packers->doorbell, period);
        g_mutex_lock(&packers->lock);
        packers->is_watched = false;
    }

    packers->doorbell = segment->shared->doorbell;
    collector_run_round(collector, buffer);
    g_cond_broadcast(&packers->has_run_round);
}

static void *run_packer(void *data)
{
    Packers *packers = data;
    Collector *collector = packers->collector;
    g_autofree uint8_t *buffer = g_malloc(PIECE_CAPACITY);
    // A thread of this class does not preempt the program when it wakes up.
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});

    g_mutex_lock(&packers->lock);
    for (PackJob *job; (job = collector_take_job(collector)) || !collector->has_ended;) {
        if (job)
            run_job(packers, job, buffer);
        else if (packers->is_watched)
            g_cond_wait(&packers->has_work, &packers->lock);
        else
            watch(packers, buffer);
    }

    if (packers->handed_back == packers->taken && !packers->is_finished) {
        packers->is_finished = true;
        packers->finish(packers->data);
    }
    g_cond_broadcast(&packers->has_work);
    g_mutex_unlock(&packers->lock);
    return NULL;
}

static unsigned usable_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus)
                                                         : g_get_num_processors();
}

Packers *packers_start(Collector *collector, void (*finish)(void *data), void *data)
{
    Packers *packers = g_new(Packers, 1);
    *packers = (Packers){
        .collector = collector,
        .finish = finish,
        .data = data,
        .count = MIN(usable_cpus(), MOST_PACKERS),
    };
    g_mutex_init(&packers->lock);
    g_cond_init(&packers->has_work);
    g_cond_init(&packers->has_turned);
    g_cond_init(&packers->has_run_round);

    for (unsigned i = 0; i < packers->count; i++)
        packers->threads[i] = g_thread_new("packer", run_packer, packers);
    return packers;
}

void packers_await_exits(Packers *packers, gint64 microseconds)
{
    Collector *collector = packers->collector;
    gint64 deadline = g_get_monotonic_time() + microseconds;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&packers->lock);
    collector->awaits_exits = true;
    segment_ring_doorbell(collector->segment);

    while (!collector->has_ended && g_cond_wait_until(&packers->has_run_round, &packers->lock, deadline) &&
           collector->live_threads > 0)
        continue;
}

void packers_stop(Packers *packers)
{
    SharedSegment *segment = packers->collector->segment;
    segment->shared->state = RECORDING_ENDED;
    segment_ring_doorbell(segment);
    for (unsigned i = 0; i < packers->count; i++)
        g_thread_join(packers->threads[i]);

    g_cond_clear(&packers->has_run_round);
    g_cond_clear(&packers->has_turned);
    g_cond_clear(&packers->has_work);
    g_mutex_clear(&packers->lock);
    g_free(packers);
}
