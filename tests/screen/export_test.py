"""The export dialog."""
import fcntl
import os
import re
import select
import shutil
import subprocess

from tests.support import recordings
from tests.support.screen import LARGE, ScreenTest, command_line, shown_command


class ExportTest(ScreenTest):
    def assert_writes_what_its_command_does(self, screen, name):
        command = shown_command(screen)
        screen.press("Enter")
        self.assertShows(screen, "Wrote ")
        written = (screen.folder / name).read_bytes()
        (screen.folder / name).unlink()
        subprocess.run(["bash", "-c", command], cwd=screen.folder, env=screen.environment, check=True,
                       capture_output=True)
        self.assertTrue(written)
        self.assertEqual((screen.folder / name).read_bytes(), written, command)

    def test_each_format_writes_what_its_command_does(self):
        recording = recordings.named("probes")
        screen = self.explore(recording.data, "--binary", recording.program, "--tid", "4001,4002")
        screen.press("x")
        formats = screen.find(" Selection ")[1] - screen.find("┌ Export")[1] - 2
        self.assertGreater(formats, 0)
        for row in range(formats):
            screen.press("Escape", "x", *["j"] * row)
            name = screen.line_with("│ File ").split()[2]
            with self.subTest(name):
                self.assert_writes_what_its_command_does(screen, name)

    def test_layout_target_and_tail_calls_reach_the_command(self):
        screen = self.explore(recordings.named("hybrid").data, size=LARGE)
        screen.press("x")
        screen.click(*screen.find(" llvm "))
        screen.answer("t", "absent")
        self.assertShows(screen, "no binary named absent")
        screen.answer("t", "workers")
        screen.press("i")

        layouts = set()
        for _ in range(3):
            screen.press("v")
            layouts.add(re.search(r"--layout (\w+)|$", shown_command(screen))[1] or "context")
        self.assertEqual(layouts, {"context", "nested", "flat"})

        screen.press("v", "v")
        for option in "--target workers", "--no-infer-tail-calls", "--layout":
            self.assertIn(option, shown_command(screen))
        self.assert_writes_what_its_command_does(screen, screen.line_with("│ File ").split()[2])

    def test_awkward_words_survive_the_command_line(self):
        screen = self.explore(recordings.named("hybrid").data, "--context", "worker;run_round", size=(50, 40))
        name = "it's a very long name, with $HOME and \\ in it, " * 2 + "注文.folded"
        screen.press("x")
        screen.answer("f", name)
        self.assert_writes_what_its_command_does(screen, name)

    def test_the_preview_is_the_start_of_the_file(self):
        screen = self.explore(recordings.named("static").data, "--context", "run_round", size=LARGE)
        screen.press("x")
        top = screen.find("Will write")[1] + 1
        preview = [line.strip("│ ") for line in screen.lines()[top:top + 5]]
        screen.press("Enter")
        self.assertEqual((screen.folder / "profile.folded").read_text().splitlines()[:5], preview)

    def test_it_asks_before_overwriting(self):
        screen = self.explore(recordings.named("static").data)
        path = screen.folder / "profile.folded"
        path.write_text("precious")
        screen.press("x", "Enter")
        self.assertShows(screen, "profile.folded exists")
        screen.press("Enter", "Enter", "n")
        self.assertEqual(path.read_text(), "precious")
        screen.press("Enter", "y")
        self.assertIn("run_round", path.read_text())

    def test_a_failure_keeps_the_dialog_open(self):
        screen = self.explore(recordings.named("static").data)
        screen.press("x")
        screen.answer("f", "nowhere/out")
        screen.press("Enter")
        self.assertShows(screen, "cannot write nowhere/out: No such file or directory", "┌ Export")

    def start_export_to_fifo(self, screen):
        screen.press("x")
        screen.answer("f", "fifo")
        screen.send_keys("Enter")

    def assert_quits(self, screen):
        screen.send_keys("C-c")
        screen.wait_idle()
        screen.press("Escape")
        screen.send_keys("q")
        self.assertEqual(screen.wait_status(), 0)

    def test_a_fifo_without_a_reader_can_be_given_up(self):
        screen = self.explore(recordings.named("static").data)
        os.mkfifo(screen.folder / "fifo")
        self.start_export_to_fifo(screen)
        screen.wait_for("awaiting a reader")
        self.assert_quits(screen)

    def test_a_fifo_that_is_not_read_can_be_given_up(self):
        screen = self.explore(recordings.named("static").data)
        os.mkfifo(screen.folder / "fifo")
        reader = os.open(screen.folder / "fifo", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        self.start_export_to_fifo(screen)
        screen.wait_until(lambda: select.select([reader], [], [], 0)[0], "the export")
        self.assert_quits(screen)

    def test_it_never_writes_over_the_trace(self):
        original = recordings.named("static").data
        screen = self.terminal()
        shutil.copy(original, screen.folder)
        screen.start(command_line("perf.data"))
        screen.press("x")
        screen.answer("f", "perf.data")
        screen.press("Enter", "y")
        self.assertShows(screen, "Nothing was written")
        self.assertEqual((screen.folder / "perf.data").read_bytes(), original.read_bytes())

    def test_an_empty_selection_is_explained_before_writing(self):
        screen = self.explore(recordings.named("static").data, "--tid", 4001, "--time", "+0,+1ns")
        screen.press("x")
        self.assertShows(screen, "nothing to export")
        screen.press("Enter")
        self.assertEqual(list(screen.folder.iterdir()), [])
