"""Drives the real explorer in tmux, on a private socket. It waits for idle or for text, never a fixed time.

    class ThreadsTest(ScreenTest):
        def test_select(self):
            screen = self.explore(recordings.named("per-cpu").data, size=(80, 24))
            screen.press("j", "Space")      # tmux's key names: Enter, Escape, Down, NPage, C-c ...
            self.assertShows(screen, "selection: tid 4001")
"""
import os
import re
import shlex
import tempfile
import time
import unittest
from pathlib import Path

from tests.support.recordings import PTVIEW
from tests.support.tmux import Tmux

SMALL, LARGE = (80, 24), (200, 50)
TIMEOUT_SECONDS = 120
FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.001, 0.05
IDLE_QUERY = "\033[9999~"  # see ui/shell/input.h
PROMPT = "shell$"
CURSOR_STYLE = "48;5;25"  # see ui/shell/theme.c
LEFT_BUTTON, RELEASE, WHEEL_UP, WHEEL_DOWN = 0, 3, 64, 65


class Screen:
    """A terminal with an interactive shell, whose working folder is `folder`."""

    def __init__(self, size=SMALL, environment=None):
        self._temporary = tempfile.TemporaryDirectory(prefix="ptview-screen-")
        self.folder = Path(self._temporary.name) / "work"
        self.folder.mkdir()
        self._queries = self._links = 0
        inherited = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        self.environment = {"PATH": f"{PTVIEW.parent}:{os.defpath}", "HOME": str(self.folder),
                            "PS1": f"{PROMPT} ", "TERM": "tmux-256color", "LANG": "C.UTF-8",
                            "G_SLICE": "always-malloc", "G_DEBUG": "fatal-warnings", **inherited,
                            **(environment or {})}
        variables = [f"{name}={value}" for name, value in self.environment.items()]
        # Without a history file, which the shell would write while its folder is removed.
        self._tmux = Tmux(self.folder.parent / "socket", "-x", size[0], "-y", size[1], "-c", self.folder,
                          "env", "-i", *variables, "HISTFILE=", "bash", "--norc", "--noediting")
        self.tmux("set-option", "status", "off")
        self._set_size(*size)
        self.wait_for(PROMPT)

    def close(self):
        self._tmux.close()
        self._temporary.cleanup()

    def tmux(self, *words):
        return self._tmux.run(*words)

    def short_path(self, path):
        """A link to the file, so that what fits on the screen does not depend on the project's folder."""
        self._links += 1
        link = self.folder.parent / str(self._links)
        link.symlink_to(path.parent)
        return link / path.name

    def state(self, name):
        """One of tmux's format variables, such as alternate_on."""
        return self.tmux("display-message", "-p", f"#{{{name}}}").rstrip("\n")

    def send(self, data):
        """Sends text or bytes as they are, and does not wait."""
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in os.fsencode(data)))

    def send_keys(self, *keys):
        """Sends named keys, and does not wait."""
        self.tmux("send-keys", "--", *keys)

    def wait_until(self, condition, what):
        deadline, pause = time.monotonic() + TIMEOUT_SECONDS, FIRST_POLL_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise AssertionError(f"gave up waiting for {what}:\n{self.text()}")
            time.sleep(pause)
            pause = min(pause * 1.5, LAST_POLL_SECONDS)

    def wait_for(self, text):
        self.wait_until(lambda: text in self.text(), repr(text))

    def wait_idle(self):
        """Waits until the explorer has read all keys, ended all work and drawn the result."""
        self._queries += 1
        self.send(IDLE_QUERY)

        def is_idle():
            title, is_running = self.state("pane_title}|#{alternate_on").rsplit("|", 1)
            if is_running != "1":
                raise AssertionError(f"the explorer has ended:\n{self.text()}")
            return title == f"ptview idle {self._queries}"

        self.wait_until(is_idle, "the explorer to be idle")

    def run(self, command):
        """Types a command for the shell, and does not wait. wait_status() tells how it ends."""
        (self.folder.parent / "command").write_text(f"{command}\necho \"[status $?]\"\n")
        self.send("clear; . ../command\n")

    def start(self, command):
        """Runs a command that starts the explorer, and waits until that has the terminal."""
        self._queries = 0
        self.tmux("select-pane", "-T", "")
        self.run(command)
        self.wait_until(lambda: self.state("alternate_on") == "1" or "[status" in self.text(), "the explorer")
        self.wait_until(lambda: re.search(r" ptview |Too small|\[status", self.text()), "the first screen")

    def wait_status(self):
        """Waits until the command ends or stops, and returns its status."""
        self.wait_for("[status ")
        return int(re.findall(r"\[status (\d+)\]", self.text())[-1])

    def press(self, *keys):
        """Presses the keys one by one, and waits for idle after each."""
        for key in keys:
            self.send_keys(key)
            self.wait_idle()

    def type(self, text):
        self.send(text)
        self.wait_idle()

    def answer(self, key, text):
        """Opens a prompt with the key, replaces its text and presses Enter."""
        self.press(key)
        self.type(f"\x15{text}\r")

    def _mouse(self, *events):
        self.send(b"".join(b"\033[M" + bytes([32 + button, 33 + x, 33 + y]) for button, x, y in events))
        self.wait_idle()

    def click(self, x, y, times=1):
        self._mouse(*[(LEFT_BUTTON, x, y), (RELEASE, x, y)] * times)

    def drag(self, start, end):
        self._mouse((LEFT_BUTTON, *start), (RELEASE, *end))

    def wheel(self, x, y, down=True):
        self._mouse((WHEEL_DOWN if down else WHEEL_UP, x, y))

    def _set_size(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)
        with open(self.state("pane_tty")) as terminal:
            self.wait_until(lambda: os.get_terminal_size(terminal.fileno()) == (width, height), "the size")

    def resize(self, width, height):
        self._set_size(width, height)
        self.wait_idle()

    def text(self, styled=False):
        """The screen; if `styled`, with the escape sequences of its colours and attributes."""
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if styled else []))

    def lines(self):
        return self.text().splitlines()

    def find(self, text):
        """The column and row where the text first stands."""
        for row, line in enumerate(self.lines()):
            if text in line:
                return line.index(text), row
        raise AssertionError(f"{text!r} is not on the screen:\n{self.text()}")

    def line_with(self, text):
        return self.lines()[self.find(text)[1]]

    def cursor_line(self):
        """The first line that has the cursor's colour."""
        for line in self.text(styled=True).splitlines():
            if f"{CURSOR_STYLE}m" in line:
                return re.sub("\033\\[[0-9;]*m", "", line)
        raise AssertionError(f"there is no cursor on the screen:\n{self.text()}")


