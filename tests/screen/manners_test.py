"""Keys, the mouse, sizes, colours and text, as in any good terminal program."""
import re
import unicodedata

from tests.screenshot import cells
from tests.support import recordings
from tests.support.screen import LARGE, SMALL, ScreenTest, command_line

VIEW_KEYS = "123456"


def width(line):
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in line)


def position(screen):
    return int(re.search(r" (\d+) of \d+ ┐", screen.text())[1])


def luminance(colour):
    """Of #rrggbb, as WCAG defines it."""
    red, green, blue = (((level / 255 + 0.055) / 1.055) ** 2.4 for level in bytes.fromhex(colour[1:]))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


class KeysTest(ScreenTest):
    def long_list(self):
        screen = self.explore(recordings.named("per-cpu", time_slice=300).data)
        screen.press("j", "Tab")
        return screen

    def test_arrows_vi_keys_and_paging(self):
        screen = self.long_list()
        page = SMALL[1] - 3 - screen.find("Duration")[1]
        half = (page + 1) // 2
        moves = [("Down", 1), ("j", 1), ("NPage", page), ("C-f", page), ("C-d", half), ("C-u", -half),
                 ("PPage", -page), ("C-b", -page), ("Up", -1), ("k", -1), ("k", 0)]
        for key, distance in moves:
            before = position(screen)
            screen.press(key)
            self.assertEqual(position(screen) - before, distance, key)
        for last, first in ("G", "g"), ("End", "Home"):
            screen.press(last)
            self.assertRegex(screen.text(), r" (\d+) of \1 ┐")
            screen.press(first)
            self.assertEqual(position(screen), 1)

    def test_unknown_sequences_do_nothing(self):
        screen = self.long_list()
        before = screen.text()
        screen.type("\033[1;9q\033[27;5;106~")
        self.assertEqual(screen.text(), before)

    def test_mouse(self):
        screen = self.long_list()
        x, y = screen.find("Duration")
        screen.click(x, y + 3)
        self.assertEqual(position(screen), 3)
        screen.wheel(x, y + 3)
        self.assertEqual(position(screen), 6)
        screen.wheel(x, y + 3, down=False)
        self.assertEqual(position(screen), 3)
        screen.click(*screen.find("worker-3 4003"))
        self.assertShows(screen, "Executions of worker-3 4003")
        screen.click(*screen.find("Contexts"))
        screen.click(*screen.find("run_round"), times=2)
        self.assertIn("▸ run_round", screen.cursor_line())
        screen.click(*screen.find("help"))
        self.assertShows(screen, "┌ Keys")

    def test_help_explains_every_hint(self):
        screen = self.explore(recordings.named("probes").data, size=(200, 70))
        arrows = {"↑↓": "Up/Down", "←→": "Left/Right"}
        for view in VIEW_KEYS:
            screen.press(view, "C-l")
            hints = [hint.split()[0] for hint in screen.lines()[-1].strip().split("  ")]
            self.assertIn("?", hints)
            screen.press("?")
            left = screen.find("┌ Keys")[0] + 2
            explained = {key for line in screen.lines() for key in line[left:left + 16].split()}
            for hint in hints:
                self.assertLessEqual(set(re.split("(?<=.)/", arrows.get(hint, hint))), explained)
            screen.press("q")
            self.assertHides(screen, "┌ Keys")

    def test_search_repeats_and_wraps(self):
        screen = self.explore(recordings.named("per-cpu").data)
        screen.press("n")
        self.assertShows(screen, "Press / to search first")
        screen.answer("/", "worker-2")
        for key, tid in ("n", 4102), ("n", 4002), ("N", 4102):
            screen.press(key)
            self.assertIn(f"worker-2 {tid}", screen.cursor_line())

    def test_a_prompt_edits_like_a_shell(self):
        screen = self.explore(recordings.named("per-cpu").data)
        screen.type("/qb注x")
        screen.press("BSpace", "Left", "Left", "DC", "C-e")
        screen.type("z\x01a")
        self.assertEqual(screen.lines()[-1], " Search: aq注z")
        screen.press("Escape")
        self.assertHides(screen, "Search:", "Nothing matches")


