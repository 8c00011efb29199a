"""The recordings that the benchmark decodes. Each is made when first needed, and then kept."""
import ctypes
import math
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import jit_files, perf, recordings

GIGABYTE = 10**9
SAMPLES = 100000
AUXTRACE_RECORD = 71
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
                    recordings.encode(run, made / variant, **{**AS_PERF, **options})
                    (made / variant / "program").symlink_to(program)
                made.rename(self.folder / name)
        return self.folder / name

    def sqlite(self, variant="once"):
        """The run "once", with two million "switches", or replayed by one thread: "long", "gigabyte"."""
        def variants(made):
            yield "once", {"streams": True}
            yield "long", {"streams": True, "replays": 4}
            yield "switches", {"time_slice": 400}
            yield "gigabyte", {"replays": _replays_for_a_gigabyte(made / "once")}

        folder = self._recorded("sqlite3", _sqlite_command, variants)
        return recordings.Recording(folder / variant)

    def clang(self):
        command = ["/usr/bin/clang-19", "-D_GNU_SOURCE", "-O1", "-c", recordings.PROGRAMS / "workers.c"]
        folder = self._recorded("clang", lambda: command, lambda made: [("once", {"streams": True})])
        return recordings.Recording(folder / "once")

    def python(self):
        command = ["/usr/bin/python3", "-I", "-S", Path(__file__).parent / "script.py"]
        folder = self._recorded("python3", lambda: command, lambda made: [("once", {"streams": True})])
        return recordings.Recording(folder / "once")

    def software(self):
        """sqlite3, as `ptview record` sees it."""
        folder = self.folder / "software"
        if not (folder / "stream-0.pt").exists():
            folder.mkdir(parents=True, exist_ok=True)
            recordings.ptview("record", "--engine=software", "-o", folder / "perf.data", "--",
                              *_sqlite_command())
            (folder / "vdso").write_bytes(_own_vdso())
            (folder / "stream-0.pt").write_bytes(b"".join(_trace_pieces(folder / "perf.data")))
        return recordings.Recording(folder)

    def jit_files(self, count):
        folder = self.folder / f"jit-{count}"
        if not (folder / "perf.script").exists():
            folder.mkdir(parents=True, exist_ok=True)
            jit_files.write(folder, count)
        return folder / "perf.script"

    def shape(self, name, size, **options):
        """A run of tests/programs/shapes.c."""
        folder = self._recorded(f"{name}-{size}", lambda: [recordings.build("shapes.c"), name, str(size)],
                                lambda made: [("once", options)])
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


def _sqlite_command():
    return ["/usr/bin/sqlite3", ":memory:", (Path(__file__).parent / "queries.sql").read_text()]


def _own_vdso():
    bounds = re.search(r"^(\w+)-(\w+) .*\[vdso\]$", Path("/proc/self/maps").read_text(), re.MULTILINE)
    start, end = (int(bound, 16) for bound in bounds.groups())
    return ctypes.string_at(start, end - start)


def _trace_pieces(path):
    """The packets in a perf.data of one thread."""
    content = path.read_bytes()
    at, size = struct.unpack_from("<QQ", content, 40)
    end = at + size
    while at < end:
        kind, _, length = struct.unpack_from("<IHH", content, at)
        trace_size = struct.unpack_from("<Q", content, at + 8)[0] if kind == AUXTRACE_RECORD else 0
        yield content[at + length:at + length + trace_size]
        at += length + trace_size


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
                for word in (recording.folder / "vdso" if path == "[vdso]" else path, offset, size, address)]
    streams = [stream for stream in sorted(recording.folder.glob("*.pt")) if stream.stat().st_size]
    return [*streams, "--", *sections]
