"""perf and the test program's own arithmetic judge the recorder, so it cannot share a mistake with ptview."""
import collections
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from tests.support import perf, recordings, scenarios, sequences


class PerfDecodesTheSameInstructions(unittest.TestCase):
    def check(self, recording, expected_error=None):
        addresses, errors = perf.decode(recording)
        self.assertEqual([error for error in errors if not expected_error or expected_error not in error], [])
        self.assertEqual(sorted(addresses), sorted(thread.tid for thread in recording.threads))
        for thread in recording.threads:
            self.assertEqual(len(addresses[thread.tid]), thread.instructions)
            sequences.assert_same(addresses[thread.tid], recording.addresses(thread.tid), recording.data)

    def test_per_cpu(self):
        self.check(recordings.named("per-cpu"))

    def test_system_wide(self):
        self.check(recordings.named("system-wide"))

    def test_per_thread(self):
        self.check(recordings.named("per-thread"))

    def test_task_bound_with_cpu_wide_switches(self):
        self.check(recordings.named("static", switches="cpu-wide"))

    def test_many_switches_in_a_block(self):
        self.check(recordings.named("static", time_slice=200, cpus=2, psb_period=100000))

    def test_many_blocks_in_an_execution(self):
        self.check(recordings.named("static", psb_period=16, aux_size=300))

    def test_no_return_compression(self):
        self.check(recordings.named("static", no_return_compression=True))

    def test_no_timing(self):
        self.check(recordings.named("static-per-thread", timing="none"))

    def test_cycle_timing(self):
        self.check(recordings.named("static", timing="cyc"))

    def test_tsc_alone(self):
        """perf misses the start of the first thread, whose TSC is older than the program's mapping."""
        recording = recordings.named("static-per-thread", timing="tsc")
        addresses, _ = perf.decode(recording)
        for tid in (4001, 4002, 4003):
            sequences.assert_same(addresses[tid], recording.addresses(tid), recording.data)

    def test_long_tnt(self):
        self.check(recordings.named("static", long_tnt=True))

    def test_deferred_tips(self):
        self.check(recordings.named("static", deferred_tips=True))

    def test_interrupts(self):
        self.check(recordings.named("static", interrupt_period=50))

    def test_packets_that_straddle_records(self):
        """perf cannot join a packet's halves, but it judges the same bytes when they are cut elsewhere."""
        whole, cut = (recordings.named("static", aux_size=40, straddle=choice) for choice in (False, True))
        self.check(whole)
        self.assertNotEqual(perf.decode(cut)[1], [])
        for name in ("stream-0.pt", "stream-1.pt", "stream-2.pt"):
            self.assertEqual((cut.folder / name).read_bytes(), (whole.folder / name).read_bytes())

    def test_overlapping_snapshots(self):
        self.check(recordings.named("static", snapshot_size=1500, aux_size=500, psb_period=200))

    def test_overflows(self):
        recording = recordings.named("static", overflow_period=2000)
        self.assertGreater(min(thread.lost for thread in recording.threads), 0)
        self.check(recording, "Overflow packet")

    def test_signals(self):
        self.check(scenarios.signals())

    def test_fork_and_exec(self):
        self.check(scenarios.fork_and_exec())

    def test_libraries_at_one_address(self):
        recording = scenarios.dlopen()
        records = perf.script(recording, "--no-itrace", "--show-mmap-events", "-F", "pid")
        first, second = [re.search(r"\[0x\w+", line)[0] for line in records if line.endswith("/library")]
        self.assertEqual(first, second)
        self.check(recording)

    def test_replays(self):
        self.check(recordings.named("static", replays=2))

    def test_returns_that_match_no_call(self):
        self.check(scenarios.longjmp())
        self.check(scenarios.coroutines())
        self.check(scenarios.jumps("-mindirect-branch=thunk"))


