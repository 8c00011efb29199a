// The shadow stack of user-level threads, on traces written by hand.
#include "tests/support/scenario.h"

// As Go does it: park() calls the scheduler on another stack, and the scheduler jumps into a task.
static const char goroutines[] = "fn main; a: call resume; end main;"
                                 "fn reader; call wait; r: call wait; end reader;"
                                 "fn writer; call wait; w: call wait; end writer;"
                                 "fn wait; call park; x: ret; end wait;"
                                 "fn park; mov rsp, [rdi]; call resume; end park;"
                                 "fn resume; mov rsp, [rdi]; j: jmp rax; end resume";

static void test_new_task_starts_a_stack(void)
{
    assert_flow(goroutines, "psb:a tip:reader fup:wait pgd", SHOW_STACKS,
                "[main] a [main;resume] j [reader] <interrupt>");
}

static void test_interrupt_within_a_switch(void)
{
    assert_flow(goroutines, "psb:a fup:j pgd psb pge:j tip:reader fup:wait pgd", SHOW_STACKS,
                "[main] a [main;resume] <interrupt> j [reader] <interrupt>");
}

static void test_returns_tell_tasks_apart(void)
{
    assert_flow(
        goroutines, "psb:a tip:reader tip:writer tip:x tip:r fup:wait pgd", SHOW_STACKS,
        "[main] a [main;resume] j [reader] [reader;wait] [reader;wait;park] [reader;wait;park;resume] j "
        "[writer] [writer;wait] [writer;wait;park] [writer;wait;park;resume] j "
        "[reader;wait] x [reader] r <interrupt>");
}

// serve() saves its state at two places, and no stack of this thread waits at the second.
static void assert_landing(const char *save, const char *words, const char *expected)
{
    g_autofree char *code = g_strconcat("fn main; a: call serve; b: syscall; end main;"
                                        "fn other; call serve; o: syscall; end other;"
                                        "fn serve; call wait; call save; s: ret; end serve;"
                                        "fn wait; call resume; ret; end wait;"
                                        "fn resume; mov rsp, [rdi]; j: jmp rax; end resume;",
                                        save, NULL);
    g_autofree char *flow =
        g_strconcat("[main] a [main;serve] [main;serve;wait] [main;serve;wait;resume] j ", expected, NULL);
    assert_flow(code, words, SHOW_STACKS, flow);
}

static void test_landing_after_a_call_that_parks(void)
{
    static const char *const savers[] = {
        "fn save; mov [rsi], rsp; mov rsp, [rdi]; call resume; end save",
        "fn save; lea rbx, [rsp + 8]; mov [rsi], rbx; mov rsp, [rdi]; call resume; end save",
        "fn save; xor edx, edx; jmp swap; end save; fn swap; mov [rsi], rsp; mov rsp, [rdi]; ret; end swap",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(savers); i++)
        assert_landing(savers[i], "psb:a tip:s tip:o pgd", "[other;serve] s [other] o");
}

// A handler may lie right after a call that raises an exception.
static void test_landing_after_a_call_that_only_saves_or_loads(void)
{
    static const char *const savers[] = {
        "fn save; lea rdx, [rsp + 8]; mov [rdi], rdx; ret; end save",
        "fn save; mov rsp, r14; ret; end save",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(savers); i++)
        assert_landing(savers[i], "psb:a tip:s tip:b pgd", "[main;serve] s [main] b");
}

static void test_exception_raised_by_a_return(void)
{
    assert_flow("fn main; a: call catcher; b: syscall; end main;"
                "fn catcher; call raise; ret; h: ret; end catcher; fn raise; mov rsp, r14; ret; end raise",
                "psb:a tip:h tip:b pgd", SHOW_STACKS,
                "[main] a [main;catcher] [main;catcher;raise] [main;catcher] h [main] b");
}

// LuaJIT's interpreter is such a part: its unwind entry starts with a frame in place.
static void test_landing_in_a_part_of_an_unknown_function(void)
{
    assert_flow(
        "fn main; a: call vm.cold; b: syscall; end main;"
        "fn vm.cold; call raise; ret; h: ret; end vm.cold; fn raise; mov rsp, rcx; jmp rax; end raise",
        "psb:a tip:h tip:b pgd", SHOW_STACKS, "[main] a [main;vm] [main;vm;raise] [main;vm] h [main] b");
}

static void test_epilogue_is_no_switch(void)
{
    assert_flow("fn main; a: call f; end main; fn g; b: syscall; end g;"
                "fn f; mov rbx, rsp; and rsp, -64; mov rsp, rbx; jmp rax; end f",
                "psb:a tip:g pgd", SHOW_STACKS, "[main] a [main;f] [main;f;~g] b");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/task-switch/new-task", test_new_task_starts_a_stack);
    g_test_add_func("/task-switch/interrupted", test_interrupt_within_a_switch);
    g_test_add_func("/task-switch/identified", test_returns_tell_tasks_apart);
    g_test_add_func("/task-switch/after-parking-call", test_landing_after_a_call_that_parks);
    g_test_add_func("/task-switch/after-setjmp", test_landing_after_a_call_that_only_saves_or_loads);
    g_test_add_func("/task-switch/raise-by-return", test_exception_raised_by_a_return);
    g_test_add_func("/task-switch/epilogue", test_epilogue_is_no_switch);
    g_test_add_func("/task-switch/split-off-landing", test_landing_in_a_part_of_an_unknown_function);
    return g_test_run();
}
