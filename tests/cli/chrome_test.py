"""The `chrome` export, read back by Python's JSON parser."""
import collections
import decimal
import json
import subprocess

from tests.support import contention, recordings, scenarios
from tests.support.commands import CommandTest
from tests.support.recordings import ptview, ptview_json

Slice = collections.namedtuple("Slice", "tid stack start_ns duration_ns args")


class ChromeTest(CommandTest):
    def events(self, recording, *options):
        text = ptview("export", recording.data, "--format", "chrome", *options).stdout
        return json.loads(text, parse_float=decimal.Decimal)["traceEvents"]

    def slices(self, recording, *options):
        """Fails unless each track's events nest, and are in order of time.

        speedscope needs more: it reads times as doubles, and cannot order a begin and an end of one time.
        """
        phases = {}
        stacks, times, slices = collections.defaultdict(list), collections.Counter(), []
        for event in self.events(recording, *options):
            if event["ph"] == "M":
                continue
            tid, stack = event["tid"], stacks[event["tid"]]
            self.assertGreaterEqual(event["ts"], times[tid], event)
            if phases.get(tid, "B") != event["ph"]:
                self.assertGreater(float(event["ts"]), float(times[tid]), event)
            times[tid], phases[tid] = event["ts"], event["ph"]
            if event["ph"] == "B":
                stack.append(event)
                continue
            names, begin = tuple(frame["name"] for frame in stack), stack.pop()
            self.assertEqual(event["name"], begin["name"])
            slices.append(Slice(tid, names, int(begin["ts"] * 1000), int((event["ts"] - begin["ts"]) * 1000),
                                begin.get("args", {}) | event.get("args", {})))
        self.assertEqual([stack for stack in stacks.values() if stack], [])
        return slices

    def test_slices_are_the_true_calls_under_their_true_callers(self):
        recording = recordings.named("per-cpu", psb_period=256, time_slice=500)
        own = {"run_round", "mix", "fib", "review", "on_even", "on_odd"}
        paths, truth = [], collections.Counter()
        for context in recording.contexts:
            paths.append((*paths[context.parent], context.function) if context.parent is not None else ())
            if context.function in own:
                truth[context.tid, paths[-1][paths[-1].index("worker"):]] += context.calls
        found = collections.Counter((each.tid, each.stack[each.stack.index("worker"):])
                                    for each in self.slices(recording) if each.stack[-1] in own)
        self.assertEqual(found, truth)

    def test_times_are_those_of_calls(self):
        recording = recordings.named("per-cpu", time_slice=500)
        start, slices = ptview_json("info", recording.data)["start_ns"], self.slices(recording)
        calls = ptview_json("calls", recording.data, "--function", "review")
        self.assertEqual([(each.tid, start + each.start_ns, each.duration_ns)
                          for each in slices if each.stack[-1] == "review"],
                         [(call["tid"], call["start_ns"], call["duration_ns"]) for call in calls])
        pauses = [each.duration_ns for each in slices
                  if "review" in each.stack and each.stack[-1] == "[off CPU]"]
        self.assertEqual(sum(pauses), sum(call["off_cpu_ns"] for call in calls))

    def test_limits_only_leave_slices_out(self):
        recording = recordings.named("static", timing="cyc")
        slices = self.slices(recording)
        self.assertEqual(self.slices(recording, "--depth", 4),
                         [each for each in slices if len(each.stack) <= 4])
        self.assertEqual(self.slices(recording, "--min-duration", "1us"),
                         [each for each in slices if each.duration_ns >= 1000])
        self.assert_refused(["export", recording.data, "--format", "folded", "--depth", 4], 2, "no --depth")

    def test_a_selected_call_nests_in_its_callers(self):
        recording = recordings.named("static", timing="cyc")
        for call in ptview_json("calls", recording.data, "--function", "review")[:5]:
            slices = self.slices(recording, "--from", call["from"], "--to", call["to"])
            self.assertEqual([each.duration_ns for each in slices if each.stack[-1] == "review"],
                             [call["duration_ns"]])

    def test_a_time_within_a_wait_has_the_calls_that_wait(self):
        recording = contention.slow_request()
        slow = max(ptview_json("calls", recording.data, "--function", "look_up"),
                   key=lambda row: row["duration_ns"])
        start = slow["start_ns"] + 10**6
        slices = self.slices(recording, *contention.between(start, start + 10**7), "--hide", "@system")
        self.assertEqual({each.duration_ns for each in slices}, {10**7})
        self.assertIn(("serve", "handle_request", "look_up", "[off CPU]"), [each.stack for each in slices])

    def test_a_deadlock_lasts_to_the_end(self):
        slices = self.slices(contention.deadlock(), "--hide", "@system", "--min-duration", "290ms")
        self.assertLessEqual({("log_then_cache", "[off CPU]"), ("cache_then_log", "[off CPU]")},
                             {each.stack for each in slices})

    def test_tracks_are_named(self):
        recording = recordings.named("per-cpu")
        names = [(event["pid"], event["tid"], event["args"]["name"]) for event in self.events(recording)
                 if event.get("name") == "thread_name"]
        self.assertEqual(names, [thread[:3] for thread in recording.threads])

    def test_holds_the_selection(self):
        recording = recordings.named("per-cpu")
        slices = self.slices(recording, "--tid", 4001, "--context", "review")
        self.assertEqual({(each.tid, each.stack[0]) for each in slices}, {(4001, "review")})
        self.assert_refused(["export", recording.data, "--format", "chrome", "--context", "absent"], 1,
                            "nothing to export")
        self.assert_refused(["export", recordings.named("lbr").data, "--format", "chrome"], 1, "samples")

    def test_what_was_not_seen_is_marked_and_still_nests(self):
        lossy = recordings.named("per-cpu", overflow_period=3000, time_slice=500)
        marks = {mark for each in self.slices(lossy) for mark in each.args.items()}
        self.assertLessEqual({("start", "not seen"), ("end", "not seen")}, marks)

    def test_the_pieces_of_a_parked_call_are_marked_and_still_nest(self):
        pieces = [each.args for each in self.slices(scenarios.coroutines()) if each.stack[-1] == "consume"]
        self.assertEqual(pieces, [{"end": "parks"}, {"start": "resumed"}] * 100)

    def test_without_a_clock_an_instruction_is_a_nanosecond(self):
        recording = recordings.named("per-thread", timing="none")
        slices = self.slices(recording)
        self.assertEqual(sorted(each.duration_ns for each in slices if each.stack[-1] == "fib"),
                         sorted(call.instructions for call in recording.invocations("fib")))
        self.assertIn("as a nanosecond", ptview("export", recording.data, "--format", "chrome").stderr)

    def test_names_stay_text(self):
        recording = recordings.record(recordings.build("inlined.c"))
        renamed = self.new_folder() / "inlined"
        subprocess.run([b"objcopy", b'--redefine-sym=odd=a"},\\\x1b\xff', recording.program, renamed],
                       check=True)
        self.assertIn('a"},\\\x1b\ufffd',
                      [each.stack[-1] for each in self.slices(recording, "--binary", renamed)])
