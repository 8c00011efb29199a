"""Stacks are those that the program had, however it left its frames, wherever the trace is cut."""
import functools
import re

from tests.support import recordings, scenarios, truth

THUNK = re.compile("thunk|retpoline")
# Whole, and cut so finely that each kind of jump meets a PSB, an interrupt and a switch.
CUTS = ({}, {"psb_period": 16, "interrupt_period": 100, "time_slice": 500})


class Exact(truth.TestCase):
    def check(self, scenario, *arguments, **options):
        for cuts in CUTS:
            recording = scenario(*arguments, **options, **cuts)
            self.check_instructions(recording)
            functions = {name for name in truth.own_functions(recording) if not THUNK.search(name)}
            self.check_stacks(recording, functions=functions)

    def test_longjmp(self):
        self.check(scenarios.longjmp)

    def test_longjmp_into_a_recursion(self):
        self.check(scenarios.longjmp, "nested")

    def test_exceptions(self):
        self.check(scenarios.exceptions)

    def test_exceptions_from_clang(self):
        self.check(scenarios.exceptions, compiler="clang++-19")

    def test_exceptions_caught_in_a_recursion(self):
        self.check(scenarios.exceptions, "nested")

    def test_tail_calls_and_cold_parts(self):
        self.assertGreater(scenarios.jumps().stacks()["_start", "main", "check", "complain"], 0)
        self.assertIn("check.cold", scenarios.jumps().calls)
        self.check(scenarios.jumps)

    def test_tail_calls_from_clang(self):
        self.check(scenarios.jumps, "-fuse-ld=lld", compiler="clang-19")

    def test_retpolines_and_return_thunks(self):
        self.check(scenarios.jumps, "-mindirect-branch=thunk", "-mfunction-return=thunk")

    def test_retpolines_from_clang(self):
        self.check(scenarios.jumps, "-mretpoline", "-fuse-ld=lld", "-Wl,-z,retpolineplt", compiler="clang-19")

    def test_signals(self):
        self.check(scenarios.signals)


class Stubs(truth.TestCase):
    def check_sort_calls_qsort(self, recording):
        stacks = [stack for stack, _ in truth.folded(recording) if "compare" in stack]
        self.assertEqual({stack[stack.index("sort") + 1] for stack in stacks}, {"qsort"}, recording.data)

    def test_lazy_binding_leaves_no_frame(self):
        self.check_sort_calls_qsort(scenarios.jumps("-Wl,-z,lazy"))

    def test_a_plt_for_branch_tracking_leaves_no_frame(self):
        self.check_sort_calls_qsort(scenarios.jumps("-fcf-protection", "-Wl,-z,ibtplt"))

    def test_a_retpoline_leaves_no_frame(self):
        stacks = truth.folded(scenarios.jumps("-mindirect-branch=thunk"))
        self.assertEqual([stack for stack, _ in stacks if any(map(THUNK.search, stack[:-1]))], [])


class Coroutines(truth.TestCase):
    def test_switches_do_not_grow_the_stack(self):
        for cuts in CUTS:
            stacks = truth.within(truth.own_functions(scenarios.coroutines(**cuts)),
                                  truth.folded(scenarios.coroutines(**cuts)))
            self.assertLessEqual(max(map(len, stacks)), 6)

    def test_switches_make_no_false_calls(self):
        for cuts in CUTS:
            self.check_no_false_calls(scenarios.coroutines(**cuts))


class Gaps(truth.TestCase):
    def check(self, scenario):
        for losses in ({"overflow_period": 400, "psb_period": 200},
                       {"truncation_period": 600, "time_slice": 400}):
            lossy = [scenario(**losses, seed=seed) for seed in (1, 2)]
            self.assertGreater(min(recording.threads[0].gaps for recording in lossy), 0)
            self.check_no_false_calls(*lossy)

    def test_in_threads(self):
        self.check(functools.partial(recordings.named, "probes"))

    def test_in_tail_calls(self):
        self.check(scenarios.jumps)

    def test_in_longjmp(self):
        self.check(scenarios.longjmp)

    def test_in_exceptions(self):
        self.check(scenarios.exceptions)

    def test_in_signals(self):
        self.check(scenarios.signals)

    def test_in_coroutines(self):
        self.check(scenarios.coroutines)
