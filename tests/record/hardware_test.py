"""The hardware engines, against a stand-in for perf, sysfs and procfs."""
import os
import resource
import signal

from tests.record.support import RecordTest

# It notes its arguments, writes its output and runs the command.
STAND_IN_PERF = """#!/bin/sh
echo "$*" >> "$HOME/perf-calls"
if [ -e "$HOME/refusal" ]; then cat "$HOME/refusal" >&2; exit 255; fi
while [ "$1" != -- ]; do
    if [ "$1" = -o ]; then echo PERFILE2 > "$2"; fi
    shift
done
shift
exec "$@"
"""
PT = {"intel_pt/caps/psb_cyc": 1}


class HardwareTest(RecordTest):
    def setUp(self):
        super().setUp()
        self.write("bin/perf", STAND_IN_PERF).chmod(0o755)
        self.environment.update(PATH=f"{self.folder}/bin:{os.environ['PATH']}",
                                SYSFS_PATH=f"{self.folder}/sys", PROCFS_PATH=f"{self.folder}/proc")
        self.write("proc/sys/kernel/perf_event_paranoid", -1)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
        return path

    def have(self, pmus):
        for name, content in pmus.items():
            self.write(f"sys/bus/event_source/devices/{name}", content)

    def last_call(self):
        return (self.folder / "perf-calls").read_text().splitlines()[-1]

    def test_auto_takes_pt_and_runs_the_command_once(self):
        self.have(PT)
        run = self.ptview("record", "sh", "-c", "echo ran; exit 3", status=3)
        self.assertEqual(run.stdout, "ran\n")
        self.assertRegex(run.stderr, r"\Aptview: recording with Intel PT: perf record -e intel_pt/cyc/u "
                                     r"-m 256K,\d+M -o trace.data -- sh -c 'echo ran; exit 3'\n")
        self.assertRegex(run.stderr, "in trace.data. Open it with: ptview\n")
        self.assertEqual(self.trace.read_text(), "PERFILE2\n")

    def test_cyc_is_asked_for_only_where_the_cpu_has_it(self):
        self.have({"intel_pt/caps/psb_cyc": 0})
        self.ptview("record", "true")
        self.assertIn("-e intel_pt//u ", self.last_call())

    def test_last_takes_snapshots_and_sigusr2_asks_perf_for_one(self):
        self.have(PT)
        process = self.start("--engine=pt", "--last=3M", "sh", "-c",
                             "trap 'exit 9' USR2; echo ready; while :; do sleep 0.01; done")
        process.stdout.readline()
        process.send_signal(signal.SIGUSR2)
        self.assertEqual(process.wait(), 9)
        self.assertIn("-m 256K,4M --snapshot=e ", self.last_call())

    def test_the_buffer_is_the_largest_that_may_be_locked(self):
        self.have(PT)
        self.write("proc/sys/kernel/perf_event_paranoid", 2)
        for granted, buffer in ((516, "256K"), (2307, "1M"), (2308, "2M")):
            self.write("proc/sys/kernel/perf_event_mlock_kb", granted)
            run = self.ptview("record", "true", preexec_fn=self.lock_nothing)
            self.assertIn(f"-m 256K,{buffer} ", self.last_call())
            self.assertIn("perf_event_mlock_kb", run.stderr)

        self.write("proc/self/status", "CapEff:\t0000000000004000")
        self.assertNotIn("warning", self.ptview("record", "true", preexec_fn=self.lock_nothing).stderr)

    @staticmethod
    def lock_nothing():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))

    def test_each_cpu_gets_its_own_branch_event(self):
        for pmus, events in [
            ({"cpu/caps/branches": 16}, "-e cpu/event=0xc4/u"),
            ({"cpu/caps/pmu_name": "skylake"}, "-e br_inst_retired.near_taken:uppp"),
            ({"cpu/events/branch-brs": "event=0xc4"}, "-e cpu/branch-brs/u"),
            ({"cpu_core/caps/branches": 32},
             "-e cpu_core/br_inst_retired.near_taken/upp -e cpu_atom/br_inst_retired.near_taken/upp"),
        ]:
            self.have(pmus)
            self.ptview("record", "--engine=lbr", "true")
            self.assertEqual(self.last_call(), f"record {events} -c 100003 -b -g -o trace.data -- true")

    def test_auto_falls_back_to_software_and_says_why(self):
        def reason(*options):
            run = self.ptview("record", *options, "/bin/true")
            self.assertEqual(self.gaps(), 0)
            return run.stderr.splitlines()[0].removeprefix("ptview: recording in software, as ")

        self.have({"cpu/caps/branches": 16})
        self.assertEqual(reason(), "this machine has no Intel PT")
        self.have(PT)
        self.assertEqual(reason("--trigger=exit"), "--trigger needs it")
        self.write("refusal", "Error:\nAccess is limited.")
        self.assertEqual(reason(), "a trial of perf record failed: Access is limited.")
        self.environment["PATH"] = "/nowhere"
        self.assertEqual(reason(), "perf is not on the PATH")

    def test_an_engine_that_is_asked_for_must_work(self):
        for engine, pattern in (("pt", "no Intel PT"), ("lbr", "no branch records")):
            self.assert_refused(["record", f"--engine={engine}", "echo", "ran"], 125, pattern,
                                cwd=self.folder, env=self.environment)
