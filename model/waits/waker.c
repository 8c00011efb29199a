#include "model/waits/waker.h"

#include "decode/pt/cpu_timeline.h"
#include "model/pt/span_find.h"
#include "model/pt/system_call_number.h"

#include <string.h>

// A woken thread soon runs, so each other thread is searched backwards for only this many basic blocks.
#define MOST_RUNS_SEARCHED 2000000

// So many threads that each woke the next are followed back, at most.
#define LONGEST_CHAIN 64

// Every wake-up in Linux goes through this function.
#define KERNEL_WAKE_FUNCTION "try_to_wake_up"

#define SLEEPS " nanosleep clock_nanosleep "
#define FUTEX_WAITS " futex futex_wait futex_waitv "
#define EXITS "exit exit_group "
#define SIGNALS "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo "
#define WRITES "write writev sendto sendmsg sendmmsg sendfile splice connect close shutdown "
#define READS "read readv recvfrom recvmsg recvmmsg splice close shutdown "

// Which system calls can end a wait in which others. Each name has a space on both sides. The first rule that
// finds a waker counts.
static const struct {
    const char *waits, *wakes;
    bool in_same_process, only_when_joining;
} rules[] = {
    {FUTEX_WAITS, " " EXITS, .in_same_process = true, .only_when_joining = true},
    {FUTEX_WAITS, " futex futex_wake ", .in_same_process = true},
    {FUTEX_WAITS, " " EXITS, .in_same_process = true},
    {" read readv recvfrom recvmsg recvmmsg accept accept4 ", " " WRITES EXITS, .in_same_process = false},
    {" poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 ", " " WRITES SIGNALS EXITS,
     .in_same_process = false},
    {" write writev sendto sendmsg sendmmsg sendfile ", " " READS EXITS, .in_same_process = false},
    {" wait4 waitid ", " " EXITS, .in_same_process = false},
    {" vfork clone clone3 ", " execve execveat " EXITS, .in_same_process = false},
    {" pause rt_sigsuspend rt_sigtimedwait ", " " SIGNALS EXITS, .in_same_process = false},
    {" flock fcntl ", " flock fcntl close " EXITS, .in_same_process = false},
    {" semop semtimedop ", " semop semtimedop semctl ", .in_same_process = false},
    {" msgrcv mq_timedreceive ", " msgsnd mq_timedsend ", .in_same_process = false},
};

static bool lists(const char *names, unsigned system_call)
{
    const char *name = system_call_name(system_call);
    g_autofree char *word = name ? g_strconcat(" ", name, " ", NULL) : NULL;
    return word && strstr(names, word);
}

bool waker_is_timer(const ThreadStack *waiter)
{
    return waiter->in_system_call && lists(SLEEPS, waiter->system_call);
}

typedef struct {
    Session *session;
    const Wait *wait;
    bool in_kernel;    // look for the kernel's wake-up function, not for a system call itself
    const char *wakes; // the system calls that count; NULL, with `in_kernel`, for anything
    bool in_same_process;
    Hiding *hiding;
    const Progress *progress;
    Waker best;
} WakerSearch;

// Goes by the names of the run's function and its caller, since the function may have no symbol.
static bool is_named_for_waking(const WakerSearch *search, const CodeWalk *walk)
{
    static const char *const words[] = {"wake", "unlock", "cond_signal", "cond_broadcast", "sem_post"};
    const Context *contexts = walk->span->tree->contexts;
    ContextId id = walk->run->context;
    for (int level = 0; level < 2 && id != ROOT_CONTEXT; level++, id = contexts[id].parent)
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            if (contexts[id].callee != NO_PLACE &&
                strstr(image_callee_name(search->session->image, contexts[id].callee), words[i]))
                return true;
    return false;
}

