"""The recording has the version of each file that ran, whatever becomes of the file."""
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from tests.record.support import (PATIENCE_SECONDS, PROGRAMS, RecordTest, child_of, process_state, program,
                                  wait_until)
from tests.support import recordings

WITH_ID, WITHOUT_ID = "-Wl,--build-id", "-Wl,--build-id=none"


def plugin(function, build_id=WITH_ID):
    return recordings.build(PROGRAMS / "plugin.c",
                            flags=(*recordings.PLAIN, "-shared", "-fPIC", f"-DWORK={function}", build_id))


class ReloadTest(RecordTest):
    def assert_tells_apart(self, mode, alpha_id, omega_id):
        # The names are of one length, so that the files are too.
        alpha, omega = plugin("alpha", alpha_id), plugin("omega", omega_id)
        run = self.record(program("reloader.c"), mode, *[alpha, omega, omega] * 5)
        self.assertNotIn("warning", run.stderr)
        counts = self.call_counts()
        self.assertEqual((counts.get("alpha"), counts.get("omega"), self.gaps()), (5, 10, 0))

    def test_a_library_that_is_rewritten_in_place(self):
        self.assert_tells_apart("keep", WITH_ID, WITH_ID)

    def test_versions_without_a_build_id(self):
        self.assert_tells_apart("keep", WITHOUT_ID, WITHOUT_ID)

    def test_versions_of_which_one_has_a_build_id(self):
        self.assert_tells_apart("keep", WITHOUT_ID, WITH_ID)

    def test_a_library_that_is_unlinked_once_it_is_loaded(self):
        self.assert_tells_apart("unlink", WITH_ID, WITHOUT_ID)

    def test_a_program_that_removes_itself(self):
        shutil.copy(shutil.which("rm"), self.folder / "rm")
        self.assertNotIn("warning", self.record("./rm", "rm").stderr)
        self.assertEqual(self.gaps(), 0)


class WaitTest(RecordTest):
    def start_and_hold_at_the_load(self):
        """Returns ptview, which is stopped while the program waits for it to take plug.so."""
        process = self.start("sh", "-c", '"$@"; echo ended', "sh", program("reloader.c"), "pause",
                             plugin("alpha", WITHOUT_ID))
        self.assertEqual(process.stdout.readline(), "ready\n")
        reloader = child_of(child_of(process.pid))
        process.send_signal(signal.SIGSTOP)
        tasks = f"/proc/{process.pid}/task"
        wait_until(lambda: all(process_state(task) == "T" for task in os.listdir(tasks)))

        process.stdin.write("\n")
        process.stdin.flush()
        maps = Path(f"/proc/{reloader}/maps")
        wait_until(lambda: re.search(r"r-xp.*plug\.so", maps.read_text()))
        wait_until(lambda: process_state(reloader) == "S")
        return process

    def finish(self, process):
        process.send_signal(signal.SIGCONT)
        return process.communicate(timeout=PATIENCE_SECONDS)[1]

    def test_the_wait_is_a_pause_in_the_recorder(self):
        process = self.start_and_hold_at_the_load()
        time.sleep(1)
        self.finish(process)
        [call] = self.ask("calls", "--function=load_and_run")
        [work] = self.ask("calls", "--function=alpha")
        self.assertLess(call["duration_ns"], work["start_ns"] - call["start_ns"] - 500 * 10**6)

    def test_the_program_runs_on_if_the_recorder_dies(self):
        process = self.start_and_hold_at_the_load()
        process.kill()
        self.assertEqual(process.communicate(timeout=PATIENCE_SECONDS)[0], "done\nended\n")

    def test_a_file_that_another_process_unlinks_meanwhile_is_kept(self):
        process = self.start_and_hold_at_the_load()
        (self.folder / "plug.so").unlink()
        self.assertNotIn("warning", self.finish(process))
        self.assertEqual((self.call_counts()["alpha"], self.gaps()), (1, 0))

    def test_a_file_that_another_process_rewrites_meanwhile_is_a_gap(self):
        process = self.start_and_hold_at_the_load()
        with open(self.folder / "plug.so", "r+b") as file:
            file.write(plugin("omega", WITHOUT_ID).read_bytes())
        self.assertRegex(self.finish(process), r"warning: \S+/plug.so changed")
        self.assertFalse({"alpha", "omega"} & self.call_counts().keys())
        self.assertGreater(self.gaps(), 0)


class CacheTest(RecordTest):
    def assert_names_survive(self, *order):
        shutil.copy(program("ticks.c"), self.folder / "full")
        subprocess.run(["strip", "-o", "stripped", "full"], cwd=self.folder, check=True)
        (self.folder / "padded").write_bytes((self.folder / "stripped").read_bytes() + bytes(1 << 20))
        (self.folder / "padded").chmod(0o755)

        for name in order:
            self.record(f"./{name}", 7)
        for name in order:
            (self.folder / name).unlink()
        self.assertEqual(self.call_counts().get("tick"), 7)

    def test_a_full_binary_replaces_a_stripped_one(self):
        self.assert_names_survive("stripped", "full")

    def test_a_stripped_binary_does_not_replace_a_full_one(self):
        self.assert_names_survive("full", "stripped")

    def test_names_count_for_more_than_size(self):
        self.assert_names_survive("padded", "full", "stripped")
