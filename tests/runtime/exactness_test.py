"""The trace holds the instructions that ran, no more and no fewer."""
import itertools

from tests.runtime.support import PROGRAMS, TranslatorTest

SIGRETURN_SIZE = 9


def without_repeats(addresses):
    """A string instruction takes many single steps."""
    return [address for address, _ in itertools.groupby(addresses)]


class SingleStepTest(TranslatorTest):
    def check_rounds(self, count, *arguments, options=()):
        """Returns the number of signals that came during the rounds."""
        symbols = self.symbols("paces")
        start, end = symbols["round_starts"].start, symbols["round_ends"].start
        stepped = self.run_natively(PROGRAMS / "stepper", start, end, PROGRAMS / "paces", 1).stdout
        expected = without_repeats(int(line, 16) for line in stepped.split())
        self.assertGreater(len(expected), 10000)

        self.assert_unnoticed("paces", count, *arguments, options=options)
        addresses = self.addresses()
        handler, sigreturn = symbols["on_timer"], symbols["__restore_rt"].start
        signals = addresses[addresses.index(start):].count(handler.start)
        addresses = without_repeats(address for address in addresses if address not in handler and
                                    not sigreturn <= address < sigreturn + SIGRETURN_SIZE)

        position = 0
        for _ in range(count):
            first = addresses.index(start, position)
            position = addresses.index(end, first)
            self.assertTrue(addresses[first:position] == expected, "a round differs from single-stepping")
        return signals

    def addresses(self):
        return [int(row["ip"], 16) for row in self.instructions()]

    def test_same_as_single_stepping(self):
        self.check_rounds(2)

    def test_with_the_clock_at_calls(self):
        self.check_rounds(2, options=["--clock=calls"])

    def test_under_a_storm_of_signals(self):
        self.assertGreater(self.check_rounds(6, "storm"), 0)

    def test_long_storm_changes_no_result(self):
        self.assert_unnoticed("paces", 300, "storm")


class DecoderTest(TranslatorTest):
    def test_agrees_with_zydis(self):
        output = self.run_natively(PROGRAMS / "decoder_judge").stdout
        self.assertGreater(int(output.split()[0]), 300000)


class CrashTest(TranslatorTest):
    def check_crash(self, scenario, function):
        self.assert_unnoticed("faults", scenario, status=139)
        tid = max(thread["tid"] for thread in self.ask("threads") if thread["instructions"])
        last = self.instructions(f"--tid={tid}", "--last=10")[-1]
        self.assertEqual(last["function"], function)
        return last["instruction"]

    def test_ends_before_the_faulting_instruction(self):
        self.assertRegex(self.check_crash("crash", "bad_load"), "^je")

    def test_with_signals_blocked(self):
        self.assertRegex(self.check_crash("crash_with_signals_blocked", "bad_load"), "^je")

    def test_after_a_handler_has_returned(self):
        self.assert_unnoticed("faults", "crash_after_handler", status=139)

    def test_without_room_for_the_handler(self):
        self.assertRegex(self.check_crash("crash_without_room_for_handler", "bad_stack_at_call"), "^mov")

    def test_ends_at_a_branch_to_a_bad_address(self):
        for scenario, name in ("crash_by_call", "call"), ("crash_by_jump", "jmp"), ("crash_by_return", "ret"):
            for address in "0", "1234", "ffff888000001000":
                with self.subTest(scenario=scenario, address=address):
                    self.assert_unnoticed("faults", scenario, address, status=139)
                    last = self.instructions("--last=10")[-1]
                    self.assertEqual((last["function"], last["instruction"].split()[0]), (scenario, name))
                    self.assertEqual((last["crash"]["kind"], last["crash"]["bad_address"]),
                                     ("wild-branch", address))
