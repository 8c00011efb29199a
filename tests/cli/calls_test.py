"""`ptview calls`, held to the recorder's truth."""
import bisect
import collections
import functools

from tests.support import recordings, scenarios
from tests.support.commands import CommandTest, folded, rows
from tests.support.recordings import ptview, ptview_json

TICK_NS = 334  # of the recorder's default clock
SWITCH_NS = 1000  # the most that its kernel takes to resume a thread
WORKER_FUNCTIONS = "run_round", "fib", "review", "mix", "on_odd"


def calls(recording, function, *options):
    return ptview_json("calls", recording.data, "--function", function, *options)


def whole_calls(*arguments):
    return [call for call in calls(*arguments) if call["whole"]]


def functions(recording, *options):
    return {row["function"]: row for row in ptview_json("calls", recording.data, *options)}


def true_calls(recording, function):
    """Thread after thread, by their ends. Of two that end together, the inner one has fewer instructions."""
    return sorted(recording.invocations(function),
                  key=lambda call: (call.tid, call.start_ns + call.duration_ns, call.instructions))


def sizes(recording, function, *options):
    return [(call["tid"], call["instructions"]) for call in calls(recording, function, *options)
            if call["ending"] == "returned" and call["whole"]]


def true_sizes(recording, function):
    return [(call.tid, call.instructions) for call in true_calls(recording, function)]


@functools.cache
def execution_starts(recording, tid):
    return [execution.start_ns for execution in recording.executions if execution.tid == tid]


def visible_start(recording, call, true):
    """The truth counts from the call instruction, and a switch can come before the function's first."""
    starts = execution_starts(recording, true.tid)
    return max(true.start_ns, starts[bisect.bisect_right(starts, call["start_ns"]) - 1])


class InvocationTest(CommandTest):
    def check_times(self, recording, function, error_ns):
        found, truth = calls(recording, function), true_calls(recording, function)
        self.assertEqual([(call["tid"], call["instructions"]) for call in found],
                         true_sizes(recording, function))
        for call, true in zip(found, truth):
            start = visible_start(recording, call, true)
            self.assertAlmostEqual(call["start_ns"], start,
                                   delta=error_ns + SWITCH_NS * (start > true.start_ns))
            self.assertAlmostEqual(call["start_ns"] + call["duration_ns"], true.start_ns + true.duration_ns,
                                   delta=error_ns)

    def test_calls_are_timed_to_a_tick_across_switches_and_psbs(self):
        recording = recordings.named("per-cpu", psb_period=256, time_slice=500)
        for function in WORKER_FUNCTIONS:
            with self.subTest(function):
                self.check_times(recording, function, TICK_NS + 30)
        self.assertEqual(functions(recording)["mix"]["tick_ns"], TICK_NS)

    def test_cycles_time_calls_finely(self):
        recording = recordings.named("per-cpu", timing="cyc")
        self.check_times(recording, "run_round", 20)
        self.assertIn("# the clock counts CPU cycles", ptview("calls", recording.data).stdout)

    def test_time_off_the_cpu_is_kept_apart(self):
        recording = recordings.named("per-cpu", time_slice=500)
        for call, true in zip(calls(recording, "review"), true_calls(recording, "review"), strict=True):
            start, end = visible_start(recording, call, true), true.start_ns + true.duration_ns
            on_cpu = sum(max(0, min(end, stay.end_ns) - max(start, stay.start_ns))
                         for stay in recording.executions if stay.tid == true.tid)
            self.assertGreater(call["off_cpu_ns"], 19000)
            self.assertEqual(call["off_cpu_ns"], end - start - on_cpu)

    def test_without_switch_records_it_is_unknown(self):
        recording = recordings.named("per-thread")
        self.assertEqual({call["off_cpu_ns"] for call in calls(recording, "review")}, {None})
        self.assert_refused(["calls", recording.data, "--measure", "on-cpu"], 1, "no switch records")

    def test_positions_select_exactly_that_call(self):
        recording = recordings.named("per-cpu", psb_period=256, time_slice=500)
        for call in calls(recording, "review")[::3]:
            stretch = "--from", call["from"], "--to", call["to"]
            self.assertEqual(calls(recording, "review", *stretch), [call])
            self.assertEqual(sum(folded(recording.data, *stretch).values()), call["instructions"])

    def test_a_call_that_the_selection_cuts_has_no_duration(self):
        recording = recordings.named("per-cpu")
        call = calls(recording, "review")[0]
        middle = call["start_ns"] + call["duration_ns"] // 2
        time = f"{middle // 10**9}.{middle % 10**9:09}"
        before = calls(recording, "review", "--tid", call["tid"], "--time", f",{time}")
        after = calls(recording, "review", "--tid", call["tid"], "--time", f"{time},")[0]
        keys = "start_ns", "duration_ns", "instructions", "ending"
        self.assertEqual([[row[key] for key in keys] for row in (*before, after)],
                         [[call["start_ns"], None, None, "unseen"], [None, None, None, "returned"]])

    def test_calls_are_not_followed_through_other_cpus(self):
        recording = recordings.named("per-cpu", time_slice=500)
        everywhere = calls(recording, "run_round")
        by_cpu = [call for cpu in range(3) for call in whole_calls(recording, "run_round", "--cpu", cpu)]
        self.assertTrue(len(everywhere) / 2 < len(by_cpu) < len(everywhere))
        self.assertEqual([call for call in by_cpu if call not in everywhere], [])

    def test_contexts_select_calls(self):
        recording = recordings.named("per-cpu")
        self.assertEqual(len(calls(recording, "mix", "--context", "review")), recording.calls["review"])
        selected = functions(recording, "--context", "run_round;review")
        self.assertEqual(selected["fib"]["calls"], recording.calls["fib"])
        self.assertNotIn("run_round", selected)

    def test_an_inlined_function_names_its_host(self):
        recording = recordings.record(recordings.build("inlined.c"))
        run = ptview("calls", recording.data, "--function", "inner", "--json")
        self.assertEqual(run.stdout, "[]\n")
        self.assertIn("inner is inlined into outer, and has no calls there", run.stderr)
        run = ptview("calls", recording.data, "--function", "iner")
        self.assertIn("no function named iner ran", run.stderr)


