"""Times are the real ones, less the recorder's own pauses, and time off the CPU is told apart."""
import itertools
import signal
import subprocess
import time

from tests.record.support import SOFTWARE, RecordTest, program
from tests.support import recordings
from tests.support.commands import parse_folded
from tests.support.recordings import PTVIEW

MILLISECOND = 10**6


class TimesTest(RecordTest):
    def record_without_switches(self, command):
        return subprocess.run([program("without_perf_events.c"), PTVIEW, *SOFTWARE, command], cwd=self.folder,
                              env=self.environment, capture_output=True, text=True, check=True)

    def assert_naps_and_crunches(self, output):
        before, after = map(int, output.split())
        [nap] = self.ask("calls", "--function=nap")
        self.assertTrue(before - MILLISECOND < nap["start_ns"] < after - 48 * MILLISECOND, nap)
        self.assertTrue(49 * MILLISECOND < nap["duration_ns"] < after - before + MILLISECOND, nap)
        self.assertTrue(45 * MILLISECOND < nap["off_cpu_ns"] <= nap["duration_ns"], nap)

        # Each has 40 ms of one CPU, so at least one of the two was preempted for long.
        crunches = self.ask("calls", "--function=crunch")
        self.assertEqual(len(crunches), 2)
        self.assertGreater(max(call["off_cpu_ns"] for call in crunches), 10 * MILLISECOND)
        for call in crunches:
            self.assertGreater(call["duration_ns"] - call["off_cpu_ns"], 30 * MILLISECOND)

    def test_sleep_and_preemption_are_off_the_cpu(self):
        self.assert_naps_and_crunches(self.record(program("naps.c")).stdout)

    def test_the_same_where_the_kernel_reports_no_switches(self):
        self.assert_naps_and_crunches(self.record_without_switches(program("naps.c")).stdout)
        self.assertEqual({row["cpu"] for row in self.ask("executions")}, {None})
        self.assertIn("estimated", self.ptview("info").stdout)

    def test_the_weights_sum_to_the_running_times(self):
        self.record(program("naps.c"))
        folded = self.ptview("export", "--format=folded", "--measure=on-cpu").stdout
        running = sum(thread["running_ns"] for thread in self.ask("threads"))
        self.assertEqual(sum(parse_folded(folded).values()), running)

    def test_waiting_for_the_recorder_makes_no_call_slow(self):
        process = self.start_ticking()
        process.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        (self.folder / "keep-going").rename(self.folder / "stop")
        process.send_signal(signal.SIGCONT)
        process.communicate()

        [main] = self.ask("calls", "--function=main")
        executions = self.ask("executions")
        wall = executions[-1]["end_ns"] - executions[0]["start_ns"]
        self.assertLess(main["duration_ns"], wall - 1000 * MILLISECOND)
        folded = self.ptview("export", "--format=folded", "--measure=elapsed").stdout
        self.assertLess(sum(parse_folded(folded).values()), wall - 1000 * MILLISECOND)
        self.assertLessEqual(main["off_cpu_ns"], main["duration_ns"])

        # The program never blocks, so its longest wait is no wait of its own.
        pairs = itertools.pairwise(self.ask("executions", "--waits"))
        before, after = max(pairs, key=lambda pair: pair[1]["start_ns"] - pair[0]["end_ns"])
        self.assertEqual((before["blocked_ns"], before["blocked_in"]), (None, "[recorder]"))
        seconds, nanoseconds = divmod((before["end_ns"] + after["start_ns"]) // 2, 10**9)
        [thread] = self.ask("stacks", f"--at={seconds}.{nanoseconds:09}")
        self.assertEqual(thread["state"], "paused")

    def assert_finds_the_holder_of_the_lock(self):
        waits = [row for row in self.ask("executions", "--waits", "--hide=@system")
                 if (row["blocked_in"] or "").startswith("futex in look_up")]
        wait = next(row for row in waits if row["blocked_ns"] > 20 * MILLISECOND)

        seconds, nanoseconds = divmod(wait["end_ns"] + wait["blocked_ns"] // 2, 10**9)
        waker = self.ask("stacks", f"--waiter={wait['tid']}", f"--at={seconds}.{nanoseconds:09}",
                         "--hide=@system")[0]
        self.assertEqual((waker["comm"], waker["wake_stack"]), ("flusher", ["flusher", "flush_cache"]))

    def test_a_wait_leads_to_the_holder_of_the_lock(self):
        self.record(recordings.build("contention.c"))
        self.assert_finds_the_holder_of_the_lock()

        self.record_without_switches(recordings.build("contention.c"))
        self.assert_finds_the_holder_of_the_lock()

    def test_the_clock_at_calls_times_even_the_shortest(self):
        self.record("--clock=calls", program("ticks.c"), 1000)
        self.assertGreater(min(call["duration_ns"] for call in self.ask("calls", "--function=tick")), 0)
        self.assertIn("at every call and return", self.ptview("calls").stdout)

    def test_ptview_states_the_step_and_the_slowdown(self):
        self.record(program("ticks.c"), 1000)
        for command in ("info", "calls"):
            self.assertRegex(self.ptview(command).stdout, r"about every 1.00 us(?s:.*)slower than native")
