"""`diff`, the slowest calls, and short names."""
import collections

from tests.support import recordings
from tests.support.commands import CommandTest, folded
from tests.support.recordings import ptview, ptview_json


def old_and_new():
    """Two builds, which lay their functions out differently, and of which the second does more."""
    old = recordings.build("overloads.cc", compiler="g++", flags=("-O1", "-g"))
    new = recordings.build("overloads.cc", compiler="g++", flags=("-O1", "-g", "-no-pie"))
    return recordings.record(old).data, recordings.record(new, ["20000"]).data


def own_weights(stacks):
    result = collections.Counter()
    for stack, weight in stacks.items():
        result[stack.rsplit(";", 1)[-1]] += weight
    return result


class DiffTest(CommandTest):
    def test_functions_are_matched_by_name(self):
        old, new = old_and_new()
        table = ptview_json("diff", old, new)
        self.assertEqual(+collections.Counter({row["function"]: row["old"] for row in table}),
                         own_weights(folded(old)))
        self.assertEqual(+collections.Counter({row["function"]: row["new"] for row in table}),
                         own_weights(folded(new)))
        changes = [abs(row["new"] - row["old"]) for row in table]
        self.assertEqual(changes, sorted(changes, reverse=True))

        calls = {row["function"]: (row["old_calls"], row["new_calls"]) for row in table}
        self.assertEqual([calls[f"shop::{name}"] for name in ("add", "handle", "close")],
                         [(6, 20001), (1, 1), (0, 1)])

    def test_by_context(self):
        old, new = old_and_new()
        options = ("--measure", "elapsed", "--hide", "@system")
        table = ptview_json("diff", old, new, "--by-context", *options)
        self.assertEqual(+collections.Counter({row["context"]: row["new"] for row in table}),
                         folded(new, *options))

    def test_samples_have_no_calls_and_do_not_compare_with_pt(self):
        samples = recordings.named("lbr").data
        self.assertEqual({(row["old_calls"], row["new"] - row["old"])
                          for row in ptview_json("diff", samples, samples)},
                         {(None, 0)})
        self.assert_refused(["diff", samples, recordings.demo().data], 1, "cannot be compared")
        self.assert_refused(["diff", samples], 2, "two traces")


class SlowCallTest(CommandTest):
    def setUp(self):
        self.command = ("calls", recordings.demo().data, "--function", "handle_request")
        self.by_duration = sorted(ptview_json(*self.command), key=lambda call: -call["duration_ns"])

    def test_slowest(self):
        self.assertEqual(ptview_json(*self.command, "--slowest", "40"), self.by_duration[:40])
        most = ptview_json(*self.command, "--slowest", "1", "--measure", "instructions")[0]
        self.assertEqual(most["instructions"], max(call["instructions"] for call in self.by_duration))
        self.assert_refused([*self.command[:2], "--slowest", "3"], 2, "needs --function")

    def test_compare(self):
        table = ptview_json(*self.command, "--compare")
        slowest = self.by_duration[0]
        self.assertEqual([table[0][key] for key in ("function", "elapsed_ns", "instructions", "first")],
                         ["handle_request", slowest["duration_ns"], slowest["instructions"], slowest["from"]])
        culprit = next(row for row in table if row["function"] == "load_user")
        self.assertEqual((culprit["depth"], culprit["calls"], culprit["typical_calls"]), (2, 1, 0))
        self.assertIn("block", {row["kind"] for row in table})


class NameTest(CommandTest):
    def setUp(self):
        self.trace = old_and_new()[0]

    def test_overloads_are_told_apart(self):
        calls = {row["signature"]: row["calls"] for row in ptview_json("calls", self.trace)
                 if row["function"] == "shop::add"}
        self.assertEqual(calls, {"shop::add(int)": 5, "shop::add(char const*)": 1})
        self.assertIn("shop::add(int)", ptview("calls", self.trace).stdout)
        self.assertEqual(len(ptview_json("calls", self.trace, "--function", "shop::add(char const *)")), 1)
        self.assertIn("2 functions are named", ptview("calls", self.trace, "--function", "shop::add").stderr)

    def test_a_short_name_finds_the_only_function(self):
        self.assertEqual(len(ptview_json("calls", self.trace, "--function", "handle")), 1)
        self.assertEqual(folded(self.trace, "--context", "main;handle"),
                         folded(self.trace, "--context", "shop::handle"))
        self.assertIn("handle is taken for shop::handle",
                      ptview("contexts", self.trace, "--context", "handle").stderr)

    def test_an_ambiguous_short_name_finds_none(self):
        for options in (), ("--compare",):
            run = ptview("calls", self.trace, "--function", "audit", *options)
            self.assertRegex(run.stderr, "did you mean bank::audit(,| or) shop::audit")
