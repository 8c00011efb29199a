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
    g_test_add_func("/task-switch/raise-by-return", test_exception_raised_by_a_return);
    g_test_add_func("/task-switch/epilogue", test_epilogue_is_no_switch);
    g_test_add_func("/task-switch/split-off-landing", test_landing_in_a_part_of_an_unknown_function);
    return g_test_run();
}
