"""Time as a weight, hidden frames and `ptview diff` in the explorer."""
from tests.cli.diff_test import old_and_new
from tests.support import recordings
from tests.support.screen import LARGE, ScreenTest, shown_command


class WeightsTest(ScreenTest):
    def test_the_measure_reaches_the_tree_and_the_export(self):
        screen = self.explore(recordings.demo().data, size=LARGE)
        screen.press("3", "m")
        self.assertShows(screen, "ms elapsed time")
        screen.press("m", "m")
        self.assertShows(screen, "time off the CPU", "nanosleep")
        screen.press("x")
        self.assertIn("--measure off-cpu", shown_command(screen))

    def test_one_key_hides_the_system_in_every_view(self):
        screen = self.explore(recordings.demo().data, size=LARGE)
        screen.press("3")
        self.assertShows(screen, "start_thread")
        screen.press("J")
        self.assertShows(screen, "just my code", "handle_request")
        self.assertHides(screen, "start_thread")
        screen.press("5")
        self.assertShows(screen, "handle_request")
        self.assertHides(screen, "pthread_join")

        screen.press("1", "Down", "Enter")
        screen.answer("/", "read_from_disk")
        self.assertShows(screen, "instructions hidden")
        self.assertNotIn("start_thread", "".join(line[-LARGE[0] * 2 // 5:] for line in screen.lines()))
        screen.press("J")
        self.assertHides(screen, "instructions hidden", "just my code")

    def test_what_got_slower_between_two_builds(self):
        screen = self.explore("diff", *old_and_new(), "--hide", "@system")
        self.assertShows(screen, "perf.data → perf.data", "Change")
        first = screen.cursor_line()
        self.assertRegex(first, r"\+\d[\d.]* k .*shop::(add|handle)")
        screen.press("]")
        self.assertRegex(screen.cursor_line(), r"\+\d[\d.]* k .*shop::(add|handle)")
        self.assertNotEqual(screen.cursor_line(), first)
        self.assertRegex(screen.line_with("shop::close"), "shop::close  new")
        screen.press("v", "v")
        self.assertShows(screen, "+shop::handle")

    def test_overloads_have_their_own_rows(self):
        screen = self.explore(old_and_new()[0], "--hide", "@system", size=LARGE)
        screen.press("3")
        screen.answer("/", "add(char")
        self.assertShows(screen, "shop::add(int)")
        screen.press("d")
        self.assertIn("shop::add(char const*)", screen.cursor_line())

        screen.press("Space", "3", "s")
        self.assertShows(screen, "selected only")
        self.assertHides(screen, "shop::add(int)")
        screen.press("7")
        screen.answer("/", "add(char")
        self.assertIn("shop::add(char const*)", screen.lines()[-2])
        screen.press("4")
        self.assertShows(screen, "shop::add(int)", "shop::add(char const*)")

    def test_a_context_that_is_gone_is_listed(self):
        screen = self.explore("diff", *reversed(old_and_new()), "--hide", "@system")
        self.assertShows(screen, "shop::close  gone")

    def test_a_search_goes_on_in_other_threads(self):
        screen = self.explore(recordings.demo().data)
        screen.press("Enter")
        screen.answer("/", "load_user")
        self.assertShows(screen, "Found in worker-1", "load_user")
