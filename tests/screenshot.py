"""Turns a real capture of the explorer into the README's picture.

    make ptview recorder && python3 -m tests.screenshot > docs/explorer.svg
"""
import collections
import itertools
import re
import unicodedata
from xml.sax.saxutils import escape

from tests.support import recordings
from tests.support.screen import Screen, command_line

COLUMNS = 110
# The picture's screens from top to bottom: the rows of each, and what is typed to get there.
SCENES = [(21, ["5", "/handle_request\r", "t"]),
          (11, ["1", "gjj", "t+125us\r", "r", "L", "L", "r"]),
          (22, ["c\r", "\r", "/verify_password\r", "jjjj"])]

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 8, 16, 13.28, 10
BACKGROUND, FOREGROUND = "#16181d", "#d8dee4"
FONTS = "'DejaVu Sans Mono',Menlo,Consolas,'Liberation Mono',monospace"

Style = collections.namedtuple("Style", "text background bold", defaults=(None, None, False))

# Lines and blocks are drawn as rectangles (left, top, right, bottom, in parts of a cell), since fonts leave
# gaps between them.
LEFT, RIGHT = (0, 1 / 2, 5 / 8, 9 / 16), (1 / 2, 1 / 2, 1, 9 / 16)
UP, DOWN = (1 / 2, 0, 5 / 8, 9 / 16), (1 / 2, 1 / 2, 5 / 8, 1)
SHAPES = {
    " ": [], "─": [(0, 1 / 2, 1, 9 / 16)], "│": [(1 / 2, 0, 5 / 8, 1)],
    "━": [(0, 7 / 16, 1, 5 / 8)], "╸": [(0, 7 / 16, 1 / 2, 5 / 8)], "┃": [(3 / 8, 0, 3 / 4, 1)],
    "┌": [RIGHT, DOWN], "┐": [LEFT, DOWN], "└": [RIGHT, UP], "┘": [LEFT, UP],
    "├": [RIGHT, UP, DOWN], "┤": [LEFT, UP, DOWN], "┴": [LEFT, RIGHT, UP], "┬": [LEFT, RIGHT, DOWN],
    **{glyph: [(0, 1 - eighths / 8, 1, 1)] for eighths, glyph in enumerate("▁▂▃▄▅▆▇█", 1)},
    **{glyph: [(0, 0, eighths / 8, 1)] for eighths, glyph in enumerate("▏▎▍▌▋▊▉", 1)},
}


def colour(number):
    """One of the 240 colours above the terminal's own 16."""
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = [(number - 16) // step % 6 for step in (36, 6, 1)]
    return "#" + "".join(f"{55 + 40 * level if level else 0:02x}" for level in levels)


def restyled(style, parameters):
    codes = iter(int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code in (38, 48):
            _, number = next(codes), next(codes)
            style = style._replace(**{"text" if code == 38 else "background": colour(number)})
        else:
            changes = {0: Style()._asdict(), 1: {"bold": True}, 39: {"text": None}, 49: {"background": None}}
            style = style._replace(**changes.get(code, {}))
    return style


def cells(capture):
    """For each row, its (column, character, style)."""
    style = Style()
    for line in capture.splitlines():
        row, column = [], 0
        for parameters, character in re.findall("\033\\[([0-9;]*)m|(.)", line):
            if character:
                row.append((column, character, style))
                column += 2 if unicodedata.east_asian_width(character) == "W" else 1
            else:
                style = restyled(style, parameters)
        yield row


def rectangle(column, row, shape, fill, columns=1):
    left, top, right, bottom = shape
    width, height = (columns - 1 + right - left) * CELL_WIDTH, (bottom - top) * CELL_HEIGHT
    return (f'<rect x="{(column + left) * CELL_WIDTH:g}" y="{(row + top) * CELL_HEIGHT:g}" '
            f'width="{width:g}" height="{height:g}" fill="{fill}"/>')


def elements(row, run, style, foreground):
    """Those of a run of cells in one style."""
    fill = style.text or foreground
    if style.background:
        yield rectangle(run[0][0], row, (0, 0, 1, 1), style.background, len(run))
    for glyph, same in itertools.groupby(run, lambda cell: cell[1] if cell[1] in SHAPES else None):
        same = list(same)
        if glyph is None:
            weight = ' font-weight="bold"' if style.bold else ""
            x, y, text = same[0][0] * CELL_WIDTH, row * CELL_HEIGHT + 12.5, "".join(cell[1] for cell in same)
            yield f'<text x="{x}" y="{y}" fill="{fill}"{weight}>{escape(text)}</text>'
        for shape in SHAPES.get(glyph, []):
            if (shape[0], shape[2]) == (0, 1):
                yield rectangle(same[0][0], row, shape, fill, len(same))
            else:
                yield from (rectangle(cell[0], row, shape, fill) for cell in same)


def svg(capture, size, background=BACKGROUND, foreground=FOREGROUND):
    width, height = size[0] * CELL_WIDTH + 2 * MARGIN, size[1] * CELL_HEIGHT + 2 * MARGIN
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
             f'viewBox="0 0 {width} {height}" font-family="{FONTS}" font-size="{FONT_SIZE}">',
             f'<rect width="{width}" height="{height}" rx="6" fill="{background}"/>',
             f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges">']
    for row, row_cells in enumerate(cells(capture)):
        for style, run in itertools.groupby(row_cells, lambda cell: cell[2]):
            lines.extend(elements(row, list(run), style, foreground))
    return "\n".join([*lines, "</g></svg>"])


def main():
    screen, captures = Screen(), []
    try:
        screen.start(command_line(recordings.demo().data))
        for rows, texts in SCENES:
            screen.resize(COLUMNS, rows)
            for text in texts:
                screen.type(text)
            captures.append(screen.text(styled=True))
    finally:
        screen.close()
    capture = "\033[0m\n".join(captures)
    print(svg(capture, (COLUMNS, capture.count("\n"))))


if __name__ == "__main__":
    main()
