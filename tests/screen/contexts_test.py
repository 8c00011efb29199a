"""The Contexts view."""
from tests.support import recordings
from tests.support.screen import LARGE, ScreenTest


def weight_under(recording, *names):
    """The true instructions of all stacks in which the names follow each other."""
    wanted = f";{';'.join(names)};"
    return sum(weight for stack, weight in recording.stacks().items() if wanted in f";{';'.join(stack)};")


class ContextsTest(ScreenTest):
    def setUp(self):
        self.recording = recordings.named("per-cpu")

    def open(self, *arguments, **options):
        screen = self.explore(self.recording.data, *arguments, **options)
        screen.press("3")
        return screen

    def test_top_down_totals_are_the_true_ones(self):
        screen = self.open(size=LARGE)
        total = sum(thread.instructions for thread in self.recording.threads)
        self.assertShows(screen, f"{total:,} instructions")
        for name in "run_round", "review", "on_odd":
            screen.answer("/", name)
            self.assertRegex(screen.cursor_line(), rf"^. +{weight_under(self.recording, name):,} .* {name} ")

    def test_bottom_up_splits_a_function_by_its_callers(self):
        screen = self.open(size=LARGE)
        screen.press("v")
        screen.answer("/", "mix")
        self.assertIn(f" {weight_under(self.recording, 'mix'):,} ", screen.cursor_line())
        screen.press("l", "j", "j")
        weight = weight_under(self.recording, "review", "mix")
        self.assertRegex(screen.cursor_line(), rf" {weight:,} .* review")
        screen.press("Space")
        self.assertShows(screen, "selection: context review;mix")

    def test_folding(self):
        screen = self.open()
        screen.answer("/", "run_round")
        screen.press("h")
        self.assertHides(screen, " review")
        screen.press("Enter")
        self.assertShows(screen, " review")
        screen.press("+")
        self.assertGreater(screen.text().count(" fib"), 5)
        screen.press("-", "h")
        self.assertIn("▾ worker", screen.cursor_line())

    def test_search_opens_the_way_and_goes_both_ways(self):
        screen = self.open(size=LARGE)
        screen.answer("/", "mix")
        first = screen.cursor_line()
        screen.press("n")
        self.assertNotEqual(screen.cursor_line(), first)
        self.assertIn(" mix", screen.cursor_line())
        screen.press("N")
        self.assertEqual(screen.cursor_line().split()[:3], first.split()[:3])
        screen.answer("/", "Mix")
        self.assertShows(screen, "Nothing matches 'Mix'")

    def test_marking_keeps_the_other_contexts_in_sight(self):
        screen = self.open(size=LARGE)
        for name in "on_odd", "review":
            screen.answer("/", name)
            screen.press("Space")
        self.assertShows(screen, "selection: 2 contexts", " on_even")
        self.assertEqual(screen.text().count("│●"), 2)
        screen.press("s")
        selected = weight_under(self.recording, "on_odd") + weight_under(self.recording, "review")
        self.assertShows(screen, "selected only", f" {selected:,} instructions")
        self.assertHides(screen, " on_even")
        self.assertIn(" review", screen.cursor_line())

    def test_the_filter_selects_by_name(self):
        screen = self.open()
        screen.answer("f", "on_odd")
        weight = weight_under(self.recording, "on_odd")
        self.assertShows(screen, "context on_odd", f" {weight:,} instructions")
        self.assertIn("on_odd", screen.cursor_line())
        screen.answer("f", "no_such")
        self.assertShows(screen, "No function that ran here has 'no_such' in its name")
        screen.type("\x15\r")
        self.assertHides(screen, "selection", "selected only")

    def test_flame_boxes_are_as_wide_as_their_weight(self):
        screen = self.open("--context", "run_round", size=LARGE)
        screen.press("s", "v", "v")
        row = screen.lines()[screen.find("▏mix")[1]]
        start = row.index("▏mix")
        share = weight_under(self.recording, "run_round", "mix") / weight_under(self.recording, "run_round")
        self.assertAlmostEqual(row.index("▏", start + 1) - start, share * (LARGE[0] - 2), delta=1.5)

    def test_the_flame_graph_zooms_and_marks(self):
        screen = self.open()
        screen.press("v", "v")
        screen.answer("/", "review")
        screen.press("Enter")
        self.assertRegex(screen.cursor_line(), "^│▏review +│$")
        self.assertShows(screen, "Flame graph, zoomed")
        screen.press("j", "Space")
        self.assertShows(screen, "review;fib", "● fib")
        screen.press("Escape")
        self.assertShows(screen, "▏_start")

    def test_the_flame_graph_takes_sideways_moves_and_the_mouse(self):
        screen = self.open("--context", "run_round", size=LARGE)
        screen.press("s", "v", "v")
        row = screen.find("▏mix")[1]
        first, second = screen.lines()[row].split("▏")[1:3]

        def name_after(*keys):
            screen.press(*keys, "Enter")
            name = screen.cursor_line().strip("│▏● ")
            screen.press("Enter")
            return name

        screen.click(screen.lines()[row].index(second), row)
        self.assertEqual(name_after(), second.strip("● "))
        self.assertEqual(name_after("h"), first.strip("● "))
        self.assertEqual(name_after("l"), second.strip("● "))
        screen.wheel(10, row, down=False)
        self.assertEqual(name_after(), "run_round")

    def test_an_empty_selection_says_how_to_clear_it(self):
        screen = self.open("--tid", 4001, "--time", "+0,+1ns")
        self.assertShows(screen, "No known code ran in the selection", "Press c")
        screen.press("c", "Enter")
        self.assertShows(screen, "run_round")
