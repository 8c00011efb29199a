"""Programs whose stacks would fill any memory, and machines that have little."""
import collections
import os
import resource
import signal
import subprocess
import time

from tests.support import jit_files, recordings
from tests.support.commands import CommandTest
from tests.support.recordings import PTVIEW, TIMEOUT_SECONDS, ptview, ptview_json

QUIET = {"time_slice": 2000000, "psb_period": 16384, "details": False, "streams": False}
FIB_28_CALLS = 1028457


def shape(name, size, **options):
    return recordings.record(recordings.build("shapes.c"), [name, size], **{**QUIET, **options})


def stacks_in(text):
    """Without the inlined frames of work()."""
    stacks = collections.Counter()
    for line in text.splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[tuple(stack.removesuffix(";work").split(";"))] += int(weight)
    return stacks


def own_weights(stacks):
    weights = collections.Counter()
    for stack, weight in stacks.items():
        weights[stack[-1] if stack else None] += weight
    return weights


def total_of(recording):
    return sum(thread.instructions for thread in recording.threads)


def from_main(stacks):
    return {stack[stack.index("main"):]: weight for stack, weight in stacks.items() if "fib" in stack}


class ShapeTest(CommandTest):
    def test_merged_call_sites_keep_every_stack_by_name(self):
        recording = shape("fib", 28)
        runs = [ptview("export", "--format=folded", f"-j{threads}", recording.data) for threads in (1, 3)]
        self.assertEqual(runs[0].stdout, runs[1].stdout)
        self.assertIn("call sites were merged; totals are exact: 1", runs[0].stderr)
        stacks = stacks_in(runs[0].stdout)
        self.assertEqual(from_main(stacks), from_main(recording.stacks()))
        self.assertEqual(sum(stacks.values()), total_of(recording))
        self.assertIn("fib  (call sites merged)", ptview("contexts", recording.data).stdout)

    def test_merged_call_sites_keep_every_call(self):
        rows = ptview_json("calls", shape("fib", 28).data)
        self.assertEqual([row["calls"] for row in rows if row["function"] == "fib"], [FIB_28_CALLS])

    def test_small_recursion_is_left_alone(self):
        run = ptview("contexts", shape("fib", 15).data)
        self.assertNotIn("merged", run.stdout + run.stderr)

    def test_too_many_stacks_keep_their_functions(self):
        recording = shape("maze", 19)
        run = ptview("contexts", "--bottom-up", "--depth=1", recording.data)
        self.assertIn("cut short at [folded]; totals are exact: 1", run.stderr)
        self.assertIn(f"instructions: {total_of(recording):,}", run.stdout)
        own = {line.split()[4]: int(line.split()[2].replace(",", "")) for line in run.stdout.splitlines()
               if line.split()[-1] in ("left", "right", "[folded]")}
        self.assertLess(own["[folded]"], 100)  # only PLT stubs
        # The two do the same work, but only `left` is called from main.
        self.assertGreater(own["right"], total_of(recording) * 0.35)
        self.assertIn(own["left"] - own["right"], range(1, 20))

    def test_deep_stacks_are_folded(self):
        recording = shape("deep", 2500)
        run = ptview("export", "--format=folded", recording.data)
        self.assertIn("over 2000 frames deep", run.stderr)
        stacks = stacks_in(run.stdout)
        deepest = max(stacks, key=len)
        self.assertEqual(deepest[-4:], ("descend", "[folded]", "descend", "bottom"))
        self.assertLess(len(deepest), 2010)
        self.assertEqual(sum(stacks.values()), total_of(recording))
        self.assertEqual(own_weights(stacks)["descend"], own_weights(recording.stacks())["descend"])

    def test_many_threads_at_once(self):
        one, many = (shape("threads", 1, processes=count, time_slice=50000) for count in (1, 270))
        expected = stacks_in(ptview("export", "--format=folded", one.data).stdout)
        stacks = stacks_in(ptview("export", "--format=folded", many.data).stdout)
        self.assertEqual(stacks, {stack: 270 * weight for stack, weight in expected.items()})

        calls = [{row["function"]: row["calls"] for row in ptview_json("calls", recording.data)}
                 for recording in (one, many)]
        self.assertEqual(calls[1], {function: 270 * count for function, count in calls[0].items()})

    def stacks_of_many_threads(self, recording, *options):
        """They must be the same at any -j, and for few threads at a time, which are not summed first."""
        def folded(*more):
            return ptview("export", "--format=folded", *options, *more, recording.data).stdout

        whole = folded("-j1")
        self.assertEqual(folded("-j3"), whole)
        tids = [str(thread.tid) for thread in recording.threads]
        apart = collections.Counter()
        for first in range(0, len(tids), 16):
            apart += stacks_in(folded("--tid", ",".join(tids[first:first + 16])))
        self.assertEqual(stacks_in(whole), apart)
        return apart

    def test_many_threads_under_a_pattern(self):
        recording = shape("threads", 300)
        everything = stacks_in(ptview("export", "--format=folded", recording.data).stdout)
        stacks = self.stacks_of_many_threads(recording, "--context=small_job")
        self.assertEqual(stacks, {stack: everything[stack] for stack in everything if "small_job" in stack})

        rows = ptview_json("threads", "--context=small_job", recording.data)
        self.assertEqual((len(rows), sum(row["instructions"] for row in rows)), (300, stacks.total()))

    def test_many_threads_by_time(self):
        recording = shape("threads", 300)
        # Inlined frames get rounded shares of a block's time, which may differ once threads are summed.
        stacks = self.stacks_of_many_threads(recording, "--measure=on-cpu", "--hide=@inlined")
        running = sum(row["running_ns"] for row in ptview_json("threads", recording.data))
        self.assertEqual(stacks.total(), running)

    def test_many_threads_one_after_another(self):
        recording = shape("threads", 300)
        self.assertEqual(self.stacks_of_many_threads(recording).total(), total_of(recording))

        calls = {row["function"]: row["calls"] for row in ptview_json("calls", recording.data)}
        self.assertEqual(calls["small_job"], 300)

    def test_many_files_of_generated_code(self):
        for count, is_gathered in ((300, False), (20100, True)):
            run = ptview("export", "--format=folded", jit_files.write(self.new_folder(), count))
            self.assertEqual(stacks_in(run.stdout),
                             {(f"jitted_{number}",): jit_files.INSTRUCTIONS for number in range(count)})
            self.assertEqual(f"because there are over 20000: {count:,}" in run.stderr, is_gathered)


