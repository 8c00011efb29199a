"""Holds what ptview prints about a recording to the recorder's true answers."""
import collections
import itertools
import subprocess
import unittest

from tests.support import sequences
from tests.support.recordings import plain_names, ptview, ptview_json


def instructions(recording, tid, *options):
    lines = ptview("dump", recording.data, "--instructions", "-F", "ip", "--tid", tid, *options).stdout
    return [int(line, 16) for line in lines.splitlines() if not line.startswith("#")]


def own_functions(recording):
    """The program's functions that ran and leave no choice of name: no aliases, no clones such as `f.part.0`,
    and not `_start`, which the loader has too."""
    symbols = collections.defaultdict(list)
    for line in subprocess.run(["nm", "--defined-only", recording.program], capture_output=True, text=True,
                               check=True).stdout.splitlines():
        address, _, symbol = line.split()
        symbols[address].append(symbol)
    aliases = plain_names(symbol for group in symbols.values() if len(group) > 1 for symbol in group)
    ran = {context.function for context in recording.contexts if context.in_program}
    clones = {name for clone in ran if "." in clone and not clone.endswith(".cold")
              for name in (clone, clone.partition(".")[0])}
    return ran - {"_start", *aliases.values(), *clones}


def within(functions, stacks):
    """Leaves all other frames out of (stack, weight) pairs, and sums what is then the same."""
    weights = collections.Counter()
    for stack, weight in stacks:
        weights[tuple(name for name in stack if name in functions)] += weight
    return weights


def folded(recording, *options):
    lines = ptview("export", recording.data, "--format", "folded", *options).stdout.splitlines()
    return [(stack.split(";"), int(weight)) for stack, weight in (line.rsplit(" ", 1) for line in lines)]


class TestCase(unittest.TestCase):
    maxDiff = 4000

    def check_threads(self, recording, keys=("pid", "tid", "comm", "executions", "instructions", "samples")):
        rows = [{key: row[key] for key in keys} for row in ptview_json("threads", recording.data)]
        self.assertEqual(rows, [{key: getattr(thread, key) for key in keys} for thread in recording.threads],
                         recording.data)

    def check_executions(self, recording):
        rows = ptview_json("executions", recording.data)
        keys = ("cpu", "pid", "tid", "start_ns", "end_ns", "instructions")
        actual = [tuple(row[key] for key in keys) for row in rows]
        starts = [row["start_ns"] for row in rows]
        self.assertEqual(starts, sorted(starts), recording.data)
        # Executions that start in the same nanosecond may come in any order.
        self.assertEqual(sorted(actual), sorted(recording.executions), recording.data)

    def check_instructions(self, recording):
        for thread in recording.threads:
            sequences.assert_same(instructions(recording, thread.tid), recording.addresses(thread.tid),
                                  f"{recording.data}, thread {thread.tid}")

    def check_stacks(self, recording, tid=None, weight="instructions", functions=None):
        functions = functions or own_functions(recording)
        actual = folded(recording, *(("--tid", tid) if tid else ()))
        actual, expected = within(functions, actual), within(functions, recording.stacks(tid, weight).items())
        wrong = [f"{';'.join(stack)}: {actual[stack]} for {expected[stack]}"
                 for stack in sorted({*actual, *expected}) if actual[stack] != expected[stack]]
        self.assertFalse(bool(wrong), "\n".join([str(recording.data), *wrong[:12]]))

    def check_no_false_calls(self, *recordings):
        """Each caller and callee that are shown with no gap between them were truly so.

        Gaps may hide every call of one recording, but some of the recordings must show one.
        """
        self.assertGreater(sum(map(self._check_calls_shown, recordings)), 0)

    def _check_calls_shown(self, recording):
        functions = own_functions(recording)
        # A jump into the midst of a function, as between variants of memset, runs it without calling it.
        true_stacks = within(functions, (recording.stacks(weight="calls") + recording.stacks()).items())
        true_calls = {call for stack in true_stacks for call in itertools.pairwise(stack)}
        shown = {call: ";".join(stack) for stack, _ in folded(recording)
                 for call in itertools.pairwise(name for name in stack if name in functions or name[0] == "[")
                 if functions.issuperset(call)}
        wrong = [f"{call} in {shown[call]}" for call in shown.keys() - true_calls]
        self.assertFalse(bool(wrong), "\n".join([str(recording.data), *wrong]))
        return len(shown)

    def check_flow(self, recording):
        """All that needs no switch records."""
        self.check_threads(recording, ("pid", "tid", "comm", "instructions"))
        self.check_instructions(recording)
        self.check_stacks(recording)

    def check_all(self, recording):
        self.check_threads(recording)
        self.check_executions(recording)
        self.check_instructions(recording)
        self.check_stacks(recording)
