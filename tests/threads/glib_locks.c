// Shows GLib's synchronisation to ThreadSanitizer. Debian's GLib is not instrumented and builds its locks on
// futexes, so all that they guard would be reported as a race. Each function here takes the place of GLib's,
// calls it, and declares the order that it guarantees.
#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>
#include <sanitizer/tsan_interface.h>
#include <stdatomic.h>

// Relaxed, so that the lookup itself orders nothing.
static void *find_in_glib(void *_Atomic *cache, const char *name)
{
    void *function = atomic_load_explicit(cache, memory_order_relaxed);
    if (!function) {
        function = dlsym(RTLD_NEXT, name);
        atomic_store_explicit(cache, function, memory_order_relaxed);
    }
    return function;
}

#define GLIB(name)                                                                                           \
    ({                                                                                                       \
        static void *_Atomic cache;                                                                          \
        (__typeof__(name) *)find_in_glib(&cache, #name);                                                     \
    })

void g_mutex_lock(GMutex *mutex)
{
    GLIB(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex)
{
    gboolean is_locked = GLIB(g_mutex_trylock)(mutex);
    if (is_locked)
        __tsan_acquire(mutex);
    return is_locked;
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    GLIB(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    GLIB(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    __tsan_release(mutex);
    gboolean was_signalled = GLIB(g_cond_wait_until)(cond, mutex, end_time);
    __tsan_acquire(mutex);
    return was_signalled;
}

// The parentheses keep GLib's macros of the same names away. Their fast paths are atomic loads, which acquire
// what is released here.
gboolean(g_once_init_enter)(volatile void *location)
{
    gboolean is_first = GLIB(g_once_init_enter)(location);
    __tsan_acquire((void *)location);
    return is_first;
}

void(g_once_init_leave)(volatile void *location, gsize result)
{
    __tsan_release((void *)location);
    GLIB(g_once_init_leave)(location, result);
}

typedef struct {
    GOnce *once;
    GThreadFunc function;
    void *argument;
} OnceCall;

static void *call_once(void *data)
{
    const OnceCall *call = data;
    void *result = call->function(call->argument);
    __tsan_release((void *)&call->once->status);
    return result;
}

gpointer g_once_impl(GOnce *once, GThreadFunc func, gpointer arg)
{
    OnceCall call = {.once = once, .function = func, .argument = arg};
    void *result = GLIB(g_once_impl)(once, call_once, &call);
    __tsan_acquire((void *)&once->status);
    return result;
}

// All pools share two points of order, which may hide a race between pools but reports no false one.
static char tasks_pushed, tasks_done;

typedef struct {
    GFunc function;
    void *data;
} PoolCall;

static void run_task(void *task, void *data)
{
    __tsan_acquire(&tasks_pushed);
    const PoolCall *call = data;
    call->function(task, call->data);
    __tsan_release(&tasks_done);
}

GThreadPool *g_thread_pool_new(GFunc func, gpointer user_data, gint max_threads, gboolean exclusive,
                               GError **error)
{
    PoolCall *call = g_new(PoolCall, 1); // never freed, as tasks may outlive the pool
    *call = (PoolCall){.function = func, .data = user_data};
    return GLIB(g_thread_pool_new)(run_task, call, max_threads, exclusive, error);
}

gboolean g_thread_pool_push(GThreadPool *pool, gpointer data, GError **error)
{
    __tsan_release(&tasks_pushed);
    return GLIB(g_thread_pool_push)(pool, data, error);
}

void g_thread_pool_free(GThreadPool *pool, gboolean immediate, gboolean wait_)
{
    GLIB(g_thread_pool_free)(pool, immediate, wait_);
    __tsan_acquire(&tasks_done);
}

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(void *box)
{
    __tsan_acquire(box);
    if (clear_box)
        clear_box(box);
}

void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func)
{
    __tsan_release(mem_block);
    clear_box = clear_func;
    GLIB(g_atomic_rc_box_release_full)(mem_block, acquire_and_clear);
}

// One thread copies the string under a lock inside GLib, and others read the copy.
const gchar *g_intern_string(const gchar *string)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const char *interned = GLIB(g_intern_string)(string);
    pthread_mutex_unlock(&lock);
    return interned;
}

// GLib also passes its own allocations between threads, such as a queue's links, under locks that nothing
// here can see. The price of ignoring its calls to libc is that a race inside one of its containers goes
// unseen.
const char *default_suppressions(void) __asm__("__tsan_default_suppressions");

const char *default_suppressions(void)
{
    return "called_from_lib:libglib-2.0.so\n";
}
