"""Reads the panes of the Flow view off a screen."""
from tests.support.screen import SMALL, ScreenTest


def flow_lines(screen):
    """The lines of the left pane, without its border."""
    width = screen.line_with("┐┌").index("┐┌")
    return [line[1:width] for line in screen.lines()[4:-2]]


def stack_names(screen):
    """The stack's functions, innermost first."""
    column, top = screen.find("┌ Stack")
    rows = [line[column + 2:] for line in screen.lines()[top + 1:]]
    rows = rows[:next(index for index, row in enumerate(rows) if row.startswith("─"))]
    return [row.split()[0] for row in rows if not row.startswith(" ")]


def cursor_text(screen):
    return next(line for line in flow_lines(screen) if line[1] == "▸")[2:].strip()


def cursor_address(screen):
    return int(cursor_text(screen).split()[0], 16)


class FlowScreenTest(ScreenTest):
    def open_flow(self, recording, *options, size=SMALL):
        screen = self.explore(recording.data, *options, size=size)
        screen.press("2")
        return screen
