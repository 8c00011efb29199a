"""How did it get here? From the crash of tests/programs/ledger.c to its cause."""
import re

from tests.support import recordings
from tests.support.flow_screen import FlowScreenTest, cursor_text, flow_lines, stack_names
from tests.support.screen import LARGE, SMALL, shown_command


def ledger(*arguments):
    return recordings.record(recordings.build("ledger.c"), arguments, status=-11, time_slice=10**9)


class CrashTest(FlowScreenTest):
    def at_crash(self, *arguments, size=SMALL):
        screen = self.explore(ledger(*arguments).data, size=size)
        screen.press("Enter", "End")
        return screen

    def follow_crash_to_its_cause(self, size):
        screen = self.at_crash(size=size)
        self.assertRegex(cursor_text(screen), r"add +qword ptr \[rdi\], rsi .*✗ fault")
        self.assertEqual(stack_names(screen)[:3], ["post", "settle", "main"])
        self.assertShows(screen, "account->balance")

        screen.press("v", "U")
        self.assertIn("post(account, amount);", cursor_text(screen))
        screen.press("k", "k", "k")
        self.assertIn("return NULL;", cursor_text(screen))
        self.assertEqual(stack_names(screen)[:2], ["find_account", "settle"])
        self.assertShows(screen, "× 12")

        screen.press("U", "U")
        self.assertIn("settle(ACCOUNTS, amount);", cursor_text(screen))
        screen.press("o")
        self.assertShows(screen, "The trace ends before this returns")
        screen.press("O", "O")
        self.assertIn("checksum(", cursor_text(screen))
        self.assertEqual(stack_names(screen)[0], "main")

    def test_crash_to_cause_on_a_small_screen(self):
        self.follow_crash_to_its_cause(SMALL)

    def test_crash_to_cause_on_a_large_screen(self):
        self.follow_crash_to_its_cause(LARGE)

    def test_call_through_a_null_pointer(self):
        screen = self.at_crash("wild")
        self.assertRegex(cursor_text(screen), r"call +rax .*✗ fault")
        self.assertShows(screen, "on_close();")

    def test_loops_fold_and_unfold(self):
        screen = self.at_crash()
        screen.answer("/", "checksum")
        self.assertShows(screen, "Found only earlier", "× 4,096")
        screen.press("v", "j", "j", "j", "j")
        self.assertIn("× 4,096", cursor_text(screen))
        screen.press("Enter")
        self.assertHides(screen, "× 4,096")
        self.assertGreater(sum("sum += table" in line for line in flow_lines(screen)), 3)
        screen.press("Enter")
        self.assertShows(screen, "× 4,095")
        screen.press("f")
        self.assertHides(screen, "× 4,095")

    def test_calls_mode(self):
        screen = self.at_crash()
        screen.press("v", "v", "f", "U", "U")
        self.assertIn("… main", cursor_text(screen))
        screen.press("j", "j")
        self.assertIn("→ find_account", cursor_text(screen))
        screen.press("o")
        self.assertIn("→ post", cursor_text(screen))

    def test_search_both_ways(self):
        screen = self.at_crash()
        screen.answer("/", "ledger.c:29")
        self.assertShows(screen, "29▸")
        screen.press("N")
        self.assertShows(screen, 'No earlier "ledger.c:29"', "29▸")
        screen.answer("/", "fee")
        self.assertEqual(stack_names(screen)[:2], ["fee", "post"])
        self.assertRegex(screen.text(), r"·fee inlined")
        screen.answer("/", "no_such_name")
        self.assertShows(screen, 'No "no_such_name" in any selected thread')

    def test_marks_and_time(self):
        screen = self.at_crash()
        screen.press("m", "a")
        call, = ledger().invocations("checksum")
        screen.answer("t", "%d.%09d" % divmod(call.start_ns + call.duration_ns // 2, 10**9))
        self.assertEqual(stack_names(screen)[0], "checksum")
        screen.press("'", "a")
        self.assertIn("a▸", "".join(flow_lines(screen)))
        self.assertIn("✗ fault", cursor_text(screen))
        screen.press("'", "'")
        self.assertEqual(stack_names(screen)[0], "checksum")
        screen.press("'", "b")
        self.assertShows(screen, "There is no mark b")

    def test_choose_a_frame(self):
        screen = self.at_crash()
        screen.press("Tab", "j", "j")
        self.assertShows(screen, "58▸", "settle(ACCOUNTS")
        screen.press("Enter")
        self.assertRegex(cursor_text(screen), r"call +settle")

    def selected_weights(self, screen, recording):
        """What the command line gives for the positions that the export dialog shows."""
        self.assertRegex(screen.lines()[0], "selection: (one call of|part of) ")
        screen.press("x")
        start, end = re.search(r"--from (\S+) .*--to (\S+)", shown_command(screen), re.S).groups()
        screen.press("Escape")
        arguments = ("--format", "folded", "--from", start, "--to", end)
        lines = recordings.ptview("export", recording.data, *arguments).stdout.splitlines()
        return {line.split(";")[-1].split()[0]: int(line.split()[-1]) for line in lines}

    def test_select_a_call_or_a_range(self):
        screen = self.at_crash(size=LARGE)
        screen.answer("/", "checksum")
        screen.press("j", "j", "s")
        call, = ledger().invocations("checksum")
        self.assertEqual(self.selected_weights(screen, ledger()), {"checksum": call.instructions})
        screen.press("r", "k", "k", "k", "r")
        self.assertEqual(self.selected_weights(screen, ledger()), {"main": 1, "checksum": 3})
        self.assertEqual(sum(line.startswith("▌") for line in flow_lines(screen)), 4)

    def test_long_lines_scroll_sideways(self):
        screen = self.at_crash()
        screen.press("v", "U", "k")
        self.assertHides(screen, "id <= last; id++) {")
        screen.press("l")
        self.assertShows(screen, "id <= last; id++) {")
        screen.press("h", "w")
        self.assertShows(screen, "id <= last; id++) {")
        self.assertHides(screen, "┌ Stack")

    def test_probes_stand_beside_instructions(self):
        screen = self.open_flow(recordings.named("probes"), "--tid", "4001", size=LARGE)
        screen.answer("/", "on_even")
        self.assertRegex("\n".join(flow_lines(screen)), r"on_even .*\n(.*\n){0,3}.* probe 1\b")
