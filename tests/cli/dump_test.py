"""`dump`, on PT and on samples."""
import collections
import subprocess
from pathlib import Path

from tests.support import recordings
from tests.support.commands import CommandTest, folded, rows
from tests.support.recordings import ptview, ptview_json


class DumpTest(CommandTest):
    def test_instructions_are_bare_addresses(self):
        recording = recordings.named("per-cpu")
        self.assertEqual(rows("dump", recording.data, "--instructions", "-F", "ip", "--tid", "4101"),
                         [f"{address:x}" for address in recording.addresses(4101)])

    def test_branches_join_the_instructions(self):
        trace = recordings.named("per-cpu", psb_period=256).data
        ran = ptview_json("dump", trace, "--instructions", "-F", "position,ip,bytes", "--tid", "4001")
        steps = {a["position"]: (a["ip"], b["ip"]) for a, b in zip(ran, ran[1:])}
        jumps = {a["position"] for a, b in zip(ran, ran[1:])
                 if int(a["ip"], 16) + len(a["bytes"]) // 2 != int(b["ip"], 16)}
        branches = [row for row in ptview_json("dump", trace, "--branches", "--tid", "4001")
                    if row["kind"] != "far-call"]
        self.assertLessEqual(jumps, {row["position"] for row in branches})
        for row in branches:
            self.assertEqual((row["ip"], row["to"]), steps[row["position"]])

    def test_calls(self):
        recording = recordings.named("per-cpu")
        calls = collections.Counter(rows("dump", recording.data, "--calls", "-F", "function"))
        for function in "mix", "fib", "review":
            self.assertEqual(calls[function], recording.calls[function])

    def test_last_is_the_end_of_the_whole(self):
        for name, kinds in {"per-cpu": "instructions branches calls packets",
                            "hybrid": "instructions branches samples"}.items():
            trace = recordings.named(name).data
            for kind in kinds.split():
                command = ["dump", trace, f"--{kind}", "--pid", "4100"]
                whole = [row.split() for row in rows(*command)]
                for last in 1, 1500:
                    with self.subTest(name=name, kind=kind, last=last):
                        end = [row.split() for row in rows(*command, "--last", last)]
                        self.assertEqual(end, whole[-last:])

    def test_sampled_instructions_are_those_of_the_export(self):
        trace = recordings.named("hybrid").data
        stacks = rows("dump", trace, "--instructions", "-F", "stack", "--tid", "4001")
        self.assertEqual(collections.Counter(stacks), folded(trace, "--tid", "4001"))

    def test_samples(self):
        recording = recordings.named("callchain")
        samples = ptview_json("dump", recording.data, "--samples")
        self.assertEqual(len(samples), sum(thread.samples for thread in recording.threads))
        self.assertEqual(collections.Counter(row["stack"] for row in samples), folded(recording.data))

    def test_binary_and_source_are_those_of_the_code(self):
        recording = recordings.named("per-cpu")
        fields = "binary,address,source"
        ran = ptview_json("dump", recording.data, "--calls", "-F", fields, "--context", "fib")
        (binary, address, source), = {tuple(row.values()) for row in ran}
        self.assertEqual(Path(binary).name, "workers")
        expected = subprocess.check_output(["addr2line", "-s", "-e", recording.program, address], text=True)
        self.assertEqual(Path(source).name, expected.split()[0])

    def test_period_and_repeat_are_those_of_the_text(self):
        trace = self.new_folder() / "script.txt"
        trace.write_text("app 7/7 [000] 1.0: 2003 cycles: 401000 0x401010/0x401000/P/-/-/0\n")
        self.assertEqual(ptview_json("dump", trace, "--samples", "-F", "period,repeat"),
                         [{"period": 2003, "repeat": 1}])
        trace.write_text("5\n 401000 0x401010/0x401000/P/-/-/0\n")
        self.assertEqual(ptview_json("dump", trace, "--samples", "-F", "repeat"), [{"repeat": 5}])

    def test_packets_name_their_stream(self):
        recording = recordings.named("per-cpu")
        packets = ptview_json("dump", recording.data, "--packets", "-F", "stream,cpu,packet")
        streams = {row["cpu"]: row["stream"] for row in packets}
        self.assertEqual(len(set(streams.values())), 3)
        for cpu, stream in streams.items():
            self.assertEqual(sum(row["packet"] == "PSB" for row in packets if row["stream"] == stream),
                             (recording.folder / f"stream-{cpu}.pt").read_bytes().count(b"\x02\x82" * 8))

    def test_packets_cover_the_stream(self):
        recording = recordings.named("per-cpu")
        stream = (recording.folder / "stream-1.pt").read_bytes()
        packets = ptview_json("dump", recording.folder / "stream-1.pt", "--packets")
        self.assertEqual(sum(row["size"] for row in packets), len(stream))
        self.assertEqual(sum(row["packet"] == "PSB" for row in packets), stream.count(b"\x02\x82" * 8))
        ran = {address for thread in recording.threads for address in recording.addresses(thread.tid)}
        targets = {int(row["payload"], 16) for row in packets if row["packet"] == "TIP"}
        self.assertTrue(targets)
        self.assertLessEqual(targets, ran)

    def test_damaged_packets(self):
        trace = self.new_folder() / "raw.pt"
        start = b"\x02\x82" * 8 + b"\x02\x23"
        trace.write_bytes(start + b"\x1a\x00\x00\x02\xff\x01" + start + b"\x19\x01")
        self.assertEqual([row.split()[:2] for row in rows("dump", trace, "--packets", "-F", "packet,size")],
                         [["PSB", "16"], ["PSBEND", "2"], ["TNT", "1"], ["PAD", "2"], ["BAD", "3"],
                          ["PSB", "16"], ["PSBEND", "2"], ["CUT", "2"]])
        self.assertIn("TNT", rows("dump", trace, "--packets", "-F", "payload"))

    def test_gaps_are_shown_in_place_and_counted(self):
        run = ptview("dump", recordings.named("per-cpu").folder / "stream-0.pt", "--instructions")
        self.assertIn("\n# gap: missing code", run.stdout)
        self.assertRegex(run.stderr, r"warning: .*missing code.*: \d")

    def test_rows_that_the_source_lacks(self):
        self.assert_refused(["dump", recordings.named("lbr").data, "--calls"], 1, "needs Intel PT")
        self.assert_refused(["dump", recordings.named("callchain").data, "--branches"], 1, "try --samples")
