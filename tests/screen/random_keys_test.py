"""No sequence of keys may crash the explorer or leave it busy for good."""
import random

from tests.support import recordings
from tests.support.screen import LARGE, SMALL, ScreenTest

ARROWS = ["\033OA", "\033OB", "\033OC", "\033OD"]
# Every binding but those that end the program. Digits switch views, so they come less often.
KEYS = [*"jjjkkhlHLgG[]{}+-0 vvsarRtcefnNoOuUpPdmx?'", "\r", "\r", "\t", "\x7f", "\x04", "\x15", *ARROWS] * 3
KEYS += [*"123456", "/mix\r", "/e\r", "t+50us\r"]


def random_input(chance, size):
    if chance.random() < 0.9:
        return chance.choice(KEYS).encode()
    # The hint bar is spared, since a click there can quit.
    button, x, y = chance.choice([0, 0, 3, 64, 65]), chance.randrange(size[0]), chance.randrange(size[1] - 1)
    return b"\033[M" + bytes([32 + button, 33 + x, 33 + y])


def mash(screen, size, seed, bursts):
    chance = random.Random(seed)
    for _ in range(bursts):
        screen.send(b"".join(random_input(chance, size) for _ in range(25)))
        screen.press("Escape", "Escape")


class RandomKeysTest(ScreenTest):
    def survive(self, name, size):
        screen = self.explore(recordings.named(name).data, size=size)
        mash(screen, size, seed=1, bursts=20)
        screen.press("1")
        self.assertShows(screen, " ptview  perf.data")

    def test_pt(self):
        self.survive("probes", SMALL)

    def test_samples(self):
        self.survive("hybrid", LARGE)
