"""The explorer while it is still indexing, as it is for a long time on any large trace.

Test traces are indexed before the first key, so these tests run a ptview whose background work they can
hold at a stage: see tests/threads/hold.c. Held work is never idle, so they wait for text instead.
Until then the screen may be half drawn, so whatever they expect of it, they wait for.
"""
import contextlib
import re
import shlex

from tests.support import recordings
from tests.support.flow_screen import cursor_text, stack_names
from tests.support.recordings import PTVIEW
from tests.support.screen import LARGE, ScreenTest

HOLDING_PTVIEW = PTVIEW.parent / "tests/threads/ptview"
INDEXING, SEARCHING = "indexing", "searching"


def progress_bar(screen):
    return screen.lines()[1]


def hold(screen, stage):
    (screen.folder / "hold").write_text(stage)


def release(screen):
    (screen.folder / "hold").unlink()
    screen.wait_idle()


def wait_for_stack(screen, has_outer_frames):
    def is_drawn():
        # A half-drawn pane may lack its last rule, or have blank rows.
        with contextlib.suppress(StopIteration, IndexError):
            names = stack_names(screen)
            return names and ("start_thread" in names) == has_outer_frames

    screen.wait_until(is_drawn, f"a stack {'with' if has_outer_frames else 'without'} its outer frames")


class BackgroundWorkTest(ScreenTest):
    def setUp(self):
        # Without preemption, a worker's second execution starts where `review` first wakes up. Short PSB
        # blocks keep the rest of the thread out of sight from there.
        self.recording = recordings.named("per-cpu", time_slice=10**9, psb_period=64)

    def start(self, held_stage):
        screen = self.terminal(LARGE)
        hold(screen, held_stage)
        screen.start(shlex.join([str(HOLDING_PTVIEW), str(screen.short_path(self.recording.data))]))
        screen.wait_for("Executions of")
        return screen

    def start_indexing(self):
        screen = self.start(INDEXING)
        self.wait_for_stage(screen, INDEXING)
        return screen

    def wait_for_stage(self, screen, stage):
        screen.wait_until(lambda: stage in progress_bar(screen), stage)

    def open_second_execution(self, screen):
        """Of worker-1, whose outer frames were entered in the first."""
        screen.send_keys("j", "Enter")
        screen.wait_for("execution 1 of")
        screen.send_keys("]")
        screen.wait_for("execution 2 of")
        screen.wait_for("partial")
        wait_for_stack(screen, has_outer_frames=False)

    def assert_ends_as_if_never_held(self, screen, *keys):
        reference = self.explore(self.recording.data, size=LARGE)
        reference.press(*keys)
        self.assertEqual(*(each.text().replace(each.folder.parent.name, "") for each in (screen, reference)))
        self.assert_quits(screen)

    def assert_quits(self, screen):
        screen.send_keys("q")
        self.assertEqual(screen.wait_status(), 0, screen.text())

    def test_threads_are_listed_at_once_and_counted_later(self):
        worker = self.recording.threads[1]
        screen = self.start_indexing()
        screen.send_keys("j")
        screen.wait_for("Executions of worker-1 4001")
        self.assertNotIn(f"{worker.instructions:,}", screen.line_with(" worker-1 4001 "))

        release(screen)
        self.assertIn(f" {worker.instructions:,} ", screen.line_with(" worker-1 4001 "))
        self.assert_ends_as_if_never_held(screen, "j")

    def test_flow_marks_a_partial_stack_and_completes_it_in_place(self):
        reference = self.explore(self.recording.data, size=LARGE)
        reference.press("j", "Enter", "]")
        instruction = cursor_text(reference)

        screen = self.start_indexing()
        self.open_second_execution(screen)
        under_cursor = re.compile(rf"▸ *{re.escape(instruction)} *│")
        screen.wait_until(lambda: under_cursor.search(screen.text()), f"the cursor on {instruction}")

        release(screen)
        self.assertHides(screen, "partial")
        self.assertIn("start_thread", stack_names(screen))
        self.assertEqual(cursor_text(screen), instruction)
        self.assert_ends_as_if_never_held(screen, "j", "Enter", "]")

    def test_the_thread_on_screen_is_indexed_first(self):
        screen = self.start_indexing()
        self.open_second_execution(screen)
        (screen.folder / "pass").touch()
        screen.wait_until(lambda: "partial" not in screen.text(), "the whole stack")
        wait_for_stack(screen, has_outer_frames=True)

        screen.send_keys("}", "Home", "]")
        partial = re.compile(r"(?s)worker-2 4002.*execution 2 of.*partial")
        screen.wait_until(lambda: partial.search(screen.text()), "another thread's partial stack")
        release(screen)
        self.assertHides(screen, "partial")
        self.assert_quits(screen)

    def test_the_other_views_wait_and_then_show_the_whole_trace(self):
        for view in "3456":
            with self.subTest(view):
                screen = self.start_indexing()
                screen.send_keys(view, "?")
                screen.wait_for("┌ Keys")
                release(screen)
                screen.press("Escape")
                self.assert_ends_as_if_never_held(screen, view)

    def test_cancelled_work_can_be_resumed(self):
        screen = self.start_indexing()
        screen.press("C-c")
        self.assertShows(screen, "Cancelled")
        release(screen)
        self.assertHides(screen, f"{self.recording.threads[1].instructions:,}")

        screen.press("C-l")
        self.assert_ends_as_if_never_held(screen)

    def test_flow_resumes_cancelled_work_when_it_needs_a_stack(self):
        screen = self.start_indexing()
        screen.press("C-c")
        release(screen)
        screen.press("j", "Enter", "]")
        self.assertIn("start_thread", stack_names(screen))
        self.assert_quits(screen)

    def test_quitting_does_not_wait_for_the_work(self):
        self.assert_quits(self.start_indexing())

    def test_moves_behind_a_cancelled_search_are_dropped(self):
        screen = self.start(SEARCHING)
        screen.press("j", "Enter")
        instruction = cursor_text(screen)
        screen.send("/fib\r")
        self.wait_for_stage(screen, SEARCHING)
        screen.send_keys("j", "j", "End")

        screen.press("C-c")
        self.assertEqual(cursor_text(screen), instruction)
        release(screen)
        screen.press("n")
        self.assertEqual(stack_names(screen)[0], "fib")
        self.assert_quits(screen)
