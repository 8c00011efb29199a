// Gaps that no packet tells of, and the kernel's ways with its stack, on traces written by hand.
#include "model/contexts/call_tree.h"
#include "tests/support/scenario.h"

static const char program[] = "fn main; a: call f; b: call g; c: syscall; end main;"
                              "fn f; d: nop; e: ret; end f;"
                              "fn g; h: nop; i: nop; j: ret; end g";

static void test_pause(void)
{
    const char *expected = "[main] a [main;f] d <interrupt> <paused tracing> [main;g] i j [main] c";
    assert_flow(program, "psb:a fup:e pgd pge:i tip:c pgd", SHOW_STACKS, expected);
    assert_flow(program, "psb:a fup:e pgd psb pge:i tip:c pgd", SHOW_STACKS, expected);
    assert_flow(program, "psb:a fup:e pgd psb pge:i tip:c pgd", 0, "a d <interrupt> <paused tracing> i j c");
}

static void assert_time_in_gap(uint64_t from, uint64_t to, uint64_t least)
{
    g_autoptr(Scenario) scenario =
        scenario_new(program, "in:7@100 psb:a@110 fup:e pgd tsc@5110 pge:i tip:c pgd out:7@5200");
    g_autoptr(Selection) selection = selection_new();
    selection->from_time = from;
    selection->to_time = to;
    g_autoptr(CallTree) tree = call_tree_weigh(scenario->session, selection,
                                               (CallTreeOptions){.unit = WEIGHT_ELAPSED}, NULL, NULL, NULL);
    size_t count;
    const CallTreeNode *heaviest = call_tree_children(tree, call_tree_root(tree), &count)[0];
    g_assert_cmpstr(heaviest->name, ==, "[gap]");
    g_assert_cmpuint(heaviest->self, >=, least);
}

static void test_pause_weighs_in_no_function(void)
{
    assert_time_in_gap(NO_TIME, END_OF_TIME, 4990);
    assert_time_in_gap(2000, 3000, 1000);
    assert_time_in_gap(2000, END_OF_TIME, 3110);
}

// At first this looks like a signal, but a handler would return to a trampoline.
static void test_pause_that_ends_at_an_entry(void)
{
    assert_flow("fn main; a: call f; call g; b: call f; c: syscall; end main;"
                "fn f; d: nop; e: ret; end f; fn g; h: ret; end g",
                "psb:a fup:e pgd pge:h tip:b tip:c pgd", SHOW_STACKS,
                "[main] a [main;f] d <interrupt> [main;f;g] h [main] b [main;f] d e [main] c");
}

static void test_what_the_kernel_explains_is_no_pause(void)
{
    const char *code =
        "fn main; a: nop; b: nop; .long 0x53053053; c: syscall; d: nop; end main;"
        "fn handler; h: ret; end handler; fn restore; r: mov eax, 15; syscall; nop; end restore";
    assert_flow(code, "psb:a fup:b pgd pge:h tip:r pgd pge:b fup:b pgd", 0, "a <interrupt> h r <interrupt>");
    assert_flow(code, "psb:a fup:b pgd pge:c pgd", SHOW_STACKS, "[main] a <interrupt> c");
}

static void test_callers_do_not_outlive_lost_data(void)
{
    assert_flow(program, "psb:a fup:e pgd loss psb:h fup:j pgd", SHOW_STACKS,
                "[main] a [main;f] d <interrupt> <lost trace data> [g] h i <interrupt>");
}

static void test_loop_without_packets(void)
{
    const char *code = "fn main; a: nop; b: nop; c: nop; d: jmp c; end main";
    assert_flow(code, "psb:a fup:b pgd", 0, "a <interrupt>");
    assert_flow(code, "psb:a fup:d pgd", 0,
                "a b c <a loop whose iterations the trace cannot count> <interrupt>");
}

static void test_guests_clock(void)
{
    // The second PSB falls within a guest, whose clock is 10 s behind. Its MTC is still the host's.
    assert_flow(
        "fn main; a: nop; b: jz c; c: syscall; end main",
        "in:7@20000000100 psb:a@20000000110 tma:0 psb:b@10000000000 tma:0 mtc:1 tnt:N pgd out:7@20000000400",
        SHOW_THREADS, "7: a b c");
}

