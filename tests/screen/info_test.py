"""The Info view, and what the other views say when code is missing."""
import re
import shutil
import tempfile
from pathlib import Path

from tests.support import recordings
from tests.support.recordings import ptview
from tests.support.screen import LARGE, ScreenTest


class InfoTest(ScreenTest):
    def record_copy(self, flags=recordings.STATIC, **options):
        """A recording, and the path of its program, which is short enough for one line."""
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        program = Path(shutil.copy(recordings.build("workers.c", flags=flags), folder.name))
        run, output = Path(folder.name, "run"), Path(folder.name, "output")
        run.mkdir()
        output.mkdir()
        recordings.emulate(program, ["20"], run)
        recordings.encode(run, output, **options)
        return recordings.Recording(output), program

    def record_and_remove(self, **options):
        """A recording, and the path at which its program no longer is."""
        recording, program = self.record_copy(**options)
        program.unlink()
        return recording, program

    def test_a_whole_trace_has_nothing_to_fix(self):
        recording, program = self.record_copy()
        screen = self.explore(recording.data, size=LARGE)
        screen.press("6")
        self.assertShows(screen, "nothing was lost or dropped", "PSB block", "▸ found")
        self.assertHides(screen, "To fix", "build id:")
        screen.answer("/", "▸ found")
        screen.press("Enter")
        self.assertShows(screen, "build id:", "verified")

    def test_a_missing_binary_comes_with_its_cost_and_remedy(self):
        recording, program = self.record_and_remove()
        screen = self.explore(recording.data)
        screen.press("3")
        self.assertShows(screen, "None of the code that ran could be followed", "--binary")
        screen.press("6")
        self.assertShows(screen, f"missing    {program}", "branches not followed", "--binary",
                         f"tried: {program}")

    def test_a_rebuilt_binary_is_mismatched(self):
        recording, program = self.record_and_remove()
        shutil.copy(recordings.build("workers.c"), program)
        screen = self.explore(recording.data, size=LARGE)
        screen.press("6")
        self.assertShows(screen, "To fix", f"mismatched {program}")

    def test_a_missing_binary_costs_the_samples_taken_in_it(self):
        recording, _ = self.record_and_remove(samples="lbr")
        screen = self.explore(recording.data, size=LARGE)
        screen.press("6")
        self.assertShows(screen, f"cost: {sum(thread.samples for thread in recording.threads):,} samples")

    def test_dropped_ranges_are_counted_by_cause(self):
        recording, program = self.record_and_remove(flags=recordings.PLAIN, samples="lbr")
        warnings = ptview("contexts", recording.data).stderr
        cause, count = re.search(r"(ranges dropped.*missing): ([\d,]+)", warnings).groups()
        screen = self.explore(recording.data, size=LARGE)
        screen.press("6")
        self.assertShows(screen, f" {count}  {cause}", str(program))

    def test_with_nothing_recorded_the_views_say_what_to_record(self):
        screen = self.explore(recordings.named("static", trace="none").data)
        for view in "12345":
            screen.press(view)
            self.assertShows(screen, "no trace", "perf record -e intel_pt")