// One system call serves both to wait on a futex and to wake its waiters, and its operation is seldom a
// constant. So this goes by what followed, and by the name of the function. A woken thread often preempts
// its waker, which estimated switches cannot tell from blocking.
static bool is_itself_a_wait(const WakerSearch *search, const CodeWalk *walk, bool ends_execution)
{
    const Execution *execution = schedule_execution(search->session->schedule, walk->span->execution);
    bool blocked = ends_execution && execution->end_bound == BOUND_RECORDED && !execution->preempted;
    if (blocked && !is_named_for_waking(search, walk))
        return true;

    // A wait may return at once. But the last thread to reach a barrier wakes the others instead of waiting.
    const char *name = image_function_name(search->session->image, walk->run->place);
    return strstr(name, "wait") && !strstr(name, "barrier");
}

// Such code runs on a thread's stack, but not on its behalf.
static bool is_in_interrupt(const CodeWalk *walk)
{
    const Context *contexts = walk->span->tree->contexts;
    for (ContextId id = walk->run->context; id != ROOT_CONTEXT; id = contexts[id].parent)
        if (contexts[id].kind == FRAME_INTERRUPT && address_is_kernel(place_address(contexts[id].callee)))
            return true;
    return false;
}

static bool is_kernel_wake_up(const WakerSearch *search, const Run *run)
{
    return run->entered && address_is_kernel(place_address(run->place)) &&
           strcmp(image_function_name(search->session->image, run->place), KERNEL_WAKE_FUNCTION) == 0;
}

static bool could_wake(const WakerSearch *search, const CodeWalk *walk, bool ends_execution)
{
    const Run *run = walk->run;
    if (search->in_kernel && is_kernel_wake_up(search, run))
        return !search->wakes ||
               (!is_in_interrupt(walk) && lists(search->wakes, code_walk_system_call(walk)));
    if (!search->wakes || !run_makes_system_call(run))
        return false;

    // The trace of a single task ends early in its exit, before the kernel wakes those that wait for it.
    unsigned number = system_call_number(search->session, walk->span, run);
    if (search->in_kernel && !system_call_exits(number))
        return false;
    return lists(search->wakes, number) &&
           !(lists(" futex ", number) && is_itself_a_wait(search, walk, ends_execution));
}

// Whether the thread was on a CPU at some time in [from, to].
static bool ran_within(const Schedule *schedule, uint32_t thread, uint64_t from, uint64_t to)
{
    const GArray *executions = schedule_thread(schedule, thread)->executions;
    guint rank = wait_rank_at(schedule, thread, from);
    return rank < executions->len &&
           schedule_execution(schedule, g_array_index(executions, uint32_t, rank))->start <= to;
}

static void search_thread(WakerSearch *search, uint32_t thread)
{
    const Schedule *schedule = search->session->schedule;
    uint64_t since = search->best.thread == NO_INDEX ? search->wait->from : search->best.stack.time + 1;
    if (!ran_within(schedule, thread, since, search->wait->to))
        return;

    // The walk's first run ends its execution only if that is over by then.
    g_auto(CodeWalk) walk = code_walk_start(search->session, thread, search->wait->to, search->progress);
    uint32_t later_execution = NO_INDEX;
    if (walk.span && schedule_execution(schedule, walk.span->execution)->end > search->wait->to)
        later_execution = walk.span->execution;

    for (int i = 0; i < MOST_RUNS_SEARCHED && walk.span && walk.run->time >= since; i++) {
        if (could_wake(search, &walk, walk.span->execution != later_execution)) {
            bool in_kernel = is_kernel_wake_up(search, walk.run);
            walk.skipped_gap = false;
            thread_stack_clear(&search->best.stack);
            search->best = (Waker){.thread = thread,
                                   .stack = thread_stack_at(&walk, search->hiding),
                                   .in_kernel = in_kernel,
                                   .in_interrupt = in_kernel && is_in_interrupt(&walk)};
            return;
        }
        later_execution = walk.span->execution;
        code_walk_back(&walk);
    }
}