class StackTest(CommandTest):
    def check(self, recording, *names):
        for function in names:
            with self.subTest(function):
                self.assertTrue(recording.invocations(function))
                self.assertEqual(sizes(recording, function), true_sizes(recording, function))

    def endings(self, recording, function):
        return collections.Counter(call["ending"] for call in calls(recording, function))

    def test_longjmp(self):
        recording = scenarios.longjmp()
        self.check(recording, "attempt", "descend", "fail", "recover")
        self.assertEqual(self.endings(recording, "fail"), {"returned": 10, "jumped": 20})

    def test_exceptions(self):
        recording = scenarios.exceptions()
        self.check(recording, "main")
        self.assertEqual(set(self.endings(recording, "__cxa_throw")), {"jumped"})

    def test_a_call_lasts_through_its_tail_calls(self):
        for flags in (), ("-mindirect-branch=thunk", "-mfunction-return=thunk", "-fcf-protection=none"):
            recording = scenarios.jumps(*flags)
            self.check(recording, "first_step", "is_even", "check", "sort", "compare", "main")
            self.assertEqual(self.endings(recording, "last_step"), {"returned": 40})

    def test_signal_handlers(self):
        recording = scenarios.signals()
        self.check(recording, "signal_self", "touch", "try_to_touch", "note", "spin")
        self.assertEqual(self.endings(recording, "on_inner"), {"returned": 6})
        self.assertEqual(self.endings(recording, "on_fault"), {"returned": 3, "jumped": 3})

    def test_a_call_that_switches_stacks_is_whole(self):
        recording = scenarios.coroutines()
        self.check(recording, "produce")
        table = functions(recording)
        for function in "yield", "resume", "main":
            self.assertEqual(tuple(table[function][key] for key in ("calls", "partial")),
                             (recording.calls[function], 0))

    def test_no_call_is_timed_across_lost_trace(self):
        recording = recordings.named("per-cpu", overflow_period=3000)
        for function in WORKER_FUNCTIONS:
            found, truth = sizes(recording, function), true_sizes(recording, function)
            self.assertEqual(collections.Counter(found) - collections.Counter(truth), {}, function)
        rounds = functions(recording)["run_round"]
        self.assertTrue(rounds["calls"] > rounds["partial"] > 0, rounds)

    def test_missing_code_is_crossed_only_if_every_return_is_recorded(self):
        recording = scenarios.dlopen(1, misplace="library", no_return_compression=True, mtc_period=0)
        (call,), (true,) = calls(recording, "use"), recording.invocations("use")
        self.assertAlmostEqual(call["duration_ns"], true.duration_ns, delta=42)
        self.assertIsNone(call["instructions"])
        self.check(recording, "callback")
        self.assertEqual(whole_calls(scenarios.dlopen(1, misplace="library"), "use"), [])


