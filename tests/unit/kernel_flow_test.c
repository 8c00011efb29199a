// Traces of user and kernel code together.
#include "model/calls/follow.h"
#include "tests/support/scenario.h"

static const char code[] = "fn main; a: syscall; b: nop; c: syscall; end main;"
                           "fn other; o: syscall; p: syscall; end other;"
                           "fn handler; h: ret; end handler; fn restore; r: syscall; end restore;"
                           "kernel;"
                           "fn entry; e: jz g; f: call schedule; g: sysretq; end entry;"
                           "fn irq; i: iretq; end irq;"
                           "fn schedule; s: call __switch_to; t: ret; end schedule;"
                           "fn __switch_to; w: ret; end __switch_to";

static void test_calls_and_interrupts_nest(void)
{
    assert_flow(code, "psb:a tip:entry fup:e tip:irq tip:e tnt:T tip:b fup:c tip:irq tip:c fup:c pgd",
                SHOW_STACKS,
                "[main] a <interrupt> [main;entry;irq] i [main;entry] e g [main] b <interrupt> [main;irq] i "
                "<interrupt>");
}

static void test_signal_through_the_kernel(void)
{
    assert_flow(code, "psb:a tip:entry tnt:T tip:h tip:r tip:entry tnt:T tip:b fup:c pgd", SHOW_STACKS,
                "[main] a [main;entry] e g [main;handler] h [main;restore] r [main;restore;entry] e g [main] "
                "b <interrupt>");
}

typedef struct {
    const Image *image;
    GString *names;
} WholeCalls;

static bool list_if_whole(void *data, void *tag G_GNUC_UNUSED, const Call *call)
{
    const WholeCalls *calls = data;
    if (call_is_whole(call))
        g_string_append_printf(calls->names, "%s ", image_callee_name(calls->image, call->function));
    return true;
}

// The kernel's frames lie over the trampoline that made the call, and flow does not come back to that.
static void test_sigreturn_is_a_whole_call(void)
{
    g_autoptr(Scenario) scenario =
        scenario_new(code, "psb:a tip:entry tnt:T tip:h tip:r tip:entry tnt:T tip:b fup:c pgd");
    g_autoptr(GString) names = g_string_new(NULL);
    CallWatcher watcher = {.data = &(WholeCalls){.image = scenario->session->image, .names = names},
                           .leave = list_if_whole,
                           .with_system_calls = true};
    scenario_follow_calls(scenario, watcher);
    g_assert_cmpstr(names->str, ==, "entry [syscall] handler entry [syscall] ");
}

static void test_owner_changes_at_switch_to(void)
{
    // No timing packet comes between the switches, and 8's stack is found as it returns.
    assert_flow(code,
                "in:7@100 psb:a@110 tip:entry tnt:N out:7@200 in:8@210 tnt:TT tip:o tip:entry tnt:N "
                "out:8@300 in:7@310 "
                "tnt:TT tip:b fup:c pgd out:7@400",
                SHOW_THREADS | SHOW_STACKS,
                "7: [main] a [main;entry] e f [main;entry;schedule] s [main;entry;schedule;__switch_to] w "
                "[main;entry;schedule] t [main;entry] g [main] b <interrupt> "
                "8: [entry;schedule;__switch_to] w [entry;schedule] t [entry] g [other] o [other;entry] e f "
                "[other;entry;schedule] s");
}

static void test_psb_within_a_switch(void)
{
    const char *expected = "7: a e f s 8: w t g o";
    assert_flow(
        code,
        "in:7@100 psb:a@110 tip:entry tnt:N out:7@200 psb:s@205 in:8@210 tnt:T tip:g tip:o pgd out:8@300",
        SHOW_THREADS, expected);
    assert_flow(
        code,
        "in:7@100 psb:a@110 tip:entry tnt:NT out:7@200 psb:t@205 in:8@210 tsc@220 tip:g tip:o pgd out:8@300",
        SHOW_THREADS, expected);
    assert_flow(code,
                "in:7@100 psb:a@110 tip:entry tnt:NT out:7@200 psb:t@205 in:8@210 tip:g tip:o pgd out:8@300",
                SHOW_THREADS, expected);
}

