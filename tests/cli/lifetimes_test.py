"""Snapshots, forks, execs and crashes: what came before the trace, and how it ends."""
import signal

from tests.support import recordings, scenarios, truth
from tests.support.commands import folded
from tests.support.recordings import ptview, ptview_json


class Snapshots(truth.TestCase):
    def test_no_call_is_timed_across_a_hole(self):
        program = recordings.build("workers.c", flags=recordings.STATIC)
        holes = 0
        for seed in 1, 2, 3:
            recording = recordings.record(program, snapshot_size=1500, aux_size=1 << 24, psb_period=200,
                                          time_slice=1500, seed=seed)
            holes += "not captured" in ptview("threads", recording.data).stderr
            true_sizes = {call.instructions for call in recording.invocations("run_round")}
            calls = ptview_json("calls", recording.data, "--function", "run_round")
            self.assertLessEqual({call["instructions"] for call in calls if call["whole"]}, true_sizes)
        self.assertGreater(holes, 0)

    def test_time_that_was_not_captured_goes_to_no_function(self):
        program = recordings.build("workers.c", flags=recordings.STATIC)
        recording = recordings.record(program, snapshot_size=1500, aux_size=1 << 24, psb_period=200,
                                      time_slice=1500, seed=1)
        missed = sum(row["end_ns"] - row["start_ns"] for row in ptview_json("executions", recording.data)
                     if row["instructions"] == 0)
        self.assertGreater(missed, 0)
        self.assertGreaterEqual(folded(recording.data, "--measure=on-cpu")["[gap]"], missed)

    def test_running_time_needs_switch_records(self):
        rows = ptview_json("threads", recordings.named("static-per-thread").data)
        self.assertEqual({row["running_ns"] for row in rows}, {None})

    def test_time_on_the_cpu_needs_switch_records(self):
        process = ptview("contexts", recordings.named("static-per-thread").data, "--measure", "on-cpu",
                         status=1)
        self.assertIn("no switch records", process.stderr)


class Processes(truth.TestCase):
    def test_a_child_has_its_parents_callers(self):
        recording = scenarios.fork_and_exec()
        self.check_stacks(recording, tid=4001)
        stacks = [stack for stack, _ in truth.folded(recording, "--tid", 4001) if stack[-1] == "compute"]
        self.assertEqual([stack[-4:] for stack in stacks], [["main", "spawn", "in_child", "compute"]])

    def test_the_parents_calls_are_counted_once(self):
        calls = ptview_json("calls", scenarios.fork_and_exec().data, "--function", "spawn")
        self.assertEqual([(call["tid"], call["whole"]) for call in calls], [(4000, True)] * 2)

    def test_a_thread_has_the_name_of_its_time(self):
        text = ptview("dump", scenarios.fork_and_exec().data, "--calls", "--tid", 4002, "-F", "function,comm")
        lines = [" ".join(line.split()) for line in text.stdout.splitlines()]
        wanted = ["in_child processes", "# exec of workers", "main workers"]
        self.assertEqual([line for line in lines if line in wanted], wanted)


class Crashes(truth.TestCase):
    def test_threads_marks_the_crash(self):
        recording = recordings.demo(crash=True)
        rows = ptview_json("threads", recording.data)
        self.assertEqual([row["tid"] for row in rows if row["crashed"]], [4000])
        self.assertRegex(ptview("threads", recording.data).stdout, r"(?m)^# 4000 crashed: ")

    def test_an_exit_is_no_crash(self):
        rows = ptview_json("threads", scenarios.fork_and_exec().data)
        self.assertEqual({row["crashed"] for row in rows}, {False})

    def test_dump_gives_the_instruction_that_faulted(self):
        options = "dump", recordings.demo(crash=True).data, "--tid", 4000, "--instructions", "--last", 2
        before, last = ptview_json(*options)
        self.assertNotIn("crash", before)
        self.assertEqual(last["crash"]["kind"], "fault")
        self.assertIn("[", last["crash"]["instruction"])
        self.assertIn(f"at {last['crash']['ip']} in report: ", ptview(*options).stdout)

    def crash(self, way, status):
        recording = recordings.record(recordings.build("crash_handler.c"), [way], status=status)
        crash = ptview_json("dump", recording.data, "--instructions", "--last", 1)[0].get("crash")
        return crash and (crash["kind"], crash["instruction"].split()[0])

    def test_a_handler_that_passes_its_signal_on(self):
        self.assertEqual(self.crash("raise", -signal.SIGSEGV), ("fault", "mov"))
        self.assertEqual(self.crash("abort", -signal.SIGABRT), ("abort", "syscall"))
        self.assertEqual(self.crash("kill", -signal.SIGSEGV), ("abort", "syscall"))

    def test_a_handler_that_exits_is_no_crash(self):
        self.assertIsNone(self.crash("exit", 1))


class Clocks(truth.TestCase):
    def test_noise_makes_no_call_slow(self):
        rows = ptview_json("calls", scenarios.coroutines(timing="cyc", time_slice=1 << 24).data)
        self.assertEqual([row["slow"] for row in rows if row["function"] == "produce"], [0])
