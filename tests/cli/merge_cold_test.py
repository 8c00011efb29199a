"""export --format llvm --merge-cold against llvm-profgen, and the warnings about a profile's use."""
import re
import subprocess

from tests.support import profgen, recordings
from tests.support.commands import CommandTest
from tests.support.profgen import export, heads
from tests.support.recordings import ptview


def defined_part(profile, layout):
    """Where nesting moves a context into a top-level function, llvm-profgen's attribute for that function
    varies with the program's unique names, which contain a hash of the source's path."""
    return re.sub(r"(?m)^ !Attributes: .*\n", "", profile) if layout == "nested" else profile


class MergeColdTest(CommandTest):
    maxDiff = 2000

    def test_samples_give_the_profile_of_llvm_profgen(self):
        for build in ("probes", "probes_thin_lto", "lines", "lines_gcc"):
            recording = profgen.record(build)
            for layout in ("context", "nested"):
                with self.subTest(build=build, layout=layout):
                    merged = export(recording.data, "--merge-cold", "--layout", layout)
                    expected = profgen.reference(recording, "llvm", layout, merge_cold=True)
                    self.assertEqual(defined_part(merged, layout), defined_part(expected, layout))
                    self.assertNotEqual(merged, export(recording.data, "--layout", layout))

    def test_a_trace_gives_what_llvm_profgen_makes_of_all_its_contexts(self):
        for build in ("probes", "lines"):
            with self.subTest(build=build):
                recording = profgen.trace(build)
                whole, merged = export(recording.data), export(recording.data, "--merge-cold")
                self.assertEqual(merged, profgen.run(recording.program, "llvm-sample-profile", whole,
                                                     "--gen-cs-nested-profile=0", merge_cold=True))
                self.assertLess(len(merged), len(whole))
                self.assertEqual(sum(heads(merged).values()), sum(heads(whole).values()))

    def test_losses_are_counted_once(self):
        for build in ("probes_partly_debug", "lines_gcc"):
            arguments = ["export", profgen.record(build).data, "--format", "llvm"]
            self.assertEqual(ptview(*arguments, "--merge-cold").stderr, ptview(*arguments).stderr)

    def test_other_formats_refuse_it(self):
        self.assert_refused(["export", "absent", "--format", "llvm-ranges", "--merge-cold"], 2,
                            "takes no --merge-cold")


class ManyContextsTest(CommandTest):
    """With so many counters, those of a thread are packed while it is being counted."""
    LEVELS = 14

    def record(self, flags):
        lines = ["volatile int sink;", "__attribute__((noinline)) void level0(void) { sink++; }"]
        lines += [f"__attribute__((noinline)) void level{depth + 1}(void) {{ level{depth}();\n"
                  f" if (sink % 3 == 0)\n sink += 4;\n level{depth}();\n sink++; }}"
                  for depth in range(self.LEVELS)]
        lines.append(f"int main(void) {{ for (int i = 0; i < 9999; i++) level0();\n level{self.LEVELS}(); }}")
        source = self.new_folder() / "paths.c"
        source.write_text("\n".join(lines))
        return recordings.record(recordings.build(source, compiler="clang-19", flags=flags), details=False)

    def test_merging_gives_the_profile_of_llvm_profgen(self):
        for flags in (recordings.PROBES, ("-O2", "-g")):
            with self.subTest(flags=flags):
                recording = self.record(flags)
                whole, merged = export(recording.data), export(recording.data, "--merge-cold")
                self.assertEqual(whole.count("@ level0]"), 2**self.LEVELS + 1)
                self.assertEqual(merged, profgen.run(recording.program, "llvm-sample-profile", whole,
                                                     "--gen-cs-nested-profile=0", merge_cold=True))

    def test_selections_keep_every_context(self):
        trace = self.record(recordings.PROBES).data
        whole = export(trace)
        for selection in ("--time=+1ns,", "--context=main"):
            self.assertEqual(export(trace, selection), whole)
        self.assertEqual(export(trace, "--context=level1").count("@ level0]"), 2**self.LEVELS)


class AdviceTest(CommandTest):
    def warnings(self, recording, *options):
        return ptview("export", recording.data, "--format", "llvm", "-o", "/dev/null", *options).stderr

    def test_a_large_profile_suggests_merging(self):
        # Each path through these functions is a context, and their long names make it take many bytes.
        names = [f"level{depth}_{'x' * 400}" for depth in range(13)]
        source = self.new_folder() / "paths.c"
        lines = ["volatile int sink;", f"void {names[0]}(void) {{ sink++; }}"]
        lines += [f"void {caller}(void) {{ {callee}();\n {callee}(); }}"
                  for callee, caller in zip(names, names[1:])]
        source.write_text("\n".join([*lines, f"int main(void) {{ {names[-1]}(); }}"]))
        recording = recordings.record(recordings.build(source, flags=("-O0", "-g")), details=False)

        self.assertRegex(self.warnings(recording), r"the profile takes \d+.*B; --merge-cold")
        self.assertNotIn("--merge-cold", self.warnings(recording, "--merge-cold"))
        self.assertNotIn("--merge-cold", self.warnings(profgen.trace("probes")))

    def test_nesting_gets_a_warning(self):
        self.assertIn("gains little from a nested profile",
                      self.warnings(profgen.trace("probes"), "--layout", "nested"))

    def test_flow_sensitive_discriminators_get_a_command_that_works(self):
        self.assertNotIn("isfs", self.warnings(profgen.record("lines")))
        recording = profgen.record("lines_discriminators")
        command = re.search(r"llvm-profdata (.*)", self.warnings(recording))[1].split()

        folder = self.new_folder()
        (folder / "PROFILE").write_text(export(recording.data))
        subprocess.run(["llvm-profdata-19", *command], cwd=folder, check=True)
        sections = subprocess.run(["llvm-profdata-19", "show", "--sample", "--show-sec-info-only", "OUTPUT"],
                                  cwd=folder, capture_output=True, text=True, check=True).stdout
        self.assertIn("fs-discriminator", sections)
