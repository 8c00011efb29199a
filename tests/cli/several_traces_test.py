"""An export of several traces is the sum of their counts."""
import collections
import re
import shutil

from tests.support import profgen, recordings
from tests.support.commands import CommandTest, folded, parse_folded
from tests.support.profgen import export, heads
from tests.support.recordings import ptview


def traces(build, **options):
    """Runs of 100 and of 50 rounds."""
    return [recordings.record(profgen.build(build), [rounds], **options).data for rounds in (100, 50)]


def counts(pattern, text):
    """{key: count} of the lines that match, whose last group is the count."""
    return collections.Counter({tuple(key): int(count) for *key, count in re.findall(pattern, text, re.M)})


class SumTest(CommandTest):
    def assert_adds_up(self, read, files, *options):
        first, second, both = (read(ptview("export", *names, *options).stdout)
                               for names in (files[:1], files[1:], files))
        self.assertTrue(first and second)
        self.assertEqual(+both, first + second)

    def test_folded(self):
        self.assert_adds_up(parse_folded, traces("lines"), "--format", "folded")

    def test_folded_takes_different_programs(self):
        self.assert_adds_up(parse_folded, [traces("lines")[0], traces("lines_gcc")[0]], "--format", "folded")

    def test_llvm(self):
        for options in ({}, {"samples": "hybrid", "sample_period": 61}):
            self.assert_adds_up(lambda text: collections.Counter(heads(text)), traces("probes", **options),
                                "--format", "llvm", "--no-infer-tail-calls")

    def test_ranges_and_bolt(self):
        self.assert_adds_up(lambda text: counts(r"^(\S+):(\d+)$", text), traces("lines"), "--format",
                            "llvm-ranges", "--layout", "flat")
        self.assert_adds_up(lambda text: counts(r"^B (\S+ \S+) (\d+)", text), traces("lines"),
                            "--format", "bolt")

    def test_coverage(self):
        program = recordings.build("covered.c", flags=("-O0", "-g"))
        files = [recordings.record(program, [rounds]).data for rounds in (10, 102)]
        self.assert_adds_up(lambda text: counts(r"^DA:(\d+),(\d+)", text), files, "--format", "lcov")

    def test_the_threshold_is_that_of_the_sum(self):
        files = traces("probes")
        self.assertEqual(export(*files, "--merge-cold"),
                         profgen.run(profgen.build("probes"), "llvm-sample-profile", export(*files),
                                     "--gen-cs-nested-profile=0", merge_cold=True))

    def test_the_selection_applies_to_each(self):
        profile = export(*traces("lines"), "--layout", "flat", "--context", "sort_some")
        self.assertEqual(heads(profile)["sort_some"], 33 + 16)

    def test_a_trace_that_adds_nothing_is_named(self):
        empty, full = (recordings.record(profgen.build("lines"), [rounds]).data for rounds in (1, 100))
        for export_format in ("folded", "llvm"):
            options = ("--format", export_format, "--context", "sort_some")
            run = ptview("export", empty, full, *options)
            self.assertIn(f"{empty} adds nothing", run.stderr)
            self.assertCountEqual(run.stdout.splitlines(),
                                  ptview("export", full, *options).stdout.splitlines())
            self.assert_refused(["export", empty, empty, *options], 1, "nothing to export|is empty")

    def test_the_target_may_have_run_under_another_name(self):
        renamed = shutil.copy(profgen.build("lines"), self.new_folder() / "renamed")
        files = [traces("lines")[0], recordings.record(renamed, [50]).data]
        self.assertEqual(heads(export(*files, "--layout", "flat"))["play"], 150)


class RefusalTest(CommandTest):
    def test_another_build_is_refused_by_name(self):
        for flags in ((), ("-Wl,--build-id=none",)):
            first, other = (recordings.record(profgen.build("lines", *flags, level), [50]).data
                            for level in ("-O2", "-O1"))
            for export_format in ("llvm", "bolt", "afdo", "lcov"):
                self.assert_refused(["export", first, first, other, "--format", export_format], 1,
                                    f"{other} was recorded with another build of profiled than {first}")

    def test_another_program_is_refused_by_name(self):
        other = recordings.named("probes").data
        self.assert_refused(["export", traces("lines")[0], other, "--format", "llvm"], 1,
                            f"{other} does not contain profiled")

    def test_counts_of_different_kinds_are_not_added(self):
        exact, with_chains, without = (profgen.trace("lines").data, profgen.record("lines").data,
                                       profgen.record("lines", samples="lbr").data)
        for export_format in ("llvm", "folded", "pprof"):
            self.assert_refused(["export", exact, without, "--format", export_format], 1, "cannot be added")
        self.assert_refused(["export", with_chains, without, "--format", "llvm"], 1, "--layout flat")
        self.assertIn("play", heads(export(with_chains, without, "--layout", "flat")))

    def test_chrome_takes_one(self):
        self.assert_refused(["export", *traces("lines"), "--format", "chrome"], 2, "takes one trace")

    def test_no_trace_is_written_over(self):
        first, original = traces("lines")
        second = shutil.copy(original, self.new_folder())
        self.assert_refused(["export", first, second, "--format", "folded", "-o", second], 1, "inputs")
        self.assertEqual(folded(second), folded(original))
