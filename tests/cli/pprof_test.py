"""`export --format pprof`, as protoc reads it."""
import collections
import gzip
import json
import re
import subprocess
import unittest
from pathlib import Path

from tests.support import recordings
from tests.support.recordings import ptview


def read_message(lines):
    """{field: [values]} from protoc's text, up to the brace that closes the message."""
    message = collections.defaultdict(list)
    for line in lines:
        field, _, value = line.strip().partition(" ")
        if field == "}":
            break
        message[field.rstrip(":")].append(read_message(lines) if value == "{" else value.strip('"'))
    return message


def number(message, field):
    return int(message[field][0]) if message[field] else 0


def as_text(packed):
    return subprocess.run(["protoc", "--decode=Profile", "pprof.proto"], input=gzip.decompress(packed),
                          cwd=Path(__file__).parent, capture_output=True, check=True).stdout.decode()


class Profile:
    def __init__(self, recording, *options):
        text = as_text(ptview("export", recording.data, "--format", "pprof", *options, text=False).stdout)
        self.fields = read_message(iter(text.splitlines()))
        self.mappings, self.locations, self.functions = (
            {number(row, "id"): row for row in self.fields[table]}
            for table in ("mappings", "locations", "functions"))

    def text(self, message, field):
        return self.fields["strings"][number(message, field + "_text")]

    def lines(self, location):
        """(function, line), innermost first."""
        return [(self.functions[number(line, "function")], number(line, "number"))
                for line in location["lines"]]

    def weights(self, key):
        weights = collections.Counter()
        for sample in self.fields["samples"]:
            weights[key(sample)] += number(sample, "weights")
        return weights

    def stack(self, sample):
        lines = [line for each in sample["locations"] for line in self.lines(self.locations[int(each)])]
        return ";".join(self.text(function, "name") for function, _ in reversed(lines))

    def thread(self, sample):
        labels = {self.text(label, "key"): self.text(label, "value") for label in sample["labels"]}
        return int(labels["pid"]), int(labels["tid"]), labels["thread"]


def with_inlining():
    source = recordings.ROOT / "tests/image/inlines.cc"
    program = recordings.build(source, compiler="clang++-19", flags=(*recordings.PROBES, "-static"))
    return recordings.record(program, arguments=range(8))


class PprofTest(unittest.TestCase):
    def assert_equals_folded(self, recording, kind, *options):
        profile = Profile(recording, *options)
        folded = ptview("export", recording.data, "--format", "folded", *options).stdout.splitlines()
        expected = {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in folded)}
        self.assertEqual(profile.weights(profile.stack), expected)
        self.assertEqual(profile.fields["strings"][0], "")
        self.assertEqual([profile.text(each, "name") for each in profile.fields["kinds"]], [kind])

    def test_pt_stacks_are_those_of_folded(self):
        self.assert_equals_folded(recordings.named("probes"), "instructions", "--tid", "4001")
        self.assert_equals_folded(with_inlining(), "instructions")

    def test_several_traces_keep_their_own_locations(self):
        self.assert_equals_folded(recordings.named("probes"), "instructions", with_inlining().data)

        profile = Profile(recordings.named("probes"), with_inlining().data)
        self.assertEqual(len(profile.mappings), len(profile.fields["mappings"]))
        self.assertLessEqual({number(location, "mapping") for location in profile.locations.values()},
                             {0, *profile.mappings})

    def test_lbr_stacks_are_those_of_folded(self):
        self.assert_equals_folded(recordings.named("hybrid"), "sampled_instructions")

    def test_call_chains_are_those_of_folded(self):
        self.assert_equals_folded(recordings.named("callchain"), "samples")

    def test_labels_give_each_thread_its_instructions(self):
        recording = recordings.named("per-cpu")
        profile = Profile(recording)
        self.assertEqual(profile.weights(profile.thread),
                         {(each.pid, each.tid, each.comm): each.instructions for each in recording.threads})

    def test_threads_past_the_budget_are_summed(self):
        recording = recordings.record(recordings.build("shapes.c"), ["maze", 10], processes=130,
                                      details=False, streams=False)
        run = ptview("export", recording.data, "--format", "pprof", text=False)
        self.assertIn(b"threads that are summed by name", run.stderr)
        weights = re.findall(r"^  weights: (\d+)$", as_text(run.stdout), re.MULTILINE)
        self.assertEqual(sum(map(int, weights)), sum(each.instructions for each in recording.threads))

    def test_locations_lie_in_their_mappings_and_have_the_symbolizers_lines(self):
        recording = with_inlining()
        profile = Profile(recording)
        program = profile.fields["mappings"][0]
        self.assertEqual(profile.text(program, "path"), str(recording.program))
        notes = subprocess.check_output(["readelf", "-n", recording.program], text=True)
        self.assertIn(f"Build ID: {profile.text(program, 'build_id')}\n", notes)

        own = [each for each in profile.locations.values()
               if each["mapping"] == program["id"] and profile.lines(each)[0][1]]
        symbolizer = ["llvm-symbolizer-19", "--output-style=JSON", "-e", recording.program]
        answers = subprocess.check_output(symbolizer + [each["address"][0] for each in own])
        addresses = range(number(program, "start"), number(program, "end"))
        for location, answer in zip(own, json.loads(answers), strict=True):
            self.assertIn(number(location, "address"), addresses)
            expected = [(each["FileName"], each["Line"], each["StartLine"]) for each in answer["Symbol"]]
            self.assertEqual([(profile.text(function, "file"), line, number(function, "first_line"))
                              for function, line in profile.lines(location)], expected)
        self.assertTrue(any(len(each["lines"]) > 1 for each in own))

    def test_an_empty_selection_writes_nothing(self):
        data = recordings.named("lbr").data
        failed = ptview("export", data, "--format", "pprof", "--context", "absent", status=1)
        self.assertEqual(failed.stdout, "")
