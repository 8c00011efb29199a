"""What the tests of `ptview record` share."""
import json
import os
import signal
import subprocess
import time
from pathlib import Path

from tests.support import recordings
from tests.support.commands import CommandTest
from tests.support.recordings import PTVIEW, ptview

PROGRAMS = Path(__file__).parent / "programs"
SOFTWARE = ("record", "--engine=software")
PATIENCE_SECONDS = 60


def program(name):
    return recordings.build(PROGRAMS / name, flags=(*recordings.PLAIN, "-D_GNU_SOURCE"))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("waited in vain")
        time.sleep(0.005)


def process_state(pid):
    """The letter that ps shows, or None for a process that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return None


def child_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children")
    wait_until(children.read_text)
    return int(children.read_text().split()[0])


class RecordTest(CommandTest):
    """Each test runs in a folder of its own, which is its home too, so ~/.debug starts empty."""

    def setUp(self):
        self.folder = self.new_folder().resolve()
        self.trace = self.folder / "trace.data"
        self.environment = {**os.environ, "HOME": str(self.folder)}

    def ptview(self, *arguments, **options):
        return ptview(*arguments, **{"cwd": self.folder, "env": self.environment, **options})

    def record(self, *arguments, **options):
        return self.ptview(*SOFTWARE, *arguments, **options)

    def start(self, *arguments):
        """Starts a recording in a process group of its own, which ends with the test."""
        process = subprocess.Popen([PTVIEW, *SOFTWARE, *map(str, arguments)], cwd=self.folder, text=True,
                                   env=self.environment, process_group=0, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.enterContext(process)
        self.addCleanup(self.end_group, process)
        return process

    @staticmethod
    def end_group(process):
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)

    def start_ticking(self, *options):
        """Records `ticks`, and returns once that is under way."""
        (self.folder / "keep-going").touch()
        process = self.start(*options, program("ticks.c"), 0)
        wait_until(lambda: self.ticks() > 100000)
        return process

    def stop_ticking(self, process):
        """Requires the program to end as it should, and returns what ptview printed."""
        (self.folder / "keep-going").unlink()
        output, messages = process.communicate(timeout=PATIENCE_SECONDS)
        self.assertEqual(output, "done\n")
        return messages

    def ticks(self):
        count = self.folder / "count"
        return int.from_bytes(count.read_bytes(), "little") if count.exists() else 0

    def ask(self, command, *options):
        """The rows that a subcommand gives for trace.data."""
        return json.loads(self.ptview(command, self.trace, "--json", *options).stdout)

    def gaps(self):
        return sum(thread["gaps"] for thread in self.ask("threads"))

    def call_counts(self):
        return {row["function"]: row["calls"] for row in self.ask("calls")}

    def instructions(self, *options):
        return [row for row in self.ask("dump", "--instructions", *options) if "instruction" in row]

    def last_functions(self, count):
        return [row["function"] for row in self.instructions(f"--last={count + 10}")][-count:]
