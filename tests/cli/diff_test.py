"""`diff`, the slowest calls, and short names."""
import collections
import re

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
        for side, trace in ("old", old), ("new", new):
            weights = collections.Counter()
            for row in table:
                weights[row["function"]] += row[side]
            self.assertEqual(+weights, own_weights(folded(trace)))
        changes = [abs(row["new"] - row["old"]) for row in table]
        self.assertEqual(changes, sorted(changes, reverse=True))

        calls = {row["signature"]: (row["old_calls"], row["new_calls"]) for row in table}
        names = "add(int)", "add(char const*)", "handle", "close"
        self.assertEqual([calls[f"shop::{name}"] for name in names], [(5, 20000), (1, 1), (1, 1), (0, 1)])

    def test_by_context(self):
        old, new = old_and_new()
        options = ("--measure", "elapsed", "--hide", "@system")
        table = ptview_json("diff", old, new, "--by-context", *options)
        weights = collections.Counter()
        for row in table:
            weights[re.sub(r"\(.*\)", "", row["context"])] += row["new"]
        self.assertEqual(+weights, folded(new, *options))
        self.assertIn("_start;main;shop::handle;shop::add(int)", [row["context"] for row in table])

    def test_a_new_overload_does_not_rename_the_old_function(self):
        program = recordings.build("overloads.cc", compiler="g++", flags=("-O1", "-g", "-DONE_ADD"))
        table = ptview_json("diff", recordings.record(program).data, old_and_new()[0])
        self.assertEqual({row["signature"]: (row["old_calls"], row["new_calls"])
                          for row in table if row["function"] == "shop::add"},
                         {"shop::add(int)": (5, 5), "shop::add(char const*)": (0, 1)})

    def test_a_function_that_no_longer_waits_is_not_gone(self):
        program = recordings.build("overloads.cc", compiler="g++", flags=("-O1", "-g"))
        sliced = recordings.record(program, ["20000"], processes=2, cpus=1)
        rows = ptview("diff", sliced.data, old_and_new()[0], "--measure", "off-cpu").stdout
        self.assertRegex(rows, r" to 0 .* shop::add\(int\)")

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

    def test_compare_two_chosen_calls(self):
        one, other = self.by_duration[100], self.by_duration[3]
        top = ptview_json(*self.command, "--compare", "--call", one["from"], "--against", other["from"])[0]
        self.assertEqual([top[key] for key in ("elapsed_ns", "instructions", "typical_elapsed_ns",
                                               "typical_instructions")],
                         [one["duration_ns"], one["instructions"], other["duration_ns"],
                          other["instructions"]])
        self.assert_refused([*self.command, "--compare", "--against", one["to"]], 1, "no whole call")
        self.assert_refused([*self.command, "--compare", "--call", "first"], 2, "not a position")
        self.assert_refused([*self.command, "--call", one["from"]], 2, "needs --compare")

    def test_a_system_call_has_no_callers_among_its_callees(self):
        command = (*self.command[:3], "[syscall clock_nanosleep]")
        [slowest], [row] = ptview_json(*command, "--slowest", 1), ptview_json(*command, "--compare")
        self.assertEqual((row["calls"], row["instructions"], row["elapsed_ns"], row["off_cpu_ns"]),
                         (1, 1, slowest["duration_ns"], slowest["off_cpu_ns"]))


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

    def test_overloads_have_their_own_contexts_and_rows(self):
        def totals(*options):
            table = ptview_json("contexts", self.trace, *options)
            return {row.get("signature"): row["total"] for row in table if row["function"] == "shop::add"}

        apart = totals("--signatures")
        self.assertEqual(set(apart), {"shop::add(int)", "shop::add(char const*)"})
        self.assertEqual(totals(), {None: sum(apart.values())})
        self.assertEqual(totals("--context", "handle;add(char const *)"),
                         {None: apart["shop::add(char const*)"]})
        self.assertEqual([row["signature"] for row in ptview_json("timeline", self.trace)
                          if row["function"] == "shop::add"],
                         ["shop::add(int)"] * 5 + ["shop::add(char const*)"])

    def test_what_was_inlined_from_system_headers_can_be_hidden(self):
        shown = folded(self.trace, "--context", "settle", "--hide", "@system")
        self.assertIn("std::max<long>", own_weights(shown))
        self.assertEqual(own_weights(folded(self.trace, "--context", "settle", "--hide", "@headers")),
                         {"bank::settle[abi:v2]": sum(shown.values())})

    def test_a_short_name_needs_no_abi_tag(self):
        self.assertIn("settle is taken for bank::settle[abi:v2]",
                      ptview("calls", self.trace, "--function", "settle").stderr)

    def test_a_short_name_finds_the_only_function(self):
        self.assertEqual(len(ptview_json("calls", self.trace, "--function", "handle")), 1)
        self.assertEqual(folded(self.trace, "--context", "main;handle"),
                         folded(self.trace, "--context", "shop::handle"))
        self.assertIn("handle is taken for shop::handle",
                      ptview("contexts", self.trace, "--context", "handle").stderr)

    def test_a_short_name_can_be_hidden(self):
        hidden = folded(self.trace, "--hide", "handle")
        self.assertEqual(hidden, folded(self.trace, "--hide", "shop::handle"))
        self.assertNotEqual(hidden, folded(self.trace))

    def test_an_ambiguous_short_name_finds_none(self):
        for options in (), ("--compare",):
            run = ptview("calls", self.trace, "--function", "audit", *options)
            self.assertRegex(run.stderr, "did you mean bank::audit(,| or) shop::audit")