class RunsRepeatExactly(unittest.TestCase):
    def packets(self, depth, *files):
        """The trace of a run of the first file on the others, all in a folder of that depth."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()), *["deeper, and deeper"] * depth)
        for name in "run", "recording":
            (folder / name).mkdir(parents=True)
        program, *arguments = (Path(shutil.copy(file, folder)) for file in files)

        recordings.emulate_copy(program, arguments, folder / "run")
        recordings.encode(folder / "run", folder / "recording", streams=True)
        return [path.read_bytes() for path in sorted(folder.glob("recording/stream-*.pt"))]

    def check(self, *files):
        first, second = (self.packets(depth, *files) for depth in (0, 7))
        self.assertTrue(any(first))
        self.assertTrue(first == second)

    def test_threads_of_a_static_program(self):
        self.check(recordings.build("workers.c", flags=recordings.STATIC))

    def test_processes_that_start_threads(self):
        self.check(recordings.build("processes.c"), recordings.build("workers.c"))

    def test_a_loaded_library(self):
        self.check(recordings.build("loader.c"), scenarios.libraries()[0])

    def test_timer_signals(self):
        self.check(recordings.build("signals.c"))
        self.assertEqual(scenarios.signals().calls["on_tick"], 10)


class Samples(unittest.TestCase):
    def test_perf_counts_the_same_samples(self):
        for name in ("lbr", "hybrid", "callchain"):
            recording = recordings.named(name)
            counts = collections.Counter(int(line) for line in perf.script(recording, "-F", "tid"))
            self.assertEqual(counts, {thread.tid: thread.samples for thread in recording.threads})

    def test_perf_names_the_same_call_chains(self):
        recording = recordings.named("callchain")
        own = {name for stack in recording.stacks() for name in stack}
        stacks = collections.Counter()
        for sample in "\n".join(perf.script(recording, "--no-inline", "-F", "ip,sym")).strip().split("\n\n"):
            names = [line.split()[1] for line in reversed(sample.strip().splitlines())]
            if "worker" in names:
                stacks[tuple(name for name in names if name in own)] += 1
        truth = recording.stacks(weight="sampled")
        self.assertEqual(stacks, {stack: count for stack, count in truth.items() if "worker" in stack})

    def test_branches_follow_the_instructions(self):
        recording = recordings.named("lbr")
        addresses = recording.addresses(4001)
        steps = set(zip(addresses, addresses[1:]))
        samples = perf.script(recording, "--tid", "4001", "-F", "brstack")
        branches = [(int(source, 16), int(target, 16))
                    for source, target in re.findall(r"(0x\w+)/(0x\w+)", "".join(samples))]
        self.assertEqual(len(branches), 32 * recording.threads[1].samples)
        self.assertLessEqual(set(branches), steps)


class Truth(unittest.TestCase):
    def test_calls_are_those_of_the_source(self):
        calls = recordings.named("static").calls
        self.assertEqual([calls[name] for name in ("main", "worker", "run_round", "on_odd", "review", "mix")],
                         [1, 3, 600, 300, 12, 2412])

    def test_stacks_are_those_of_the_source(self):
        calls = recordings.named("per-thread").stacks(tid=4001, weight="calls")
        self.assertEqual(calls["worker", "run_round", "review", "fib", "fib"], 8)
        self.assertEqual(calls["worker", "run_round", "mix"], 800)

    def test_each_thread_has_one_stack(self):
        recording = recordings.named("system-wide")
        roots = [context.tid for context in recording.contexts if context.entry == "root"]
        self.assertEqual(sorted(roots), [thread.tid for thread in recording.threads])

    def test_a_sleep_is_time_off_the_cpu(self):
        recording = recordings.named("static", time_slice=1000000, cpus=4)
        for call in recording.invocations("review"):
            self.assertGreater(call.duration_ns, 20000)
        self.assertEqual([thread.executions for thread in recording.threads[1:]], [5, 5, 5])

    def test_threads_migrate_and_never_share_a_cpu(self):
        executions = recordings.named("per-cpu").executions
        self.assertGreater(len({row.cpu for row in executions if row.tid == 4000}), 1)
        for key in ("cpu", "tid"):
            ends = {}
            for row in executions:
                self.assertLess(ends.get(getattr(row, key), 0), row.start_ns)
                ends[getattr(row, key)] = row.end_ns

    def test_the_demo_has_rare_slow_requests(self):
        durations = sorted(call.duration_ns for call in recordings.demo().invocations("handle_request"))
        self.assertEqual(len(durations), 3000)
        self.assertEqual(sum(duration > 15000 for duration in durations), 30)

    def test_a_crash_ends_before_the_faulting_instruction(self):
        recording = recordings.demo(crash=True)
        last = perf.script(recording, "--tid", "4000", "--itrace=be", "-F", "ip,sym,flags")[-1]
        self.assertRegex(last, r"tr end .* report$")
        self.assertEqual((recording.calls["report"], len(recording.invocations("report"))), (3, 2))
