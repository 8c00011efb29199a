"""Disjoint selections of every kind sum to the whole, in every command."""
import collections
import decimal

from tests.support import recordings
from tests.support.commands import CommandTest, folded, rows
from tests.support.recordings import ptview, ptview_json


def seconds(ns):
    return f"{decimal.Decimal(ns).scaleb(-9):f}"


def counts(trace, *options):
    return +collections.Counter({(row["tid"], key): row[key] or 0 for key in ("instructions", "samples")
                                 for row in ptview_json("threads", trace, *options)})


class SumTest(CommandTest):
    def assert_parts_make_whole(self, trace, parts, within=()):
        for measure in folded, counts:
            shares = [measure(trace, *within, *part) for part in parts]
            self.assertGreater(sum(map(bool, shares)), 1)
            self.assertEqual(sum(shares, collections.Counter()), measure(trace, *within))

    def test_processes_threads_and_cpus(self):
        for name in "per-cpu", "hybrid":
            recording = recordings.named(name)
            tids = [str(thread.tid) for thread in recording.threads]
            self.assert_parts_make_whole(recording.data, [("--pid", "4000"), ("--pid", "4100")])
            self.assert_parts_make_whole(recording.data, [("--tid", ",".join(tids[i::2])) for i in (0, 1)])
            self.assert_parts_make_whole(recording.data, [("--cpu", "0"), ("--cpu", "1-2")])

    def test_times(self):
        for name in "per-cpu", "per-thread", "hybrid":
            trace = recordings.named(name).data
            info = ptview_json("info", trace)
            third = (info["end_ns"] - info["start_ns"]) // 3
            first, second = f"+{third}ns", seconds(info["start_ns"] + 2 * third)
            times = [f",{first}", f"{first},{second}", f"{second},"]
            self.assert_parts_make_whole(trace, [("--time", time) for time in times])

    def test_times_at_the_ends_of_executions(self):
        trace = recordings.named("per-cpu").data
        execution = ptview_json("executions", trace)[9]
        start, end = seconds(execution["start_ns"]), seconds(execution["end_ns"])
        times = [f",{start}", f"{start},{end}", f"{end},"]
        self.assert_parts_make_whole(trace, [("--time", time) for time in times])

    def test_executions(self):
        trace = recordings.named("per-cpu").data
        ids = [str(row["id"]) for row in ptview_json("executions", trace)]
        self.assert_parts_make_whole(trace, [("--execution", ",".join(ids[i::2])) for i in (0, 1)])

    def test_executions_of_samples(self):
        trace = recordings.named("hybrid", switches="task").data
        ids = [str(row["id"]) for row in ptview_json("executions", trace)]
        self.assert_parts_make_whole(trace, [("--execution", ",".join(ids[i::2])) for i in (0, 1)])

    def test_positions(self):
        trace = recordings.named("per-cpu").data
        at = rows("dump", trace, "--instructions", "--tid", "4001", "-F", "position")
        parts = [("--to", at[100]), ("--from", at[101], "--to", at[-50]), ("--from", at[-49])]
        self.assert_parts_make_whole(trace, parts, within=("--tid", "4001"))
        self.assertEqual(folded(trace, *parts[1]).total(), len(at) - 150)

    def test_contexts(self):
        for name in "per-cpu", "hybrid":
            trace = recordings.named(name).data
            parts = [("--context", "run_round;mix"), ("--context", "review")]
            shares = [folded(trace, *part) for part in parts]
            self.assertEqual(shares[0] + shares[1], folded(trace, *parts[0], *parts[1]))
            self.assertEqual(shares[1], {stack: weight for stack, weight in folded(trace).items()
                                         if "review" in stack.split(";")})

    def test_contexts_narrow_threads_and_executions(self):
        trace = recordings.named("per-cpu").data
        weight = folded(trace, "--context", "review").total()
        for command in "threads", "executions":
            table = ptview_json(command, trace, "--context", "review")
            self.assertEqual(sum(row["instructions"] for row in table), weight)
            self.assertTrue(all(row["instructions"] for row in table))

    def test_contexts_narrow_sampled_threads_and_executions(self):
        recording = recordings.named("callchain", switches="task", time_slice=1000)
        table = ptview_json("threads", recording.data, "--context", "review")
        expected = {tid: sum(weight for stack, weight in recording.stacks(tid, "sampled").items()
                             if "review" in stack) for tid in (4001, 4002, 4003)}
        self.assertEqual({row["tid"]: row["samples"] for row in table}, expected)

        samples = ptview_json("dump", recording.data, "--samples", "-F", "tid,time", "--context", "review")
        sampled = {(row.tid, row.start_ns) for row in recording.executions for sample in samples
                   if sample["tid"] == row.tid and row.start_ns <= sample["time_ns"] < row.end_ns}
        table = ptview_json("executions", recording.data, "--context", "review")
        self.assertEqual({(row["tid"], row["start_ns"]) for row in table}, sampled)
        self.assertLess(len(sampled), len(recording.executions))

    def test_results_do_not_depend_on_the_number_of_jobs(self):
        for name in "per-cpu", "hybrid":
            trace = recordings.named(name).data
            for command in "threads", "executions", "contexts", "export --format folded", "dump --branches":
                one, many = (ptview(*command.split(), trace, "-j", jobs) for jobs in (1, 5))
                self.assertEqual((one.stdout, one.stderr), (many.stdout, many.stderr))


