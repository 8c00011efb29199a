"""Threads, executions, instructions and stacks are exactly those of the recorded run."""
import collections

from tests.support import recordings, truth


class PerCpu(truth.TestCase):
    def test_two_processes(self):
        self.check_all(recordings.named("per-cpu"))

    def test_system_wide(self):
        self.check_all(recordings.named("system-wide"))

    def test_static_program_with_cpu_wide_switches(self):
        self.check_all(recordings.named("static", switches="cpu-wide"))

    def test_many_switches_in_a_block(self):
        self.check_all(recordings.named("static", time_slice=200, cpus=2, psb_period=100000, processes=2))

    def test_many_switches_in_a_block_system_wide(self):
        self.check_all(recordings.named("static", trace="system", time_slice=200, cpus=1, processes=2))

    def test_a_psb_every_few_branches(self):
        self.check_all(recordings.named("probes", psb_period=8, aux_size=300))

    def test_short_blocks_and_short_slices(self):
        for seed in (1, 2, 3):
            self.check_all(recordings.named("static", psb_period=100, time_slice=700, seed=seed))

    def test_no_return_compression(self):
        self.check_all(recordings.named("static", no_return_compression=True, psb_period=512))

    def test_each_thread_has_its_own_stacks(self):
        recording = recordings.named("per-cpu")
        for tid in (4000, 4002, 4103):
            self.check_stacks(recording, tid)


class PerThread(truth.TestCase):
    def test_two_processes(self):
        self.check_flow(recordings.named("per-thread", processes=2))

    def test_short_blocks(self):
        self.check_flow(recordings.named("static-per-thread", psb_period=32))

    def test_with_switch_records(self):
        self.check_all(recordings.named("static-per-thread", switches="task"))


class Samples(truth.TestCase):
    FUNCTIONS = {"worker", "run_round", "mix", "on_even", "on_odd", "review", "fib"}

    def test_counts(self):
        for name in ("lbr", "hybrid", "callchain"):
            self.check_threads(recordings.named(name), ("pid", "tid", "comm", "samples"))

    def test_call_chains(self):
        self.check_stacks(recordings.named("callchain"), 4001, "sampled", self.FUNCTIONS)

    def test_hybrid_ranges_have_their_true_stacks(self):
        """A call chain is not trusted at the very start or end of a function, so some lack their callers."""
        recording = recordings.named("hybrid")
        actual = truth.within(self.FUNCTIONS, truth.folded(recording))
        expected = truth.within(self.FUNCTIONS, recording.stacks(weight="sampled").items())
        for function in self.FUNCTIONS:
            self.assertEqual(*(sum(weight for stack, weight in stacks.items() if stack[-1:] == (function,))
                               for stacks in (actual, expected)), function)
        whole = collections.Counter({stack: actual[stack] for stack in actual if stack[:1] == ("worker",)})
        self.assertLessEqual(whole, expected)
        self.assertGreater(whole.total(), 0.85 * (expected.total() - expected[()]))
