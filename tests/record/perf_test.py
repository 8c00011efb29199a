"""perf reads a software recording as it reads one from hardware, and finds the same instructions."""
import collections
import subprocess
from pathlib import Path

from tests.record.support import RecordTest, program
from tests.support import recordings


class PerfTest(RecordTest):
    def perf(self, *arguments):
        run = subprocess.run(["perf", *arguments, "-i", self.trace], env=self.environment, text=True,
                             capture_output=True, check=True)
        self.assertEqual(run.stderr, "")
        return run.stdout.splitlines()

    def addresses(self, tid):
        return [int(row["ip"], 16) for row in self.instructions(f"--tid={tid}")]

    def assert_same_instructions(self):
        theirs = collections.defaultdict(list)
        for line in self.perf("script", "--itrace=i1ie", "-F", "tid,ip"):
            self.assertNotIn("error", line)
            tid, address = line.split()
            theirs[int(tid)].append(int(address, 16))
        ours = {thread["tid"]: self.addresses(thread["tid"]) for thread in self.ask("threads")}

        self.assertEqual({tid: len(row) for tid, row in ours.items()},
                         {tid: len(row) for tid, row in theirs.items()})
        self.assertTrue(ours == theirs)
        self.assertEqual(self.gaps(), 0)
        return ours

    def test_threads(self):
        self.record(recordings.build("workers.c", flags=recordings.STATIC), 20)
        self.assertGreater(len(self.assert_same_instructions()), 1)

    def test_forks_and_execs(self):
        self.record(recordings.build("processes.c", flags=recordings.STATIC))
        self.assertGreater(len(self.assert_same_instructions()), 1)

    def test_signals_with_a_time_at_every_call(self):
        self.record("--clock=calls", "sh", "-c", "trap : USR1; kill -USR1 $$")
        self.assert_same_instructions()

    def test_generated_code(self):
        Path(self.record(program("generator.c")).stdout.strip()).unlink()
        self.assert_same_instructions()

    def test_calls_across_chunks(self):
        self.record(program("ticks.c"), 40000)
        targets = [line.split()[-1] for line in self.perf("script", "--itrace=ce", "-F", "ip,addr,sym")]
        self.assertEqual(targets.count("tick"), 40000)
        self.assertEqual(self.call_counts()["tick"], 40000)

    def test_build_ids_are_listed(self):
        self.record(program("ticks.c"), 1)
        listed = {line.split()[1]: line.split()[0] for line in self.perf("buildid-list")}
        notes = subprocess.run(["readelf", "-n", program("ticks.c")], capture_output=True, text=True).stdout
        self.assertIn(f"Build ID: {listed[str(program('ticks.c'))]}\n", notes)
