"""PT in each of its modes gives the recorded run, and what is lost costs no more than it must."""
from tests.support import recordings, scenarios, sequences, truth
from tests.support.recordings import ptview, ptview_json

FIRST_LIBRARY = 0x7f0000000000


class Packets(truth.TestCase):
    def test_long_tnt(self):
        self.check_all(recordings.named("static", long_tnt=True))

    def test_deferred_tips(self):
        self.check_all(recordings.named("static", deferred_tips=True))

    def test_deferred_tips_after_long_tnt(self):
        self.check_all(recordings.named("probes", deferred_tips=True, long_tnt=True, psb_period=300))

    def test_interrupts(self):
        self.check_all(recordings.named("static", interrupt_period=50, psb_period=500))

    def test_packets_that_straddle_records(self):
        self.check_all(recordings.named("static", straddle=True, aux_size=40, psb_period=200))


class Timing(truth.TestCase):
    def check_call_times(self, recording, tolerance_ns):
        rows = ptview_json("calls", recording.data, "--function", "review")
        rows.sort(key=lambda row: (row["tid"], row["start_ns"]))
        calls = sorted(recording.invocations("review"))
        self.assertEqual([(row["tid"], row["instructions"]) for row in rows],
                         [(call.tid, call.instructions) for call in calls])
        for row, call in zip(rows, calls):
            self.assertAlmostEqual(row["start_ns"], call.start_ns, delta=tolerance_ns)
            self.assertAlmostEqual(row["duration_ns"], call.duration_ns, delta=tolerance_ns)

    def test_mtc_dates_a_call_within_its_period(self):
        self.check_call_times(recordings.named("static", trace="system"), 340)

    def test_cycles(self):
        self.check_all(recordings.named("static", timing="cyc", psb_period=1000))

    def test_cycles_date_a_call_within_a_few_branches(self):
        self.check_call_times(recordings.named("static", timing="cyc"), 50)

    def test_tsc_alone(self):
        self.check_all(recordings.named("per-cpu", timing="tsc"))

    def test_tsc_alone_per_thread(self):
        self.check_flow(recordings.named("per-thread", timing="tsc"))

    def test_no_timing(self):
        self.check_flow(recordings.named("per-thread", timing="none"))

    def test_without_switch_records_flow_is_shown_by_cpu(self):
        recording = recordings.named("static", trace="system", switches="none")
        for cpu in range(3):
            text = ptview("dump", recording.data, "--instructions", "-F", "ip", "--cpu", cpu).stdout
            self.assertEqual(sum(not line.startswith("#") for line in text.splitlines()),
                             sum(row.instructions for row in recording.executions if row.cpu == cpu))


class Snapshots(truth.TestCase):
    def test_overlaps_count_once(self):
        self.check_all(recordings.named("static", snapshot_size=1500, aux_size=500, psb_period=200))

    def test_overlaps_count_once_without_timing(self):
        self.check_flow(recordings.named("static-per-thread", timing="none", snapshot_size=1500, aux_size=500,
                                         psb_period=200))

    def test_the_last_snapshot_gives_the_end_of_each_thread(self):
        recording = recordings.named("static-per-thread", snapshot_size=800, aux_size=10**6, psb_period=200)
        for thread in recording.threads:
            addresses = truth.instructions(recording, thread.tid)
            self.assertGreater(len(addresses), 2000)
            end = recording.addresses(thread.tid)[-len(addresses):]
            sequences.assert_same(addresses, end, recording.data)

    def test_holes_between_snapshots_are_gaps(self):
        recording = recordings.named("static-per-thread", snapshot_size=500, aux_size=900, psb_period=100)
        for row in ptview_json("threads", recording.data, "--tid", "4001,4002,4003"):
            addresses = recording.addresses(row["tid"])
            self.assertGreater(row["gaps"], 0)
            self.assertGreater(row["instructions"], len(addresses) // 4)
            sequences.assert_within(truth.instructions(recording, row["tid"]), addresses, recording.data)
        self.check_no_false_calls(recording)


class Losses(truth.TestCase):
    def test_an_overflow_costs_only_what_was_dropped(self):
        for recording in (recordings.named("static", overflow_period=2000),
                          recordings.named("system-wide", overflow_period=900, psb_period=300)):
            self.check_instructions(recording)
            self.check_threads(recording, ("tid", "instructions", "gaps"))

    def test_a_full_buffer_costs_only_what_was_dropped(self):
        for trace in ("cpu", "system", "thread"):
            recording = recordings.named("static", trace=trace, truncation_period=12000)
            whole = recordings.named("static")
            self.assertGreater(sum(thread.lost for thread in recording.threads), 0)
            for thread, row in zip(recording.threads, ptview_json("threads", recording.data), strict=True):
                addresses = truth.instructions(recording, thread.tid)
                sequences.assert_within(recording.addresses(thread.tid), addresses, recording.data)
                sequences.assert_within(addresses, whole.addresses(thread.tid), recording.data)
                self.assertEqual(row["gaps"], thread.gaps, recording.data)


class AddressSpaces(truth.TestCase):
    def test_fork_and_exec(self):
        recording = scenarios.fork_and_exec()
        self.check_threads(recording)
        self.check_executions(recording)
        self.check_instructions(recording)

    def test_a_forked_child_finds_its_callers_as_they_go_on(self):
        self.check_no_false_calls(scenarios.fork_and_exec())

    def test_exec_starts_a_new_stack(self):
        self.check_all(recordings.named("per-cpu", replays=3, processes=1))

    def test_two_libraries_at_one_address(self):
        recording = scenarios.dlopen()
        self.check_all(recording)
        callbacks = truth.within({"first_task", "second_task", "callback"}, truth.folded(recording))
        self.assertEqual(callbacks["first_task", "callback"], 3 * callbacks["second_task", "callback"])

    def test_a_missing_library_costs_no_other_code_and_keeps_the_stack(self):
        recording = scenarios.dlopen(1, misplace="library", no_return_compression=True)
        own = [address for address in recording.addresses(4000) if address < FIRST_LIBRARY]
        shown = [address for address in truth.instructions(recording, 4000) if address < FIRST_LIBRARY]
        sequences.assert_same(shown, own, recording.data)
        stacks = truth.within({"main", "use", "callback", "note"}, truth.folded(recording))
        for stack in (("main", "use", "note"), ("main", "use", "callback", "note")):
            self.assertEqual(stacks[stack], recording.stacks()[("_start", *stack)], recording.data)

    def test_compressed_returns_from_a_missing_library_keep_the_stack(self):
        recording = scenarios.dlopen(1, misplace="library")
        stacks = truth.within({"main", "use", "callback", "note"}, truth.folded(recording))
        self.assertEqual(stacks["main", "use", "callback", "note"],
                         recording.stacks()["_start", "main", "use", "callback", "note"])
        self.assertGreater(ptview_json("threads", recording.data)[0]["gaps"], 0)

    def test_naming_the_missing_library_mends_it(self):
        recording = scenarios.dlopen(1, misplace="library")
        sequences.assert_same(truth.instructions(recording, 4000, "--binary", scenarios.libraries()[0]),
                              recording.addresses(4000), recording.data)
