"""Coverage from ptview's own recordings, which warns whenever a 0 may be false."""
from tests.record.support import RecordTest, program


class CoverageTest(RecordTest):
    def coverage(self, limit, ticks):
        self.record(limit, program("ticks.c"), ticks)
        return self.ptview("export", "--format", "lcov")

    def test_a_whole_run_is_exact(self):
        run = self.coverage("--last=64M", 1000)
        self.assertIn("FNDA:1000,tick\n", run.stdout)
        self.assertNotIn("count of 0", run.stderr)

    def test_a_dropped_start_gives_a_warning(self):
        run = self.coverage("--last=1M", 1000000)
        self.assertIn("FNDA:0,first\n", run.stdout)
        self.assertIn("count of 0 may have run", run.stderr)

    def test_a_dropped_middle_gives_a_warning(self):
        self.assertIn("count of 0 may have run", self.coverage("--max-size=2M", 1000000).stderr)