static void test_return_stack_filling(void)
{
    assert_flow(
        "fn main; a: call fill; b: syscall; end main;"
        "fn fill; call 1f; int3; 1: call 2f; pause; lfence; jmp fill; 2: add rsp, 16; c: ret; end fill",
        "psb:a tip:b pgd", SHOW_STACKS, "[main] a [main;fill] c [main] b");
}

static void test_retpoline_with_return_thunk(void)
{
    assert_flow("fn main; a: call __x86_indirect_thunk_rax; b: syscall; end main; fn f; c: ret; end f;"
                "fn __x86_indirect_thunk_rax; call 1f; int3; 1: mov [rsp], rax; jmp __x86_return_thunk;"
                "end __x86_indirect_thunk_rax; fn __x86_return_thunk; ret; end __x86_return_thunk",
                "psb:a tip:c tnt:T pgd", SHOW_STACKS, "[main] a [main;f] c [main] b");
}

#define USER "fn main; a: syscall; b: nop; c: syscall; end main; kernel;"

static void test_tracing_stops_at_a_switch(void)
{
    assert_flow(USER "fn entry; call __schedule; e: sysretq; end entry;"
                     "fn __schedule; call stop; call start; s: ret; end __schedule;"
                     "fn stop; nop; x: ret; end stop; fn start; nop; y: ret; end start",
                "psb:a tip:entry fup:x pgd pge:y tip:s tip:e tip:b fup:c pgd", SHOW_STACKS,
                "[main] a [main;entry] [main;entry;__schedule] [main;entry;__schedule;stop] <interrupt> "
                "[main;entry;__schedule;[gap];start] y [main;entry;__schedule] s [main;entry] e [main] b "
                "<interrupt>");
}

static void test_exception_fixup(void)
{
    assert_flow(USER "fn entry; nop; x: nop; nop; e: sysretq; end entry; fn fault; i: iretq; end fault",
                "psb:a tip:entry fup:x tip:fault tip:e tip:b fup:c pgd", SHOW_STACKS,
                "[main] a [main;entry] <interrupt> [main;entry;fault] i [main;entry] e [main] b <interrupt>");
}

static void test_iret_to_itself(void)
{
    assert_flow(USER "fn entry; i: iretq; e: sysretq; end entry", "psb:a tip:entry tip:e tip:b fup:c pgd",
                SHOW_STACKS, "[main] a [main;entry] i e [main] b <interrupt>");
}

static void test_labels_of_entry_code(void)
{
    assert_flow(USER "nop; .p2align 4; __entry_text_start: .type entry, @function; entry: xor eax, eax;"
                     ".type inner, @function; inner: inc eax; .p2align 4;"
                     ".type aligned, @function; aligned: sysretq; .p2align 4; __entry_text_end: nop",
                "psb:a tip:entry tip:b fup:c pgd", SHOW_STACKS,
                "[main] a [main;entry] entry inner aligned [main] b <interrupt>");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/holes/pause", test_pause);
    g_test_add_func("/holes/pause-to-entry", test_pause_that_ends_at_an_entry);
    g_test_add_func("/holes/explained", test_what_the_kernel_explains_is_no_pause);
    g_test_add_func("/holes/stale-callers", test_callers_do_not_outlive_lost_data);
    g_test_add_func("/holes/silent-loop", test_loop_without_packets);
    g_test_add_func("/holes/guest-clock", test_guests_clock);
    g_test_add_func("/holes/kernel/return-stack-filling", test_return_stack_filling);
    g_test_add_func("/holes/kernel/return-thunk", test_retpoline_with_return_thunk);
    g_test_add_func("/holes/kernel/switch", test_tracing_stops_at_a_switch);
    g_test_add_func("/holes/kernel/fixup", test_exception_fixup);
    g_test_add_func("/holes/kernel/iret-to-itself", test_iret_to_itself);
    g_test_add_func("/holes/kernel/labels", test_labels_of_entry_code);
    g_test_add_func("/holes/pause-weight", test_pause_weighs_in_no_function);
    return g_test_run();
}
