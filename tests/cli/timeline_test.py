"""`timeline`, against the true calls."""
import collections

from tests.support import contention, recordings
from tests.support.commands import CommandTest
from tests.support.recordings import ptview, ptview_json


def with_callers(rows):
    """Each row with the rows of its callers, outermost first."""
    stack = []
    for row in rows:
        stack[row["depth"]:] = [row]
        yield row, stack[:-1]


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
