"""The stacks of LBR and call-chain samples over the whole process."""
import collections
import functools
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.support import recordings
from tests.support.recordings import ptview

KERNEL = 0xffffffff81000000


def folded(*arguments):
    process = ptview("export", *arguments, "--format", "folded")
    rows = (line.rsplit(" ", 1) for line in process.stdout.splitlines())
    return {stack: int(weight) for stack, weight in rows}, process.stderr


@functools.cache
def specimen():
    """frames.s, and the address of each of its labels."""
    program = recordings.build("frames.s", flags=("-no-pie",))
    listing = subprocess.run(["nm", "--synthetic", "--defined-only", program], capture_output=True, text=True,
                             check=True).stdout
    return program, {name: int(address, 16) for address, _, name in map(str.split, listing.splitlines())}


def address_of(label):
    return specimen()[1].get(label, label)


class WrittenSamples(unittest.TestCase):
    """Call chains are as a walk of frame pointers gives them, leaf first. Branches are oldest first."""

    def unwind(self, content):
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "trace")
            trace.write_bytes(content)
            stacks, self.warnings = folded(trace, "--binary", specimen()[0])
        return stacks

    def hybrid(self, chain, *branches):
        lines = [f"\t{address_of(frame):x}" for frame in chain]
        lines.append("".join(f" 0x{address_of(a):x}/0x{address_of(b):x}/P/-/-/0"
                             for a, b in reversed(branches)))
        return self.unwind("\n".join([*lines, ""]).encode())

    def perf_data(self, chain, open_calls=None):
        """A sample of call-stack LBR if there are open calls, else of a plain call chain."""
        sample_type = 1 | 2 | 32 | (0 if open_calls is None else 2048)
        attr = struct.pack("<IIQQQ40xQ", 0, 80, 0, 1, sample_type, 0 if open_calls is None else 2048 | 1)
        words = [address_of(chain[0]), 7 << 32 | 7, len(chain), *map(address_of, chain)]
        if open_calls is not None:
            words += [len(open_calls), *(address_of(word) for call in reversed(open_calls)
                                         for word in (*call, 0))]
        path = b"/frames\0"
        mapping = struct.pack("<IHHIIQQQ", 1, 2, 40 + len(path), 7, 7, 0x401000, 0x1000, 0x1000) + path
        data = mapping + struct.pack(f"<IHH{len(words)}Q", 9, 2, 8 + 8 * len(words), *words)
        header = struct.pack("<8s6Q48x", b"PERFILE2", 104, 96, 104, 96, 200, len(data))
        return self.unwind(header + attr + bytes(16) + data)

    def assert_chain(self, chain, stack):
        self.assertEqual(self.perf_data(chain), {stack: 1})

    def test_a_whole_chain(self):
        self.assert_chain(["INNER_BODY", "AFTER_INNER", "AFTER_OUTER"], "main;outer;inner")

    def test_the_caller_of_a_prologue_is_put_back(self):
        self.assert_chain(["inner", "AFTER_OUTER"], "main;outer;inner")

    def test_the_caller_of_an_epilogue_is_put_back(self):
        self.assert_chain(["INNER_RETURN", "AFTER_OUTER"], "main;outer;inner")

    def test_the_caller_of_a_frameless_leaf_is_put_back(self):
        self.assert_chain(["BARE_BODY", "AFTER_OUTER"], "main;outer;bare")

    def test_a_caller_that_the_code_cannot_name_is_a_gap(self):
        self.assert_chain(["BARE_BODY", "AFTER_POINTER"], "main;[gap];bare")

    def test_a_call_through_a_pointer_is_believed(self):
        self.assert_chain(["INNER_BODY", "AFTER_POINTER"], "main;inner")

    def test_the_only_chain_of_tail_calls_is_put_back(self):
        self.assert_chain(["INNER_BODY", "AFTER_HOP", "AFTER_OUTER"], "main;outer;hop;skip;inner")

    def test_one_of_several_chains_of_tail_calls_is_a_gap(self):
        self.assert_chain(["INNER_BODY", "AFTER_EITHER", "AFTER_OUTER"], "main;outer;either;[gap];inner")

    def test_a_stub_counts_for_its_caller(self):
        self.assert_chain(["getpid@plt", "AFTER_OUTER"], "main;outer")

    def test_a_chain_is_cut_where_it_follows_no_call(self):
        self.assert_chain(["INNER_BODY", "AFTER_INNER", "INNER_MIDDLE", "AFTER_OUTER"], "outer;inner")
        self.assertIn("follows no call: 1", self.warnings)

    def test_garbage_beyond_the_root_is_dropped(self):
        self.assert_chain(["OUTER_BODY", "AFTER_OUTER", 0x5541f689495641d7], "main;outer")

    def test_the_kernel_lies_under_the_code_that_it_interrupted(self):
        self.assert_chain([KERNEL, KERNEL + 99, "inner", "AFTER_OUTER"], "main;outer;inner;[unknown]")

    def test_call_stack_lbr(self):
        calls = [(address_of("AFTER_POINTER") - 2, "outer"), ("CALL_HOP", "hop")]
        self.assertEqual(self.perf_data(["inner"], calls), {"main;outer;hop;skip;inner": 1})

    def test_the_branch_stack_supplies_what_the_chain_skips(self):
        stacks = self.hybrid(["inner", "AFTER_POINTER"], ("INNER_RETURN", "CALL_HOP"), ("CALL_HOP", "hop"),
                             ("HOP_JUMP", "skip"), ("SKIP_JUMP", "inner"))
        self.assertEqual(stacks, {"main;outer": 1, "main;outer;hop": 1, "main;outer;hop;skip": 1})

    def test_a_return_gives_earlier_ranges_their_caller(self):
        stacks = self.hybrid([], ("INNER_LOOP", "INNER_BODY"), ("INNER_RETURN", "AFTER_HOP"))
        self.assertEqual(stacks, {"outer;hop;skip;inner": 7})

    def test_a_jump_into_a_caller_leaves_the_frames_between(self):
        stacks = self.hybrid([], (0x10, "AFTER_OUTER"), ("AFTER_OUTER", "leap"), ("LEAP_JUMP", "AFTER_OUTER"),
                             ("AFTER_OUTER", "bare"), ("BARE_BODY", "AFTER_POINTER"))
        self.assertEqual(stacks, {"main": 2, "main;leap": 1, "main;bare": 2})

    def test_an_interrupted_instruction_counts_once(self):
        stacks = self.hybrid(["AFTER_INNER", "AFTER_OUTER"], ("CALL_INNER", "inner"),
                             ("INNER_MIDDLE", KERNEL),
                             (KERNEL + 9, "INNER_MIDDLE"), ("INNER_RETURN", "AFTER_INNER"))
        self.assertEqual(stacks, {"main;outer;inner": 9})

    def test_an_unseen_way_into_the_kernel_keeps_the_stack(self):
        stacks = self.hybrid(["AFTER_INNER", "AFTER_OUTER"], ("CALL_INNER", "inner"),
                             ("INNER_LOOP", "INNER_BODY"),
                             (KERNEL, "INNER_LOOP"), ("INNER_RETURN", "AFTER_INNER"))
        self.assertEqual(stacks, {"main;outer;inner": 7 + 3})
        self.assertIn("its ends lie in different binaries: 1", self.warnings)

    def test_ranges_before_lost_entries_have_no_callers(self):
        stacks = self.hybrid(["INNER_BODY", "AFTER_INNER", "AFTER_OUTER"], ("INNER_RETURN", "bare"),
                             ("BARE_BODY", "AFTER_BARE"), ("CALL_INNER", "inner"),
                             ("INNER_LOOP", "INNER_BODY"))
        self.assertEqual(stacks, {"outer;bare": 2, "main;outer;inner": 7})
        self.assertIn("it ends before it begins: 1", self.warnings)

    def test_a_range_over_a_call_is_dropped(self):
        stacks = self.hybrid([], (0x10, "outer"), ("CALL_HOP", "hop"), ("HOP_JUMP", "skip"))
        self.assertEqual(stacks, {"outer;hop": 1})
        self.assertIn("it runs over a call, return or jump: 1", self.warnings)

    def test_a_chain_that_contradicts_the_branches_is_not_joined(self):
        stacks = self.hybrid(["INNER_BODY", "AFTER_POINTER"], ("CALL_INNER", "inner"),
                             ("INNER_LOOP", "INNER_BODY"))
        self.assertEqual(stacks, {"outer;inner": 7})
        self.assertIn("disagree: 1", self.warnings)

    def test_a_jump_over_a_lock_prefix(self):
        self.assertEqual(self.hybrid([], ("SKIP_LOCK", "AFTER_LOCK"), ("INNER_LOOP", "INNER_BODY")),
                         {"inner": 2})

    def test_a_range_is_cut_where_it_falls_into_another_function(self):
        self.assertEqual(self.hybrid([], ("INNER_RETURN", "upper"), ("LOWER_RETURN", "INNER_BODY")),
                         {"upper": 1, "upper;lower": 2})


