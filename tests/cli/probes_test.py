"""The probes subcommand."""
import collections
import unittest

from tests.support import profgen
from tests.support.recordings import ptview, ptview_json


def entries(rows, key="function"):
    return {row[key]: row["count"] for row in rows if row["index"] == 1}


class Probes(unittest.TestCase):
    def test_counts_from_a_trace_are_exact(self):
        recording = profgen.trace("probes")
        counts = entries(ptview_json("probes", recording.data))
        for name in ("play", "ping", "settle", "compare"):
            self.assertEqual(counts[name], recording.calls[name], name)

    def test_inlined_copies_are_summed(self):
        counts = entries(ptview_json("probes", profgen.trace("probes").data))
        self.assertEqual(counts["clamp"], 2 * counts["scale"])

    def test_one_function_with_its_kinds(self):
        rows = ptview_json("probes", profgen.trace("probes").data, "--function", "play")
        self.assertEqual(rows[0], {"function": "play", "symbol": "play", "index": 1, "discriminator": 0,
                                   "kind": "block", "count": 600})
        self.assertEqual({row["function"] for row in rows}, {"play"})
        self.assertEqual([row["count"] for row in rows if row["kind"] == "indirect-call"], [600])
        self.assertIn(600 // 29, [row["count"] for row in rows if row["kind"] == "direct-call"])

    def test_contexts_are_those_of_the_profile(self):
        data = profgen.record("probes").data
        profile = {name.strip("[]"): head
                   for name, head in profgen.heads(profgen.export(data)).items() if head}
        rows = ptview_json("probes", data, "--by-context")
        counts = {profgen.plain(name): count for name, count in entries(rows, "context").items() if count}
        self.assertEqual(counts, profile)

    def test_contexts_sum_to_the_whole(self):
        data = profgen.trace("probes").data
        sums = [collections.Counter(), collections.Counter()]
        for total, options in zip(sums, ((), ("--by-context",))):
            for row in ptview_json("probes", data, *options):
                total[row["function"], row["index"]] += row["count"]
        self.assertEqual(+sums[0], +sums[1])

    def test_never_ran_differs_from_never_sampled(self):
        options = ("--context", "route", "--function", "ping")
        self.assertEqual(entries(ptview_json("probes", profgen.trace("probes").data, *options)), {"ping": 0})
        self.assertEqual(entries(ptview_json("probes", profgen.record("probes").data, *options)),
                         {"ping": None})

    def test_an_unknown_function(self):
        process = ptview("probes", profgen.record("probes").data, "--function", "absent", status=1)
        self.assertIn("no probes in a function named absent", process.stderr)

    def test_a_binary_without_probes(self):
        process = ptview("probes", profgen.record("lines").data, status=1)
        self.assertIn("-fpseudo-probe-for-profiling", process.stderr)