class InlinedTest(CommandTest):
    def setUp(self):
        self.trace = recordings.record(recordings.build("inlined.c")).data

    def below_main(self, *options):
        return {stack.split("main;")[-1]: weight for stack, weight in folded(self.trace, *options).items()}

    def test_inlined_frames_have_their_own_weight(self):
        stacks = self.below_main("--context", "outer")
        self.assertEqual(set(stacks), {"outer", "outer;leaf", "outer;middle", "outer;middle;inner",
                                       "outer;middle;inner;leaf"})
        self.assertEqual(stacks["outer;leaf"], stacks["outer;middle;inner;leaf"])
        self.assertEqual(self.below_main("--context", "inner"),
                         {stack: weight for stack, weight in stacks.items() if "inner" in stack})

    def test_dump_agrees_with_the_export(self):
        stacks = rows("dump", self.trace, "--instructions", "--context", "middle", "-F", "stack")
        self.assertEqual(collections.Counter(stacks), folded(self.trace, "--context", "middle"))

    def test_call_site(self):
        source = (recordings.PROGRAMS / "inlined.c").read_text().splitlines()
        line = next(number for number, text in enumerate(source, 1) if "the direct call" in text)
        self.assertEqual(set(self.below_main("--context", f"outer:{line};leaf")), {"outer;leaf"})
        self.assertEqual(self.below_main("--context", f"outer:{line - 1};leaf"), {})
        self.assertEqual(self.below_main("--context", f"outer:{line}")["outer"], 10)

    def test_anchor(self):
        stack = next(stack for stack in folded(self.trace) if stack.endswith("outer;leaf"))
        self.assertEqual(set(folded(self.trace, "--context", f"^{stack}")), {stack})
        self.assertEqual(folded(self.trace, "--context", "^outer"), {})


class ValueTest(CommandTest):
    def text_trace(self, *lines):
        path = self.new_folder() / "script.txt"
        path.write_text("".join(f"{line} 401000 0x401010/0x401000/P/-/-/0\n" for line in lines))
        return path

    def test_times_are_read_exactly(self):
        trace = self.text_trace(*(f"app 7/7 [000] 9007199.25474099{digit}: 1 cycles:" for digit in range(4)))
        for time, count in {"9007199.254740991,9007199.254740993": 2, ",9007199.2547409911": 2, "+1ns,": 3,
                            "+0.000002ms,": 2, " +0.001 us , +0.003\u00b5s": 2, ",+0": 0, ",": 4}.items():
            self.assertEqual(counts(trace, "--time", time).total(), count, time)

    def test_zero_is_an_id(self):
        trace = self.text_trace("swapper 0/0 [000] 1.0: 1 cycles:", "app 7/7 [001] 2.0: 1 cycles:")
        for option in "--pid", "--tid", "--cpu":
            self.assertEqual(counts(trace, option, "0"), {(0, "samples"): 1})

    def test_columns_that_text_lacks(self):
        trace = self.text_trace("")
        for option, value in ("tid", "1"), ("cpu", "0"), ("time", "1,2"):
            self.assert_refused(["threads", trace, f"--{option}", value], 1, f"no {option} column")
        self.assertIn("picks only the mappings", ptview("threads", trace, "--pid", "1").stderr)
        self.assertEqual(counts(trace, "--pid", "1").total(), 1)

    def test_wrong_values(self):
        trace = recordings.named("per-cpu").data
        for option, value, status, message in [
                ("--tid", "4001,", 2, "ids separated"), ("--pid", "99999999999", 2, "ids separated"),
                ("--cpu", "2-1", 2, "ids separated"), ("--time", "+1ms", 2, "FROM,TO"),
                ("--time", "5ms,", 2, r"\+5ms"), ("--time", "1.2.3,", 2, "not a time"),
                ("--time", "9" * 30 + ",", 2, "not a time"), ("--time", "+2ms,+1ms", 2, "ends before"),
                ("--execution", "0", 2, "ids separated"), ("--execution", "99999", 1, "no execution 99999"),
                ("--from", "here", 2, "not a position"), ("--to", "0.1.0.0", 1, "no instruction"),
                ("--from", "99.0.0.0", 1, "no instruction"), ("--event", "nothing", 1, "nothing"),
                ("--context", "a;;b", 2, "lacks a name")]:
            with self.subTest(option=option, value=value):
                self.assert_refused(["threads", trace, option, value], status, message)