def command_line(*arguments):
    return shlex.join(str(word) for word in ("ptview", *arguments))


def shown_command(screen):
    """The export dialog's command, as it would be copied from the screen."""
    return "\n".join(screen.lines()[screen.find("# The same from a shell")[1] + 1:-1])


class ScreenTest(unittest.TestCase):
    def terminal(self, size=SMALL, **environment):
        screen = Screen(size, environment)
        self.addCleanup(screen.close)
        return screen

    def explore(self, *arguments, size=SMALL, **environment):
        """Starts the explorer and waits for idle. At the test's end it must quit with status 0."""
        screen = self.terminal(size, **environment)
        arguments = [screen.short_path(word) if isinstance(word, Path) and word.is_absolute() else word
                     for word in arguments]
        screen.start(command_line(*arguments))
        screen.wait_idle()
        self.addCleanup(self._quit, screen)
        return screen

    def _quit(self, screen):
        if screen.state("alternate_on") == "1":
            screen.press("Escape", "Escape")
            screen.send_keys("q")
        self.assertEqual(screen.wait_status(), 0, screen.text())

    def assertShows(self, screen, *texts):
        shown = screen.text()
        for text in texts:
            self.assertTrue(text in shown, f"{text!r} is not on the screen:\n{shown}")

    def assertHides(self, screen, *texts):
        shown = screen.text()
        for text in texts:
            self.assertFalse(text in shown, f"{text!r} is on the screen:\n{shown}")
