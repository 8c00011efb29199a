// The shadow stack of generated code, on traces written by hand.
#include "model/calls/follow.h"
#include "tests/support/scenario.h"

// An interpreter, vm, calls by a push and a jump, and returns by a jump. One symbol covers the adapters to
// compiled code and from it. The compiled functions f and g have a second entry, and a handler for
// exceptions.
static const char runtime[] =
    "generated; fn main; a: call vm; b: syscall; end main;"
    "fn vm; nop; invoke: push rcx; jmp rax; resume: leave; pop_it: pop r13; load: mov rsp, rbx; jmp r13; end "
    "vm;"
    "fn adapter; jmp rax; to_vm: jmp rax; end adapter;"
    "fn f; nop; f_entry: push rbp; call rax; f_rest: ret; f_catch: jmp rax; end f;"
    "fn g; nop; g_entry: mov [rsp + 16], rbp; call rax; g_rest: ret; g_catch: jmp rax; end g;"
    "fn stub; jmp rax; end stub; fn helper; ret; end helper";

// Asserts what runs once the interpreter has entered f.
static void assert_flow_from_f(const char *words, const char *expected)
{
    g_autofree char *all_words = g_strconcat("psb:a tip:adapter tip:f_entry ", words, NULL);
    g_autofree char *all_expected = g_strconcat(
        "[main] a [main;vm] invoke [main;vm;~adapter] [main;vm;~adapter;~f] f_entry ", expected, NULL);
    assert_flow(runtime, all_words, SHOW_STACKS, all_expected);
}

#define F "main;vm;~adapter;~f"
#define UNCERTAIN_F "main?;vm?;~adapter?;~f?"

static void test_call_made_by_hand(void)
{
    assert_flow_from_f("tip:helper tip:f_rest tip:resume tip:b pgd",
                       "[" F ";helper] [" F "] f_rest [main;vm] resume pop_it load [main] b");
}

static void test_interpreter_under_compiled_code(void)
{
    assert_flow_from_f("tip:to_vm tip:invoke tip:adapter tip:g_rest tip:resume tip:f_rest pgd",
                       "[" F ";adapter] to_vm [" F ";adapter;~vm] invoke [" F ";adapter;~vm;~adapter] "
                       "[" F ";adapter;~vm;~adapter;~g] g_rest [" F ";adapter;~vm] resume pop_it load "
                       "[" F "] f_rest");
}

static void test_interrupted_epilogue_is_no_switch(void)
{
    static const char *const labels[] = {"pop_it", "load"};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        g_autofree char *words =
            g_strdup_printf("psb:a tip:resume fup:%s pgd psb pge:%s tip:g_rest pgd", labels[i], labels[i]);
        g_autofree char *expected =
            g_strdup_printf("[main] a [main;vm] invoke resume %s load [main;vm;~g] g_rest",
                            i == 0 ? "<interrupt> pop_it" : "pop_it <interrupt>");
        assert_flow(runtime, words, SHOW_STACKS, expected);
    }
}

static void test_recursion_through_a_stub(void)
{
    assert_flow_from_f("tip:stub tip:f_entry pgd", "[" F ";stub] [" F ";stub;~f] f_entry");
}

static void test_exception_lands_in_the_caller(void)
{
    assert_flow_from_f("tip:stub tip:f_catch pgd", "[" F ";stub] [" F "] f_catch");
    assert_flow_from_f("tip:helper tip:f_catch pgd", "[" F ";helper] [" F "] f_catch");
}

static void test_exception_in_a_recursion_is_uncertain(void)
{
    assert_flow_from_f("tip:g_entry tip:g_catch tip:stub tip:g_catch tip:stub tip:f_catch pgd",
                       "[" F ";g] g_entry [" F ";g;g] g_catch [" F ";g;g;~stub] [" UNCERTAIN_F
                       ";g?;g] g_catch "
                       "[" UNCERTAIN_F ";g?;g;~stub] [main?;vm?;~adapter?;~f] f_catch");
}

static void test_frame_replaced_by_the_interpreter(void)
{
    assert_flow_from_f("tip:helper tip:invoke pgd", "[" F ";helper] [main?;vm] invoke");
    assert_flow_from_f("tip:g_entry tip:helper tip:resume tip:f_rest pgd",
                       "[" F ";g] g_entry [" F ";g;helper] [" UNCERTAIN_F ";g?;~vm] resume pop_it load "
                       "[main?;vm?;~adapter?;~f] f_rest");
}

static void test_load_of_the_stack_pointer_still_switches(void)
{
    assert_flow("generated; fn main; a: call swap; end main; fn swap; mov rsp, [rdi]; jmp rax; end swap;"
                "fn task; b: syscall; end task",
                "psb:a tip:b pgd", SHOW_STACKS, "[main] a [main;swap] [task] b");
}

static bool count_returned(void *data, G_GNUC_UNUSED void *tag, const Call *call)
{
    *(unsigned *)data += call->has_start && call->ending == CALL_RETURNED;
    return true;
}

static void test_call_made_by_hand_returns(void)
{
    g_autoptr(Scenario) scenario =
        scenario_new(runtime, "psb:a tip:adapter tip:f_entry tip:helper tip:f_rest tip:resume fup:load pgd");
    unsigned returned = 0;
    scenario_follow_calls(scenario, (CallWatcher){.data = &returned, .leave = count_returned});
    g_assert_cmpuint(returned, ==, 3); // the helper, f and the adapter
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/jit-rules/call-by-hand", test_call_made_by_hand);
    g_test_add_func("/jit-rules/call-by-hand-returns", test_call_made_by_hand_returns);
    g_test_add_func("/jit-rules/interpreter-under-compiled", test_interpreter_under_compiled_code);
    g_test_add_func("/jit-rules/interrupted-epilogue", test_interrupted_epilogue_is_no_switch);
    g_test_add_func("/jit-rules/recursion-through-stub", test_recursion_through_a_stub);
    g_test_add_func("/jit-rules/exception", test_exception_lands_in_the_caller);
    g_test_add_func("/jit-rules/exception-in-recursion", test_exception_in_a_recursion_is_uncertain);
    g_test_add_func("/jit-rules/replaced-frame", test_frame_replaced_by_the_interpreter);
    g_test_add_func("/jit-rules/switch", test_load_of_the_stack_pointer_still_switches);
    return g_test_run();
}
