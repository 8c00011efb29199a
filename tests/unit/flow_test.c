// Each PT mode, from packets written by hand.
#include "tests/support/scenario.h"

static const char loop[] = "a: nop; b: dec eax; c: jnz b; d: call e; g: syscall; h: jmp rax; e: nop; f: ret";

static void test_branches(void)
{
    assert_flow(loop, "psb pge:a tnt:TNT pgd", 0, "a b c b c d e f g");
    assert_flow(loop, "psb pge:a tnt:N tip:g pgd pge:h tip:e pgd", 0, "a b c d e f g h e f");
    assert_flow(loop, "psb pge:c tnt:TTTTTTTNT pgd", 0, "c b c b c b c b c b c b c b c d e f g");
}

static void test_deferred_target(void)
{
    const char *code = "a: jz b; b: jmp rax; c: jz d; d: call rax; e: jz f; f: syscall";
    assert_flow(code, "psb pge:a tnt:NNN tip:c tip:e pgd", 0, "a b c d e f");
    assert_flow(code, "psb@100 tma:0 pge:a tnt:NNN mtc:1 tip:c tip:e pgd", 0, "a b c d e f");
}

static void test_psb_loses_and_doubles_nothing(void)
{
    assert_flow(loop, "psb pge:a psb:b tnt:N psb:e psb:e psb:f tip:g psb:g pgd psb pge:h pgd", 0,
                "a b c d e f g h");
}

static void test_call_to_next_instruction_is_not_pushed(void)
{
    assert_flow("a: call f; b: syscall; fn f; c: call d; d: pop rax; e: ret; end f", "psb pge:a tnt:T pgd", 0,
                "a c d e b");
}

static void test_interrupts(void)
{
    assert_flow(loop, "psb pge:a fup:c pgd pge:c tnt:N fup:e pgd", 0, "a b <interrupt> c d <interrupt>");
    assert_flow("a: nop; b: jmp b", "psb pge:a fup:b pgd", 0,
                "a <a loop whose iterations the trace cannot count> <interrupt>");
}

static void test_address_filter(void)
{
    const char *code = "a: nop; b: call x; c: jmp d; d: jz x; e: syscall; x: ret";
    assert_flow(code, "psb pge:a pgd:x pge:c pgd:x", 0, "a b c d");
    // Erratum SKL014 leaves the target out.
    assert_flow(code, "filter:a:x psb pge:a pgd pge:c pgd", 0, "a b c d");
}

static void test_overflow(void)
{
    assert_flow(loop, "psb pge:a tnt:T ovf fup:g pgd", 0, "a b c <trace overflow> g");
    assert_flow(loop, "psb pge:a ovf pge:g pgd", 0, "<trace overflow> g");
    assert_flow(loop, "psb pge:a tnt:N fup:e pgd ovf pge:f tnt:T tip:g pgd", 0,
                "a b c d <interrupt> <trace overflow> f <return to a caller lost in an earlier gap> g");
}

static void test_lost_trace(void)
{
    assert_flow(loop, "psb pge:a tnt:T loss tnt:TT psb:g pgd", 0, "a b c <lost trace data> g");
    assert_flow(loop, "psb pge:a tnt:T loss", 0, "a b c <lost trace data>");
}

static void test_missing_code(void)
{
    assert_flow(loop, "psb pge:h tip:0x9000 tnt:TNT tip:0x9100 psb:0x9200 tnt:T tip:g pgd", 0,
                "h <missing code> g");
}

static void test_bad_packet(void)
{
    assert_flow(loop, "psb pge:a tnt:T raw:02ff tnt:TT tip:g pgd", 0, "a b c <bad packet> g");
    // The bad bytes hid part of the address: what follows from it does not fit, and is taken back.
    assert_flow(loop, "psb pge:a tnt:T raw:02ff tip:a tnt:T tip:g pgd", 0, "a b c <bad packet> g");
    assert_flow(loop, "psb pge:g pgd raw:2d", 0, "g");
    assert_flow(loop, "psb pge:g pgd raw:0a", 0, "g");
    assert_flow(loop, "psb pge:g pgd tnt:T tip:g pgd", 0, "g <bad packet> g");
}

static void test_wrong_code(void)
{
    assert_flow(loop, "psb pge:a tip:g pgd", 0, "a b <code that does not match the trace> g");
    assert_flow("a: jz b; b: nop; c: jmp b; d: syscall", "psb pge:a tnt:TT tip:d pgd", 0,
                "a <code that does not match the trace> d");
    assert_flow("a: call a; d: syscall", "psb pge:a pgd pge:d pgd", 0,
                "<code that does not match the trace> d");
}

