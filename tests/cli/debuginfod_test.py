"""Binaries and debug info from a debuginfod server."""
import os

from tests.support import debuginfod
from tests.support.commands import CommandTest
from tests.support.recordings import ptview

EXPORT = ("export", "--format", "folded")


class DebuginfodTest(CommandTest):
    def setUp(self):
        self.folder = self.new_folder()
        self.trace, self.program, self.files = debuginfod.record_and_withdraw(self.folder)

    def ask(self, server, *arguments):
        return ptview(*arguments, self.trace, env={**os.environ, **server.environment(self.folder / "cache")})

    def test_same_result_as_with_the_file_at_hand(self):
        expected = ptview(*EXPORT, self.trace, "--binary", self.program).stdout
        self.assertIn("main;inner", expected)
        with debuginfod.Server(self.files) as server:
            run = self.ask(server, *EXPORT)
            self.assertEqual((run.stdout, run.stderr), (expected, ""))
            self.assertEqual([path.split("/")[-1] for path in server.requests], ["executable", "debuginfo"])

            # The cache answers from now on, and a file at hand is never asked for.
            self.assertEqual(self.ask(server, *EXPORT).stdout, expected)
            self.assertEqual(self.ask(server, *EXPORT, "--binary", self.program).stdout, expected)
            self.assertEqual(len(server.requests), 2)

    def test_server_lacks_the_file(self):
        with debuginfod.Server({}) as server:
            self.assertIn("debuginfod: no server has it", self.ask(server, "info").stdout)

    def test_server_sends_another_file(self):
        with debuginfod.Server({path: b"not a program" for path in self.files}) as server:
            self.assertIn("executable: not an ELF file", self.ask(server, "info").stdout)

    def test_server_is_down(self):
        with debuginfod.Server({}) as server:
            pass
        self.assertIn("files that debuginfod did not supply (Connection refused): 1",
                      self.ask(server, "info").stderr)