class LimitTest(CommandTest):
    def limited(self, megabytes, *arguments, **options):
        if PTVIEW.parent.name in ("sanitize", "thread"):
            self.skipTest("a sanitizer needs unlimited address space")

        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
        return ptview(*arguments, preexec_fn=limit, **options)

    def test_a_small_trace_fits_a_gigabyte_with_any_number_of_threads(self):
        trace = recordings.named("per-cpu", psb_period=256).data
        for command in ("threads", "contexts", "calls"):
            self.assertEqual(self.limited(1000, command, "-j1024", trace).stdout,
                             ptview(command, trace).stdout)

    def test_running_out_of_memory_is_one_line(self):
        folder = self.new_folder()
        run = self.limited(330, "export", "--format=folded", "-o", folder / "stacks", shape("maze", 19).data,
                           status=1)
        self.assertRegex(run.stderr, r"\Aptview: out of memory;.*\n\Z")
        self.assertEqual(os.listdir(folder), [])

    def test_a_killed_export_leaves_nothing(self):
        folder = self.new_folder()
        command = [PTVIEW, "export", "--format=folded", "-o", folder / "stacks", shape("maze", 19).data]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not self.writes_in(process, folder):
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.002)
            process.kill()
        self.assertEqual((process.returncode, os.listdir(folder)), (-signal.SIGKILL, []))

    @staticmethod
    def writes_in(process, folder):
        descriptors = f"/proc/{process.pid}/fd"
        try:
            return any(os.readlink(f"{descriptors}/{name}").startswith(f"{folder.resolve()}/")
                       for name in os.listdir(descriptors))
        except FileNotFoundError:
            return False
