"""Recordings of real programs with their true answers, and a way to run ptview on them.

    from tests.support import recordings
    from tests.support.recordings import ptview, ptview_json

    recording = recordings.named("per-cpu")     # one of NAMED, or:
    program = recordings.build("workers.c", compiler="clang-19", flags=recordings.PROBES)
    recording = recordings.record(program, arguments=[50], trace="thread", psb_period=256)

    rows = ptview_json("threads", recording.data)
    assert rows[0]["instructions"] == recording.threads[0].instructions

`make recorder` builds the recorder. Results are cached in build/recordings and shared by all tests, so
never change them. Recordings of one program with the same arguments are made from the same run.

`python3 -m tests.support.recordings NAME` prints the folder of a named recording. It holds `perf.data`,
a link `program`, and for each traced CPU or thread the bare packets, as `stream-N.pt`.
"""
import array
import collections
import fcntl
import functools
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PTVIEW = ROOT / os.environ.get("PTVIEW_BUILD", "build/default") / "ptview"
PROGRAMS = ROOT / "tests/programs"
PLUGIN = ROOT / "build/recorder/plugin.so"
ENCODER = ROOT / "build/recorder/encode"
CACHE = ROOT / "build/recordings"
TIMEOUT_SECONDS = 300

# `make test VARIATION=N` gives every test other recordings: other code paths in libc, and another schedule.
VARIATION = int(os.environ.get("PTVIEW_TEST_VARIATION") or 0)
_CPU_MODELS = ("Haswell-v2", "Nehalem-v1", "EPYC-v1")
# All that an emulated program learns about its machine. qemu reads its own settings here too, so they last
# through an exec. LD_LIBRARY_PATH keeps the loader from searching the host's cache of libraries.
_MACHINE = {"PATH": "/bin:/usr/bin", "LD_LIBRARY_PATH": "/lib/x86_64-linux-gnu",
            "QEMU_CPU": f"{_CPU_MODELS[VARIATION % len(_CPU_MODELS)]},check=off", "QEMU_RAND_SEED": "1",
            "QEMU_UNAME": "6.1.0", **{f"PADDING_{i}": "x" * i for i in range(VARIATION % 23)}}
_LOGGED_PATH_BYTES = 1000  # see tests/recorder/log.h

# Flags for build().
PLAIN = ("-O1", "-g")
STATIC = (*PLAIN, "-static")
PROBES = ("-O2", "-g", "-fpseudo-probe-for-profiling", "-fno-omit-frame-pointer", "-fuse-ld=lld")

# All counts of instructions are of those in the trace, but for `lost`, which lie in `gaps` stretches.
Thread = collections.namedtuple("Thread", "pid tid comm executions instructions samples lost gaps")
Execution = collections.namedtuple("Execution", "cpu pid tid start_ns end_ns instructions")
Invocation = collections.namedtuple("Invocation", "tid function start_ns duration_ns instructions")
# `entry` is how the function was reached from `parent`: "root", "call", "jump" or "signal". `function` is
# "?" without a symbol. `sampled` counts instructions in LBR ranges, or else samples.
Context = collections.namedtuple("Context", "parent tid entry function in_program calls instructions sampled")


def ptview(*arguments, status=0, **options):
    """Runs ptview and returns the finished process. Any exit status but `status` (None for any) fails."""
    command = [str(word) for word in (PTVIEW, *arguments)]
    options = {"text": True, "timeout": TIMEOUT_SECONDS, **options}
    process = subprocess.run(command, capture_output=True, **options)
    if status is not None and process.returncode != status:
        raise AssertionError(f"{' '.join(command)}\nexited with {process.returncode}:\n{process.stderr}")
    return process


def ptview_json(*arguments):
    return json.loads(ptview(*arguments, "--json").stdout)


def plain_names(symbols):
    """{symbol: its name}, demangled, without parameters or clang's suffix for static functions."""
    parts = {symbol: re.sub(r"\.__uniq\.\d+", "", symbol).partition(".") for symbol in symbols}
    stems = subprocess.run(["c++filt", "-p"], input="\n".join(stem for stem, _, _ in parts.values()),
                           capture_output=True, text=True, check=True).stdout.splitlines()
    return {symbol: stem + dot + suffix for (symbol, (_, dot, suffix)), stem in zip(parts.items(), stems)}