class SizeTest(ScreenTest):
    def test_resizing_gives_the_screen_of_that_size(self):
        data = recordings.named("per-cpu").data
        screen = self.explore(data)
        screen.resize(*LARGE)
        self.assertEqual(screen.text(), self.explore(data, size=LARGE).text())

    def test_every_view_and_dialog_survives_tiny_terminals(self):
        screen = self.explore(recordings.named("probes").data)
        for size in (1, 1), (29, 7), (30, 8), (31, 40), (120, 9):
            screen.resize(*size)
            for keys in *VIEW_KEYS, "3v", "v", "v", "1v\t", "?", "qx", "jf\r", "q/" + "long " * 9, "\r":
                screen.type(keys)
            if size == (29, 7):
                self.assertShows(screen, "Too small")
        screen.resize(*SMALL)
        self.assertShows(screen, "1 Threads  2 Flow")


class LookTest(ScreenTest):
    def tour(self, **environment):
        """The styled screens of all views and dialogs, with a selection."""
        screen = self.explore(recordings.named("probes").data, **environment)
        for keys in "j rLr", *VIEW_KEYS, "3jj ", "v", "v", "?", "qx", "qc":
            screen.type(keys)
            yield screen.text(styled=True)

    def test_no_color_leaves_only_attributes(self):
        for shown in self.tour(NO_COLOR="1"):
            self.assertNotRegex(shown, r"\033\[(\d+;)*[34][0-8][;m]")
            self.assertRegex(shown, r"\033\[(\d+;)*7[;m]")

    def test_colours_read_on_light_and_dark_backgrounds(self):
        pairs = {(style.text, style.background) for shown in self.tour() for row in cells(shown)
                 for _, character, style in row if character != " "}
        self.assertGreater(len(pairs), 10)
        for text, background in pairs - {(None, None)}:
            self.assertTrue(text, f"the terminal's own text colour is on background {background}")
            for other in [luminance(background)] if background else [0, 1]:
                darker, lighter = sorted([luminance(text), other])
                self.assertGreater((lighter + 0.05) / (darker + 0.05), 2.5, (text, background))

    def test_eight_colours_and_none(self):
        for terminal in "screen", "vt220":
            screen = self.terminal(TERM=terminal)
            screen.run(command_line(recordings.named("probes").data))
            screen.wait_for("Executions of")
            self.assertNotIn("8;5;", screen.text(styled=True))
            screen.send_keys("q")
            self.assertEqual(screen.wait_status(), 0)

    def test_only_ascii_outside_utf8_locales(self):
        for shown in self.tour(LANG="C"):
            self.assertTrue(shown.isascii(), shown)
            self.assertNotIn("\\u", shown)


class NamesTest(ScreenTest):
    def open(self, **options):
        program = recordings.build("awkward_names.c", flags=recordings.STATIC)
        return self.explore(recordings.record(program).data, **options)

    def assert_borders_line_up(self, screen):
        boxed = [line for line in screen.lines() if line[:1] in ("│", "┌")]
        ends = {(width(line), line[-1] in "│┃┐") for line in boxed}
        self.assertEqual(ends, {(SMALL[0], True)}, screen.text())

    def test_names_stay_text_and_keep_their_ends(self):
        screen = self.open()
        self.assertShows(screen, "Executions of 店\\x1b[2J\\xff 4000")
        self.assert_borders_line_up(screen)
        screen.press("3")
        self.assertShows(screen, "注文を処理する", "paint\\x1b[31mred", "shop::Table<…>::find_slot")
        self.assertRegex(screen.text(), r" …mod\w+::.*last_step")
        for _ in range(3):
            self.assert_borders_line_up(screen)
            screen.press("v")

    def test_wide_names_can_be_searched_for(self):
        screen = self.open()
        screen.press("3")
        screen.answer("/", "処理")
        self.assertIn("注文を処理する", screen.cursor_line())

    def test_they_are_spelt_out_in_ascii(self):
        screen = self.open(LANG="C")
        self.assertShows(screen, "Executions of \\u5e97\\x1b[2J\\xff 4000")