class FunctionTableTest(CommandTest):
    def test_figures_are_those_of_the_calls(self):
        recording = recordings.named("per-cpu", time_slice=500)
        measures = {"elapsed": lambda call: call["duration_ns"],
                    "instructions": lambda call: call["instructions"],
                    "on-cpu": lambda call: call["duration_ns"] - call["off_cpu_ns"]}
        for function in "run_round", "fib":
            listed = calls(recording, function)
            for measure, value_of in measures.items():
                row = functions(recording, "--measure", measure)[function]
                values = sorted(map(value_of, listed))
                self.assertEqual((row["calls"], row["total"], row["max"]),
                                 (len(values), sum(values), values[-1]))
                self.assertEqual(row["off_cpu_ns"], sum(call["off_cpu_ns"] for call in listed))
                for key, percent in ("median", 50), ("p99", 99):
                    exact = values[len(values) * percent // 100]
                    self.assertAlmostEqual(row[key], exact, delta=exact / 64)
                octaves = collections.Counter(1 << value.bit_length() >> 1 for value in values)
                self.assertEqual(dict(row["histogram"]), octaves)

    def test_the_rare_slow_call_comes_first(self):
        recording = recordings.demo()
        first = ptview_json("calls", recording.data, "--measure", "instructions")[0]
        self.assertIn(first["function"], ("handle_request", "authenticate"))
        self.assertEqual((first["calls"], first["slow"]), (3000, 30))
        self.assertRegex(rows("calls", recording.data)[0],
                         r"3,000 +0 +\d+ ns +\d\d\.\d us .* (handle_request|authenticate)$")

    def test_calls_that_a_new_program_ends_get_no_warning(self):
        program = recordings.build("processes.c")
        run = ptview("calls", recordings.record(program, [str(program)], processes=3).data)
        self.assertRegex(run.stdout, r"(?m)^ +0 +3 .* execve$")
        self.assertEqual(run.stderr, "")

    def test_sorts(self):
        table = ptview_json("calls", recordings.named("per-cpu").data, "--sort", "calls")
        self.assertEqual(table[0]["function"], "mix")
        self.assertEqual(table, sorted(table, key=lambda row: -row["calls"]))

    def test_threads_of_work_change_nothing(self):
        data = recordings.named("per-cpu", psb_period=256, time_slice=500).data
        self.assertEqual(ptview("calls", data, "-j", 1).stdout, ptview("calls", data, "-j", 4).stdout)

    def test_instructions_stand_in_for_a_clock(self):
        for timing, remark in ("none", "has no clock"), ("tsc", "too coarse"):
            recording = recordings.named("per-thread", timing=timing)
            row = functions(recording)["fib"]
            most = max(call.instructions for call in recording.invocations("fib"))
            self.assertEqual((row["measure"], row["max"]), ("instructions", most))
            self.assertIn(remark, ptview("calls", recording.data).stderr)
        recording = recordings.named("per-thread", timing="none")
        self.assertEqual({(call["start_ns"], call["duration_ns"]) for call in calls(recording, "fib")},
                         {(None, None)})
        self.assert_refused(["calls", recording.data, "--measure", "elapsed"], 1, "has no clock")

    def test_refusals(self):
        data = recordings.named("lbr").data
        self.assert_refused(["calls", data], 1, "holds samples.*perf record -e intel_pt")
        self.assert_refused(["calls", data, "--sort", "size"], 2, "choose from excess, calls")
        self.assert_refused(["calls", data, "--function", "mix", "--sort", "max"], 2, "does not go with")
