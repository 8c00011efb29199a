"""The Threads view."""
import re

from tests.support import recordings
from tests.support.screen import LARGE, ScreenTest

LEVELS = "▁▂▃▄▅▆▇"
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def cell_ns(screen):
    number, unit = re.search(r"([\d.]+) (\w+) a cell", screen.text()).groups()
    return float(number) * UNITS[unit]


def cursor_ns(screen):
    number, unit = re.search(r"▼ \+([\d.]+) (\w+) ·", screen.text()).groups()
    return float(number) * UNITS[unit]


class ThreadsTest(ScreenTest):
    def test_each_thread_has_a_lane_with_its_true_counts(self):
        recording = recordings.named("per-cpu")
        screen = self.explore(recording.data, size=LARGE)
        for thread in recording.threads:
            self.assertRegex(screen.line_with(f" {thread.comm} {thread.tid} "),
                             rf"[{LEVELS}].* {thread.executions} .* {thread.instructions:,} +0 ")

    def test_the_list_holds_the_executions_of_the_lane(self):
        recording = recordings.named("per-cpu")
        executions = [row for row in recording.executions if row.tid == 4001]
        screen = self.explore(recording.data)
        screen.press("j", "Tab")
        self.assertShows(screen, "Executions of worker-1 4001", f"1 of {len(executions)}")
        for key, execution in ("End", executions[-1]), ("Home", executions[0]):
            screen.press(key)
            self.assertRegex(screen.cursor_line(), rf" {execution.cpu} +\+.* {execution.instructions:,} ")

    def test_lanes_by_cpu_share_out_the_same_instructions(self):
        recording = recordings.named("per-cpu")
        screen = self.explore(recording.data, size=LARGE)
        screen.press("v")
        for cpu in range(3):
            instructions = sum(row.instructions for row in recording.executions if row.cpu == cpu)
            self.assertIn(f" {instructions:,} ", screen.line_with(f"  CPU {cpu} "))
        screen.press("End", "Space")
        self.assertShows(screen, "selection: cpu 2", "● CPU 2")

    def test_zooming_keeps_the_cursor_and_panning_moves_it(self):
        screen = self.explore(recordings.demo().data)
        whole = cell_ns(screen)
        screen.answer("t", "+300us")
        column = screen.line_with("Thread  ").index("▼")
        screen.press("+", "+")
        self.assertAlmostEqual(cell_ns(screen) / whole, 0.25, delta=0.02)
        self.assertEqual((cursor_ns(screen), screen.line_with("Thread  ").index("▼")), (300e3, column))
        screen.press("L")
        self.assertGreater(cursor_ns(screen), 300e3 + 5 * cell_ns(screen))
        self.assertEqual(screen.line_with("Thread  ").index("▼"), column)
        screen.press("0")
        self.assertEqual(cell_ns(screen), whole)

    def test_zooming_stops_at_a_nanosecond_and_at_the_whole(self):
        screen = self.explore(recordings.demo().data)
        whole = cell_ns(screen)
        screen.type("+" * 30 + "HH")
        self.assertEqual((cell_ns(screen), cursor_ns(screen)), (1, 0))
        screen.type("-" * 30)
        self.assertEqual(cell_ns(screen), whole)

    def test_space_toggles_threads_and_executions(self):
        screen = self.explore(recordings.named("per-cpu").data)
        screen.press("j", "Space", "j", "Space")
        self.assertShows(screen, "selection: tid 4001,4002", "● worker-1 4001", "● worker-2 4002")
        screen.press("Space", "k", "Tab", "Space")
        execution = screen.cursor_line().split()[1]
        self.assertTrue(screen.lines()[0].endswith(f"tid 4001 · execution {execution}"), screen.text())

    def test_escape_abandons_a_range(self):
        screen = self.explore(recordings.demo().data)
        screen.press("r", "l", "l")
        self.assertShows(screen, "r ends it")
        screen.press("Escape")
        self.assertHides(screen, "r ends it", "selection")

    def test_a_typed_range_is_checked_and_can_be_mended(self):
        screen = self.explore(recordings.demo().data)
        screen.answer("R", "+100us,soon")
        self.assertIn("soon", "".join(screen.lines()[-3:-1]))
        screen.type("\x17+150us\r")
        self.assertShows(screen, "selection: +100 us to +150 us")
        self.assertLess(cell_ns(screen), 2000)

    def test_dragging_selects_a_range(self):
        screen = self.explore(recordings.demo().data)
        (left, ruler), (_, row) = screen.find("▼─"), screen.find("worker-2")
        screen.drag((left + 10, row), (left + 19, row))
        self.assertShows(screen, "Executions of worker-2", "selection: +")
        self.assertEqual(screen.lines()[ruler][left + 9:left + 21].strip("─┴"), "━" * 9 + "▼")

    def test_enter_opens_flow_and_escape_leads_back(self):
        screen = self.explore(recordings.named("per-cpu").data)
        screen.press("j", "j", "Tab", "j")
        before = screen.text()
        screen.press("Enter")
        self.assertShows(screen, "worker-2 4002")
        self.assertHides(screen, "Executions of")
        screen.press("Escape")
        self.assertEqual(screen.text(), before)

    def test_samples_are_listed_with_their_functions(self):
        recording = recordings.named("lbr")
        thread = recording.threads[1]
        screen = self.explore(recording.data, size=LARGE)
        screen.answer("/", str(thread.tid))
        self.assertShows(screen, f"Samples of {thread.comm} {thread.tid}", f" of {thread.samples:,} ", " mix")

    def test_the_event_can_be_chosen(self):
        recording = recordings.named("callchain", trace="cpu")
        screen = self.explore(recording.data, size=LARGE)
        screen.press("3")
        instructions = sum(thread.instructions for thread in recording.threads)
        self.assertShows(screen, f" {instructions:,} instructions")

        samples = f"{sum(thread.samples for thread in recording.threads):,} samples"
        screen.press("e")
        screen.click(*screen.find(f"({samples})"), times=2)
        self.assertShows(screen, "selection: event", f" {samples}")

        screen = self.explore(recordings.named("static").data)
        screen.press("e")
        self.assertShows(screen, "no other event")

    def test_an_untimed_trace_says_so(self):
        screen = self.terminal()
        screen.start("echo ' 401000 0x401010/0x401020/P/-/-/0' | ptview -")
        screen.wait_idle()
        self.assertShows(screen, "no times were recorded")
        self.assertHides(screen, "zoom")
