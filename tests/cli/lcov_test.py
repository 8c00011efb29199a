"""export --format lcov, compared with gcov and rendered by genhtml."""
import collections
import json
import re
import subprocess

from tests.support import profgen, recordings
from tests.support.commands import CommandTest
from tests.support.recordings import ptview

UNOPTIMISED = ("-O0", "-g")
Coverage = collections.namedtuple("Coverage", "lines functions branches")


def coverage(tracefile, source):
    """Of one source file: {line: count}, {function: calls} and {line: [the count of each outcome]}."""
    record = re.search(rf"^SF:{re.escape(str(recordings.PROGRAMS / source))}\n(.*?)^end_of_record", tracefile,
                       re.M | re.S)[1]
    branches = collections.defaultdict(list)
    for line, count in re.findall(r"^BRDA:(\d+),\d+,[01],(.*)", record, re.M):
        branches[int(line)].append(None if count == "-" else int(count))
    return Coverage({int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", record, re.M)},
                    {name: int(calls) for calls, name in re.findall(r"^FNDA:(\d+),(.*)", record, re.M)},
                    branches)


def line_of(source, text):
    lines = (recordings.PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def export(recording):
    return ptview("export", recording.data, "--format", "lcov")


def covered(**options):
    return recordings.record(recordings.build("covered.c", flags=UNOPTIMISED), **options)


class LcovTest(CommandTest):
    def gcov(self, source, compiler):
        folder = self.new_folder()
        subprocess.run([compiler, *UNOPTIMISED, "--coverage", recordings.PROGRAMS / source, "-o", "counted"],
                       cwd=folder, check=True)
        subprocess.run(["./counted"], cwd=folder, check=True, capture_output=True)
        report = subprocess.run(["gcov", "--json-format", "--stdout", *folder.glob("*.gcda")], cwd=folder,
                                capture_output=True, text=True, check=True).stdout
        return next(file for file in json.loads(report)["files"] if file["file"].endswith(source))

    def test_unoptimised_code_agrees_with_gcov(self):
        for source, compiler, always_inlined in (("covered.c", "gcc", {}),
                                                 ("exceptions.cc", "g++", {"_ZN5GuardD4Ev": 4})):
            with self.subTest(source):
                program = recordings.build(source, compiler=compiler, flags=UNOPTIMISED)
                ours = coverage(export(recordings.record(program)).stdout, source)
                theirs = self.gcov(source, compiler)
                calls = {function["name"]: function["execution_count"] for function in theirs["functions"]}
                self.assertEqual(ours.functions, calls | always_inlined)

                listed = {line["line_number"] for line in theirs["lines"]}
                ran = {line["line_number"] for line in theirs["lines"] if line["count"] > 0}
                self.assertEqual({line for line in listed if ours.lines.get(line)}, ran & set(ours.lines))

                # Only lines without instructions are missing.
                text = (recordings.PROGRAMS / source).read_text().splitlines()
                for line in listed - set(ours.lines):
                    self.assertRegex(text[line - 1], r"^\s*([{}]|case .*:|default:)$")

    def test_counts_and_zeros(self):
        run = export(covered())
        self.assertEqual(run.stderr, "")
        found = coverage(run.stdout, "covered.c")
        self.assertEqual(found.functions["never_called"], 0)
        self.assertEqual(found.lines[line_of("covered.c", "// never")], 0)
        self.assertEqual(found.lines[line_of("covered.c", "round < rounds")], 11)
        self.assertEqual(found.branches[line_of("covered.c", "one call in four")], [10, 30])
        self.assertEqual(found.branches[line_of("covered.c", "round > 100")], [0, 10])
        self.assertEqual(found.branches[line_of("covered.c", "value > 3")], [None, None])

    def test_inlined_copies_add_up(self):
        program = recordings.build("inlined.c", flags=("-O2", "-g"))
        found = coverage(export(recordings.record(program)).stdout, "inlined.c")
        self.assertEqual(found.functions,
                         {"main": 1, "outer": 10, "middle": 10, "inner": 10, "leaf": 20, "odd": 1})
        self.assertEqual(found.lines[line_of("inlined.c", "    middle();")], 10)

    def test_a_function_keeps_its_dots_and_the_file_that_declares_it(self):
        for compiler in ("gcc", "clang-19"):
            with self.subTest(compiler):
                program = recordings.build("odd_names.c", compiler=compiler, flags=UNOPTIMISED)
                found = coverage(export(recordings.record(program)).stdout, "odd_names.c")
                self.assertEqual(found.functions, {"main": 1, "shop.add": 2, "shop.pay": 1, "reduce": 1})

    def test_genhtml_renders_it(self):
        folder = self.new_folder()
        tracefile = export(profgen.trace("lines")).stdout
        (folder / "coverage.info").write_text(tracefile)
        run = subprocess.run(["genhtml", "--branch-coverage", "coverage.info"], cwd=folder,
                             capture_output=True, text=True, check=True)
        self.assertEqual(run.stderr, "")
        self.assertTrue(list(folder.rglob("profiled_parts.c.gcov.html")))

        for kind, key in (("lines", "L"), ("functions", "FN"), ("branches", "BR")):
            hit, found = (sum(map(int, re.findall(rf"^{key}{what}:(\d+)", tracefile, re.M))) for what in "HF")
            self.assertIn(f"({hit} of {found} {kind})", run.stdout)

    def test_gaps_give_a_warning(self):
        self.assertIn("a count of 0 may have run", export(covered(overflow_period=300)).stderr)

    def test_samples_are_refused(self):
        self.assert_refused(["export", profgen.record("lines").data, "--format", "lcov"], 1,
                            "needs a PT trace")
