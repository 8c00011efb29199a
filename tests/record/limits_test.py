"""How a recording ends and what it keeps: --last, --max-size, --trigger, SIGUSR2, and mishaps."""
import os
import resource
import signal

from tests.record.support import PATIENCE_SECONDS, RecordTest, child_of, program, wait_until
from tests.support import recordings

MEGABYTE = 1 << 20


class KeepingTest(RecordTest):
    def test_last_keeps_the_end(self):
        run = self.record("--last=1M", program("ticks.c"), 1000000)
        self.assertIn("recorded the end of 1 thread", run.stderr)
        self.assertTrue(MEGABYTE / 8 < self.trace.stat().st_size < MEGABYTE * 1.1, self.trace.stat().st_size)

        calls = self.call_counts()
        self.assertEqual((calls.get("first"), calls["last"], self.gaps()), (None, 1, 0))
        self.assertIn("--last", self.ptview("info").stdout)

    def test_last_keeps_all_of_a_short_run(self):
        self.record("--last=64M", program("ticks.c"), 100000)
        calls = self.call_counts()
        self.assertEqual((calls["first"], calls["tick"], calls["last"]), (1, 100000, 1))

    def test_max_size_keeps_the_start_a_gap_and_the_end(self):
        run = self.record("--max-size=2M", program("ticks.c"), 1000000)
        self.assertIn("the start, a gap and the end", run.stderr)
        self.assertTrue(MEGABYTE < self.trace.stat().st_size <= 2 * MEGABYTE, self.trace.stat().st_size)

        calls = self.call_counts()
        self.assertEqual((calls["first"], calls["last"], self.gaps()), (1, 1, 1))
        self.assertIn("--max-size", self.ptview("threads").stderr)

    def test_max_size_holds_over_many_processes(self):
        ticks = program("ticks.c")
        script = f"for i in 1 2 3 4; do {ticks} 200000; done; {ticks} 1 crash"
        self.record("--max-size=1M", "sh", "-c", script, status=128 + signal.SIGSEGV)
        self.assertLessEqual(self.trace.stat().st_size, MEGABYTE)
        self.assertIn("crash", self.call_counts())

    def test_a_trigger_ends_the_recording_and_not_the_program(self):
        run = self.record("--trigger=last", program("ticks.c"), 1000)
        self.assertEqual(run.stdout, "done\n")
        self.assertIn("until the trigger", run.stderr)

        calls = self.call_counts()
        self.assertEqual((calls["tick"], calls.get("puts")), (1000, None))
        self.assertIn(self.last_functions(1)[0], ("main", "last"))

    def test_a_trigger_may_be_in_a_library_or_have_a_cpp_name(self):
        self.assertIn("until the trigger", self.record("--trigger=puts", program("ticks.c"), 1).stderr)
        cpp = recordings.build("exceptions.cc", compiler="g++")
        self.assertIn("until the trigger", self.record("--trigger=recover", cpp).stderr)

    def test_a_trigger_that_never_fires_is_reported(self):
        self.assertIn("crash was not called", self.record("--trigger=crash", program("ticks.c"), 1).stderr)
        self.assertIn("no binary that ran has a function tock",
                      self.record("--trigger=tock", program("ticks.c"), 1).stderr)

    def test_sigusr2_completes_the_file_while_the_program_runs_on(self):
        process = self.start_ticking("--last=1M")
        process.send_signal(signal.SIGUSR2)
        self.assertIn("until SIGUSR2", process.stderr.readline())
        self.assertGreater(self.call_counts()["tick"], 1000)

        self.stop_ticking(process)
        self.assertEqual(process.returncode, 0)


class MishapTest(RecordTest):
    def test_after_a_crash_the_trace_ends_at_the_faulting_instruction(self):
        self.record(program("ticks.c"), 10, "crash", status=128 + signal.SIGSEGV)
        # The store to `sink` and the load of the pointer have run.
        self.assertEqual(self.last_functions(3), ["main", "crash", "crash"])

    def test_after_kill_9_the_trace_has_every_call(self):
        process = self.start_ticking()
        os.kill(child_of(process.pid), signal.SIGKILL)
        self.assertEqual(process.wait(PATIENCE_SECONDS), 128 + signal.SIGKILL)
        self.assertAlmostEqual(self.call_counts()["tick"], self.ticks(), delta=1)
        self.assertEqual(self.gaps(), 0)

    def test_if_the_recorder_is_killed_the_program_runs_on_and_the_file_opens(self):
        process = self.start_ticking()
        wait_until(lambda: self.trace.stat().st_size > MEGABYTE)
        process.kill()
        ticks = self.ticks()
        wait_until(lambda: self.ticks() > ticks + 1000000)
        self.stop_ticking(process)

        self.assertIn("cut short", self.ptview("threads").stderr)
        self.assertGreater(self.call_counts()["tick"], 1000)

    def test_the_trace_of_a_sleeping_program_is_in_the_file_already(self):
        self.start("cat")
        wait_until(lambda: "read" in self.ptview("dump", self.trace, "--instructions", "--last=1",
                                                 status=None).stdout)
        self.assertEqual(self.gaps(), 0)

    def test_if_writing_fails_the_program_runs_on_and_the_file_opens(self):
        process = self.start_ticking()
        room = self.trace.stat().st_size + MEGABYTE
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        self.assertIn("cannot write trace.data: File too large", process.stderr.readline())
        self.stop_ticking(process)

        self.assertEqual(process.returncode, 125)
        self.assertGreater(self.call_counts()["tick"], 1000)
        self.assertEqual(self.gaps(), 0)
