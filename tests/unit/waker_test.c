// Who woke a thread. Thread 7 waits while thread 8 runs.
#include "model/waits/moment.h"
#include "tests/support/scenario.h"

static const char code[] =
    "fn lock; a: mov eax, 202; syscall; b: nop; c: ud2; end lock;"
    "fn pthread_join; j: mov eax, 202; syscall; jmp b; end pthread_join;"
    "fn worker; u: mov eax, 202; syscall; x: mov eax, 60; syscall; end worker;"
    "kernel;"
    "fn entry; jz n; call try_to_wake_up; n: jz g; call schedule; g: sysretq; end entry;"
    "fn irq; call try_to_wake_up; iretq; end irq;"
    "fn try_to_wake_up; ret; end try_to_wake_up;"
    "fn schedule; call __switch_to; ret; end schedule;"
    "fn __switch_to; ret; end __switch_to";

#define FUTEX_THAT_WAKES "tip:entry tsc@230 tnt:NTT tip:x "
#define FUTEX_THAT_DOES_NOT "tip:entry tsc@230 tnt:TT tip:x "
#define INTERRUPT_THAT_WAKES "tsc@240 fup:x tip:irq tnt:T tip:x "

// The moment at the end of the wait in which thread 7 is at 250 ns.
static Moment *moment_of(Session *session)
{
    Wait wait;
    uint32_t waiter = schedule_find_thread(session->schedule, 7, NO_ID);
    g_assert_true(wait_longest(session, waiter, 250, 250, &wait));

    g_autoptr(Selection) selection = selection_new();
    return moment_after_wait(session, selection, &wait, &(Progress){0}, NULL);
}

// Thread 7 waits from the label on. Thread 8 does `before_exit`, and exits with no wake-up in the trace.
static void assert_waker(const char *label, const char *before_exit, const char *expected)
{
    g_autofree char *words =
        g_strdup_printf("in:7@100 psb:%s@110 tip:entry tnt:TN out:7@200 in:8@210 tnt:TT tip:u "
                        "%stsc@260 tip:entry tnt:TN out:8@300 in:7@310 "
                        "tnt:TT tip:b fup:c pgd out:7@400",
                        label, before_exit);
    g_autoptr(Scenario) scenario = scenario_new(code, words);
    Session *session = scenario->session;
    g_autoptr(Moment) moment = moment_of(session);
    const Waker *waker = &moment->waker;
    g_assert_cmpuint(waker->thread, ==, schedule_find_thread(session->schedule, 8, NO_ID));

    g_autofree char *found = g_strdup_printf(
        "%s%s", waker->in_interrupt ? "interrupt" : system_call_name(waker->stack.system_call),
        waker->in_kernel ? ", wake-up seen" : "");
    g_assert_cmpstr(found, ==, expected);
}

static void test_a_wake_up_in_a_futex_ends_the_wait_for_a_lock(void)
{
    assert_waker("a", FUTEX_THAT_WAKES, "futex, wake-up seen");
    assert_waker("a", FUTEX_THAT_WAKES INTERRUPT_THAT_WAKES, "futex, wake-up seen");
}

static void test_a_futex_without_a_wake_up_ends_no_wait(void)
{
    assert_waker("a", FUTEX_THAT_DOES_NOT, "exit");
}

static void test_an_exit_ends_a_join_although_its_wake_up_is_not_traced(void)
{
    assert_waker("j", FUTEX_THAT_WAKES, "exit");
}

static const char user_code[] =
    "fn pthread_barrier_wait; a: mov eax, 202; syscall; b: nop; c: ud2; end pthread_barrier_wait;"
    "fn pthread_cond_wait; w: mov eax, 202; syscall; jmp b; end pthread_cond_wait;"
    "fn nap; n: mov eax, 35; syscall; jmp b; end nap;"
    "fn poke; k: mov eax, 234; syscall; jmp b; end poke;"
    "fn handler; h: nop; i: ud2; end handler";

// Without the kernel: thread 7 waits from one label on, 8 makes the system call at another, and 7 `resumes`.
static void assert_wake(const char *waits, const char *wakes, const char *resumes, const char *expected)
{
    g_autofree char *words =
        g_strdup_printf("in:7@100 psb@105 pge:%s pgd out:7@200 in:8@210 tsc@220 pge:%s pgd "
                        "tsc@260 pge:b fup:c pgd out:8@300 in:7@310 tsc@320 %s pgd out:7@400",
                        waits, wakes, resumes);
    g_autoptr(Scenario) scenario = scenario_new(user_code, words);
    g_autoptr(Moment) moment = moment_of(scenario->session);
    g_autofree char *text = moment_describe_wait(moment, scenario->session);
    if (!strstr(text, expected))
        g_assert_cmpstr(text, ==, expected);
}

#define GOES_ON "pge:b fup:c"
#define RUNS_HANDLER "pge:h fup:i"

static void test_the_last_to_reach_a_barrier_wakes_the_others(void)
{
    assert_wake("a", "a", GOES_ON, "8, which called futex");
    assert_wake("a", "w", GOES_ON, "No traced thread");
}

static void test_a_signal_cuts_a_sleep_short(void)
{
    assert_wake("n", "k", RUNS_HANDLER, "8, which called tgkill");
    assert_wake("n", "a", RUNS_HANDLER, "A signal ended the wait");
    assert_wake("n", "k", GOES_ON, "a timer likely woke it");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/waker/lock", test_a_wake_up_in_a_futex_ends_the_wait_for_a_lock);
    g_test_add_func("/waker/no-wake-up", test_a_futex_without_a_wake_up_ends_no_wait);
    g_test_add_func("/waker/join", test_an_exit_ends_a_join_although_its_wake_up_is_not_traced);
    g_test_add_func("/waker/barrier", test_the_last_to_reach_a_barrier_wakes_the_others);
    g_test_add_func("/waker/signal", test_a_signal_cuts_a_sleep_short);
    return g_test_run();
}
