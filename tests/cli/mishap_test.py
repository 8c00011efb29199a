"""Output that cannot be written, files that change while open, and slow work on a terminal."""
import os
import pty
import select
import shutil
import signal
import subprocess

from tests.support import recordings
from tests.support.commands import CommandTest
from tests.support.recordings import PTVIEW, TIMEOUT_SECONDS, ptview

PRINTING = ["info", "threads", "executions --json", "contexts", "dump --instructions",
            "export --format folded"]
ERASE_LINE = b"\r\x1b[K"


class OutputTest(CommandTest):
    def assert_cannot_write(self, output, cause):
        for command in PRINTING:
            run = subprocess.run([PTVIEW, *command.split(), recordings.named("per-cpu").data], stdout=output,
                                 stderr=subprocess.PIPE, text=True, timeout=TIMEOUT_SECONDS)
            self.assertEqual((run.returncode, run.stderr.splitlines()[-1]),
                             (1, f"ptview: cannot write standard output: {cause}"), command)

    def test_full_disk(self):
        with open("/dev/full", "w") as full:
            self.assert_cannot_write(full, "No space left on device")

    def test_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "w") as pipe:
            for command in PRINTING:
                run = subprocess.run([PTVIEW, *command.split(), recordings.named("per-cpu").data],
                                     stdout=pipe, stderr=subprocess.PIPE, text=True, timeout=TIMEOUT_SECONDS)
                self.assertEqual(run.returncode, 1, command)
                self.assertNotRegex(run.stderr, "(?m)^ptview: (?!warning)", command)

    def test_a_trace_that_shrinks(self):
        trace = shutil.copy(recordings.named("per-cpu", psb_period=256).data, self.new_folder())
        with subprocess.Popen([PTVIEW, "dump", trace, "--instructions", "-j", "1"], stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True) as process:
            process.stdout.readline()  # it goes on only as fast as this pipe is read
            os.truncate(trace, 0)
            message = process.communicate(timeout=TIMEOUT_SECONDS)[1]
        self.assertEqual(process.returncode, 1)
        self.assertRegex(message, r"\Aptview: .*perf.data or one of its binaries shrank.*\n\Z")


class ProgressTest(CommandTest):
    def start_waiting(self):
        """Runs `threads` on a terminal, until it shows that it is waiting for its input."""
        self.terminal, other_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        process = self.enterContext(subprocess.Popen(
            [PTVIEW, "threads", "-"], stdin=subprocess.PIPE, stdout=other_end, stderr=other_end,
            env={**os.environ, "TERM": "xterm"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)))
        os.close(other_end)
        self.assertIn(b"ptview: opening", self.read())
        return process

    def read(self):
        self.assertTrue(select.select([self.terminal], [], [], TIMEOUT_SECONDS)[0])
        try:
            return os.read(self.terminal, 65536)
        except OSError:  # the other end is closed
            return b""

    def test_the_meter_is_gone_before_the_output(self):
        trace = recordings.named("per-cpu").data
        process = self.start_waiting()
        process.communicate(trace.read_bytes())
        shown = b"".join(iter(self.read, b"")).rsplit(ERASE_LINE, 1)[1]
        self.assertEqual(shown.decode().replace("\r\n", "\n"), ptview("threads", trace).stdout)

    def test_an_interrupt_erases_the_meter(self):
        process = self.start_waiting()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), -signal.SIGINT)
        self.assertIn(ERASE_LINE, b"".join(iter(self.read, b"")))
