"""The ways into and out of the explorer, and what it does when left alone."""
import os
import shutil
import signal
import termios
import time
from pathlib import Path

from tests.support import recordings
from tests.support.recordings import PTVIEW
from tests.support.screen import ScreenTest, command_line


def modes(screen):
    with open(screen.state("pane_tty")) as terminal:
        settings = termios.tcgetattr(terminal)
    return settings, screen.state("alternate_on} #{cursor_flag} #{mouse_any_flag} #{keypad_cursor_flag")


def process_status(pid):
    """Empty once the process is gone."""
    try:
        text = Path(f"/proc/{pid}/status").read_text(errors="replace")
    except OSError:
        return {}
    return {key: value.strip() for key, _, value in (line.partition(":") for line in text.splitlines())}


def explorer_pid(screen):
    shell = screen.state("pane_pid")
    pids = filter(str.isdigit, os.listdir("/proc"))
    pid, = (pid for pid in pids if process_status(pid).get("PPid") == shell)
    return int(pid)


class TerminalTest(ScreenTest):
    def start(self, command="ptview perf.data"):
        screen = self.terminal()
        self.modes = modes(screen)
        shutil.copy(recordings.named("static").data, screen.folder)
        screen.start(f"ulimit -c 0; {command}")
        screen.wait_idle()
        self.assertNotEqual(modes(screen), self.modes)
        return screen

    def assert_ends(self, screen, *statuses):
        self.assertIn(screen.wait_status(), statuses, screen.text())
        self.assertEqual(modes(screen), self.modes)

    def test_q_and_ctrl_c_quit(self):
        for key in "q", "C-c":
            screen = self.start()
            screen.send_keys(key)
            self.assert_ends(screen, 0)

    def test_signals_restore_the_terminal_and_keep_their_status(self):
        sanitizer_status = 99
        for number in signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGABRT, signal.SIGSEGV:
            with self.subTest(number.name):
                screen = self.start()
                os.kill(explorer_pid(screen), number)
                self.assert_ends(screen, 128 + number, *[sanitizer_status] * (number == signal.SIGSEGV))

    def test_a_trace_that_shrinks_gives_a_message(self):
        screen = self.start()
        os.truncate(screen.folder / "perf.data", 0)
        screen.send_keys("2")
        self.assert_ends(screen, 1)
        self.assertRegex(screen.text(), "^ptview: .*perf.data")

    def test_ctrl_z_suspends(self):
        screen = self.start()
        screen.press("3")
        before = screen.text()
        screen.send_keys("C-z")
        self.assert_ends(screen, 128 + signal.SIGTSTP)
        screen.run("fg")
        screen.wait_for("Top-down")
        screen.press("Down", "Up")
        self.assertEqual(screen.text(), before)
        screen.send_keys("q")
        self.assert_ends(screen, 0)

    def test_ctrl_c_cancels_a_job_before_it_quits(self):
        screen = self.start()
        os.mkfifo(screen.folder / "profile.folded")  # the export waits for a reader
        screen.press("x")
        screen.send_keys("Enter")
        screen.wait_for("awaiting a reader")
        screen.press("C-c")
        self.assertShows(screen, "Nothing was written: cancelled")
        screen.press("Escape", "3")
        self.assertShows(screen, "run_round")
        screen.send_keys("C-c")
        self.assert_ends(screen, 0)

    def test_it_sleeps_without_a_timer_while_idle(self):
        screen = self.start()
        screen.press("3", "6", "1")
        pid = explorer_pid(screen)

        def sleeps_through():
            before = process_status(pid)
            time.sleep(0.5)  # longer than any of the explorer's timers
            after = process_status(pid)
            return all(status["State"].startswith("S") for status in (before, after)) and all(
                after[count] == before[count] for count in before if count.endswith("ctxt_switches"))

        screen.wait_until(sleeps_through, "the explorer to sleep undisturbed")
        threads = "2" if PTVIEW.parent.name == "thread" else "1"  # ThreadSanitizer has one of its own
        self.assertEqual(process_status(pid)["Threads"], threads)

    def test_it_ends_with_its_terminal_even_under_nohup(self):
        screen = self.start("trap '' HUP; ptview perf.data")
        pid = explorer_pid(screen)
        screen.tmux("new-window", "-d", "cat")
        screen.tmux("kill-pane")
        screen.wait_until(lambda: process_status(pid).get("State", "Z").startswith("Z"), "it to end")

    def test_the_trace_may_come_from_standard_input(self):
        screen = self.start("cat perf.data | ptview -")
        screen.press("3")
        self.assertShows(screen, "standard input", "run_round")
        screen.send_keys("q")
        self.assert_ends(screen, 0)

    def test_a_terminal_that_cannot_draw_is_refused(self):
        for name in "dumb", "no-such-terminal":
            screen = self.terminal(TERM=name)
            self.modes = modes(screen)
            screen.run(command_line(recordings.named("static").data))
            self.assert_ends(screen, 1)
            self.assertShows(screen, f"terminal of type '{name}'")
