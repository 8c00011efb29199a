"""A recording opens without the programs that it was made of, and after ptview has moved on."""
import collections
import shutil
import subprocess
from pathlib import Path

from tests.record.support import PROGRAMS, RecordTest, program

VERSION_1 = Path(__file__).parent / "version-1.data"


class AloneTest(RecordTest):
    def assert_opens_after_a_rebuild(self, *flags):
        def compile_with(level):
            subprocess.run(["gcc", level, *flags, "-o", "new", PROGRAMS / "ticks.c"], cwd=self.folder,
                           check=True)
            shutil.copyfile(self.folder / "new", self.folder / "app")  # in place, as cp does
            (self.folder / "app").chmod(0o755)

        compile_with("-O1")
        self.record("./app", 100)
        compile_with("-O0")
        self.assertEqual((self.call_counts()["tick"], self.gaps()), (100, 0))

    def test_after_a_rebuild(self):
        self.assert_opens_after_a_rebuild("-Wl,--build-id")

    def test_after_a_rebuild_of_a_program_without_a_build_id(self):
        self.assert_opens_after_a_rebuild("-Wl,--build-id=none")

    def test_a_file_that_nothing_can_check_gets_a_warning(self):
        self.assert_opens_after_a_rebuild("-Wl,--build-id=none")
        self.assertNotIn("another version", self.ptview("info").stderr)
        shutil.rmtree(self.folder / ".debug")
        self.assertIn("may be another version", self.ptview("info").stderr)

    def test_a_home_that_cannot_be_written_costs_only_a_warning(self):
        self.environment["HOME"] = "/dev/null"
        self.assertIn("warning: cannot write /dev/null/.debug", self.record(program("ticks.c"), 5).stderr)
        self.assertEqual(self.call_counts()["tick"], 5)

    def test_the_vdso_is_in_the_file(self):
        self.record("date")
        shutil.rmtree(self.folder / ".debug")
        [vdso] = [row for row in self.ask("info")["binaries"] if row["path"] == "[vdso]"]
        self.assertIn("the recording", vdso["found_at"])
        self.assertEqual(self.gaps(), 0)

    def test_generated_code_and_its_names_move_with_the_file(self):
        Path(self.record("-o", "elsewhere.data", program("generator.c")).stdout.strip()).unlink()
        (self.folder / "elsewhere.data").rename(self.trace)

        self.assertEqual(self.gaps(), 0)
        lengths = {name: [call["instructions"] for call in self.ask("calls", f"--function={name}")]
                   for name in ("inner", "outer", "call_patched")}
        self.assertEqual((lengths["inner"], lengths["outer"]), ([3, 6, 3], [5, 8, 5]))
        texts = [row["instruction"] for row in self.instructions("--context=inner")]
        self.assertEqual(texts, [*["nop"] * 2, "ret", *["nop"] * 5, "ret", *["nop"] * 2, "ret"])
        self.assertEqual(lengths["call_patched"][1] - lengths["call_patched"][0], 3)


class FormatTest(RecordTest):
    """version-1.data is of programs/version_1.s. It stands for users' old files: never remake it."""

    def test_a_recording_of_version_1_opens(self):
        shutil.copyfile(VERSION_1, self.trace)
        self.assertEqual(self.ptview("threads").stderr, "")
        counts = collections.Counter(row["function"] for row in self.ask("dump", "--instructions"))
        self.assertEqual((counts["count_down"], counts["nap"]), (2002, 5))

        [nap] = self.ask("calls", "--function=nap")
        self.assertTrue(10**7 < nap["off_cpu_ns"] < nap["duration_ns"] < 2 * 10**7, nap)

    def test_a_newer_version_is_refused(self):
        content = bytearray(VERSION_1.read_bytes())
        content[content.index(b"ptview\0\0\1\0") + 16] = 2
        self.trace.write_bytes(content)
        self.assert_refused(["threads", self.trace], 1, "version 2 .* newer ptview")
