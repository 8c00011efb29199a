"""The job "profile just this part", from the first screen to the file."""
import re
import subprocess

from tests.support import recordings
from tests.support.recordings import ptview
from tests.support.screen import LARGE, SMALL, ScreenTest, shown_command


class ProfileAPartTest(ScreenTest):
    def profile_a_part(self, size):
        data = recordings.demo().data
        screen = self.explore(data, size=size)

        screen.answer("/", "worker-2")
        screen.press("Space")
        screen.answer("t", "+200us")
        screen.press("+", "r", "L", "L", "r")
        self.assertRegex(screen.lines()[0], r"tid 4002 · \+200 us to \+\d+ us")

        screen.press("3")
        screen.answer("/", "render_page")
        screen.press("Space")
        share = re.search(r"([\d.]+)% selected of ([\d,]+) instructions", screen.text())
        screen.press("x")
        command = shown_command(screen)
        screen.press("Enter")
        self.assertShows(screen, "Wrote profile.folded")

        self.assertRegex(command, r"(?s)--tid 4002.*--time .*;handle_request;render_page'")
        lines = (screen.folder / "profile.folded").read_text().splitlines()
        self.assertTrue(all(";handle_request;render_page" in line for line in lines), lines)
        weight = sum(int(line.split()[-1]) for line in lines)
        self.assertAlmostEqual(100 * weight / int(share[2].replace(",", "")), float(share[1]), delta=0.06)
        whole = ptview("export", data, "--format", "folded", "--tid", 4002, "--context", "render_page").stdout
        self.assertLess(weight, sum(int(line.split()[-1]) for line in whole.splitlines()))

        (screen.folder / "profile.folded").unlink()
        subprocess.run(["bash", "-c", command], cwd=screen.folder, env=screen.environment, check=True)
        self.assertEqual((screen.folder / "profile.folded").read_text().splitlines(), lines)

        screen.press("c", "j", "j", "Enter")
        self.assertRegex(screen.lines()[0], r"tid 4002 · context")
        screen.press("c", "Enter")
        self.assertHides(screen, "tid 4002", "selected")

    def test_small(self):
        self.profile_a_part(SMALL)

    def test_large(self):
        self.profile_a_part(LARGE)
