"""The stack pointers in a software recording tell tasks apart that wait under the same stack."""
import collections
import json

from tests.record.support import RecordTest
from tests.support import recordings


class Tasks(RecordTest):
    def calls(self, function, *options):
        return json.loads(self.ptview("calls", self.trace, "--function", function, "--json", *options).stdout)

    def test_scheduler_built_on_longjmp(self):
        self.record(recordings.build("tasks.c"), 3)
        calls = self.calls("handle")
        self.assertEqual(collections.Counter(call["whole"] for call in calls), {True: 3 * 20, False: 3})

    def test_a_comparison_has_all_of_a_call_and_nothing_of_other_tasks(self):
        for program in "tasks.c", "moving_tasks.c":
            self.record(recordings.build(program), 3)
            sizes = [call["instructions"] for call in self.calls("handle") if call["whole"]]
            root = self.calls("handle", "--compare", "--measure", "instructions")[0]
            self.assertEqual(root["instructions"], max(sizes))
            self.assertIn(root["typical_instructions"], sizes)

    def test_tasks_that_move_between_threads(self):
        self.record(recordings.build("moving_tasks.c"), 3)
        calls = self.calls("handle")
        self.assertEqual(len(calls), 3 * 21)

        # Each task does its own amount of work before and after it waits, so a wrong pair has another sum.
        sums = collections.Counter(call["instructions"] for call in calls if call["whole"])
        self.assertEqual(list(sums.values()), [20] * 3)
        small, middle, large = sorted(sums)
        self.assertEqual(large - middle, 4 * (middle - small))

        # A task that leaves the selected thread comes back to the same stack pointer, but in another call.
        for tid in {call["tid"] for call in calls}:
            alone = {call["instructions"] for call in self.calls("handle", "--tid", tid) if call["whole"]}
            self.assertLessEqual(alone, set(sums))

    def test_a_switch_to_a_task_that_waits_in_the_same_function(self):
        for switch in "-DSWAPS", "-DLONG_JUMPS":
            self.record(recordings.build("peer_tasks.c", flags=(*recordings.PLAIN, "-Wl,-z,now", switch)))
            calls = self.calls("handle")
            endings = collections.Counter(call["ending"] for call in calls)
            self.assertEqual(endings, {"returned": 10, "unseen": 2})
            sums = collections.Counter(call["instructions"] for call in calls if call["whole"])
            self.assertEqual(list(sums.values()), [5, 5])
            self.assertEqual([call["ending"] for call in self.calls("fail")], ["jumped"] * 12)
            self.assertEqual([call["whole"] for call in self.calls("attempt")], [True] * 12)
