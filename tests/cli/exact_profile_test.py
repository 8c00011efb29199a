"""Where llvm-profgen's rules would make a count wrong, PT gives the true count and LBR still gives theirs."""
import re
import subprocess

from tests.support import profgen, recordings
from tests.support.commands import CommandTest
from tests.support.profgen import export
from tests.support.recordings import ptview, ptview_json


def line_counts(profile, function):
    body = re.search(rf"^{function}:\d+:\d+\n((?: .*\n)+)", profile, re.M)[1]
    return [int(count) for count in re.findall(r"^ [\d.]+: (\d+)", body, re.M)]


class GccDiscriminatorTest(CommandTest):
    def setUp(self):
        self.program = recordings.build("lopsided.c", flags=("-O0", "-g"))

    def test_they_do_not_multiply_exact_counts(self):
        recording = recordings.record(self.program)
        self.assertEqual(max(line_counts(export(recording.data, "--layout", "flat"), "mix")), 1000)

        ranges = export(recording.data, "--layout", "flat", export_format="llvm-ranges")
        multiplied = profgen.run(self.program, "unsymbolized-profile", ranges, "--use-offset=0")
        self.assertGreater(max(line_counts(multiplied, "mix")), 1000)

    def test_samples_still_equal_llvm_profgen(self):
        recording = recordings.record(self.program, samples="lbr", sample_period=211)
        self.assertEqual(export(recording.data), profgen.reference(recording, "llvm", "flat"))


class MergedProbeTest(CommandTest):
    def setUp(self):
        self.program = recordings.build("merged_probes.c", compiler="clang-19", flags=recordings.PROBES)

    def test_a_probe_in_the_code_of_another_function_counts(self):
        data = recordings.record(self.program).data
        self.assertEqual(ptview_json("probes", data, "--function", "put")[0]["count"], 660)
        for layout in ("flat", "context"):
            run = ptview("export", data, "--format", "llvm", "--layout", layout)
            entries = re.findall(r"(?:^put|[ \[]put\]):\d+:(\d+)$", run.stdout, re.M)
            self.assertEqual(sum(map(int, entries)), 660, layout)
            self.assertNotIn("left out", run.stderr)

    def test_it_counts_though_its_own_function_never_ran(self):
        data = recordings.record(self.program).data
        self.assertEqual(profgen.heads(export(data, "--layout", "flat", "--context", "encode"))["put"], 600)

    def test_samples_equal_llvm_profgen(self):
        recording = recordings.record(self.program, samples="hybrid", sample_period=211)
        for layout in ("flat", "context"):
            self.assertEqual(export(recording.data, "--layout", layout),
                             profgen.reference(recording, "llvm", layout))


class ControlCharacterTest(CommandTest):
    def test_none_passes_raw(self):
        program = recordings.build("lopsided.c", flags=("-O0", "-g"))
        changed = self.new_folder() / program.name
        changed.write_bytes(program.read_bytes().replace(b"dispatch", b"d\x1b\n\xc2\x9b\x9b,h")
                            .replace(b"lopsided.c", b"lop\x1b\n\xc2\x9bd.c"))

        for export_format in ("llvm", "llvm-ranges", "afdo", "lcov"):
            with self.subTest(export_format):
                written = ptview("export", recordings.record(program).data, "--binary", changed, "--format",
                                 export_format, text=False).stdout
                self.assertIn(rb"d\x1b\x0a\xc2\x9b\x9b", written)
                self.assertNotIn(b"\x1b\n", written)
                self.assertNotIn(b"\xc2\x9b", written)


class StrippedTargetTest(CommandTest):
    def strip(self, program):
        stripped = self.new_folder() / program.name
        subprocess.run(["objcopy", "--strip-all", program, stripped], check=True)
        return stripped

    def test_formats_of_addresses_need_no_symbols(self):
        for recording in (profgen.trace("lines_gcc"), profgen.record("lines_gcc", samples="lbr")):
            stripped = self.strip(recording.program)
            self.assertEqual(
                export(recording.data, "--layout", "flat", "--binary", stripped, export_format="llvm-ranges"),
                export(recording.data, "--layout", "flat", export_format="llvm-ranges"))

        # Calls from outside are listed only for known functions, and start-up code has no unwind table.
        recording = profgen.record("lines_gcc", samples="lbr")
        whole, stripped = (export(recording.data, "--binary", binary, export_format="bolt")
                           for binary in (recording.program, self.strip(recording.program)))
        self.assertEqual(re.sub("B X:0 .*\n", "", stripped), re.sub("B X:0 .*\n", "", whole))

    def test_the_other_formats_name_what_is_missing(self):
        for build, export_format, missing in (("lines_gcc", "llvm", "neither probes nor debug info"),
                                              ("probes", "llvm", "is stripped, so its probes cannot"),
                                              ("lines_gcc", "afdo", "no debug info.*-g"),
                                              ("probes", "lcov", "no debug info.*-g")):
            recording = profgen.trace(build)
            self.assert_refused(["export", recording.data, "--binary", self.strip(recording.program),
                                 "--format", export_format], 1, missing)
