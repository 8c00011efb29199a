"""Runs ptview beside its peers, and prints each figure with its target."""
import argparse
import functools
import json
import sys
import tempfile
from pathlib import Path

from tests.bench import keys, measure, overhead, workloads
from tests.support.recordings import PTVIEW

BLOCK_LOOP = PTVIEW.parent / "tests/bench/block_loop"
PROFGEN = ["llvm-profgen-19", "--format=text", "--csspgo-preinliner=0", "--gen-cs-nested-profile=0",
           "--csprof-merge-cold-context=0", "--trim-cold-profile=0", "--output=-"]
COLUMNS = "{:<14} {:<46} {:>9} {:>9} {:>8} {:>8} {:>8}  {}"
MOST_MEGABYTES = 300


def expect_same(actual, expected, what):
    """A figure counts only for the right answer."""
    if actual != expected:
        raise SystemExit(f"{what} is wrong: {str(actual)[:200]} for {str(expected)[:200]}")


def milliseconds(cost):
    return f"{cost.seconds * 1000:,.0f} ms"


def megabytes(cost):
    return f"{cost.megabytes:.0f} MB"


class Bench:
    """Each method that ROWS names yields (work, cost, the peer's cost or None, figure, target, met)."""

    def __init__(self, folder, runs):
        self.workloads, self.runs = workloads.Workloads(folder), runs

    @functools.cache
    def cost(self, data, *command):
        measure.warm(data)
        with tempfile.TemporaryDirectory() as scratch:
            return measure.best_of(lambda: measure.run_once(command, scratch), self.runs)

    def ptview(self, data, *arguments):
        return self.cost(data, PTVIEW, *arguments, data)

    def block_loop(self, recording):
        cost = self.cost(recording.data, BLOCK_LOOP, *workloads.block_loop_arguments(recording))
        expect_same(int(cost.output), workloads.total_instructions(recording), "libipt's count")
        return cost

    def count(self, recording, *options):
        cost = self.ptview(recording.data, "threads", "--json", *options)
        expect_same(sum(row["instructions"] for row in json.loads(cost.output)),
                    workloads.total_instructions(recording), "ptview's count")
        return cost

    def fold(self, recording, *options):
        cost = self.ptview(recording.data, "export", "--format=folded", *options)
        expect_same(sum(int(line.rsplit(" ", 1)[1]) for line in cost.output.splitlines()),
                    workloads.total_instructions(recording), "the weight of the stacks")
        return cost

    def count_flat(self, recording, *options):
        """BOLT's format is the flat profile that needs no debug info, which Debian's libsqlite3 lacks."""
        return self.ptview(recording.data, "export", "--format=bolt", "--target=libsqlite3.so.0.8.6",
                           *options)

    def time_calls(self, recording, *options):
        cost = self.ptview(recording.data, "calls", "--json", *options)
        expect_same(any(row["calls"] > 0 for row in json.loads(cost.output)), True, "having calls")
        return cost

    def profile(self, recording, data):
        return self.ptview(data, "export", "--format=llvm", "--binary", recording.program)

    @staticmethod
    def faster(work, cost, peer, target):
        ratio = peer.seconds / cost.seconds
        return work, cost, peer, f"{ratio:.2f}x", f"{target}x", ratio >= target

    @staticmethod
    def within(work, cost, limit):
        return work, cost, None, milliseconds(cost), f"{limit} ms", cost.seconds * 1000 < limit

    @staticmethod
    def small(work, cost, limit=MOST_MEGABYTES):
        return work, cost, None, megabytes(cost), f"{limit} MB", cost.megabytes < limit

    def beside_libipt(self, label, work, trace, target):
        yield self.faster(f"{label} / pt_blk_next", work(trace, "-j1"), self.block_loop(trace), target)

    def threads(self):
        return self.beside_libipt("threads -j 1, sqlite3", self.count, self.workloads.sqlite("long"), 22)

    def folded(self):
        return self.beside_libipt("folded -j 1, sqlite3", self.fold, self.workloads.sqlite("long"), 16)

    def flat(self):
        trace = self.workloads.sqlite("long")
        return self.beside_libipt("flat profile -j 1, sqlite3", self.count_flat, trace, 8)

    def calls(self):
        return self.beside_libipt("calls -j 1, sqlite3", self.time_calls, self.workloads.sqlite("long"), 3)

    def clang(self):
        trace = self.workloads.clang()
        yield from self.beside_libipt("threads -j 1, clang", self.count, trace, 4.5)
        yield from self.beside_libipt("folded -j 1, clang", self.fold, trace, 2)
        yield self.small("folded -j 1, clang", self.fold(trace, "-j1"), 200)

    def python(self):
        trace = self.workloads.python()
        yield from self.beside_libipt("threads -j 1, python3", self.count, trace, 10)
        yield from self.beside_libipt("folded -j 1, python3", self.fold, trace, 5)

    def software(self):
        """No true count is known here, so ptview's must equal libipt's."""
        trace = self.workloads.software()
        peer = self.cost(trace.data, BLOCK_LOOP, *workloads.block_loop_arguments(trace))
        counted = self.ptview(trace.data, "threads", "--json", "-j1")
        expect_same(sum(row["instructions"] for row in json.loads(counted.output)), int(peer.output),
                    "ptview's count")
        folded = self.ptview(trace.data, "export", "--format=folded", "-j1")
        yield self.faster("threads -j 1, ptview record / pt_blk_next", counted, peer, 17)
        yield self.faster("folded -j 1, ptview record / pt_blk_next", folded, peer, 8)

    def parallel(self):
        trace = self.workloads.sqlite("long")
        for name, work in (("threads", self.count), ("folded", self.fold)):
            yield self.faster(f"{name} -j 2, sqlite3 / -j 1", work(trace, "-j2"), work(trace, "-j1"), 1.7)

    def shapes(self):
        shape = self.workloads.shape
        for name, trace in (("fib(32)", shape("fib", 32)), ("100,000 deep", shape("deep", 100000)),
                            ("10,000 threads", shape("threads", 10000)),
                            ("5,000 processes", shape("threads", 0, processes=5000))):
            costs = {
                "folded": self.fold(trace),
                "pprof": self.ptview(trace.data, "export", "--format=pprof", "-o", "profile"),
                "calls": self.time_calls(trace),
                "contexts by time": self.ptview(trace.data, "contexts", "--measure=elapsed"),
                "diff with itself": self.ptview(trace.data, "diff", trace.data),
                "every view in turn": measure.best_of(functools.partial(keys.every_view, trace), self.runs),
            }
            for command, cost in costs.items():
                yield self.small(f"{command}, {name}", cost)
                yield self.within(f"{command}, {name}", cost, 5000)

    def binaries(self):
        text = self.workloads.jit_files(66000)
        folded = self.ptview(text, "export", "--format=folded")
        expect_same(len(folded.output.splitlines()), 66000, "the number of stacks")
        for command, cost in (("folded", folded), ("info", self.ptview(text, "info"))):
            yield self.small(f"{command}, 66,000 binaries", cost)
            yield self.within(f"{command}, 66,000 binaries", cost, 10000)

    def beside_profgen(self, option, recording, data, target):
        cost = self.profile(recording, data)
        peer = self.cost(data, *PROFGEN, f"--binary={recording.program}", f"{option}={data}")
        if cost.output != peer.output:
            print(f"warning: the profiles from {data} differ", file=sys.stderr)
        yield self.faster(f"llvm, LBR / llvm-profgen {option}", cost, peer, target)

    def llvm(self):
        samples = self.workloads.sampled()
        return self.beside_profgen("--perfdata", samples, samples.data, 22)

    def llvm_text(self):
        samples = self.workloads.sampled()
        return self.beside_profgen("--perfscript", samples, workloads.as_text(samples), 4)

    def on_screen(self, work, variant="gigabyte"):
        trace = self.workloads.sqlite(variant)
        measure.warm(trace.data)
        return measure.best_of(lambda: work(trace), self.runs)

    def first_screen(self):
        yield self.within("first screen, 1 GB", self.on_screen(keys.first_screen), 200)
        cost = self.on_screen(keys.first_screen, "switches")
        yield self.within("first screen, 2 M switch records", cost, 200)

    def last(self):
        cost = self.ptview(self.workloads.sqlite("gigabyte").data, "dump", "--instructions", "--last=100")
        yield self.within("dump --last 100, 1 GB", cost, 300)
        yield self.within("End in Flow, 1 GB", self.on_screen(keys.end_in_flow), 300)

    def keys(self):
        yield self.within("slowest key while indexing, 1 GB", self.on_screen(keys.slowest_key), 50)

    def timeline(self):
        cost = self.on_screen(keys.slowest_zoom)
        yield self.within("slowest zoom or pan in Timeline, 1 GB", cost, 100)
        yield self.small("Timeline, 1 GB", cost)

    def memory(self):
        yield self.small("folded, 1 GB of sqlite3", self.fold(self.workloads.sqlite("gigabyte")))
        samples = self.workloads.sampled("gigabyte")
        yield self.small("llvm, 1 GB of LBR", self.profile(samples, samples.data))

    def scaling(self):
        short, long = self.workloads.sqlite(), self.workloads.sqlite("gigabyte")
        length = workloads.total_instructions(long) / workloads.total_instructions(short)
        cost, base = self.fold(long), self.fold(short)
        ratio = cost.seconds / base.seconds * 10 / length
        work = f"folded, {length:.0f} runs / 1 run"
        yield f"{work}: time per 10", cost, base, f"{ratio:.1f}x", "11x", ratio <= 11
        growth = cost.megabytes / base.megabytes
        yield f"{work}: memory", cost, base, f"{growth:.1f}x", "2x", growth <= 2

    def record_last(self):
        return overhead.slowdown("--last 64M", ["--last=64M"], 2.2, self.runs)

    def record_whole(self):
        return overhead.slowdown("whole trace", [], 4, self.runs)

    def record_costs(self):
        yield from overhead.start_up(self.runs)
        yield from overhead.memory()
        yield from overhead.two_threads(self.runs)


ROWS = ("threads", "folded", "flat", "calls", "clang", "python", "software", "parallel", "llvm", "llvm_text",
        "first_screen", "last", "keys", "timeline", "memory", "shapes", "binaries", "scaling",
        "record_last", "record_whole", "record_costs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--workloads", type=Path, required=True, help="the folder that keeps the recordings")
    parser.add_argument("--runs", type=int, default=5, help="how often to run each command; the best counts")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is called {', '.join(unknown)}")
    bench = Bench(options.workloads, options.runs)
    print(COLUMNS.format("row", "work / beside", "ptview", "beside", "memory", "figure", "target", ""))
    for row in options.rows or ROWS:
        for work, cost, peer, figure, target, met in getattr(bench, row)():
            verdict = ("met" if met else "MISSED") if target else ""
            print(COLUMNS.format(row, work, milliseconds(cost), milliseconds(peer) if peer else "",
                                 megabytes(cost), figure, target, verdict), flush=True)


if __name__ == "__main__":
    main()
