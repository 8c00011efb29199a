"""The recordings that the benchmark decodes. Each is made when first needed, and then kept."""
import math
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import perf, recordings

GIGABYTE = 10**9
SAMPLES = 100000
# perf's defaults, on a machine that is otherwise quiet.
AS_PERF = {"cpus": 4, "time_slice": 7200000, "psb_period": 16384, "aux_size": 2 << 20}
MAPPING = re.compile(r"\[(0x\w+)\((0x\w+)\) @ (\w+) .*\]: r-xp (.*)")


class Workloads:
    def __init__(self, folder):
        self.folder = folder.resolve()

    def _recorded(self, name, command, variants):
        """Runs `command()` once, for all the recordings that `variants(run)` names with their options."""
        if not (self.folder / name).exists():
            print(f"recording {name} ...", file=sys.stderr)
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                run, made = Path(scratch, "run"), Path(scratch, "made")
                run.mkdir()
                program, *arguments = command()
                recordings.emulate(program, arguments, run)
                for variant, options in variants(made):
                    (made / variant).mkdir(parents=True)
                    recordings.encode(run, made / variant, **AS_PERF, **options)
                    (made / variant / "program").symlink_to(program)
                made.rename(self.folder / name)
        return self.folder / name

    def sqlite(self, variant="once"):
        """"once" or "gigabyte", in which one thread replays the run."""
        def variants(made):
            yield "once", {"streams": True}
            yield "gigabyte", {"replays": _replays_for_a_gigabyte(made / "once")}

        queries = (Path(__file__).parent / "queries.sql").read_text()
        folder = self._recorded("sqlite3", lambda: ["/usr/bin/sqlite3", ":memory:", queries], variants)
        return recordings.Recording(folder / variant)

    def clang(self):
        command = [shutil.which("clang-19"), "-D_GNU_SOURCE", "-O1", "-c", recordings.PROGRAMS / "workers.c"]
        folder = self._recorded("clang", lambda: command, lambda made: [("once", {"streams": True})])
        return recordings.Recording(folder / "once")

    def sampled(self, variant="lbr"):
        """ptview itself, built with probes: "lbr" or "gigabyte"."""
        def variants(made):
            yield "count", {"trace": "none"}
            instructions = total_instructions(recordings.Recording(made / "count"))
            period = _period_for(instructions)
            yield "lbr", {"samples": "lbr", "sample_period": period}
            yield "gigabyte", {"samples": "lbr", "sample_period": period,
                               "replays": _replays_for_a_gigabyte(made / "lbr")}

        def command():
            server = recordings.demo().program
            trace = recordings.record(server, processes=16, time_slice=50000, details=False)
            return [self._ptview_with_probes(), "export", "--format=folded", "-j1", trace.data]

        return recordings.Recording(self._recorded("sampled", command, variants) / variant)

    def _ptview_with_probes(self):
        build = self.folder / "ptview-with-probes"
        flags = " ".join(flag for flag in recordings.PROBES if flag != "-fuse-ld=lld")
        subprocess.run(["make", "-s", f"BUILD={build}", "CC=clang-19", "WARNINGS=", f"CFLAGS={flags}",
                        "LDFLAGS=-fuse-ld=lld -Wl,--build-id", build / "ptview"],
                       cwd=recordings.ROOT, stdout=subprocess.DEVNULL, check=True)
        return build / "ptview"


def _replays_for_a_gigabyte(folder):
    return max(10, math.ceil(GIGABYTE / (folder / "perf.data").stat().st_size))


def _period_for(instructions):
    """A sample waits for the next taken branch, which is about six instructions on."""
    return instructions // SAMPLES - 6


def total_instructions(recording):
    return sum(thread.instructions for thread in recording.threads)


def as_text(recording):
    """The file that `perf script` prints for llvm-profgen."""
    text = recording.folder / "perf.script"
    if not text.exists():
        text.write_text("\n".join(perf.script(recording, "--show-mmap-events", "-F", "ip,brstack")) + "\n")
    return text


def block_loop_arguments(recording):
    records = "\n".join(perf.script(recording, "--no-itrace", "--show-mmap-events", "-F", "pid"))
    sections = [word for address, size, offset, path in MAPPING.findall(records)
                for word in (path, offset, size, address)]
    streams = [stream for stream in sorted(recording.folder.glob("*.pt")) if stream.stat().st_size]
    return [*streams, "--", *sections]
