"""What ptview says of each thread where another crashes or fills the file, and of one that hangs."""
import itertools
import signal
import time

from tests.record.support import RecordTest, child_of, process_state, program, wait_until
from tests.support.commands import parse_folded

MILLISECOND = 10**6


def timestamp(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


class CompanionsTest(RecordTest):
    def main_first(self, command):
        return sorted(self.ask(command), key=lambda row: row["tid"] != row["pid"])

    def test_only_the_thread_that_faulted_has_crashed(self):
        for options in [(), ("--last=1M",)] * 3:
            self.record(*options, program("companions.c"), "crash", status=128 + signal.SIGSEGV)
            main, spinner = self.main_first("threads")
            self.assertEqual((main["crashed"], spinner["crashed"]), (True, False))

        self.assertRegex(self.ptview("threads").stdout, r"crashed: SIGSEGV on address 10 at \w+ in store")
        crash = self.instructions(f"--tid={main['tid']}", "--last=1")[-1]["crash"]
        self.assertEqual((crash["kind"], crash["bad_address"]), ("fault", "10"))

    def test_the_stack_of_a_crash_ends_in_the_function_that_faulted(self):
        self.record(program("companions.c"), "crash", status=128 + signal.SIGSEGV)
        main, spinner = self.main_first("stacks")
        self.assertEqual((main["state"], main["stack"][-2:], main["system_call"]),
                         ("crashed", ["main", "store"], None))
        self.assertNotEqual(spinner["state"], "crashed")

    def test_a_thread_does_not_wait_after_its_exit(self):
        self.record(program("ticks.c"), 1)
        last = self.ask("executions", "--waits")[-1]
        self.assertEqual((last["blocked_ns"], last["blocked_in"]), (None, None))

    def test_max_size_keeps_a_quiet_thread_and_invents_no_wait(self):
        self.record("--max-size=4M", program("companions.c"), "spin")
        main, spinner = self.main_first("threads")
        self.assertEqual(spinner["gaps"], 1)
        self.assertEqual(self.ask("executions")[0]["tid"], main["tid"])

        only = f"--tid={spinner['tid']}"
        pairs = itertools.pairwise(self.ask("executions", "--waits", only))
        [(before, after)] = [(one, other) for one, other in pairs if one["end_ns"] < other["start_ns"]
                             and not (one["blocked_ns"] or one["runnable_ns"] or one["blocked_in"])]
        [state] = self.ask("stacks", only, f"--at={timestamp((before['end_ns'] + after['start_ns']) // 2)}")
        self.assertEqual((state["state"], state["stack"][-1]), ("unknown", "[gap]"))
        off_cpu = parse_folded(self.ptview("export", only, "--format=folded", "--measure=off-cpu").stdout)
        self.assertEqual([stack for stack in off_cpu if stack.endswith("[gap]")], [])

    def test_a_hang_lasts_until_sigusr2(self):
        process = self.start("--last=1M", program("companions.c"), "hang")
        self.assertEqual(process.stdout.readline(), "hanging\n")
        wait_until(lambda: process_state(child_of(process.pid)) == "S")
        time.sleep(0.5)
        process.send_signal(signal.SIGUSR2)
        self.assertIn("until SIGUSR2", process.stderr.readline())

        [hang] = [call for call in self.ask("timeline") if call["function"] == "hang"]
        self.assertGreater(hang["off_cpu_ns"], 400 * MILLISECOND)
