"""`timeline`, against the true calls."""
import collections
import random

from tests.support import contention, recordings, scenarios
from tests.support.commands import CommandTest
from tests.support.recordings import ptview, ptview_json

MS = 10**6


def with_callers(rows):
    """Each row with the rows of its callers, outermost first."""
    stack = []
    for row in rows:
        stack[row["depth"]:] = [row]
        yield row, stack[:-1]


def cut_to(rows, start, end):
    """Each call that spends time between `start` and `end`, with that part of its time."""
    parts = ((row, max(row["start_ns"], start), min(row["start_ns"] + row["duration_ns"], end))
             for row in rows)
    return [(row["tid"], row["depth"], row["function"], first, last)
            for row, first, last in parts if first < last]


class TimelineTest(CommandTest):
    def assert_nests(self, rows):
        last = {}
        for row, callers in with_callers(rows):
            self.assertEqual(len(callers), row["depth"], row)
            self.assertGreaterEqual(row["start_ns"], last.get(row["tid"], 0), row)
            last[row["tid"]] = row["start_ns"]
            if callers:
                self.assertEqual(callers[-1]["tid"], row["tid"])
                self.assertLessEqual(row["start_ns"] + row["duration_ns"],
                                     callers[-1]["start_ns"] + callers[-1]["duration_ns"], row)

    def test_rows_are_the_true_calls_in_order(self):
        recording = recordings.named("per-cpu", timing="cyc", time_slice=2000)
        rows = ptview_json("timeline", recording.data)
        self.assert_nests(rows)
        for function in "run_round", "review", "fib":
            found = [(row["tid"], row["instructions"]) for row in rows if row["function"] == function]
            truth = sorted(recording.invocations(function), key=lambda call: call.tid)
            self.assertEqual(collections.Counter(found),
                             collections.Counter((call.tid, call.instructions) for call in truth))

        keys = ["tid", "start_ns", "duration_ns", "off_cpu_ns", "instructions", "from", "to"]
        self.assertEqual([[row[key] for key in keys] for row in rows if row["function"] == "review"],
                         [[row[key] for key in keys]
                          for row in ptview_json("calls", recording.data, "--function", "review")])

    def test_calls_nest_across_gaps(self):
        self.assert_nests(ptview_json("timeline", recordings.named("static", overflow_period=2000).data))

    def test_limits_only_leave_rows_out(self):
        data = recordings.named("static", timing="cyc").data
        rows = ptview_json("timeline", data)
        self.assertEqual(ptview_json("timeline", data, "--depth", 3),
                         [row for row in rows if row["depth"] < 3])
        self.assertEqual(ptview_json("timeline", data, "--min-duration", "0.5us"),
                         [row for row in rows if row["duration_ns"] >= 500])
        self.assertIn("no call took as long", ptview("timeline", data, "--min-duration", "5s").stderr)
        self.assert_refused(["timeline", data, "--min-duration", "5"], 2, "with its unit")

    def test_one_call_in_order(self):
        data = contention.slow_request().data
        call = max(ptview_json("calls", data, "--function", "handle_request"),
                   key=lambda row: row["duration_ns"])
        rows = ptview_json("timeline", data, "--from", call["from"], "--to", call["to"], "--depth", 2)
        self.assert_nests(rows)
        self.assertEqual([row["function"] for row in rows if row["whole"]],
                         ["handle_request", "parse_request", "look_up", "render_reply"])

    def test_system_calls_have_their_names_and_their_waits(self):
        for options in {}, {"psb_period": 64}, {"timing": "mtc"}:
            rows = ptview_json("timeline", contention.slow_request(**options).data)
            under = collections.defaultdict(list)
            for row, callers in with_callers(rows):
                if row["function"].startswith("[syscall"):
                    for caller in callers:
                        under[caller["function"]].append(row)

            self.assertEqual([row["function"] for row in under["call_by_number"]],
                             ["[syscall getppid]", "[syscall]"])
            [sleep] = under["write_to_disk"]
            self.assertEqual(sleep["function"], "[syscall clock_nanosleep]")
            self.assertAlmostEqual(sleep["off_cpu_ns"], 30e6, delta=1e5)
            self.assertAlmostEqual(sleep["duration_ns"], 30e6, delta=1e5)
            self.assertEqual({row["function"] for row in under["look_up"]}, {"[syscall futex]"})

    def test_system_calls_are_timed_as_functions(self):
        data = contention.slow_request().data
        [row] = [row for row in ptview_json("calls", data) if row["function"] == "[syscall clock_nanosleep]"]
        self.assertEqual(row["calls"], 2)
        calls = ptview_json("calls", data, "--function", "[syscall clock_nanosleep]")
        self.assertEqual([round(call["duration_ns"] / 1e6) for call in calls], [30, 10])
        self.assertIn("the system call is named '[syscall futex]'",
                      ptview("calls", data, "--function", "futex").stderr)

    def test_a_deadlock_lasts_to_the_end(self):
        rows = ptview_json("timeline", contention.deadlock().data, "--hide", "@system")
        self.assert_nests(rows)
        for function in "log_then_cache", "cache_then_log":
            [row] = [row for row in rows if row["function"] == function]
            self.assertAlmostEqual(row["off_cpu_ns"], 300e6, delta=1e6)
            self.assertFalse(row["whole"])

    def test_a_selected_time_keeps_its_part_of_a_wait(self):
        data = contention.slow_request().data
        slow = max(ptview_json("calls", data, "--function", "look_up"), key=lambda row: row["duration_ns"])
        start, end = slow["start_ns"], slow["start_ns"] + slow["duration_ns"]
        into, out_of = (start - MS, start + 9 * MS), (end - 9 * MS, end + MS)
        for first, last in into, out_of, (start + MS, start + 10 * MS):
            rows = ptview_json("timeline", data, *contention.between(first, last), "--min-duration", "5ms")
            self.assert_nests(rows)
            [row] = [row for row in rows if row["function"] == "look_up"]
            self.assertEqual((row["start_ns"], row["duration_ns"], row["whole"]),
                             (max(first, start), 9 * MS, False))
            self.assertAlmostEqual(row["off_cpu_ns"], 9 * MS, delta=1e5)
        self.assertEqual({(row["instructions"], row["off_cpu_ns"]) for row in rows}, {(0, 9 * MS)})
        self.assertEqual([row["function"] for row in rows if row["function"].startswith("[syscall")],
                         ["[syscall futex]", "[syscall clock_nanosleep]", "[syscall futex]"])

    def test_a_selected_time_keeps_its_part_of_a_deadlock(self):
        data = contention.deadlock().data
        end = ptview_json("info", data)["end_ns"]
        rows = ptview_json("timeline", data, *contention.between(end - 200 * MS, end - 100 * MS))
        hung = [row for row in rows if row["function"] in ("log_then_cache", "cache_then_log")]
        self.assertEqual([(row["duration_ns"], row["off_cpu_ns"]) for row in hung], [(100 * MS,) * 2] * 2)

    def test_a_selected_time_cuts_the_calls_of_the_whole_trace(self):
        choose = random.Random(1)
        for recording in (recordings.named("per-cpu", timing="cyc", time_slice=2000),
                          recordings.named("per-cpu", psb_period=256, time_slice=500),
                          recordings.named("static", timing="cyc", overflow_period=2000),
                          scenarios.signals(timing="cyc"), scenarios.coroutines(timing="cyc")):
            whole = ptview_json("timeline", recording.data)
            for _ in range(20):
                start = choose.choice(whole)["start_ns"] + choose.randrange(-2, 3)
                end = start + 2**choose.randrange(15)
                with self.subTest(data=recording.data, start=start, end=end):
                    rows = ptview_json("timeline", recording.data, *contention.between(start, end))
                    self.assert_nests(rows)
                    self.assertEqual(cut_to(rows, 0, 2**64), cut_to(whole, start, end))

    def test_a_selected_time_counts_only_its_own_instructions(self):
        data = recordings.named("per-cpu", timing="cyc", time_slice=2000).data
        call = max(ptview_json("calls", data, "--function", "run_round"), key=lambda row: row["duration_ns"])
        time = contention.between(call["start_ns"] + 50, call["start_ns"] + call["duration_ns"] // 2)
        [row] = ptview_json("timeline", data, *time, "--tid", call["tid"], "--depth", 1)
        ran = ptview_json("dump", data, "--instructions", *time, "--tid", call["tid"])
        ran = [each["position"] for each in ran]
        self.assertEqual((row["instructions"], row["from"], row["to"]), (len(ran), ran[0], ran[-1]))

    def test_hidden_frames_take_no_level(self):
        rows = ptview_json("timeline", contention.slow_request().data, "--hide", "@system")
        [callers] = [callers for row, callers in with_callers(rows)
                     if row["function"] == "[syscall clock_nanosleep]" and row["duration_ns"] > 20e6]
        self.assertEqual([row["function"] for row in callers], ["flusher", "flush_cache", "write_to_disk"])

    def test_without_a_clock_the_order_remains(self):
        data = recordings.named("static-per-thread", timing="none").data
        rows = ptview_json("timeline", data, "--depth", 4)
        self.assertIn("main", [row["function"] for row in rows])
        self.assertEqual({(row["start_ns"], row["duration_ns"]) for row in rows}, {(None, None)})
        self.assert_refused(["timeline", data, "--min-duration", "1us"], 1, "no clock")

    def test_samples_are_refused(self):
        self.assert_refused(["timeline", recordings.named("lbr").data], 1, "samples")