class RecordedSamples(unittest.TestCase):
    def assert_true_stacks(self, recording):
        truth = recording.stacks(weight="sampled")
        own = {name for stack in truth for name in stack}
        stacks = collections.Counter()
        for stack, weight in folded(recording.data)[0].items():
            stacks[tuple(name for name in stack.split(";") if name in own)] += weight
        in_workers = [{stack: weight for stack, weight in found.items() if "run_round" in stack}
                      for found in (stacks, truth)]
        self.assertGreater(len(in_workers[1]), 5)
        self.assertEqual(*in_workers)

    def test_hybrid_samples_have_their_true_stacks(self):
        self.assert_true_stacks(recordings.named("hybrid"))

    def test_call_chains_have_their_true_stacks(self):
        self.assert_true_stacks(recordings.named("callchain"))

    def test_lbr_alone_gives_the_ends_of_true_stacks(self):
        recording = recordings.named("lbr")
        truth = recording.stacks(weight="sampled")
        ends = {";".join(stack[start:]) for stack in truth for start in range(len(stack))}
        stacks = {stack: weight for stack, weight in folded(recording.data)[0].items()
                  if stack.endswith("fib")}
        self.assertEqual(sum(stacks.values()),
                         sum(weight for stack, weight in truth.items() if stack[-1:] == ("fib",)))
        # The truth leaves out the C library's frames.
        self.assertLessEqual({stack.rpartition("start_thread;")[2] for stack in stacks}, ends)

    def test_results_do_not_depend_on_the_threads(self):
        data = recordings.named("hybrid", sample_period=31).data
        self.assertEqual(*(ptview("export", data, "--format", "folded", "-j", jobs).stdout
                           for jobs in (1, 3)))

    def test_samples_are_the_weight_without_binaries(self):
        recording = recordings.named("hybrid")
        with tempfile.TemporaryDirectory() as folder:
            moved = Path(folder, "perf.data")
            moved.write_bytes(recording.data.read_bytes().replace(b"/workers", b"/nowhere").replace(b".so.",
                                                                                                    b".no."))
            stacks, warnings = folded(moved, "--buildid-dir", folder)
        self.assertEqual(sum(stacks.values()), sum(thread.samples for thread in recording.threads))
        self.assertIn("weights are samples", warnings)
