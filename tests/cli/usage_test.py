"""The command line itself: order, help, wrong usage and files that cannot be opened."""
import re

from tests.support import recordings
from tests.support.commands import CommandTest, command_names
from tests.support.recordings import ptview

WRONG_USAGE = {
    "": "name a trace",
    "threads": "name a trace",
    "-o x record true": "record comes before its options",
    "thraeds x": "unknown command 'thraeds'",
    "x threads": "the command comes first",
    "threads x y": "one trace at a time",
    "threads x --nope": "unknown option --nope",
    "threads x -Z": "unknown option -Z",
    "threads x --tid": "--tid needs a value",
    "threads x --all=yes": "--all takes no value",
    "threads x --format folded": "threads takes no --format",
    "x --all": "--all needs a command",
    "threads x -j 0": "from 1 to",
    "threads x --cpu-model skylake": "FAMILY/MODEL/STEPPING",
    "threads x --no-decode --context main": "--no-decode",
    "contexts x --depth -1": "above 0",
    "dump x": "one of --instructions",
    "dump x --calls --branches": "one of --instructions",
    "dump x --calls --last many": "above 0",
    "dump x --packets -F ip": "no field 'ip'.*payload",
    "export x": "needs a --format.*folded",
    "export x --format svg": "no format 'svg'.*folded",
    "export x --format folded --layout flat": "has no layouts",
    "export x --format folded --json": "export takes no --json",
}


class UsageTest(CommandTest):
    def test_help_as_a_command_leads_to_the_option(self):
        for words in ["help"], ["help", "export"]:
            self.assert_refused(words, 2, "run ptview --help")

    def test_wrong_usage_is_told_before_the_trace_is_opened(self):
        for words, message in WRONG_USAGE.items():
            with self.subTest(words):
                self.assert_refused(words.split(), 2, message, cwd=self.new_folder())

    def test_options_stand_anywhere(self):
        trace = recordings.named("per-cpu").data
        expected = ptview("threads", trace, "--tid", "4001", "-j", "1").stdout
        self.assertIn("4001", expected)
        self.assertEqual(ptview("threads", "--tid=4001", "-j1", "--", trace).stdout, expected)
        self.assertEqual(ptview("--tid", "4001", "threads", trace).stdout, expected)

    def test_without_a_terminal_it_prints_info(self):
        trace = recordings.named("per-cpu").data
        self.assertEqual(ptview(trace).stdout, ptview("info", trace).stdout)

    def test_each_command_has_help_that_fits_the_screen(self):
        commands = command_names()
        self.assertLessEqual({"info", "threads", "executions", "contexts", "dump", "export"}, set(commands))
        for command in commands:
            text = ptview(command, "--help").stdout
            self.assertRegex(text, rf"^Usage: ptview {command} (TRACE|OLD NEW|.*COMMAND)")
            self.assertLess(max(map(len, text.splitlines())), 80)

    def test_version(self):
        self.assertRegex(ptview("--version").stdout, r"\Aptview \d+\.\d+\.\d+\n\Z")

    def test_files_that_are_no_trace(self):
        folder = self.new_folder()
        (folder / "empty").touch()
        (folder / "header").write_bytes(recordings.named("per-cpu").data.read_bytes()[:40])
        (folder / "picture").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
        for name in ["absent", "empty", "header", "picture"]:
            for command in [["info"], ["threads", "--json"], ["export", "--format", "folded"]]:
                self.assert_refused([*command, folder / name], 1, name)

    def test_a_message_stays_one_line_of_text(self):
        self.assert_refused(["info", "two\nlines\x1b[2J"], 1, re.escape(r"two\x0alines\x1b[2J"))
