"""Runs a command with and without the recorder."""
import subprocess

from tests.record.support import RecordTest
from tests.support.recordings import ROOT, TIMEOUT_SECONDS

PROGRAMS = ROOT / "build/runtime/tests"
SKIPPED_STATUS = 77


def shell_status(returncode):
    return 128 - returncode if returncode < 0 else returncode


class TranslatorTest(RecordTest):
    def run_natively(self, *command, status=0):
        run = subprocess.run(list(map(str, command)), cwd=self.folder, env=self.environment, text=True,
                             capture_output=True, timeout=TIMEOUT_SECONDS)
        if run.returncode == SKIPPED_STATUS:
            self.skipTest(run.stdout.strip())
        self.assertEqual(shell_status(run.returncode), status, run.stderr)
        return run

    def assert_same(self, *command, status=0, options=()):
        """Requires the same output and status when recorded, and returns ptview's warnings."""
        native = self.run_natively(*command, status=status)
        recorded = self.record(*options, "--", *command, status=status)
        self.assertEqual(recorded.stdout, native.stdout)
        return [line for line in recorded.stderr.splitlines() if line.startswith("ptview: warning")]

    def assert_unnoticed(self, program, *arguments, **options):
        """The same, with no warning, and a trace that has no gap."""
        self.maxDiff = None
        self.assertEqual(self.assert_same(PROGRAMS / program, *arguments, **options), [])
        self.assertEqual(self.gaps(), 0)

    def symbols(self, program):
        """{name: range of addresses}"""
        listing = subprocess.run(["nm", "--defined-only", "--portability", PROGRAMS / program], check=True,
                                 capture_output=True, text=True).stdout
        rows = ([*line.split(), "0"] for line in listing.splitlines())
        return {row[0]: range(int(row[2], 16), int(row[2], 16) + int(row[3], 16)) for row in rows}
