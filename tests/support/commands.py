"""What the tests of the subcommands share."""
import collections
import re
import tempfile
import unittest
from pathlib import Path

from tests.support.recordings import ptview


def rows(*arguments):
    """The lines of the output that are rows."""
    return [line for line in ptview(*arguments).stdout.splitlines() if not line.startswith("#")]


def command_names():
    listing = ptview("--help").stdout.split("Commands")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.M)


def parse_folded(text):
    stacks = (line.rsplit(" ", 1) for line in text.splitlines())
    return collections.Counter({stack: int(weight) for stack, weight in stacks})


def folded(trace, *options):
    """{stack: weight}, which is empty if the selection is."""
    run = ptview("export", trace, "--format", "folded", *options, status=None)
    if run.returncode != 0 and (run.returncode != 1 or "nothing to export" not in run.stderr):
        raise AssertionError(run.stderr)
    return parse_folded(run.stdout)


class CommandTest(unittest.TestCase):
    def new_folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_refused(self, arguments, status, pattern, **options):
        """Nothing is printed but warnings and one line that matches."""
        run = ptview(*arguments, status=status, **options)
        self.assertEqual(run.stdout, "")
        messages = [line for line in run.stderr.splitlines() if not line.startswith("ptview: warning: ")]
        self.assertEqual(len(messages), 1, run.stderr)
        self.assertRegex(messages[0], f"^ptview: .*(?:{pattern})")
