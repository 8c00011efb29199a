"""Files that the real perf wrote, in each of its forms, against what `perf script` reads in them."""
import collections
import ctypes
import errno
import os
import struct
import subprocess

from tests.support import recordings
from tests.support.commands import CommandTest, folded
from tests.support.recordings import ptview, ptview_json


def perf(*arguments, **options):
    return subprocess.run(["perf", *map(str, arguments)], capture_output=True, **options)


def refusal():
    """Why the kernel will not let this process sample itself, or None."""
    perf_event_open, software, cpu_clock, user_mode_only = 298, 1, 0, 0b1100000
    attributes = struct.pack("<IIQ24xQ16x", software, 64, cpu_clock, user_mode_only)
    libc = ctypes.CDLL(None, use_errno=True)
    event = libc.syscall(perf_event_open, attributes, 0, -1, -1, ctypes.c_ulong(0))
    if event >= 0:
        os.close(event)
        return None

    # Sandboxes forbid the call with any of these.
    number = ctypes.get_errno()
    return os.strerror(number) if number in (errno.EACCES, errno.EPERM, errno.ENOSYS, errno.ENODEV) else None


class PerfFormsTest(CommandTest):
    def setUp(self):
        if reason := refusal():
            self.skipTest(f"perf may not open events: {reason}")
        self.program = recordings.build("workers.c", flags=(*recordings.PLAIN, "-fno-omit-frame-pointer"))
        self.data = self.new_folder() / "perf.data"

    def record(self, *options, events="cpu-clock:u", to=None):
        run = perf("record", "-q", "--no-buildid-cache", "--no-bpf-event", "-F", 5000, "-e", events, *options,
                   "-o", to or self.data, "--", self.program, 60000)
        self.assertEqual(run.returncode, 0, run.stderr.decode())
        return run.stdout

    def script(self, *options):
        return perf("script", "-i", self.data, *options, check=True, text=True).stdout

    def assert_reads_like_perf(self, trace):
        samples = collections.Counter(int(tid) for tid in self.script("-F", "tid", "-G").split())
        self.assertTrue(samples)
        self.assertEqual({row["tid"]: row["samples"] for row in ptview_json("threads", trace)}, samples)
        self.assertEqual(ptview("info", trace).stderr, "")

    def test_compressed(self):
        self.record("-z", "-g", "-m", "16")
        self.assert_reads_like_perf(self.data)

    def test_directory(self):
        self.record("--threads")
        self.assert_reads_like_perf(self.data)

    def test_compressed_directory(self):
        self.record("--threads", "-z")
        self.assert_reads_like_perf(self.data / "data")

    def test_group_with_registers_and_stack(self):
        self.record("--call-graph", "dwarf,64", "--sample-cpu", events="{cpu-clock,task-clock}:u")
        self.assert_reads_like_perf(self.data)

    def test_pipe_saved_and_on_standard_input(self):
        stream = self.record("-g", to="-")
        self.data.write_bytes(stream)
        self.assert_reads_like_perf(self.data)
        piped = ptview("threads", "-", "--json", input=stream, text=False).stdout.decode()
        self.assertEqual(piped, ptview("threads", self.data, "--json").stdout)

    def test_switch_records(self):
        self.record("--switch-events", "--sample-cpu")
        arrivals = self.script("--show-switch-events", "-F", "tid").count("SWITCH IN")
        executions = ptview_json("executions", self.data, "--all")
        self.assertEqual(sum(row["start"] == "recorded" for row in executions), arrivals)

    def test_default_columns_give_the_same_profile(self):
        self.record()
        text = self.data.with_name("script.txt")
        text.write_text(self.script("--show-mmap-events", "--show-task-events"))
        self.assert_reads_like_perf(text)
        self.assertEqual(folded(text), folded(self.data))
