"""--measure and --hide: other weights, and fewer frames."""
import collections

from tests.cli.pprof_test import Profile
from tests.support import recordings
from tests.support.commands import CommandTest, folded, rows
from tests.support.recordings import ptview, ptview_json


def times_of(trace, *options, start=0, end=2**64):
    """The nanoseconds on the CPU and off it, from the executions."""
    on = off = 0
    last_end = {}
    for row in ptview_json("executions", trace, *options):
        on += max(min(row["end_ns"], end) - max(row["start_ns"], start), 0)
        off += max(min(row["start_ns"], end) - max(last_end.get(row["tid"], end), start), 0)
        last_end[row["tid"]] = row["end_ns"]
    return on, off


def weight_under(stacks, name):
    return sum(weight for stack, weight in stacks.items() if name in stack.split(";"))


def without(stacks, is_hidden):
    result = collections.Counter()
    for stack, weight in stacks.items():
        result[";".join(name for name in stack.split(";") if not is_hidden(name)) or "[hidden]"] += weight
    return result


class MeasureTest(CommandTest):
    def setUp(self):
        self.trace = recordings.demo().data

    def weights(self, *options):
        return [folded(self.trace, "--measure", name, *options) for name in ("on-cpu", "off-cpu", "elapsed")]

    def test_weights_sum_to_the_times_of_the_threads(self):
        for options in (), ("--tid", "4001"):
            on, off, elapsed = self.weights(*options)
            self.assertEqual((on.total(), off.total()), times_of(self.trace, *options))
            self.assertEqual(elapsed.total(), on.total() + off.total())

    def test_a_time_range_cuts_executions_and_waits(self):
        info = ptview_json("info", self.trace)
        start = (info["start_ns"] + info["end_ns"]) // 2
        on, off, _ = self.weights("--time",
                                  f"+{start - info['start_ns']}ns,+{start + 20000 - info['start_ns']}ns")
        self.assertEqual((on.total(), off.total()), times_of(self.trace, start=start, end=start + 20000))
        # The main thread runs no instruction in that time.
        self.assertEqual(weight_under(off, "main"), 20000)

    def test_no_time_range_makes_a_gap(self):
        start = ptview_json("info", self.trace)["start_ns"]
        for row in ptview_json("executions", self.trace, "--tid", "4001")[:8]:
            end = row["end_ns"] - start
            on_cpu = folded(self.trace, "--measure=on-cpu", "--tid=4001", f"--time=+{end - 5}ns,+{end}ns")
            self.assertEqual((on_cpu.total(), weight_under(on_cpu, "[gap]")), (5, 0))

    def test_a_wait_weighs_in_the_call_that_waited(self):
        calls = ptview_json("calls", self.trace, "--function", "read_from_disk")
        waited = sum(call["off_cpu_ns"] for call in calls)
        self.assertGreater(waited, 0)
        self.assertEqual(weight_under(self.weights()[1], "read_from_disk"), waited)
        self.assertEqual(self.weights("--context", "read_from_disk")[1].total(), waited)

        call = calls[0]
        self.assertEqual(self.weights("--from", call["from"], "--to", call["to"])[2].total(),
                         call["duration_ns"])

    def test_contexts_and_pprof_have_the_same_weights(self):
        elapsed = folded(self.trace, "--measure", "elapsed")
        nodes = ptview_json("contexts", self.trace, "--measure", "elapsed")
        self.assertEqual(sum(node["self"] for node in nodes), elapsed.total())
        self.assertEqual(folded(self.trace, "--measure", "elapsed", "--context", "mix").total(),
                         weight_under(elapsed, "mix"))

        profile = Profile(recordings.demo(), "--measure", "elapsed")
        self.assertIn("nanoseconds", profile.fields["strings"])
        self.assertEqual(sum(int(sample["weights"][0]) for sample in profile.fields["samples"]),
                         elapsed.total())

    def test_what_cannot_be_timed_is_refused(self):
        self.assert_refused(["contexts", recordings.named("lbr").data, "--measure", "elapsed"], 1, "needs PT")
        self.assert_refused(["contexts", self.trace, "--measure", "wall"], 2, "choose from")
        self.assert_refused(["export", self.trace, "--format", "llvm", "--measure", "elapsed"], 2, "takes no")


class HideTest(CommandTest):
    def setUp(self):
        self.trace = recordings.demo().data
        self.all = folded(self.trace)

    def test_hidden_names_count_for_their_callers(self):
        for pattern, is_hidden in (("authenticate", "authenticate".__eq__),
                                   ("h*", lambda name: name[0] == "h"),
                                   ("mix", "mix".__eq__), ("*", lambda name: True)):
            self.assertEqual(folded(self.trace, "--hide", pattern), without(self.all, is_hidden), pattern)

    def test_binaries_and_classes(self):
        system = folded(self.trace, "--hide", "@system")
        self.assertEqual(system.total(), self.all.total())
        self.assertEqual(system, folded(self.trace, "--hide", "libc.so.6", "--hide", "ld-linux*"))
        self.assertEqual(system["serve;handle_request;authenticate;load_user;read_from_disk"],
                         weight_under(self.all, "read_from_disk"))
        self.assertFalse(any(node["inlined"]
                             for node in ptview_json("contexts", self.trace, "--hide", "@inlined")))

    def test_a_library_needs_not_its_whole_version_and_a_wrong_one_gets_a_warning(self):
        self.assertEqual(folded(self.trace, "--hide", "libc.so"), folded(self.trace, "--hide", "libc.so.6"))
        self.assertEqual(ptview("contexts", self.trace, "--hide", "libc.so").stderr, "")
        for pattern, advice in ("libc", "did you mean libc.so.6?"), ("libssl.so.3", "`ptview info` lists"):
            self.assertIn(f"--hide {pattern} names no binary; {advice}",
                          ptview("contexts", self.trace, "--hide", pattern).stderr)

    def test_a_pattern_may_skip_hidden_frames_or_name_them(self):
        wanted = weight_under(self.all, "load_user")
        for pattern in "handle_request;load_user", "handle_request;authenticate;load_user":
            self.assertEqual(folded(self.trace, "--hide", "authenticate", "--context", pattern).total(),
                             wanted)

    def test_every_command_hides(self):
        hide = ("--hide", "authenticate")
        self.assertNotIn("authenticate", Profile(recordings.demo(), *hide).fields["strings"])
        for command in (["calls"], ["dump", "--calls", "-F", "function,stack"],
                        ["export", "--format", "chrome"],
                        ["calls", "--function", "handle_request", "--compare"]):
            text = "\n".join(rows(command[0], self.trace, *command[1:], *hide))
            self.assertIn("load_user", text)
            self.assertNotIn("authenticate", text)

    def test_compiler_profiles_and_unknown_classes_are_refused(self):
        self.assert_refused(["export", self.trace, "--format", "llvm", "--hide", "mix"], 2, "takes no --hide")
        self.assert_refused(["contexts", self.trace, "--hide", "@libs"], 2, "choose from @system")