// Does nothing once there is a waker.
static void search_threads(WakerSearch *search)
{
    if (search->best.thread != NO_INDEX)
        return;

    const Schedule *schedule = search->session->schedule;
    int32_t pid = schedule_thread(schedule, search->wait->thread)->pid;
    for (uint32_t thread = 0; thread < schedule->threads->len; thread++)
        if (thread != search->wait->thread &&
            (!search->in_same_process || schedule_thread(schedule, thread)->pid == pid))
            search_thread(search, thread);
}

static void search_by_rules(WakerSearch *search, const ThreadStack *waiter)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (waiter->in_system_call && lists(rules[i].waits, waiter->system_call) &&
            (waiter->is_joining || !rules[i].only_when_joining)) {
            search->wakes = rules[i].wakes;
            search->in_same_process = rules[i].in_same_process;
            search_threads(search);
        }
    }
}

// Whether the first code after the wait begins a signal handler.
static bool is_ended_by_signal(Session *session, const Wait *wait, const Progress *progress)
{
    g_autoptr(HeldSpan) span = span_at_time(session, wait->thread, wait->to, progress);
    if (!span || schedule_execution(session->schedule, span->execution)->start < wait->to)
        return false;

    for (const Run *run = span->runs; run < span->runs + span->run_count; run++)
        if (run->kind == RUN_CODE && !address_is_kernel(place_address(run->place)))
            return run->entered && span->tree->contexts[run->context].kind == FRAME_INTERRUPT;
    return false;
}

Waker waker_find(Session *session, const Wait *wait, const ThreadStack *waiter, Hiding *hiding,
                 const Progress *progress)
{
    WakerSearch search = {
        .session = session, .wait = wait, .hiding = hiding, .progress = progress, .best.thread = NO_INDEX};
    if (wait->is_runnable || wait->is_for_recorder || wait->to == END_OF_TIME)
        return search.best;

    // A signal may also come just after the true wake-up, but a thread that sent one is good evidence.
    bool by_signal = is_ended_by_signal(session, wait, progress);
    if (by_signal) {
        search.wakes = " " SIGNALS;
        search_threads(&search);
    }
    search.best.by_signal = by_signal;
    if (search.best.thread != NO_INDEX || waker_is_timer(waiter))
        return search.best;

    // The kernel wakes other threads too while this one waits for a CPU, so a wake-up that fits comes first.
    if (session->recording->pt.traces_kernel) {
        search.in_kernel = true;
        search_by_rules(&search, waiter);

        search.wakes = NULL;
        search.in_same_process = false;
        search_threads(&search);
    }

    search.in_kernel = false;
    search_by_rules(&search, waiter);
    return search.best;
}

// The wait from which the waker itself had only just come, if that took up most of `wait` until the wake-up.
static bool find_own_wait(const Session *session, const Wait *wait, const Waker *waker, Wait *own)
{
    uint64_t woke = waker->stack.time;
    if (waker->in_interrupt || !wait_longest(session, waker->thread, wait->from, woke, own) || own->to > woke)
        return false;
    return own->to - MAX(own->from, wait->from) > (woke - wait->from) / 2;
}

Waker waker_find_first(Session *session, const Wait *wait, const Waker *waker, Hiding *hiding,
                       const Progress *progress)
{
    Waker first = {.thread = NO_INDEX};
    const Waker *woken = waker;
    Wait own;
    for (int link = 0; link < LONGEST_CHAIN && find_own_wait(session, wait, woken, &own); link++) {
        g_auto(CodeWalk) walk = code_walk_start(session, own.thread, own.to - 1, progress);
        g_auto(ThreadStack) waiting = thread_stack_at(&walk, hiding);
        Waker earlier = waker_find(session, &own, &waiting, hiding, progress);
        if (earlier.thread == NO_INDEX || earlier.thread == wait->thread || earlier.thread == waker->thread ||
            earlier.in_interrupt || earlier.stack.time < wait->from) {
            thread_stack_clear(&earlier.stack);
            break;
        }

        thread_stack_clear(&first.stack);
        first = earlier;
        woken = &first;
    }
    return first;
}
