"""The rows that time `ptview record` beside a native run. Each yields what the other rows of bench.py do."""
import functools
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.bench.measure import Cost
from tests.support import recordings
from tests.support.recordings import PTVIEW, ROOT

HERE = Path(__file__).parent
Command = Sequence[str | Path]
Row = tuple[str, Cost, Cost | None, str, str, bool]


def run(command: Command) -> Cost:
    """The memory is the peak of the largest process, with its mapped files and shared memory.

    GNU time measures it, since a direct child would start with the peak of this process.
    """
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        peak = Path(folder, "peak")
        start = time.perf_counter()
        subprocess.run(["/usr/bin/time", "--format=%M", f"--output={peak}", *command], cwd=folder,
                       stdout=output, stderr=subprocess.DEVNULL, check=True,
                       env={**os.environ, "HOME": str(ROOT / "build")})
        seconds = time.perf_counter() - start

        output.seek(0)
        return Cost(seconds, int(peak.read_text()) * 1024 / 1e6, output.read().decode("latin-1"))


def recorded(command: Command, *options: str) -> Command:
    return [PTVIEW, "record", "--engine=software", *options, "--", *command]


def beside_native(command: Command, options: Sequence[str], runs: int) -> tuple[Cost, Cost]:
    """The best recorded run and the best native one. They take turns, so that both meet the same load."""
    pairs = [(run(recorded(command, *options)), run(command)) for _ in range(runs)]
    return min(cost for cost, _ in pairs), min(native for _, native in pairs)


@functools.cache
def programs() -> dict[str, Command]:
    """Each takes about a second natively."""
    source = ROOT / "build/bench-input.i"
    subprocess.run(["gcc", "-E", "-D_GNU_SOURCE", f"-I{ROOT}", "-o", source,
                    ROOT / "record/runtime/x86/instruction.c", "-include", ROOT / "record/pack/branches.c"],
                   check=True)
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    return {
        "sqlite3": ["sqlite3", ":memory:", (HERE / "queries.sql").read_text().replace("20000", "100000")],
        "python3": ["/usr/bin/python3", HERE / "python_work.py"],
        "gzip": ["gzip", "-c", "/usr/bin/python3", "--force"],
        "cc1": [cc1, "-quiet", "-fpreprocessed", "-O2", source, "-o", "-"],
    }


def slowdown(label: str, options: Sequence[str], target: float, runs: int) -> Iterator[Row]:
    ratios, costs = [], []
    for name, command in programs().items():
        cost, native = beside_native(command, options, runs)
        if cost.output != native.output:
            raise SystemExit(f"{name} prints something else when it is recorded")
        ratios.append(cost.seconds / native.seconds)
        costs.append(cost)
        yield f"{name}, {label} / native", cost, native, f"{ratios[-1]:.2f}x", "", True

    mean = math.prod(ratios) ** (1 / len(ratios))
    total = Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs), "")
    yield f"geometric mean, {label}", total, None, f"{mean:.2f}x", f"{target}x", mean <= target


def start_up(runs: int) -> Iterator[Row]:
    cost, native = beside_native(["true"], [], 10 * runs)
    extra = (cost.seconds - native.seconds) * 1000
    yield "all of recording `true` / native", cost, native, f"+{extra:.1f} ms", "20 ms", extra < 20

    count = 50
    cost, native = beside_native(["sh", "-c", "/bin/true; " * count], [], runs)
    extra = (cost.seconds - native.seconds) * 1000 / count
    yield f"each of {count} processes / native", cost, native, f"+{extra:.1f} ms", "20 ms", extra < 20


def busy_threads(threads: int, calls: int) -> Command:
    return [recordings.build(HERE / "busy_threads.c"), str(threads), str(calls)]


def memory() -> Iterator[Row]:
    cost, native = beside_native(programs()["cc1"], [], 1)
    extra = cost.megabytes - native.megabytes
    yield "memory of cc1 / native", cost, native, f"+{extra:.0f} MB", "100 MB", extra < 100

    few, many = (run(recorded(busy_threads(count, 10**6))) for count in (1, 65))
    extra = (int(many.output.split()[1]) - int(few.output.split()[1])) * 1024 / 1e6 / 64
    yield "memory of each of 64 more busy threads", many, few, f"+{extra:.2f} MB", "2 MB", extra < 2


def two_threads(runs: int) -> Iterator[Row]:
    """The CPU time of the slower thread. Two cores may share hardware, so native runs set the scale."""
    def measure(command: Command) -> Cost:
        cost = run(command)
        return cost._replace(seconds=float(cost.output.split()[0]))

    native = [busy_threads(count, 10**8) for count in (2, 1)]
    commands = [*(recorded(command, "--last=1M") for command in native), *native]
    rounds = [[measure(command) for command in commands] for _ in range(runs)]
    two, one, native_two, native_one = (min(costs) for costs in zip(*rounds))
    ratio = two.seconds / one.seconds / max(native_two.seconds / native_one.seconds, 1)
    yield "each of two busy threads / one alone", two, one, f"{ratio:.2f}x", "1.1x", ratio <= 1.1
