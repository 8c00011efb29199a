"""Where exports go, and what `folded` holds."""
import os
import resource
import shutil
import stat
import subprocess

from tests.support import recordings
from tests.support.commands import CommandTest, folded, parse_folded
from tests.support.recordings import PTVIEW, ptview


class ExportTest(CommandTest):
    def setUp(self):
        self.recording = recordings.record(recordings.build("inlined.c"))
        self.folder = self.new_folder()
        self.trace = shutil.copy(self.recording.data, self.folder)
        self.command = ["export", self.trace, "--format", "folded"]
        self.expected = ptview(*self.command).stdout

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def test_replaces_a_file_and_keeps_its_mode(self):
        output = self.folder / "out"
        output.write_text("old")
        output.chmod(0o640)
        self.assertEqual(ptview(*self.command, "-o", output).stdout, "")
        self.assertEqual((output.read_text(), stat.S_IMODE(output.stat().st_mode)), (self.expected, 0o640))
        self.assertEqual(set(self.files()), {"perf.data", "out"})

    def test_follows_a_link(self):
        (self.folder / "link").symlink_to("target")
        for _ in "new", "existing":
            ptview(*self.command, "-o", self.folder / "link")
            self.assertTrue((self.folder / "link").is_symlink())
            self.assertEqual((self.folder / "target").read_text(), self.expected)

    def test_writes_into_a_fifo(self):
        fifo = self.folder / "fifo"
        os.mkfifo(fifo)
        with subprocess.Popen([PTVIEW, *self.command, "-o", fifo]) as process:
            self.assertEqual(fifo.read_text(), self.expected)
        self.assertEqual(process.returncode, 0)
        self.assertTrue(fifo.is_fifo())

    def test_a_path_to_standard_output_appends_as_the_shell_asked(self):
        output = self.folder / "log"
        output.write_text("before\n")
        with open(output, "a") as log:
            subprocess.run([PTVIEW, *self.command, "-o", "/dev/stdout"], stdout=log, check=True)
        self.assertEqual(output.read_text(), "before\n" + self.expected)

    def test_never_writes_over_an_input(self):
        program = shutil.copy(self.recording.program, self.folder)
        (self.folder / "memory").write_bytes(b"\x90" * 16)
        (self.folder / "soft").symlink_to(self.trace)
        (self.folder / "hard").hardlink_to(self.trace)
        before = self.files()
        code = "--binary", program, "--memory", f"{self.folder}/memory@0x1000"
        for name in "perf.data", "soft", "hard", "inlined", "memory":
            self.assert_refused([*self.command, *code, "-o", self.folder / name], 1, "input")
        self.assert_refused([*self.command, "-o", program], 1, "is a binary")
        with open(self.trace) as trace:
            self.assert_refused(["export", "-", "--format", "folded", "-o", self.trace], 1, "input",
                                stdin=trace)
        with open(self.trace, "a") as trace:
            run = subprocess.run([PTVIEW, *self.command], stdout=trace, stderr=subprocess.PIPE)
        self.assertEqual(run.returncode, 1)
        self.assertEqual(self.files(), before)

    def test_a_failure_leaves_the_folder_as_it_was(self):
        (self.folder / "old").write_text("old")
        before = self.files()
        # Under the limit on file size, a coverage build would cut short the counts of the other tests.
        environment = {**os.environ, "GCOV_PREFIX": str(self.new_folder()), "GCOV_ERROR_FILE": "/dev/null"}
        for name in "old", "new":
            command = [*self.command, "-o", self.folder / name]
            self.assert_refused([*command, "--tid", "1"], 1, r"nothing to export.*\(tid 1\)")
            self.assert_refused(command, 1, f"cannot write .*{name}: File too large",
                                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
                                env=environment)
        self.assert_refused([*self.command, "-o", self.folder / "absent/new"], 1, "absent/new: No such file")
        self.assert_refused([*self.command, "-o", self.folder], 1, "Is a directory")
        self.assertEqual(self.files(), before)

    def test_weights_sum_to_the_instructions(self):
        self.assertEqual(parse_folded(self.expected).total(), self.recording.threads[0].instructions)

    def test_separators_in_a_name_are_escaped_and_select_it(self):
        program = self.folder / "inlined"
        subprocess.run(["objcopy", "--redefine-sym", "odd=^a;b\n\x1bc:7", self.recording.program, program],
                       check=True)
        name = r"\x5ea\x3bb\x0a\x1bc\x3a7"
        stacks = folded(self.trace, "--binary", program, "--context", name)
        self.assertEqual([stack.split(";")[-2:] for stack in stacks], [["main", name]])
