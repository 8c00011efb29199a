"""One request in a hundred is slow: from the Calls view to the cause."""
from tests.support import recordings
from tests.support.screen import LARGE, SMALL, ScreenTest


class CallsTest(ScreenTest):
    def open_calls(self, recording=None, *options, size=SMALL):
        recording = recording or recordings.demo(time_slice=10**9)  # a preempted call would be slow too
        screen = self.explore(recording.data, *options, size=size)
        screen.press("5")
        return screen

    def open_requests(self, size=SMALL):
        """`authenticate` has the same slow calls, and the clock's ticks decide which of the two is first."""
        screen = self.open_calls(size=size)
        self.assertRegex(screen.cursor_line(), "handle_request|authenticate")
        screen.answer("/", "handle_request")
        return screen

    def test_the_footer_names_what_was_lost(self):
        screen = self.open_calls(recordings.named("static", overflow_period=2000), size=LARGE)
        self.assertRegex(screen.lines()[-2], r"Gaps from .*: \d+\.")

    def find_the_slow_request(self, size):
        screen = self.open_requests(size)
        self.assertRegex(screen.cursor_line(), r"handle_request +3,000 +\d+ ns +2\d\.\d us")
        self.assertShows(screen, "of 3,000 calls (1.0%) over", "off the CPU in all", "▴ median", "p99 ▴",
                         "The clock ticks every 42 ns")

        screen.press("Enter")
        self.assertShows(screen, "Slowest calls of handle_request", "(a typical call)", "this call ▴")
        self.assertRegex(screen.text(),
                         r"\d\d\.\d us +1\d\.\d us +1\d\.\d us +30,\d\d\d +\+\d+\.\d us +worker-\d")

        screen.press("d")
        self.assertRegex(screen.line_with("load_user  "), r"\+2\d\.\d us +1\d\.\d us +1 +0")
        self.assertRegex(screen.line_with("read_from_disk  "), r"\+1\d\.\d us +1\d\.\d us +1 +0")
        self.assertRegex(screen.text(), r" server\.c:\d+ .*\+1\d,\d\d\d +2,6\d\d +\d\d ")

        screen.answer("/", "verify")
        self.assertRegex(screen.line_with("verify_password  "), r"\+1\d\.\d us +1 +0")
        screen.press("Enter")
        self.assertShows(screen, "┌ Flow", "verify_password", "load_user", "handle_request")

        screen.press("Escape", "Escape", "Space")
        self.assertShows(screen, "Slowest calls of handle_request", "│●", "selection:")
        screen.press("3")
        self.assertRegex(screen.text(), r" 30,\d\d\d instructions")

    def test_finds_the_slow_request_on_a_small_screen(self):
        self.find_the_slow_request(SMALL)

    def test_finds_the_slow_request_on_a_large_screen(self):
        self.find_the_slow_request(LARGE)

    def test_any_call_can_be_the_baseline(self):
        screen = self.open_requests()
        screen.press("Enter", "Down")
        figures = screen.cursor_line().split()[1:-3]
        screen.press("b", "Up", "d")
        self.assertEqual(screen.line_with("(the baseline)").split()[1:-3], figures)
        self.assertRegex(screen.line_with("│ handle_request"), r"[+−]\d+(\.\d+ us| ns) ")
        self.assertRegex(screen.line_with("load_user  "), r" 1 +1 ")

        screen.press("Escape", "Down", "b", "d")
        self.assertShows(screen, "(a typical call)")
        self.assertHides(screen, "baseline")

    def test_the_comparison_starts_at_the_culprit(self):
        screen = self.open_requests()
        screen.press("d")
        self.assertIn("load_user", screen.cursor_line())

    def test_a_selected_call_can_be_deselected_or_looked_into(self):
        screen = self.open_requests()
        screen.press("Enter", "Down", "Space", "Space")
        self.assertHides(screen, "│●", "selection:")
        screen.press("Space", "Escape")
        self.assertRegex(screen.line_with("│ handle_request"), r"handle_request +1 ")
        self.assertRegex(screen.line_with("│ hash_text"), r"hash_text +401 ")

    def test_clicks_move_between_functions_and_calls(self):
        screen = self.open_calls(size=LARGE)
        screen.click(*screen.find("read_from_disk"))
        screen.click(*screen.find("worker-2"), times=2)
        self.assertShows(screen, "A call of read_from_disk", "worker-2")

    def test_opens_the_call_in_flow(self):
        screen = self.open_calls()
        screen.answer("/", "load_user")
        screen.press("f")
        self.assertRegex(screen.text(), r"call  load_user.*\n. load_user .*\n. ▸")

    def test_sorts_and_measures(self):
        screen = self.open_calls()
        screen.press("s", "Down", "Enter")
        self.assertShows(screen, "▾Calls")
        self.assertRegex(screen.cursor_line(), r"hash_text +15,000")
        screen.answer("/", "verify")
        screen.press("v")
        self.assertShows(screen, "by time on the CPU per call")
        screen.press("v")
        self.assertRegex(screen.cursor_line(), r"verify_password +30 +29,\d\d\d")

    def test_an_inlined_function_leads_to_its_host(self):
        screen = self.open_calls()
        screen.answer("/", "mix")
        self.assertShows(screen, "mix is inlined into hash_text")
        self.assertIn("hash_text", screen.cursor_line())
        screen.answer("/", "absent")
        self.assertShows(screen, "No function that ran here matches 'absent'")

    def test_contexts_lead_here(self):
        screen = self.explore(recordings.demo().data)
        screen.press("3")
        screen.answer("/", "render_page")
        screen.press("d")
        self.assertRegex(screen.cursor_line(), r"render_page +3,000")

    def test_a_function_without_whole_calls(self):
        screen = self.open_calls()
        screen.answer("/", "start_thread")
        screen.press("Enter")
        self.assertShows(screen, "3 partial calls", "No call of start_thread was seen from its start")

    def test_fits_any_size(self):
        screen = self.open_calls()
        for key in "Enter", "Enter", "Tab":
            for size in (30, 8), (50, 19), (160, 9), SMALL:
                screen.resize(*size)
                self.assertTrue(screen.cursor_line().strip("│┃ "), size)
            screen.press(key)

    def test_instructions_stand_in_for_a_clock(self):
        screen = self.open_calls(recordings.named("per-thread", timing="none"))
        self.assertShows(screen, "by instructions per call", "The trace has no clock")
        screen.answer("/", "run_round")
        screen.press("d")
        self.assertShows(screen, "Callees, by extra instructions", "review", "fib")
        self.assertHides(screen, "Elapsed")

    def test_samples_have_no_calls(self):
        screen = self.open_calls(recordings.named("lbr"))
        screen.press("Enter", "d", "f", "Space", "s", "v")
        self.assertShows(screen, "Samples do not show where calls begin and end", "-e intel_pt/cyc/u")
