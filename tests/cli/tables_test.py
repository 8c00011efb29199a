"""`info`, `threads`, `executions` and `contexts`, as text and as JSON."""
import re

from tests.support import recordings
from tests.support.commands import CommandTest, folded, rows
from tests.support.recordings import ptview, ptview_json


class TablesTest(CommandTest):
    def test_info(self):
        recording = recordings.named("hybrid")
        info = ptview_json("info", recording.data)
        self.assertEqual((info["format"], info["samples"], info["psb_blocks"]),
                         ("perf.data", sum(thread.samples for thread in recording.threads), 0))
        binary = next(binary for binary in info["binaries"] if binary["path"] == str(recording.program))
        self.assertEqual(binary["status"], "found")
        self.assertIn(binary["build_id"], ptview("info", recording.data).stdout)

    def test_info_says_where_it_looked_and_what_mends_it(self):
        recording = recordings.named("per-cpu")
        trace, path = self.new_folder() / "perf.data", bytes(recording.program)
        trace.write_bytes(recording.data.read_bytes().replace(path, path[:-1] + b"_"))
        entry = r"(?m)^missing +/.*/worker_\n.*\n +tried +/.*/worker_: .*\n(.*\n)*? +to fix +.*--binary"
        self.assertRegex(ptview("info", trace).stdout, entry)
        self.assertRegex(ptview("threads", trace).stderr, r"warning: .*worker_.*: \d")
        self.assertNotRegex(ptview("info", trace, "--binary", recording.program).stdout, r"(?m)^missing")

    def test_text_and_json_have_the_same_rows(self):
        trace = recordings.named("per-cpu").data
        for command in "threads", "executions":
            heading, *lines = ptview(command, trace).stdout.splitlines()
            end = heading.index("INSTRUCTIONS") + len("INSTRUCTIONS")
            self.assertEqual([int(line[:end].split()[-1].replace(",", "")) for line in lines],
                             [row["instructions"] for row in ptview_json(command, trace)])

    def test_no_decode_leaves_only_the_flow_unknown(self):
        trace = recordings.named("per-cpu").data
        for command in "threads", "executions":
            expected = [{key: None if key in ("instructions", "gaps", "ptwrites", "crashed") else value
                         for key, value in row.items()} for row in ptview_json(command, trace)]
            self.assertEqual(ptview_json(command, trace, "--no-decode"), expected)

    def test_all_adds_the_idle_task_once(self):
        trace = recordings.named("system-wide").data
        tids = [row["tid"] for row in ptview_json("threads", trace)]
        self.assertEqual([row["tid"] for row in ptview_json("threads", trace, "--all")], [0, *tids])
        idle = ptview_json("executions", trace, "--all", "--tid", "0")
        self.assertEqual({row["cpu"] for row in idle}, {0, 1, 2})

    def test_flow_that_nobody_owns_is_one_row(self):
        recording = recordings.named("static", switches="none")
        table = ptview_json("threads", recording.data)
        self.assertEqual([row["pid"] for row in table if row["tid"] is None], [None])
        self.assertEqual(sum(row["instructions"] for row in table),
                         sum(thread.instructions for thread in recording.threads))

    def test_an_empty_table(self):
        trace = recordings.named("per-cpu").data
        self.assertEqual(ptview_json("threads", trace, "--tid", "1"), [])
        self.assertEqual(rows("executions", trace, "--tid", "1"), [])
        self.assertIn("nothing matches the selection (context mian)",
                      ptview("contexts", trace, "--context", "mian").stderr)

    def test_contexts_hold_what_folded_does(self):
        trace = recordings.named("per-cpu").data
        stack, stacks = [], {}
        for row in ptview_json("contexts", trace):
            stack[row["depth"] - 1:] = [row["function"]]
            stacks[";".join(stack)] = row["self"]
        self.assertEqual({stack: weight for stack, weight in stacks.items() if weight}, folded(trace))

    def test_bottom_up(self):
        trace = recordings.named("per-cpu").data
        table = ptview_json("contexts", trace, "--bottom-up", "--depth", "1")
        self.assertEqual(sum(row["self"] for row in table), folded(trace).total())
        fib = next(row for row in table if row["function"] == "fib")
        self.assertEqual(fib["total"], folded(trace, "--context", "fib").total())

    def test_names_stay_text(self):
        trace = self.new_folder() / "perf.data"
        content = recordings.named("per-cpu").data.read_bytes()
        trace.write_bytes(content.replace(b"worker-1", b'\x1b[2J"\xff\n#'))
        self.assertIn('\x1b[2J"\ufffd\n#', [row["comm"] for row in ptview_json("threads", trace)])
        for command in "threads", "executions", "dump --calls", "dump --calls -F comm,tid":
            text = ptview(*command.split(), trace).stdout
            self.assertIn(r'\x1b[2J"\xff\x0a#', text)
            self.assertIsNone(re.search(r"[^\n -~]", text))
