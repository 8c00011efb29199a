// The packets that are newer than libipt, erratum SKZ84, and damage to a PSB+.
#include "tests/support/scenario.h"

static const char loop[] = "a: nop; b: dec eax; c: jnz b; d: call e; g: syscall; h: jmp rax; e: nop; f: ret";

// Within a PEBS block, the headers of the items would otherwise read as TNT packets.
static void test_pebs(void)
{
    const char *const expected = "a b c b c d e f g";
    assert_flow(
        loop, "psb pge:a tnt:T raw:026304 raw:040606060606060606 raw:0c0202020202020202 raw:0233 tnt:NT pgd",
        0, expected);
    assert_flow(loop,
                "psb pge:a tnt:T raw:026381 raw:0406060606 mtc:1 raw:1406060606 raw:02b3 fup:c tnt:NT pgd", 0,
                expected);
    // The record of an event outside the traced code starts no flow.
    assert_flow(loop, "psb raw:026381 raw:0406060606 raw:02b3 fup:h pge:a tnt:TNT pgd raw:02b3 fup:e", 0,
                expected);
    // An overflow ends a block, so the byte 04 after it is a TNT again.
    assert_flow(loop, "psb pge:a raw:026381 ovf fup:c raw:04 tnt:T pgd", 0, "<trace overflow> c d e f g");
}

static void test_event_trace(void)
{
    // EVD and CFE for a page fault, and the CFE of its iret.
    assert_flow(loop,
                "psb pge:a raw:0253000010000000000000 raw:0213010e fup:c pgd raw:02130200 pge:c tnt:NT pgd",
                0, "a b <interrupt> c d e f g");
    // A CFE with a FUP of its own, and the MODE.Exec that reports a change of the interrupt flag.
    assert_flow("a: nop; b: iretq; c: syscall", "psb pge:a raw:02138200 fup:b tip:c pgd", 0, "a b c");
    assert_flow("a: sti; b: cli; c: syscall", "psb pge:a raw:9905 fup:b raw:9901 fup:c pgd", 0, "a b c");
}

static void test_triggers(void)
{
    assert_flow(
        loop,
        "psb raw:d90001 pge:a tnt:T raw:d9401a0606 tnt:N raw:d9c01a0000 fup:f tnt:T pgd raw:d98002 fup:h", 0,
        "a b c b c d e f g");
}

static void test_skz84(void)
{
    assert_flow(loop, "cpu:6/143/8 psb pge:a tnt:T raw:0273010101010006 tnt:NT pgd", 0, "a b c b c d e f g");
    assert_flow(loop, "cpu:6/85/4 psbstart raw:0273010100ffff06 fup:c psbend tnt:NT pgd", 0, "c d e f g");
    // On other CPUs the same bytes are damage.
    assert_flow(loop, "cpu:6/78/3 psb pge:a raw:02730000000002 psb pge:g pgd", 0, "<bad packet> g");
}

static void test_damaged_status(void)
{
    // Its FUP is lost, though tracing was on.
    assert_flow(loop, "psb pge:a tnt:N psb tip:g pgd", 0, "a b c <bad packet> g");
    // It has bytes that are no packet, or that read as branches.
    assert_flow(loop, "psb pge:a tnt:N psbstart fup:e raw:05 psbend tip:g pgd", 0, "a b c <bad packet> g");
    assert_flow(loop, "psb pge:a tnt:N psbstart tnt:T tip:a fup:e psbend psb pge:g pgd", 0,
                "a b c <bad packet> g");
    // Its mode is not the one in force.
    assert_flow(loop, "psb pge:a tnt:N psbstart raw:9902 fup:g psbend pgd", 0, "a b c <bad packet> g");
}

static void test_new_branches(void)
{
    assert_flow("a: .byte 0xf3, 0x0f, 1, 0xca; b: hlt; c: .byte 0xd5, 0, 0xa1; .quad e; d: hlt; e: .byte "
                "0xd5, 0x10, 0xff, 0xd0;"
                "g: syscall; f: ret",
                "psb pge:a tip:c tip:e tip:f tnt:T pgd", 0, "a c e f g");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/recent-packets/pebs", test_pebs);
    g_test_add_func("/recent-packets/event-trace", test_event_trace);
    g_test_add_func("/recent-packets/triggers", test_triggers);
    g_test_add_func("/recent-packets/skz84", test_skz84);
    g_test_add_func("/recent-packets/damaged-status", test_damaged_status);
    g_test_add_func("/recent-packets/new-branches", test_new_branches);
    return g_test_run();
}
