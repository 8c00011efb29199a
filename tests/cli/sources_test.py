"""Which samples a command reads, and that it names those that it leaves out."""
import itertools
import re
import subprocess

from tests.support import perf, recordings
from tests.support.commands import CommandTest, folded
from tests.support.recordings import ptview, ptview_json

ATOM, CORE, COMBINED = "cpu_atom/branches/upp", "cpu_core/branches/upp", "branches:upp"


class SourcesTest(CommandTest):
    def with_events(self, recording, names):
        """The recording as text, with its samples dealt out to events of these names."""
        lines = perf.script(recording, "--show-mmap-events", "-F", "pid,tid,event,ip,brstack")
        path = self.new_folder() / "script.txt"
        with path.open("w") as text:
            for line, name in zip(lines, itertools.cycle(names)):
                print(line if "PERF_RECORD" in line else re.sub(r"\S+: ", name + ": ", line, 1), file=text)
        return path

    def test_kinds_of_core_are_one_source(self):
        recording = recordings.named("lbr")
        text = self.with_events(recording, [ATOM, CORE, CORE])
        everything = folded(recording.data)
        self.assertEqual(folded(text), everything)
        self.assertEqual(folded(text, "--event", COMBINED), everything)
        self.assertEqual(folded(text, "--event", ATOM) + folded(text, "--event", CORE), everything)
        self.assertNotIn("--event", ptview("contexts", text).stderr)

        info = ptview_json("info", text)
        self.assertCountEqual([event["name"] for event in info["events"]], [ATOM, CORE])
        self.assertEqual(info["samples"], ptview_json("info", recording.data)["samples"])

    def test_other_events_are_named(self):
        text = self.with_events(recordings.named("lbr"), ["cycles", "branches"])
        for command in (["contexts"], ["export", "--format", "folded"], ["export", "--format", "llvm"],
                        ["probes"], ["dump", "--branches"]):
            with self.subTest(command):
                self.assertRegex(ptview(*command, text).stderr,
                                 r"leaves out [\d,]+ samples of (\w+); .* --event '\1'")
        self.assertNotIn("leaves out", ptview("contexts", text, "--event", "cycles").stderr)

    def test_injected_branch_stacks(self):
        recording = recordings.named("static")
        injected = self.new_folder() / "injected.data"
        subprocess.run(["perf", "inject", "--itrace=i500il32", "--strip", "-i", recording.data,
                        "-o", injected], check=True, capture_output=True)
        self.assertNotIn("filtered", ptview("info", injected).stdout)
        self.assertGreater(sum(folded(injected).values()), 10 * ptview_json("info", injected)["samples"])

    def test_option_given_twice(self):
        trace = recordings.named("per-cpu").data
        self.assertIn("--time is given more than once",
                      ptview("threads", trace, "--time", "+0ms,", "--time", "+0ms,").stderr)
        lists_and_flags = ptview("threads", trace, "--tid", 4000, "--tid", 4001, "--json", "--json")
        self.assertEqual(lists_and_flags.stderr, "")
