"""The explorer downloads in the background, shows how far it is, and can be told to stop."""
import tempfile
from pathlib import Path

from tests.support import debuginfod
from tests.support.screen import LARGE, ScreenTest


class DebuginfodTest(ScreenTest):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.trace, _, self.files = debuginfod.record_and_withdraw(self.folder)

    def test_source_is_shown(self):
        with debuginfod.Server(self.files) as server:
            screen = self.explore(self.trace, size=LARGE, **server.environment(self.folder / "cache"))
            screen.press("2")
            screen.answer("/", "main")
            self.assertShows(screen, "served source")

    def start_stalled(self, server):
        screen = self.terminal(LARGE, **server.environment(self.folder / "cache"))
        screen.start(f"ptview {self.trace}")
        screen.wait_for("downloading served")
        return screen

    def test_keys_work_meanwhile_and_interrupt_cancels(self):
        with debuginfod.Server(self.files, stalls=True) as server:
            screen = self.start_stalled(server)
            screen.wait_until(lambda: "50%" in screen.text() or "49%" in screen.text(), "half of the bar")
            screen.send_keys("2", "3", "4", "5", "6", "1", "?")
            screen.wait_for("┌ Keys")
            screen.send_keys("Escape")
            screen.send_keys("C-c")
            screen.wait_idle()
            self.assertNotIn("downloading", screen.text())
            screen.press("C-l", "6")
            self.assertShows(screen, "downloads were cancelled")

    def test_quitting_does_not_wait(self):
        with debuginfod.Server(self.files, stalls=True) as server:
            screen = self.start_stalled(server)
            screen.send_keys("q")
            self.assertEqual(screen.wait_status(), 0)
