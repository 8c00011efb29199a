"""The calls of user-level threads: each is counted once, and timed only if its task is known."""
import collections

from tests.support import recordings, scenarios, truth
from tests.support.recordings import ptview, ptview_json


def tasks(servers, **options):
    return recordings.record(recordings.build("tasks.c"), [servers], **options)


def moving_tasks(servers, **options):
    return recordings.record(recordings.build("moving_tasks.c"), [servers], timing="cyc", **options)


def calls(recording, function, *options):
    return ptview_json("calls", recording.data, "--function", function, *options)


class ParkedCalls(truth.TestCase):
    def check_whole(self, recording, function, count):
        whole = [call for call in calls(recording, function) if call["whole"]]
        self.assertEqual(len(whole), count)
        # The first call also binds symbols. The others do the same, whatever other tasks ran meanwhile.
        self.assertEqual(len({call["instructions"] for call in whole[1:]}), 1)
        for call in whole:
            self.assertLessEqual(call["parked_ns"] + call["off_cpu_ns"], call["duration_ns"])
        self.assertGreater(sum(call["parked_ns"] for call in whole), 0)

    def test_swapcontext(self):
        for cuts in {}, {"psb_period": 16, "interrupt_period": 100, "time_slice": 500}:
            recording = scenarios.coroutines(timing="cyc", **cuts)
            self.check_whole(recording, "consume", 100)
            self.assertEqual([call["ending"] for call in calls(recording, "consumer")], ["returned"])

    def test_scheduler_built_on_longjmp(self):
        for function in "handle", "sweep":
            self.check_whole(tasks(1, timing="cyc"), function, 20)
            self.assertEqual(len(calls(tasks(1, timing="cyc"), function)), 21)

    def test_scheduler_built_on_the_compilers_longjmp(self):
        program = recordings.build("tasks.c", flags=(*recordings.PLAIN, "-DBUILTIN_JUMPS"))
        recording = recordings.record(program, timing="cyc")
        for function in "handle", "sweep":
            self.check_whole(recording, function, 20)
        self.assertEqual([call["whole"] for call in calls(recording, "serve")], [False])

    def test_tasks_that_cannot_be_told_apart(self):
        recording = tasks(3, timing="cyc")
        self.assertEqual([call["whole"] for call in calls(recording, "handle")], [False] * 3 * 21)
        self.assertIn("user-level thread", ptview("calls", recording.data, "--function", "handle").stderr)
        self.check_whole(recording, "sweep", 20)

    def test_tasks_that_move_between_threads(self):
        for cuts in {}, {"psb_period": 16, "interrupt_period": 100, "time_slice": 500}:
            recording = moving_tasks(1, **cuts)
            for function in "handle", "sweep":
                self.check_whole(recording, function, 20)
                self.assertEqual(len(calls(recording, function)), 21)
            tids = collections.Counter(call["tid"] for call in calls(recording, "handle"))
            self.assertEqual(len(tids), 2)

    def test_moving_tasks_that_cannot_be_told_apart(self):
        recording = moving_tasks(3)
        self.assertEqual([call["whole"] for call in calls(recording, "handle")], [False] * 3 * 21)
        self.check_whole(recording, "sweep", 20)

    def test_one_thread_alone_does_not_tell_moving_tasks(self):
        recording = moving_tasks(1)
        listed = [call for thread in recording.threads
                  for call in calls(recording, "sweep", "--tid", thread.tid)]
        self.assertEqual([call["whole"] for call in listed], [False] * 21)

    def test_a_switch_to_a_task_that_waits_in_the_same_function(self):
        # Without stack pointers, a longjmp into handle() fits both tasks.
        for switch, endings in ("-DSWAPS", {"returned": 10, "unseen": 2}), ("-DLONG_JUMPS", {"unseen": 12}):
            program = recordings.build("peer_tasks.c", flags=(*recordings.PLAIN, "-Wl,-z,now", switch))
            recording = recordings.record(program, timing="cyc")
            handled = calls(recording, "handle")
            self.assertEqual(collections.Counter(call["ending"] for call in handled), endings)
            self.assertEqual([call["whole"] for call in calls(recording, "attempt")], [True] * 12)

    def test_the_timeline_names_the_pieces(self):
        recording = scenarios.coroutines(timing="cyc")
        rows = [row for row in ptview_json("timeline", recording.data) if row["function"] == "consume"]
        self.assertEqual([(row["resumed"], row["parks"], row["whole"]) for row in rows],
                         [(False, True, False), (True, False, False)] * 100)

        text = ptview("timeline", recording.data).stdout
        for row in "consume  (parks)", "consume  (resumed)", "consumer  (resumed, parks)":
            self.assertIn(row, text)

    def test_stacks_do_not_grow(self):
        recording = tasks(3)
        stacks = truth.within(truth.own_functions(recording), truth.folded(recording))
        self.assertEqual(max(stacks, key=len)[:2], ("main", "run"))
        self.assertEqual(max(map(len, stacks)), 5)


class Preemption(truth.TestCase):
    def test_a_call_that_a_signal_handler_injects(self):
        recording = recordings.record(recordings.build("preempted.c"), timing="cyc")
        self.check_instructions(recording)
        self.assertEqual(ptview("calls", recording.data).stderr, "")
        self.assertEqual([call["whole"] for call in calls(recording, "preempt")], [True] * 20)
        self.assertEqual([call["whole"] for call in calls(recording, "[syscall rt_sigreturn]")], [True] * 20)
        stacks = truth.within({"main", "step", "on_alarm", "preempt"}, truth.folded(recording))
        self.assertEqual({stack for stack in stacks if "preempt" in stack} - {("main", "preempt")},
                         {("main", "step", "preempt")})
