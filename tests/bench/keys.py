"""Times the explorer on a bare pseudo-terminal, from a key to the bytes that show its result."""
import os
import pty
import select
import subprocess
import time

from tests.bench.measure import Cost, MemoryWatch
from tests.support.recordings import PTVIEW
from tests.support.screen import CURSOR_STYLE, IDLE_QUERY

PATIENCE_SECONDS = 600
PAUSE_SECONDS = 0.02
ROUNDS = 10
# Keys, and what only their result draws. What is on the screen already is not sent again.
TOUR = (("3", "-down"), ("1", "Executions of"), ("2", "Stack"), ("j", CURSOR_STYLE))
# From the whole trace down to single calls and back, with a pan each way at every zoom.
ZOOMS = "+LLH" * 24 + "-HHL" * 24


class Explorer:
    def __init__(self, recording):
        self.terminal, its_end = pty.openpty()
        variables = {"TERM": "tmux-256color", "LANG": "C.UTF-8", "LINES": "50", "COLUMNS": "200"}
        start = time.perf_counter()
        self.process = subprocess.Popen([PTVIEW, recording.data], stdin=its_end, stdout=its_end,
                                        stderr=its_end, env=variables, start_new_session=True)
        os.close(its_end)
        self.idle_queries = 0
        self.memory = MemoryWatch(self.process.pid)
        thread = recording.threads[0]
        self.wait_for(f"{thread.comm} {thread.tid}")
        self.opening_seconds = time.perf_counter() - start

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)

    def read(self, seconds):
        return os.read(self.terminal, 1 << 16) if select.select([self.terminal], [], [], seconds)[0] else b""

    def wait_for(self, text):
        output, deadline = b"", time.monotonic() + PATIENCE_SECONDS
        while text.encode() not in output:
            if time.monotonic() > deadline:
                raise SystemExit(f"the explorer never showed {text!r}")
            output += self.read(1)

    def press(self, keys, result):
        """Lets what was being drawn pass, and returns the seconds from the keys to their result."""
        time.sleep(PAUSE_SECONDS)
        while self.read(0):
            pass
        start = time.perf_counter()
        os.write(self.terminal, keys.encode())
        self.wait_for(result)
        return time.perf_counter() - start

    def finish(self, keys):
        """Returns the seconds from the keys until all the work that they cause is done and drawn."""
        self.idle_queries += 1
        return self.press(keys + IDLE_QUERY, f"ptview idle {self.idle_queries}")

    def cost(self, seconds):
        return Cost(seconds, self.memory.megabytes, "")


def first_screen(recording):
    with Explorer(recording) as explorer:
        return explorer.cost(explorer.opening_seconds)


def end_in_flow(recording):
    with Explorer(recording) as explorer:
        explorer.press("2", "Stack")
        return explorer.cost(explorer.press("G", "trace ends"))


def slowest_key(recording):
    """The tour starts with the Contexts view, which sets all cores to work."""
    with Explorer(recording) as explorer:
        return explorer.cost(max(explorer.press(key, result) for _ in range(ROUNDS) for key, result in TOUR))


def slowest_zoom(recording):
    """In the Timeline view, once it has followed all calls."""
    with Explorer(recording) as explorer:
        explorer.finish("7")
        return explorer.cost(max(explorer.finish(key) for key in ZOOMS))


def every_view(recording):
    """The time is that of the slowest view, until it has counted all that it shows."""
    with Explorer(recording) as explorer:
        return explorer.cost(max(explorer.finish(key) for key in "1234567"))
