"""Checks that includes point one way, ui -> model -> unwind -> decode, and that only ui/ prints."""
import re
import sys
from pathlib import Path

LAYERS = ["ui", "model", "unwind", "decode"]
TERMINAL = re.compile(r"<n?curses\w*[./]|\b(printf|puts|perror|g_print|g_printerr)\(|\bstd(out|err)\b")


def faults(root):
    for rank, layer in enumerate(LAYERS):
        for path in sorted((root / layer).rglob("*.[ch]")):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                where = f"{path.relative_to(root)}:{number}"
                included = re.match(r'\s*#\s*include\s+"([^"]*)"', line)
                if included and (included[1].split("/")[0] not in LAYERS[rank:] or ".." in included[1]):
                    yield f"{where}: {layer}/ may not include {included[1]}"
                if layer != "ui" and TERMINAL.search(line.split("//")[0]):
                    yield f"{where}: only ui/ prints or uses curses"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent)) or 0)
