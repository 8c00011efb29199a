import re

from tests.support import recordings
from tests.support.flow_screen import cursor_text, stack_names
from tests.support.screen import LARGE, SMALL, ScreenTest


def count_beside(screen, text):
    """The count that starts the row with this text, in whichever pane that is."""
    line = screen.line_with(text)
    return re.findall(r"(?:^|[│┃])│ *([^\s│]+) ", line[:line.index(text)])[-1]


class CountersTest(ScreenTest):
    def open_function(self, recording, name, *options, size=SMALL):
        screen = self.explore(recording.data, *options, size=size)
        screen.press("4")
        screen.answer("/", name)
        screen.press("Enter")
        return screen

    def follow_counter_to_a_hit(self, size):
        recording = recordings.named("probes")
        calls = recording.calls
        screen = self.open_function(recording, "mix", size=size)
        self.assertShows(screen, "mix · workers · all 5 contexts", "exact: 0 = ran 0 times")
        self.assertEqual(count_beside(screen, "probe 1"), f"{calls['mix']:,}")
        self.assertEqual(count_beside(screen, "if (value % 3 == 0)"), f"{calls['mix']:,}")
        self.assertEqual(count_beside(screen, "sink += value"), f"{calls['mix'] // 3:,}")
        self.assertShows(screen, "taken 66.7%")

        screen.press("Enter")
        self.assertShows(screen, "ran in 5 contexts")
        self.assertEqual(len(set(re.findall(r"mix ← run_round:\d+ at (\w+)", screen.text()))), 4)
        screen.press("End")
        self.assertIn("mix ← review:", screen.cursor_line())
        screen.press("Enter")
        self.assertEqual(stack_names(screen)[:3], ["mix", "review", "run_round"])
        self.assertIn("push  rbp", cursor_text(screen))

        screen.press("Escape", "Space")
        self.assertShows(screen, "context 5 of 5: mix ← review")
        self.assertEqual(count_beside(screen, "probe 1"), str(calls["review"]))
        screen.press("]")
        self.assertShows(screen, "all 5 contexts")
        screen.press("Escape")
        self.assertShows(screen, "functions ran")

    def test_counter_to_hit_on_a_small_screen(self):
        self.follow_counter_to_a_hit(SMALL)

    def test_counter_to_hit_on_a_large_screen(self):
        self.follow_counter_to_a_hit(LARGE)

    def test_indirect_call_lists_its_targets(self):
        recording = recordings.named("probes")
        screen = self.open_function(recording, "run_round", size=LARGE)
        screen.answer("/", "on_odd")
        self.assertEqual(count_beside(screen, "→ on_odd"), str(recording.calls["on_odd"]))
        self.assertIn("50.0%", screen.line_with("→ on_even"))
        screen.press("l")
        self.assertShows(screen, "on_odd · workers")

    def test_counts_follow_the_selection(self):
        recording = recordings.named("probes")
        screen = self.open_function(recording, "mix", "--tid", "4001")
        self.assertEqual(count_beside(screen, "probe 1"), str(recording.calls["mix"] // 3))
        screen.press("c", "Enter")
        self.assertEqual(count_beside(screen, "probe 1"), f"{recording.calls['mix']:,}")

    def test_never_ran_is_unlike_not_covered(self):
        screen = self.open_function(recordings.named("probes"), "mix", "--tid", "4000")
        self.assertShows(screen, "0 = ran 0 times")
        self.assertEqual(count_beside(screen, "probe 1"), "0")
        screen.press("Enter")
        self.assertShows(screen, "No context is known")
        screen = self.open_function(recordings.named("hybrid"), "mix", "--tid", "4000")
        self.assertShows(screen, "– = not covered by the trace")
        self.assertEqual(count_beside(screen, "probe 1"), "–")

    def test_sampled_counter_leads_to_a_sample(self):
        screen = self.open_function(recordings.named("hybrid"), "mix", size=LARGE)
        self.assertShows(screen, "sampled: · = in no sample")
        screen.press("Tab")
        screen.answer("/", "sink += value")
        screen.press("Enter", "Enter")
        self.assertShows(screen, "┌ One sample")
        self.assertRegex(screen.text(), r"\d▸ +sink \+= value")
        self.assertEqual(stack_names(screen)[:2], ["mix", "run_round"])

    def test_contexts_view_opens_a_function_in_its_context(self):
        recording = recordings.named("probes")
        screen = self.explore(recording.data, size=LARGE)
        screen.press("3")
        screen.answer("/", "mix")
        screen.press("p")
        self.assertShows(screen, "only in ", "run_round;mix")
        self.assertEqual(count_beside(screen, "probe 1"), f"{4 * recording.calls['run_round']:,}")
        screen.press("Escape")
        self.assertHides(screen, "Instructions and probes")

    def test_other_binary(self):
        screen = self.explore(recordings.named("per-cpu").data, size=LARGE)
        screen.press("4", "b")
        screen.click(*screen.find("ld-linux-x86-64.so.2"), times=2)
        self.assertShows(screen, "ld-linux-x86-64.so.2 · ", "functions ran")

    def test_call_chains_have_no_counts(self):
        screen = self.explore(recordings.named("callchain").data)
        screen.press("4", "Enter", "j", "]")
        self.assertShows(screen, "There are no counts", "perf record")
