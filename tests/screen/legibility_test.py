"""What a small screen must still show of start-up code, recursion, missing sources and long names."""
import re

from tests.cli.diff_test import old_and_new
from tests.support import contention, recordings
from tests.support.flow_screen import FlowScreenTest, cursor_text, flow_lines
from tests.support.screen import LARGE


def shape(*arguments, flags=recordings.PLAIN):
    return recordings.record(recordings.build("shapes.c", flags=flags), arguments, time_slice=10**9)


class LegibilityTest(FlowScreenTest):
    def test_contexts_opens_on_the_heaviest_path_past_the_loader(self):
        screen = self.explore(shape("fib", "24").data)
        screen.press("3")
        self.assertShows(screen, "▾ _start  tail call", "▾ main", "▾ fib")
        self.assertHides(screen, "level 2")

    def test_the_loader_stays_closed_even_where_it_is_heaviest(self):
        screen = self.explore(shape("fib", "14").data)
        screen.press("3")
        self.assertRegex(screen.lines()[5], r" [5-9]\d\.\d% .*├─▸ ")
        self.assertShows(screen, "▾ main", "▾ fib")

    def test_a_diff_opens_only_the_way_to_the_largest_change(self):
        old, new = contention.slow_request(), contention.slow_request("-DREPLY_WORK=400")
        screen = self.explore("diff", old.data, new.data)
        self.assertShows(screen, "▾ handle_request", "▸ parse_request", "▸ look_up")

    def test_flow_says_that_a_stack_is_hidden(self):
        screen = self.explore(shape("fib", "14").data, size=LARGE)
        screen.press("J", "2")
        self.assertShows(screen, "[hidden]", "All frames of this stack are hidden.")

    def test_deep_recursion_shows_its_depth(self):
        screen = self.explore(shape("deep", "500").data, "--hide", "@system")
        screen.press("3")
        self.assertShows(screen, "descend × 500")

        screen.press("2")
        screen.answer("/", "bottom")
        self.assertShows(screen, "descend × 501")

        screen.press("7")
        screen.answer("/", "bottom")
        self.assertRegex(screen.text(), r"› [45]\d\d more › descend")

    def test_source_mode_shows_instructions_where_the_source_is_missing(self):
        flags = (*recordings.PLAIN, f"-fdebug-prefix-map={recordings.PROGRAMS}=/absent")
        screen = self.open_flow(shape("fib", "6", flags=flags))
        screen.answer("/", "fib")
        screen.press("v")
        self.assertShows(screen, "source lines", "Not found")
        self.assertHides(screen, "1 instruction")
        self.assertTrue(any(re.search(r"\d+ +call +fib", line) for line in flow_lines(screen)), screen.text())

    def test_the_faulting_operand_is_whole(self):
        screen = self.explore(recordings.demo(crash=True).data)
        screen.press("Enter", "End")
        self.assertRegex(cursor_text(screen), r"\[rax\] .*✗")
        screen.press("Up")
        self.assertRegex(cursor_text(screen), r"\[rdi \+ 0x[0-9a-f]+\]")

    def test_a_narrow_name_keeps_its_last_part(self):
        screen = self.explore(old_and_new()[1], "--hide", "@system", size=(32, 24))
        screen.press("3")
        self.assertRegex(screen.text(), "…?handle")
        self.assertHides(screen, "shop::h…")

    def test_a_narrow_name_without_a_symbol_keeps_its_offset(self):
        program = recordings.build("workers.c", flags=(*recordings.STATIC, "-s"))
        screen = self.explore(recordings.record(program).data, size=LARGE)
        screen.press("3", "v", "v")
        self.assertRegex(screen.text(), r"▏[a-z]{0,5}…4[0-9a-f]{5}▏")

    def test_a_diff_shows_the_figures_of_its_current_row(self):
        screen = self.explore("diff", *old_and_new(), "--hide", "@system", size=(70, 24))
        self.assertRegex(screen.lines()[-2], r"shop::.* [\d,]+ → [\d,]+ ")
