"""No sequence of keys may crash the explorer or leave it busy for good."""
import random
import re

from tests.support import recordings
from tests.support.recordings import ptview
from tests.support.screen import LARGE, SMALL, ScreenTest

ENDING_KEYS = {"q", "Ctrl-C", "Ctrl-Z"}
# What a terminal sends for a named key. A NUL follows Escape, lest the next key form a sequence with it.
SEQUENCES = {"Enter": "\r", "Space": " ", "Tab": "\t", "Backspace": "\x7f", "Esc": "\033\0",
             "Up": "\033OA", "Down": "\033OB", "Right": "\033OC", "Left": "\033OD", "F1": "\033OP",
             "Home": "\033[1~", "End": "\033[4~", "PgUp": "\033[5~", "PgDn": "\033[6~"}
ANSWERS = ["/mix\r", "/e\r", "t+50us\r"]


def sequence(key):
    if key.startswith("Ctrl-"):
        return chr(ord(key[-1]) - ord("@"))
    return key if len(key) == 1 else SEQUENCES[key]


def bound_keys():
    """The keys of every binding, from the man page, which is made from the explorer's own table.

    A key is listed once for each view that binds it, so the busiest come most often.
    """
    section = ptview("--man").stdout.split(".SH KEYS\n")[1].split("\n.SH ")[0]
    keys = " ".join(re.findall(r"^\.TP.*\n\.B (.*)", section, re.M))
    keys = keys.replace("\\-", "-").replace("\\(aq", "'").replace("\\&", "")
    return [sequence(key) for key in keys.split() if key not in ENDING_KEYS]


def random_input(chance, keys, size):
    if chance.random() < 0.9:
        return chance.choice(keys).encode()
    # The hint bar is spared, since a click there can quit.
    button, x, y = chance.choice([0, 0, 3, 64, 65]), chance.randrange(size[0]), chance.randrange(size[1] - 1)
    return b"\033[M" + bytes([32 + button, 33 + x, 33 + y])


class RandomKeysTest(ScreenTest):
    def survive(self, name, size):
        screen = self.explore(recordings.named(name).data, size=size)
        keys, chance = bound_keys() + ANSWERS, random.Random(1 + recordings.VARIATION)
        views = sorted({key for key in keys if key.isdigit() and key != "0"})
        self.assertLessEqual({"1", "6", "j", "\r", "\x04"}, set(keys))

        for view in views * 4:
            screen.send(view.encode() + b"".join(random_input(chance, keys, size) for _ in range(25)))
            screen.press("Escape", "Escape")
        screen.press("1")
        self.assertShows(screen, " ptview  perf.data")

    def test_pt(self):
        self.survive("probes", SMALL)

    def test_samples(self):
        self.survive("hybrid", LARGE)
