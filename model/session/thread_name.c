#include "model/session/thread_name.h"

// The last of the thread's names that it had got by `time`, or else its first.
static const ThreadName *find_name(const Thread *thread, uint64_t time)
{
    const ThreadName *name = sorted_floor(thread->names, time);
    return name ? name : &g_array_index(thread->names, ThreadName, 0);
}

const char *thread_name_at(const Session *session, uint32_t thread_index, uint64_t time)
{
    const Thread *thread = schedule_thread(session->schedule, thread_index);
    if (!thread->names || time == NO_TIME)
        return thread->comm;
    return find_name(thread, time)->name;
}

const char *thread_name_in_code(const Session *session, uint32_t thread_index, uint64_t time, Place place,
                                uint64_t address)
{
    const Thread *thread = schedule_thread(session->schedule, thread_index);
    if (!thread->names || time == NO_TIME)
        return thread->comm;

    const ThreadName *name = find_name(thread, time);
    bool is_last = name == &g_array_index(thread->names, ThreadName, thread->names->len - 1);
    if (!is_last && name[1].is_exec && address != 0 &&
        memory_map_place(image_memory_map(session->image, thread->pid, time), address) != place)
        name++;
    return name->name;
}

const char *thread_name_from_exec(const Session *session, uint32_t thread_index, uint64_t time)
{
    const Thread *thread = schedule_thread(session->schedule, thread_index);
    const char *nearest = thread->comm;
    uint64_t least = UINT64_MAX;
    for (guint i = 0; thread->names && i < thread->names->len; i++) {
        const ThreadName *name = &g_array_index(thread->names, ThreadName, i);
        uint64_t distance = MAX(name->time, time) - MIN(name->time, time);
        if (name->is_exec && distance < least) {
            nearest = name->name;
            least = distance;
        }
    }
    return nearest;
}
