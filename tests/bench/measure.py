"""Times new processes, and watches their anonymous memory, which leaves out mapped files."""
import collections
import re
import subprocess
import tempfile
import threading
import time
from pathlib import Path

Cost = collections.namedtuple("Cost", "seconds megabytes output")
POLL_SECONDS = 0.005
ENOUGH_SECONDS = 4


def warm(path):
    with open(path, "rb", buffering=0) as file:
        while file.read(1 << 24):
            pass


class MemoryWatch(threading.Thread):
    def __init__(self, pid):
        super().__init__(daemon=True)
        self.status, self.megabytes = Path(f"/proc/{pid}/status"), 0
        self.start()

    def run(self):
        try:
            while match := re.search(r"RssAnon:\s+(\d+)", self.status.read_text()):
                self.megabytes = max(self.megabytes, int(match[1]) * 1024 / 1e6)
                time.sleep(POLL_SECONDS)
        except OSError:
            pass  # the process has ended


def run_once(command, folder=None):
    """The output goes to a file: through a pipe, a large one would wait for Python to read it."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], cwd=folder, stdout=output,
                                   stderr=subprocess.PIPE)
        watch = MemoryWatch(process.pid)
        errors = process.communicate()[1]
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise RuntimeError(f"{command[0]} exited with {process.returncode}:\n{errors.decode()}")

        output.seek(0)
        return Cost(seconds, watch.megabytes, output.read().decode())


def best_of(measure, runs):
    """The fastest of several Costs, with the highest peak. Slow work is repeated less."""
    costs = [measure()]
    while len(costs) < runs and sum(cost.seconds for cost in costs) < ENOUGH_SECONDS * runs:
        costs.append(measure())
    return min(costs)._replace(megabytes=max(cost.megabytes for cost in costs))