def _with_plain_names(rows):
    names = plain_names({row.function for row in rows})
    return [row._replace(function=names[row.function]) for row in rows]


class Recording:
    """A perf.data file (`data`) of a run of `program`, and what truly happened in it."""

    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "perf.data"
        self.program = (folder / "program").resolve()

    def _table(self, name, row_type):
        with open(self.folder / f"{name}.jsonl") as rows:
            return [row_type(*row) for row in json.loads(f"[{','.join(rows)}]")]

    @functools.cached_property
    def threads(self):
        """By pid and tid. The first pid is 4000, and each further copy of the run starts 100 higher."""
        return sorted(self._table("threads", Thread))

    @functools.cached_property
    def executions(self):
        """By start. The times are those of the switch records."""
        return sorted(self._table("executions", Execution), key=lambda row: (row.start_ns, row.cpu))

    @functools.cached_property
    def contexts(self):
        """The tree of true stacks. `parent` is an index into this list, or None."""
        return _with_plain_names(self._table("contexts", Context))

    @functools.cached_property
    def calls(self):
        """How often each function was entered at its start, by a call or a jump."""
        counts = collections.Counter()
        for context in self.contexts:
            counts[context.function] += context.calls
        return counts

    @functools.cached_property
    def _invocations(self):
        return sorted(_with_plain_names(self._table("invocations", Invocation)), key=lambda row: row.start_ns)

    def invocations(self, function):
        """Each call of `function` that returned, by time."""
        return [row for row in self._invocations if row.function == function]

    def addresses(self, tid):
        """The address of each instruction that the thread ran."""
        return array.array("Q", (self.folder / f"addresses-{tid}.bin").read_bytes()).tolist()

    def stacks(self, tid=None, weight="instructions"):
        """{(root, ..., leaf): weight} over the program's own symbols, without inlined functions.

        Work in a library or a cold part counts for its caller, and a function that is jumped to lies under
        the one that jumped. `weight` may also be "sampled" or "calls".
        """
        paths, weights = [], collections.Counter()
        for context in self.contexts:
            path = () if context.parent is None else paths[context.parent]
            is_frame = context.in_program and not context.function.endswith(".cold")
            paths.append((*path, context.function) if is_frame else path)
            if tid in (None, context.tid):
                weights[paths[-1]] += getattr(context, weight)
        return +weights


