"""export --format bolt, read by llvm-bolt and compared with perf2bolt and with BOLT's instrumentation."""
import collections
import re
import shutil
import subprocess
from pathlib import Path

from tests.support import recordings
from tests.support.commands import CommandTest
from tests.support.recordings import ptview

# BOLT splits functions itself, and cannot instrument those that gcc has split.
FLAGS = {"gcc": ("-O2", "-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition"),
         "clang-19": ("-O2", "-Wl,--emit-relocs")}


def tool(name):
    """BOLT chooses its job and finds its libraries by its own path, so the versioned links will not do."""
    return Path(shutil.which("llvm-bolt-19")).resolve().with_name(name)


def run(*command):
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode != 0:
        raise AssertionError(f"{command} exited with {process.returncode}:\n{process.stdout}{process.stderr}")
    return process.stdout


def edges(fdata):
    """{(function, from, to): count} of the edges within functions, from a profile in BOLT's own form."""
    counts = collections.Counter()
    for line in fdata.read_text().splitlines():
        _, function, source, _, other, target, _, count = line.split()
        # BOLT cannot instrument the start-up code of the C library.
        if function == other and target != "0" and not re.search("@PLT|_tm_clones", function):
            counts[function, source, target] += int(count)
    return +counts


class BoltTest(CommandTest):
    maxDiff = 2000

    def setUp(self):
        self.folder = self.new_folder()
        self.profile = self.folder / "profile.bolt"

    def build(self, compiler="gcc"):
        return recordings.build("profiled.c", "profiled_parts.c", compiler=compiler, flags=FLAGS[compiler])

    def exported_edges(self, recording):
        ptview("export", recording.data, "--format", "bolt", "-o", self.profile)
        converted = self.folder / "exported.fdata"
        run(tool("perf2bolt"), recording.program, "--pa", "-p", self.profile, "-o", converted)
        return edges(converted)

    def test_a_trace_gives_the_edges_that_instrumentation_counts(self):
        for compiler in ("gcc", "clang-19"):
            with self.subTest(compiler):
                program, counted = self.build(compiler), self.folder / "counted.fdata"
                run(tool("llvm-bolt"), program, "-instrument", "-conservative-instrumentation",
                    f"-instrumentation-file={counted}", "-o", self.folder / "instrumented")
                run(self.folder / "instrumented")

                self.assertGreater(len(edges(counted)), 30)
                self.assertEqual(self.exported_edges(recordings.record(program)), edges(counted))

    def test_samples_give_the_edges_of_perf2bolt(self):
        recording = recordings.record(self.build(), samples="lbr", sample_period=211)
        reference = self.folder / "reference.fdata"
        run(tool("perf2bolt"), recording.program, "-p", recording.data, "-o", reference)

        self.assertGreater(len(edges(reference)), 30)
        self.assertEqual(self.exported_edges(recording), edges(reference))

    def test_flow_is_conserved_and_the_optimised_program_runs(self):
        program = self.build()
        for recording, highest_bias in ((recordings.record(program), 1),
                                        (recordings.record(program, samples="lbr", sample_period=211), 15)):
            ptview("export", recording.data, "--format", "bolt", "-o", self.profile)
            optimised = self.folder / "optimised"
            report = run(tool("llvm-bolt"), program, "--pa", "-p", self.profile, "-o", optimised,
                         "-reorder-blocks=ext-tsp", "-print-profile-stats")

            self.assertLess(float(re.search(r"Profile bias score: ([\d.]+)%", report)[1]), highest_bias)
            self.assertRegex(report, r"traces mismatching disassembled function contents: \d+ \(0\.0%\)")
            self.assertRegex(report, r"reordering modified layout of [1-9]")
            self.assertEqual(run(optimised), run(program))
