// Which thread gets which flow of a CPU's trace.
#include "tests/support/scenario.h"

static const char calls[] = "a: syscall; b: syscall; c: syscall; d: nop; e: jnz d; f: syscall";

static void test_many_switches_in_one_block(void)
{
    assert_flow(calls,
                "psb@90 in:7@100 pge:a pgd out:7@200 tsc@300 in:8@301 pge:b pgd out:8@400 tsc@500 in:7@501 "
                "pge:c pgd out:7@600",
                SHOW_THREADS, "7: a c 8: b");
}

static void test_resume_before_the_switch_in(void)
{
    assert_flow(
        calls,
        "psb@90 in:7@100 pge:a pgd out:7@200 tsc@5000 tma:0 pge:d mtc:1 tnt:N pgd in:8@5600 out:8@6000",
        SHOW_THREADS | SHOW_TIMES, "7: @100 a 8: @5600 d e f");
}

static void test_user_flow_is_never_idles(void)
{
    assert_flow(calls, "in:0@10 psb@50 out:0@9000 in:8@9001 pge:a pgd out:8@9500", SHOW_THREADS, "8: a");
}

static void test_a_tick_within_flow_names_its_owner(void)
{
    assert_flow(calls, "in:7@10 psb@100 tma:0 pge:a pgd out:7@110 in:8@120 pge:d mtc:1 tnt:N pgd out:8@200",
                SHOW_THREADS, "7: a 8: d e f");
}

static void test_without_ticks_interrupts_tell(void)
{
    assert_flow(calls,
                "in:7@10 psb@100 pge:d fup:e pgd pge:e fup:e pgd out:7@110 in:8@120 pge:a pgd out:8@200",
                SHOW_THREADS, "7: d <interrupt> <interrupt> 8: a");
}

static void test_nobodys_flow(void)
{
    assert_flow(calls,
                "in:7@100 psb@110 pge:a pgd out:7@200 tsc@1000 tma:0 pge:b pgd mtc:1 tsc@900000 in:7@900001 "
                "pge:c pgd "
                "out:7@900100 tsc@990000 pge:f pgd",
                SHOW_THREADS, "-: b f 7: a c");
}

// Without the kernel's code, its flow is a gap, but still somebody's.
static void test_psb_while_switching_out(void)
{
    assert_flow("a: syscall; kernel;",
                "in:7@100 psb@110 pge:a tip:0xffffffff81000010 out:7@200 psb:0xffffffff81000020@205 "
                "fup:0xffffffff81000030 pgd "
                "tsc@299 in:8@300 pge:0xffffffff81000030 tip:a pgd out:8@400",
                SHOW_THREADS, "7: a <missing code> 8: <missing code> a");
}

static void test_a_gap_reaches_all_who_ran_in_it(void)
{
    assert_flow(
        calls,
        "in:7@100 psb@110 pge:d tnt:T ovf out:7@200 in:8@210 out:8@300 in:9@310 tsc@350 fup:f pgd out:9@400",
        SHOW_THREADS, "7: d e <trace overflow> 8: <trace overflow> 9: <trace overflow> f");
    assert_flow(calls, "in:7@100 psb@110 pge:d tnt:T ovf out:7@200 tsc@209 in:8@210 pge:f pgd out:8@300",
                SHOW_THREADS, "7: d e <trace overflow> 8: f");
    assert_flow(
        calls,
        "in:7@100 psb@110 pge:d tnt:T loss out:7@200 in:8@210 out:8@300 in:9@310 psb:f@350 pgd out:9@400",
        SHOW_THREADS, "7: d e <lost trace data> 8: <lost trace data> 9: <lost trace data> f");
}

static void test_missing_records(void)
{
    assert_flow(calls, "psb@50 pge:a pgd out:7@200 tsc@300 pge:b pgd out:8@400 in:9@500 tsc@600 pge:c pgd",
                SHOW_THREADS, "7: a 8: b 9: c");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/owner/many-switches", test_many_switches_in_one_block);
    g_test_add_func("/owner/early-resume", test_resume_before_the_switch_in);
    g_test_add_func("/owner/idle", test_user_flow_is_never_idles);
    g_test_add_func("/owner/tick-within", test_a_tick_within_flow_names_its_owner);
    g_test_add_func("/owner/no-ticks", test_without_ticks_interrupts_tell);
    g_test_add_func("/owner/nobody", test_nobodys_flow);
    g_test_add_func("/owner/switching-out", test_psb_while_switching_out);
    g_test_add_func("/owner/gap", test_a_gap_reaches_all_who_ran_in_it);
    g_test_add_func("/owner/missing-records", test_missing_records);
    return g_test_run();
}
