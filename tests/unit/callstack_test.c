// The shadow stack, on traces written by hand.
#include "tests/support/scenario.h"

static const char nested[] = "fn main; a: call f; b: call rax; c: syscall; end main;"
                             "fn f; d: call g; e: ret; end f;"
                             "fn g; h: jz i; i: ret; end g;"
                             "fn t; j: jmp g; end t;"
                             "fn handler; k: ret; end handler;"
                             "fn restore; l: syscall; end restore";

static void test_survives_psbs_and_pauses(void)
{
    assert_flow(nested, "psb pge:a psb:h fup:h pgd psb pge:h tnt:N tip:e psb:e tip:b pgd", SHOW_STACKS,
                "[main] a [main;f] d <interrupt> [main;f;g] h i [main;f] e [main] b");
}

static void test_finds_earlier_callers(void)
{
    assert_flow(nested, "psb:h tnt:N tip:e psb:e tip:b pgd", SHOW_STACKS,
                "[main;f;g] h i [main;f] e [main] b");
    // The call that g returns past went to t, so t must have jumped to it.
    assert_flow("fn main; a: call t; b: syscall; end main; fn t; jmp g; end t; fn g; i: ret; end g",
                "psb:i tip:b pgd", SHOW_STACKS, "[main;t;~g] i [main] b");
    assert_flow("fn main; a: call t; b: syscall; end main; fn t; jmp rax; end t; fn g; i: ret; end g",
                "psb:i tip:b pgd", SHOW_STACKS, "[main;t;[tail calls];~g] i [main] b");
}

static void test_tail_calls(void)
{
    assert_flow(nested, "psb:b tip:j tnt:NT pgd", SHOW_STACKS,
                "[main] b [main;t] j [main;t;~g] h i [main] c");
    assert_flow("fn main; a: call ping; b: syscall; end main; fn ping; c: jz pong; d: ret; end ping; fn "
                "pong; e: jmp ping; end pong",
                "psb:a tnt:TTNT pgd", SHOW_STACKS,
                "[main] a [main;ping] c [main;ping;~pong] e [main;ping] c [main;ping;~pong] e [main;ping] c "
                "d [main] b");
}

static void test_threaded_code_folds(void)
{
    const char *code =
        "fn p; jmp rax; end p; fn q; jmp rax; end q; fn r; jmp rax; end r; fn s; jmp rax; end s;"
        "fn t; jmp rax; end t; fn u; d: syscall; end u";
    assert_flow(code, "psb:p tip:q tip:r tip:s tip:t tip:u pgd", SHOW_STACKS,
                "[p] [p;~q] [p;~q;~r] [p;~q;~r;~s] [p;~q;~r;~s;~t] [p;~q;~r;~s;~t;~u] d");
    assert_flow(
        code, "psb:p tip:q tip:r tip:s tip:t tip:q tip:u pgd", SHOW_STACKS,
        "[p] [p;~q] [p;~q;~r] [p;~q;~r;~s] [p;~q;~r;~s;~t] [p;[tail calls];~q] [p;[tail calls];~u] d");
}

static void test_signals(void)
{
    assert_flow(nested,
                "psb:a fup:d pgd pge:k fup:k pgd pge:t tnt:N tip:l pgd pge:k tip:l pgd pge:d fup:h pgd",
                SHOW_STACKS,
                "[main] a <interrupt> <interrupt> [main;f;handler;t] j [main;f;handler;t;~g] h i "
                "[main;f;handler;restore] l "
                "[main;f;handler] k [main;f;restore] l [main;f] d <interrupt>");
}

static void test_restarted_system_call(void)
{
    assert_flow("fn main; a: call f; end main; fn f; b: syscall; c: syscall; end f",
                "psb:a pgd pge:b pgd pge:c pgd", SHOW_STACKS, "[main] a [main;f] b b c");
}

static void test_long_jump(void)
{
    assert_flow("fn main; a: call f; b: syscall; end main; fn f; c: call g; end f; fn g; d: jmp rax; end g",
                "psb:a tip:b pgd", SHOW_STACKS, "[main] a [main;f] c [main;f;g] d [main] b");
}

static void test_missing_library(void)
{
    const char *code = "fn main; a: call f; b: syscall; end main; fn f; c: call rax; d: ret; end f; fn "
                       "callback; e: ret; end callback";
    assert_flow(
        code, "psb:a tip:0x9000 tip:e tip:0x9010 tip:d tip:b pgd", SHOW_STACKS,
        "[main] a [main;f] c <missing code> [main?;f?;[gap];callback] e <missing code> [main?;f] d [main] b");
}

static void test_after_overflow(void)
{
    assert_flow(nested, "psb:a tnt:N ovf fup:e tip:b pgd", SHOW_STACKS,
                "[main] a [main;f] d [main;f;g] h <trace overflow> [main;f] e [main] b");
    // g was not on the stack, and gets its caller when it returns.
    assert_flow(nested, "psb:a fup:d pgd ovf fup:i tip:e tip:b pgd", SHOW_STACKS,
                "[main] a <interrupt> <trace overflow> [main;f;g] i [main;f] e [main] b");
}

static void test_shared_function_is_not_guessed_at(void)
{
    assert_flow("fn main; a: call f; b: call g; c: syscall; end main; fn f; d: call g; e: ret; end f; fn g; "
                "h: jz i; i: ret; end g",
                "psb:a tnt:NTTN ovf fup:i tip:e tip:b fup:h pgd", SHOW_STACKS,
                "[main] a [main;f] d [main;f;g] h i [main;f] e [main] b [main;g] h <trace overflow> "
                "[main;f;g] i [main;f] e [main] b <interrupt>");
}

static void test_retpoline(void)
{
    assert_flow("fn main; a: call thunk; b: syscall; end main;"
                "fn thunk; call 2f; 1: jmp 1b; 2: mov [rsp], rax; ret; end thunk; fn f; c: ret; end f",
                "psb:a tip:c tnt:T pgd", SHOW_STACKS, "[main] a [main;f] c [main] b");
}

static void test_switching_stacks(void)
{
    assert_flow(
        "fn main; a: call run; end main; fn run; b: call swap; c: jmp b; end run;"
        "fn task; d: call yield; end task; fn yield; e: call swap; f: jmp e; end yield; fn swap; ret; end "
        "swap",
        "psb:a tip:d tip:c tip:f tip:c fup:b pgd", SHOW_STACKS,
        "[main] a [main;run] b [main;run;swap] [task] d [task;yield] e [task;yield;swap] [main?;run] c b "
        "[main?;run;swap] [task?;yield] f e [task?;yield;swap] [main?;run] c <interrupt>");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/callstack/psbs", test_survives_psbs_and_pauses);
    g_test_add_func("/callstack/earlier-callers", test_finds_earlier_callers);
    g_test_add_func("/callstack/tail-calls", test_tail_calls);
    g_test_add_func("/callstack/threaded-code", test_threaded_code_folds);
    g_test_add_func("/callstack/signals", test_signals);
    g_test_add_func("/callstack/restart", test_restarted_system_call);
    g_test_add_func("/callstack/long-jump", test_long_jump);
    g_test_add_func("/callstack/missing-library", test_missing_library);
    g_test_add_func("/callstack/overflow", test_after_overflow);
    g_test_add_func("/callstack/shared-function", test_shared_function_is_not_guessed_at);
    g_test_add_func("/callstack/retpoline", test_retpoline);
    g_test_add_func("/callstack/switching-stacks", test_switching_stacks);
    return g_test_run();
}
