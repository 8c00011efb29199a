"""Checks the order of includes, that they form no circle, that types have one meaning, and who prints."""
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A folder may include its own headers and those of earlier rows. Folders of one row may not use each other.
ROWS = [
    "decode",
    "decode/x86 decode/input",
    "decode/input/perf decode/input/script",
    "decode/input/bundle",
    "decode/input/open decode/elf",
    "decode/dwarf",
    "decode/binary",
    "decode/image",
    "decode/pt",
    "unwind",
    "unwind/lbr",
    "model/work model/text",
    "model/session",
    "model/stacks",
    "model/samples model/pt",
    "model/open model/cursor model/overview model/contexts",
    "model/calls model/profile model/diff",
    "model/counters model/waits",
    "model/timeline",
    "model/export",
    "record/base record/log",
    "record/runtime/system record/runtime/x86",
    "record/runtime/thread",
    "record/runtime/trace",
    "record/runtime/cache record/runtime/signals",
    "record/runtime/load record/runtime/translate",
    "record/runtime/syscalls",
    "record/runtime",
    "record/launch record/file",
    "record/hardware record/pack record/code",
    "record/software",
    "record",
    "ui/shell",
    "ui/views/text",
    "ui/views/stacks",
    "ui/views/threads ui/views/flow ui/views/contexts ui/views/counters ui/views/calls ui/views/info "
    "ui/views/export ui/views/timeline",
    "ui/explorer ui/cli",
    "ui/commands",
    "ui/commands/dump ui/commands/calls",
    "ui/main",
]
RANKS = {folder: rank for rank, row in enumerate(ROWS) for folder in row.split()}
LAYERS = sorted({folder.split("/")[0] for folder in RANKS})

INCLUDE = re.compile(r'\s*#\s*include\s+"([^"]*)"')
TYPE_END = re.compile(r"^} (\w+);", re.M)
TERMINAL = re.compile(r"<n?curses\w*[./]|\b(printf|puts|perror|g_print|g_printerr)\(|\bstd(out|err)\b")


def may_include(folder: str, other: str) -> bool:
    if folder.startswith("record") and not other.startswith("record"):
        return False  # the recorder knows nothing of the explorer
    return other == folder or RANKS.get(other, len(ROWS)) < RANKS[folder]


def faults(root: Path) -> Iterator[str]:
    uses: dict[str, set[str]] = {}  # per module, which is x.c with x.h: the modules that it includes
    for path in sorted(file for layer in LAYERS for file in (root / layer).rglob("*.[ch]")):
        name = path.relative_to(root)
        folder, module = str(name.parent), str(name.with_suffix(""))
        if folder not in RANKS:
            yield f"{name}: give {folder}/ a row in tests/check_includes.py"
            continue

        for number, line in enumerate(path.read_text().splitlines(), 1):
            if included := INCLUDE.match(line):
                header = Path(included[1])
                if not may_include(folder, str(header.parent)):
                    yield f"{name}:{number}: {folder}/ may not include {header}"
                uses.setdefault(module, set()).update({str(header.with_suffix(""))} - {module})
            if not folder.startswith("ui") and TERMINAL.search(line.split("//")[0]):
                yield f"{name}:{number}: only ui/ prints or uses curses"

    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        yield "these modules include each other in a circle: " + " <- ".join(error.args[1])


def ambiguous_types(root: Path) -> Iterator[str]:
    """Type names that two headers define. The runtime is a program of its own, with its own names."""
    defined: dict[str, Path] = {}
    for path in sorted(file.relative_to(root) for layer in LAYERS for file in (root / layer).rglob("*.h")):
        if path.is_relative_to("record/runtime"):
            continue
        for name in TYPE_END.findall((root / path).read_text()):
            if defined.setdefault(name, path) != path:
                yield f"{path}: {name} is also a type in {defined[name]}"


if __name__ == "__main__":
    project = Path(__file__).resolve().parent.parent
    sys.exit("\n".join([*faults(project), *ambiguous_types(project)]) or 0)