static void test_ptwrite(void)
{
    const char *code = "a: nop; b: ptwrite eax; c: ptwrite rax; d: syscall";
    assert_flow(code, "psb pge:a ptw:5 ptw:8589934592 pgd", 0, "a b <5> c <8589934592> d");
    assert_flow(code, "psb pge:a ptwip:5 fup:b ptwip:6 fup:c pgd", 0, "a b <5> c <6> d");
    assert_flow(code, "psb ptw:1 ptw:2", 0, "<1> <2>");
}

static void test_transactions(void)
{
    const char *code = "fn main; a: xbegin h; b: call f; c: xend; d: syscall; h: syscall; end main;"
                       "fn f; x: nop; y: ret; end f";
    assert_flow(code, "psb pge:a xbegin fup:a tnt:T xend fup:c pgd", 0, "<begin> a b x y <commit> c d");
    assert_flow(code, "psb pge:a xbegin fup:a xabort fup:y tip:h pgd", SHOW_STACKS,
                "<begin> [main] a b [main;f] x <abort> [main] h");
}

static void test_32_bit_code(void)
{
    // Read as 64-bit code, `inc` would be a prefix and the `mov` four bytes longer.
    const char *code =
        "a: retf; .code32; b: inc eax; c: mov eax, [0x1234]; d: jz e; e: retf; .code64; f: syscall";
    assert_flow(code, "psb mode:64 pge:a mode:32 tip:b psb:c tnt:N mode:64 tip:f pgd", 0, "a b c d e f");
}

static void test_time(void)
{
    assert_flow(loop, "psb@1000 tma:254 pge:a tnt:T mtc:255 tnt:T mtc:2 tnt:NT pgd", SHOW_TIMES,
                "@1000 a b c @1050 b c @1200 b c d e f g");
    assert_flow(loop, "psb@1000 cbr:20 pge:a tnt:T cyc:60 tnt:T cbr:5 cyc:10 tnt:NT pgd", SHOW_TIMES,
                "@1000 a b c @1030 b c @1050 b c d e f g");
}

static void test_time_never_runs_backwards(void)
{
    assert_flow(
        loop,
        "psb@1000 tma:0 cbr:10 pge:a tnt:T cyc:90 tnt:T mtc:1 tnt:T cyc:500 tnt:T psb:b@1100 tnt:NT pgd",
        SHOW_TIMES, "@1000 a b c @1050 b c b c @1100 b c b c d e f g");
}

static void test_errata(void)
{
    // BDM70 and APL12: a FUP although tracing is off. SKD010: no FUP after an overflow.
    assert_flow(loop, "psb:a pge:g pgd ovf fup:a pge:g pgd", 0, "g <trace overflow> g");
    assert_flow(loop, "cpu:6/78/3 psb pge:a ovf tnt:N tip:g pgd", 0, "<trace overflow> g");
    // SKD007: an overflow cuts a CYC short.
    assert_flow(loop, "cpu:6/78/3 psb pge:a tnt:T raw:07 ovf fup:g pgd", 0, "a b c <trace overflow> g");
    // BDM64: a wrong target just before an abort.
    assert_flow(loop, "cpu:6/61/4 psb pge:h tip:a xabort fup:f tip:g pgd", 0, "h <abort> g");
    // SKD022: a FUP at a VM entry that did run.
    assert_flow("a: nop; b: vmlaunch", "cpu:6/78/3 psb pge:a fup:b pgd", 0, "a b");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/flow/branches", test_branches);
    g_test_add_func("/flow/deferred-target", test_deferred_target);
    g_test_add_func("/flow/psb", test_psb_loses_and_doubles_nothing);
    g_test_add_func("/flow/call-to-next", test_call_to_next_instruction_is_not_pushed);
    g_test_add_func("/flow/interrupts", test_interrupts);
    g_test_add_func("/flow/address-filter", test_address_filter);
    g_test_add_func("/flow/overflow", test_overflow);
    g_test_add_func("/flow/lost-trace", test_lost_trace);
    g_test_add_func("/flow/missing-code", test_missing_code);
    g_test_add_func("/flow/bad-packet", test_bad_packet);
    g_test_add_func("/flow/wrong-code", test_wrong_code);
    g_test_add_func("/flow/ptwrite", test_ptwrite);
    g_test_add_func("/flow/transactions", test_transactions);
    g_test_add_func("/flow/32-bit", test_32_bit_code);
    g_test_add_func("/flow/time", test_time);
    g_test_add_func("/flow/time-rises", test_time_never_runs_backwards);
    g_test_add_func("/flow/errata", test_errata);
    return g_test_run();
}
