import re

from tests.support import recordings
from tests.support.flow_screen import FlowScreenTest, cursor_address, cursor_text, flow_lines, stack_names
from tests.support.screen import LARGE, SMALL


def unpreempted(name="per-cpu"):
    """A worker's executions then start where `review` wakes up."""
    return recordings.named(name, time_slice=10**9)


class FlowTest(FlowScreenTest):
    def test_held_keys_step_through_the_true_flow(self):
        recording = unpreempted("static-per-thread")
        addresses = recording.addresses(4000)
        screen = self.open_flow(recording)
        self.assertShows(screen, "the thread's trace starts", "_start")
        screen.type("j" * 17 + "kkk" + "jk" * 200 + "j")
        self.assertEqual(cursor_address(screen), addresses[15])
        screen.type("k" * 100)
        self.assertEqual(cursor_address(screen), addresses[0])

    def test_stack_and_source_follow_the_cursor(self):
        for size in (SMALL, LARGE):
            screen = self.open_flow(unpreempted(), "--tid", "4001", size=size)
            screen.press("End", "[")
            for _ in range(60):
                if stack_names(screen)[0] == "mix":
                    break
                screen.press("j")
            self.assertEqual(stack_names(screen)[:4], ["mix", "review", "run_round", "worker"])
            self.assertShows(screen, "┌ workers.c", "value % 3", "worker-1 4001")
            self.assertHides(screen, "partial")

    def test_switches_show_in_place(self):
        recording = recordings.named("per-cpu")
        executions = [execution for execution in recording.executions if execution.tid == 4001]
        cpu = executions[1].cpu
        screen = self.open_flow(recording, "--tid", "4001", size=LARGE)
        screen.press("]")
        self.assertShows(screen, f"execution 2 of {len(executions)} · CPU {cpu}")
        self.assertRegex(screen.text(), rf"(switched out|preempted) for .*, resumed on CPU {cpu} ─")
        screen.press("j", "[")
        self.assertShows(screen, "execution 2 of")
        screen.press("[")
        self.assertShows(screen, "execution 1 of")
        screen.press("[")
        self.assertShows(screen, "first execution")
        screen.press("End")
        self.assertShows(screen, f"execution {len(executions)} of", "the thread's trace ends")
        self.assertIn("syscall", cursor_text(screen))

    def test_threads(self):
        screen = self.explore(recordings.named("per-cpu").data)
        screen.press("j", "j", "Enter")
        self.assertShows(screen, "┌ Flow", "worker-2 4002")
        screen.press("}")
        self.assertShows(screen, "worker-3 4003")
        screen.press("{", "{")
        self.assertShows(screen, "worker-1 4001")

    def test_branch_targets_have_names(self):
        screen = self.open_flow(unpreempted(), "--tid", "4001", size=LARGE)
        screen.press("End", "[", "[")
        seen = ""
        for _ in range(6):
            screen.press("NPage")
            seen += screen.text()
        self.assertRegex(seen, r"call  mix ")
        self.assertRegex(seen, r"call  .* → on_(even|odd) ")

    def test_space_selects_the_context(self):
        screen = self.open_flow(recordings.named("per-cpu"), size=LARGE)
        screen.press("Space")
        self.assertIn("_start", screen.lines()[0])
        screen.press("Space")
        self.assertHides(screen, "selection:")

    def test_click_and_wheel(self):
        screen = self.open_flow(unpreempted("static-per-thread"))
        start = cursor_text(screen)
        target = flow_lines(screen)[5][2:].strip()
        screen.click(20, 4 + 5)
        self.assertEqual(cursor_text(screen), target)
        screen.wheel(20, 10, down=False)
        self.assertEqual(cursor_text(screen), start)

    def test_a_click_on_the_lane_goes_to_that_time(self):
        screen = self.open_flow(recordings.demo(), "--tid", "4001", size=LARGE)
        left, row = screen.find("▕")
        width = screen.lines()[row].index("▏") - left
        for x in left + width // 2, left + width // 3:
            screen.click(x, row)
            # The thread may have been asleep just then, for a cell or two.
            self.assertAlmostEqual(screen.lines()[row].index("▲"), x, delta=3)

    def test_one_sample_at_a_time(self):
        recording = recordings.named("hybrid")
        count = next(thread.samples for thread in recording.threads if thread.tid == 4001)
        screen = self.open_flow(recording, "--tid", "4001", size=LARGE)
        screen.press("]", "]")
        self.assertShows(screen, "┌ One sample", f"sample 3 of {count}", "● sampled", "next is not known")
        self.assertRegex(screen.text(), r"\d+ cycles?")
        self.assertIn("worker", stack_names(screen))
        screen.press("j")
        self.assertShows(screen, "sample 4 of", "what ran before is not known")
        self.assertIn("worker", stack_names(screen))
        screen.press("End", "]")
        self.assertShows(screen, f"sample {count} of", "last selected sample")

    def test_samples_say_what_they_lack(self):
        screen = self.open_flow(recordings.named("lbr"), "--tid", "4001")
        screen.type("]" * 30)
        self.assertShows(screen, "partial", "callers were not recorded")
        screen = self.open_flow(recordings.named("callchain"), "--tid", "4001")
        screen.press("j", "j")
        self.assertShows(screen, "sample 3 of", "● sampled")
        instructions = [line for line in flow_lines(screen) if re.match(r" . *[0-9a-f]{4,}  ", line)]
        self.assertEqual(len(instructions), 1)
        self.assertIn("worker", stack_names(screen))

    def test_search_and_step_within_samples(self):
        screen = self.open_flow(recordings.named("hybrid"), "--tid", "4001", size=LARGE)
        screen.answer("/", "fib")
        self.assertEqual(stack_names(screen)[0], "fib")
        screen.press("End", "m", "z")
        screen.answer("/", "on_odd")
        self.assertEqual(stack_names(screen)[:2], ["on_odd", "run_round"])
        screen.press("v", "v", "u", "U", "s")
        self.assertShows(screen, " ranges ┐", "not a continuous trace")
        screen.press("'", "z", "]")
        self.assertShows(screen, "z▸", "last selected sample")

    def test_survives_tiny_screens(self):
        screen = self.open_flow(recordings.named("per-cpu"))
        for size in ((30, 8), (64, 9), (200, 8), (40, 60), SMALL):
            screen.resize(*size)
            screen.press("NPage")
            self.assertShows(screen, "▸")