@functools.cache
def _digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _cached(name, inputs, fill):
    """The folder that `fill` makes from `inputs`. Of several callers at once, one fills it."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / ".complete").touch()
    return folder


def build(*sources, compiler="gcc", flags=PLAIN):
    """Compiles sources of tests/programs (or absolute paths) into a program named after the first."""
    paths = [PROGRAMS / source for source in sources]
    name = paths[0].stem

    def fill(folder):
        subprocess.run([compiler, "-D_GNU_SOURCE", "-pthread", "-Wl,--build-id", *paths, *flags,
                        "-o", folder / name], check=True)

    digests = [_digest(path) for path in (*paths, PROGRAMS / "program.h")]
    return _cached(name, (paths, digests, compiler, tuple(flags)), fill) / name


def emulate(program, arguments, folder, status=0):
    """Runs the program under qemu, which logs to `folder` what it does."""
    plugin = [str(word).replace(",", ",,") for word in (PLUGIN, f"folder={folder}")]
    command = ["prlimit", "--core=0", f"--stack={8 << 20}:", shutil.which("qemu-x86_64"),
               "-plugin", ",".join(plugin), program, *arguments]
    process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd=folder,
                             env=_MACHINE, timeout=TIMEOUT_SECONDS)
    if process.returncode != status:
        raise RuntimeError(f"{program} exited with {process.returncode}:\n{process.stderr}")


def emulate_copy(program, arguments, folder, status=0):
    """Like emulate(), but the run does not depend on where the program, or a Path among the arguments, lies.

    libc walks those paths, so what runs are copies, at paths of a fixed length. The log names the originals.
    """
    with tempfile.TemporaryDirectory(prefix="ptview-run-", dir="/tmp") as stage:
        copies = {}
        for index, path in enumerate(word for word in (program, *arguments) if isinstance(word, Path)):
            Path(stage, str(index)).mkdir()
            copies[path] = Path(shutil.copy(path, Path(stage, str(index)))).resolve()
        emulate(copies[program], [str(copies.get(word, word)) for word in arguments], folder, status)

    mappings = (folder / "mappings").read_bytes()
    for original, copy in copies.items():
        mappings = mappings.replace(bytes(copy).ljust(_LOGGED_PATH_BYTES, b"\0"),
                                    bytes(original.resolve()).ljust(_LOGGED_PATH_BYTES, b"\0"))
    (folder / "mappings").write_bytes(mappings)


def encode(run, folder, **options):
    """Writes a recording of the run that emulate() logged. record() describes the options."""
    options["seed"] = int(options.get("seed", 1)) + 1000 * VARIATION
    words = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
             for name, value in options.items() if value is not False]
    subprocess.run([ENCODER, *words, run, folder], check=True)


def record(program, arguments=(), status=0, **options):
    """Records `program`, which must end with `status` (minus the signal for a crash).

    The options are those of `build/recorder/encode --help`, with `_` for `-`. The main ones:

    trace       "cpu" (default): per-CPU PT, on only while the program runs, with a TSC before each switch in
                "system": per-CPU PT that stays on, so that only MTC packets date a switch
                "thread": per-thread PT. "none": no PT; the default with `samples`
    switches    "task" (SWITCH), "cpu-wide" (SWITCH_CPU_WIDE) or "none"; by default as perf would choose
    samples     "lbr", "hybrid" (LBR and call chain) or "callchain", about every `sample_period` instructions
    timing      "mtc" (default), "cyc", "tsc" or "none"
    processes   copies of the run, side by side and at different addresses (1)
    cpus (3), time_slice (10000 instructions), psb_period (4096 bytes), seed (1), no_return_compression
    """
    if not ENCODER.exists():
        raise RuntimeError("the recorder is not built: run `make recorder`")
    program, arguments = Path(program), list(arguments)
    inputs = (program, _digest(program), arguments, status, _digest(PLUGIN), _MACHINE, VARIATION)
    run = _cached(f"{program.name}-run", inputs,
                  lambda folder: emulate_copy(program, arguments, folder, status))

    def fill(folder):
        encode(run, folder, **{"details": True, "streams": True, **options})
        (folder / "program").symlink_to(program)

    inputs = (run, sorted(options.items()), _digest(ENCODER))
    return Recording(_cached(f"{program.name}-recording", inputs, fill))


# Recordings of workers.c: how it is built, and how it is recorded.
_CLANG = {"compiler": "clang-19", "flags": PROBES}
NAMED = {
    "per-cpu": ({}, {"processes": 2}),
    "system-wide": (_CLANG, {"trace": "system", "processes": 2}),
    "per-thread": ({}, {"trace": "thread"}),
    "static": ({"flags": STATIC}, {}),
    "static-per-thread": ({"flags": STATIC}, {"trace": "thread"}),
    "probes": (_CLANG, {}),
    "lbr": (_CLANG, {"samples": "lbr"}),
    "hybrid": (_CLANG, {"samples": "hybrid", "processes": 2}),
    "callchain": ({}, {"samples": "callchain"}),
}


def named(name, **changes):
    """One of NAMED, with any of record()'s options changed."""
    how_built, options = NAMED[name]
    return record(build("workers.c", **how_built), **{**options, **changes})


def demo(crash=False, time_slice=150000):
    """The program of `make demo`: server.c, in which one call of `handle_request` in a hundred is slow."""
    ending = {"arguments": ["crash"], "status": -signal.SIGSEGV} if crash else {}
    return record(build("server.c", **_CLANG), **ending, cpus=4, time_slice=time_slice, mtc_period=0)


def main(name, *changes):
    options = dict(change.split("=") if "=" in change else (change, True) for change in changes)
    print(named(name, **options).folder)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in NAMED:
        sys.exit(f"usage: python3 -m tests.support.recordings {'|'.join(NAMED)} [OPTION[=VALUE]]...")
    main(*sys.argv[1:])
