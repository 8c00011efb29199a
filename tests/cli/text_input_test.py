"""`perf script` text must give what the perf.data that it was printed from gives."""
from tests.support import perf, recordings
from tests.support.commands import CommandTest, folded
from tests.support.recordings import ptview, ptview_json

RECORDS = ("--show-mmap-events", "--show-task-events")


class TextInputTest(CommandTest):
    def save(self, recording, *options, line_end="\n"):
        path = self.new_folder() / "script.txt"
        path.write_bytes("".join(line + line_end for line in perf.script(recording, *options)).encode())
        return path

    def test_branches_only(self):
        recording = recordings.named("lbr")
        for options in (("-F", "ip,brstack"), ("-F", "+brstack"), ("-F", "comm,tid,period,ip,sym,brstack")):
            with self.subTest(options):
                text = self.save(recording, *RECORDS, *options, line_end="\r\n")
                self.assertEqual(folded(text), folded(recording.data))

    def test_call_chains_of_two_processes(self):
        recording = recordings.named("hybrid")
        for options in (("-F", "+brstack"), ("-F", "pid,tid,ip,brstack")):
            with self.subTest(options):
                self.assertEqual(folded(self.save(recording, *RECORDS, *options)), folded(recording.data))

    def test_default_columns_serve_the_selection(self):
        recording = recordings.named("hybrid")
        text = self.save(recording, *RECORDS, "--ns", "-F", "+brstack")
        for selection in (("--pid", 4100), ("--tid", 4001), ("--cpu", 1)):
            with self.subTest(selection):
                self.assertEqual(ptview_json("threads", text, *selection),
                                 ptview_json("threads", recording.data, *selection))

    def test_standard_input(self):
        text = self.save(recordings.named("lbr"), *RECORDS, "-F", "ip,brstack")
        export = ("export", "--format", "folded")
        self.assertEqual(ptview(*export, "-", input=text.read_text()).stdout, ptview(*export, text).stdout)