static void test_missing_kernel_costs_no_user_code(void)
{
    assert_flow("fn main; a: call f; b: nop; c: ud2; end main; fn f; d: syscall; e: ret; end f; kernel;",
                "psb:a tip:0xffffffff81000010 tnt:TNT tip:0xffffffff81000020 tip:e tnt:T fup:c pgd",
                SHOW_STACKS, "[main] a [main;f] d <missing code> e [main] b <interrupt>");
}

#define IN_KERNEL "tip:0xffffffff81000010 tnt:TNT "

static const char waiters[] = "fn reader; a: call wait; b: jmp a; end reader;"
                              "fn writer; c: call wait; d: jmp c; end writer;"
                              "fn wait; s: syscall; r: ret; end wait; kernel;";

static void test_task_keeps_its_calls_in_a_missing_kernel(void)
{
    assert_flow(waiters,
                "in:7@100 psb:a@110 " IN_KERNEL "out:7@200 in:8@210 tsc@220 tip:c " IN_KERNEL
                "out:8@300 in:7@310 tsc@320 tip:r tnt:T fup:a pgd out:7@400",
                SHOW_THREADS,
                "7: a s <missing code> <missing code> r b <interrupt> 8: <missing code> c s <missing code>");
}

static void test_return_to_a_call_that_another_task_left(void)
{
    assert_flow(waiters,
                "in:7@100 psb:a@110 " IN_KERNEL "out:7@200 in:8@210 tsc@220 tip:r tnt:T fup:a pgd out:8@300",
                SHOW_THREADS, "7: a s <missing code> 8: <missing code> r b <interrupt>");
}

static void test_return_that_fits_two_calls_is_a_gap(void)
{
    assert_flow(waiters,
                "in:7@100 psb:a@110 " IN_KERNEL "out:7@200 in:8@210 tsc@220 tip:c " IN_KERNEL
                "out:8@300 in:9@310 tsc@320 tip:r tnt:T pgd out:9@400",
                SHOW_THREADS,
                "7: a s <missing code> 8: <missing code> c s <missing code> "
                "9: <missing code> r <return to a caller lost in an earlier gap>");
}

// A static key turns a two-byte nop into a jump, and back. The copy of the code may have either.
static void test_patched_code(void)
{
    static const char *const copies[] = {"xchg ax, ax", "jmp g"};
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++) {
        g_autofree char *patched =
            g_strdup_printf("fn main; a: syscall; b: jmp a; end main; kernel;"
                            "fn entry; d: .fill 20, 1, 0x90; e: %s; f: nop; g: sysretq; end entry",
                            copies[i]);
        assert_flow(
            patched,
            "poke:e:6690eb01@200 poke:e:eb016690@400 psb:a@100 tip:entry tip:b tsc@300 tip:entry tip:b "
            "tsc@500 tip:entry tip:b fup:b pgd",
            0, "a d e f g b a d e g b a d e f g <interrupt>");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kernel/patches", test_patched_code);
    g_test_add_func("/kernel/nesting", test_calls_and_interrupts_nest);
    g_test_add_func("/kernel/signal", test_signal_through_the_kernel);
    g_test_add_func("/kernel/sigreturn", test_sigreturn_is_a_whole_call);
    g_test_add_func("/kernel/switch", test_owner_changes_at_switch_to);
    g_test_add_func("/kernel/psb-within-switch", test_psb_within_a_switch);
    g_test_add_func("/kernel/missing", test_missing_kernel_costs_no_user_code);
    g_test_add_func("/kernel/missing-own-calls", test_task_keeps_its_calls_in_a_missing_kernel);
    g_test_add_func("/kernel/missing-shared-call", test_return_to_a_call_that_another_task_left);
    g_test_add_func("/kernel/missing-ambiguous-call", test_return_that_fits_two_calls_is_a_gap);
    return g_test_run();
}
