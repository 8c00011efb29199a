"""The command runs as it would without ptview, and ptview ends as the command does."""
import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time

from tests.record.support import (PATIENCE_SECONDS, SOFTWARE, RecordTest, child_of, process_state, program,
                                  wait_until)
from tests.support.recordings import PTVIEW


class LaunchTest(RecordTest):
    def refused(self, arguments, status, pattern):
        self.assert_refused([*SOFTWARE, *arguments], status, pattern, cwd=self.folder, env=self.environment)

    def test_streams_arguments_and_status_are_the_commands(self):
        run = self.record("sh", "-c", 'cat; echo "$1" >&2; exit 7', "sh", "--last", input="in\n", status=7)
        self.assertEqual(run.stdout, "in\n")
        self.assertRegex(run.stderr, r"\A--last\nptview: recorded 2 processes for [\d.]+ m?s: [\d.]+ .B in "
                                     r"trace.data. Open it with: ptview\n\Z")

    def test_environment_descriptors_and_signals_are_as_without_ptview(self):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            os.close(0)

        for command in (["env"], ["ls", "/proc/self/fd"], ["env", "--list-signal-handling", "true"]):
            native = subprocess.run(command, env=self.environment, preexec_fn=prepare, capture_output=True,
                                    text=True, check=True)
            recorded = self.record("--", *command, preexec_fn=prepare)
            self.assertEqual(recorded.stdout, native.stdout)
            self.assertEqual(recorded.stderr.splitlines()[:-1], native.stderr.splitlines())

    def test_death_by_a_signal_gives_128_and_its_number(self):
        self.record("sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)

    def test_a_command_that_cannot_run_leaves_the_last_recording_alone(self):
        self.trace.write_text("precious")
        (self.folder / "text").write_text("")
        (self.folder / "broken-script").write_text("#!/no/such/shell\n")
        (self.folder / "broken-script").chmod(0o755)

        self.refused(["no-such-command"], 127, "no-such-command: command not found")
        self.refused(["broken-script"], 127, r"write \./broken-script")
        self.refused(["./broken-script"], 127, "cannot run ./broken-script: No such file")
        self.refused(["./text"], 126, "cannot run ./text: Permission denied")
        self.refused(["/"], 126, "Is a directory")
        self.assertEqual(self.trace.read_text(), "precious")

    def test_ptviews_own_failures_give_125_and_run_nothing(self):
        for options, pattern in [
            (["-o", "missing/x.data"], "cannot write missing/x.data: No such file"),
            (["-o", "/dev/full"], "No space left"),
            (["-o", "-"], "needs a file"),
            (["--last", "12 MB"], "--last takes a size"),
            (["--last", "0"], "--last takes a size"),
            (["--last", "900T"], "kept in memory"),
            (["--max-size", "9K"], "at least 1M"),
            (["--clock", "fine"], "coarse or calls, not 'fine'"),
            (["--engine", "pt", "--trigger", "f"], "needs the software engine"),
            (["--tid", "1"], "--tid"),
        ]:
            self.refused([*options, "echo", "ran"], 125, pattern)
        self.refused([], 125, "name a command")

    def test_the_recording_before_is_kept(self):
        self.trace.write_text("before")
        self.record("true")
        self.assertEqual((self.folder / "trace.data.old").read_text(), "before")
        self.assertEqual(self.trace.stat().st_mode & 0o777, 0o600)

    def test_the_closing_line_names_a_command_that_opens_the_file(self):
        run = self.record("-o", "my trace", "true")
        self.assertTrue(run.stderr.endswith("Open it with: ptview './my trace'\n"), run.stderr)

    def test_without_a_trace_ptview_opens_trace_data_and_else_perf_data(self):
        self.assert_refused(["threads"], 2, "ptview record", cwd=self.folder)
        self.record("-o", "perf.data", "true")
        self.assertRegex(self.ptview("threads").stdout, r"\btrue\b")
        self.record("echo")
        self.assertRegex(self.ptview("threads").stdout, r"\becho\b")

    def test_a_signal_to_ptview_goes_to_the_command(self):
        process = self.start_ticking("--last=1M")
        process.terminate()
        self.assertEqual(process.wait(PATIENCE_SECONDS), 128 + signal.SIGTERM)
        self.assertEqual(self.gaps(), 0)

    def test_a_child_that_outlives_the_command_runs_on(self):
        process = self.start("sh", "-c", "exec 3<&0; (read -r line <&3; echo $line) & sleep 0.1")
        self.assertEqual(process.wait(PATIENCE_SECONDS), 0)
        output, messages = process.communicate("alive\n", timeout=PATIENCE_SECONDS)
        self.assertEqual(output, "alive\n")
        self.assertIn("outlive the command, and run on unrecorded: 1", messages)


class TerminalTest(RecordTest):
    def start_in_terminal(self, *command):
        self.terminal, inner = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        self.screen = ""
        process = subprocess.Popen(command, cwd=self.folder, env={**self.environment, "TERM": "xterm"},
                                   stdin=inner, stdout=inner, stderr=inner, start_new_session=True,
                                   preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(inner)
        self.enterContext(process)
        self.addCleanup(self.end_group, process)
        return process

    def expect(self, pattern):
        """Reads on past the next match."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (match := re.search(pattern, self.screen)):
            self.assertLess(time.monotonic(), deadline, self.screen)
            self.assertTrue(select.select([self.terminal], [], [], PATIENCE_SECONDS)[0], self.screen)
            self.screen += os.read(self.terminal, 4096).decode()
        self.screen = self.screen[match.end():]

    def test_progress_shows_and_ctrl_c_ends_the_command_with_a_whole_file(self):
        process = self.start_in_terminal(PTVIEW, *SOFTWARE, "sleep", "1000")
        self.expect(r"\[ptview: recording, \d+ s")
        os.write(self.terminal, b"\x03")
        self.expect(r"\r\x1b\[Kptview: recorded 1 thread")
        self.assertEqual(process.wait(PATIENCE_SECONDS), 128 + signal.SIGINT)
        self.assertEqual(self.ptview("threads").stderr, "")

    def test_ctrl_z_stops_both_and_fg_continues_them(self):
        (self.folder / "keep-going").touch()
        script = '"$@"; echo "stopped $?"; read -r _; fg; echo "ended $?"; read -r _'
        shell = self.start_in_terminal("bash", "-mc", script, "bash", PTVIEW, *SOFTWARE, "--last=1M",
                                       program("ticks.c"), "0")
        wait_until(self.ticks)
        os.write(self.terminal, b"\x1a")
        self.expect(f"stopped {128 + signal.SIGTSTP}")
        recorder = child_of(shell.pid)
        self.assertEqual([process_state(recorder), process_state(child_of(recorder))], ["T", "T"])

        (self.folder / "keep-going").unlink()
        os.write(self.terminal, b"\n")
        self.expect("done")
        self.expect("ended 0")

    def start_job(self, *command):
        """Records under a shell that has job control, and that runs fg when it is given a line."""
        script = '"$@"; echo "stopped $?"; read -r _; fg; echo "ended $?"; read -r _'
        shell = self.start_in_terminal("bash", "-mc", script, "bash", PTVIEW, *SOFTWARE, "--", *command)
        recorder = child_of(shell.pid)
        self.addCleanup(self.end_job, os.pidfd_open(recorder))
        return recorder

    @staticmethod
    def end_job(recorder):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(recorder, signal.SIGKILL)
        os.close(recorder)

    def test_a_shell_that_suspends_itself_gets_the_terminal_back_after_fg(self):
        self.start_job("bash", "--norc", "-ic", 'suspend; read -r line; echo "read $line"')
        self.expect(f"stopped {128 + signal.SIGSTOP}")
        os.write(self.terminal, b"\nthis\n")
        self.expect("read this")
        self.expect("ended 0")

    def test_ptview_runs_on_when_another_continues_the_command(self):
        recorder = self.start_job("sh", "-c", "kill -STOP $$; echo continued")
        self.expect(f"stopped {128 + signal.SIGSTOP}")
        os.kill(child_of(recorder), signal.SIGCONT)
        self.expect("continued")
        self.expect("ptview: recorded")

    def test_a_recorded_helper_can_continue_the_command(self):
        os.mkfifo(self.folder / "go")
        self.start_job("sh", "-c", "(read -r _ <go; cat /dev/null; kill -CONT $$) & kill -STOP $$; wait")
        self.expect(f"stopped {128 + signal.SIGSTOP}")
        (self.folder / "go").write_text("\n")  # ptview has yet to take cat
        self.expect("ptview: recorded")
