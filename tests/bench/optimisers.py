"""Records a program, rebuilds it from the profiles with clang, gcc and BOLT, and measures each result.

The profiles come from one run, and the figures from other documents. Instructions are counted by ptview, over
the whole process. Time is the lowest CPU time of several runs, which take turns. The compilers draw the
random numbers in different orders, so each is compared only with itself.
"""
import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path

from tests.support.recordings import PTVIEW

SOURCE = Path(__file__).resolve().with_name("json_work.cc")
TRAINING, COUNTED, TIMED = ("1", "200"), ("2", "400"), ("2", "2000")
TIMED_RUNS = 9
CLANG = ("clang++-19", "-O2", "-g", "-fuse-ld=lld")
PROBES = (*CLANG, "-fpseudo-probe-for-profiling")
GCC = ("g++", "-O2", "-g")
COLUMNS = "{:<36} {:>13} {:>6} {:>9} {:>6}"


def run(*command: str | Path) -> str:
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode != 0:
        raise SystemExit(f"{command[0]} exited with {process.returncode}:\n{process.stderr}")
    return process.stdout


def build(name: str, *command: str) -> str:
    run(*command, SOURCE, "-o", name)
    return f"./{name}"


def export(program: str, *options: str) -> None:
    run(PTVIEW, "record", "-o", "training.data", "--", program, *TRAINING)
    run(PTVIEW, "export", "training.data", *options)


def with_clang() -> dict[str, str]:
    """{label: program}, with the plain build first."""
    export(build("probed", *PROBES), "--format=llvm", "--merge-cold", "-o", "profile.llvm")
    run("llvm-profdata-19", "merge", "--sample", "--extbinary", "profile.llvm", "-o", "sampled.prof")

    run(build("clang-counting", *CLANG, "-fprofile-generate=clang-counts"), *TRAINING)
    run("llvm-profdata-19", "merge", "clang-counts", "-o", "counted.prof")
    return {
        "clang -O2": build("clang-plain", *CLANG),
        "  instrumented PGO": build("clang-instrumented", *CLANG, "-fprofile-use=counted.prof"),
        "  ptview, llvm --merge-cold": build("clang-ptview", *PROBES, "-fprofile-sample-use=sampled.prof"),
    }


def with_gcc() -> dict[str, str]:
    # BOLT needs the relocations, and splits functions itself.
    plain = build("gcc-plain", *GCC)
    relocatable = build("gcc-relocatable", *GCC, "-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition")

    export(plain, "--format=afdo", "-o", "profile.afdo")
    export(relocatable, "--format=bolt", "-o", "profile.bolt")
    run("llvm-bolt-19", relocatable, "--pa", "-p", "profile.bolt", "-o", "gcc-bolt",
        "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-split-all-cold")

    # gcc names its counts after the output, so both builds have one name.
    run(build("gcc-instrumented", *GCC, "-fprofile-generate"), *TRAINING)
    return {
        "gcc -O2": plain,
        "  instrumented PGO": build("gcc-instrumented", *GCC, "-fprofile-use", "-Werror=missing-profile"),
        "  ptview, afdo": build("gcc-ptview", *GCC, "-fauto-profile=profile.afdo"),
        "  ptview, bolt": "./gcc-bolt",
    }


def count_instructions(program: str) -> int:
    run(PTVIEW, "record", "-o", "counted.data", "--", program, *COUNTED)
    threads = json.loads(run(PTVIEW, "threads", "counted.data", "--json"))
    return sum(thread["instructions"] for thread in threads)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_programs(programs: list[str]) -> list[float]:
    """A figure counts only if every program prints the same."""
    seconds = [float("inf")] * len(programs)
    outputs = set()
    for _ in range(TIMED_RUNS):
        for index, program in enumerate(programs):
            start = children_seconds()
            outputs.add(run(program, *TIMED))
            seconds[index] = min(seconds[index], children_seconds() - start)

    if len(outputs) > 1:
        raise SystemExit(f"these programs disagree: {' '.join(programs)}")
    return seconds


def report(programs: dict[str, str]) -> None:
    counts = [count_instructions(program) for program in programs.values()]
    times = time_programs(list(programs.values()))
    for label, count, seconds in zip(programs, counts, times):
        print(COLUMNS.format(label, f"{count:,}", f"{count / counts[0]:.2f}", f"{seconds * 1000:.0f} ms",
                             f"{seconds / times[0]:.2f}"), flush=True)


def main() -> None:
    print(COLUMNS.format("build", "instructions", "/ -O2", "time", "/ -O2"), flush=True)
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        report(with_clang())
        report(with_gcc())


if __name__ == "__main__":
    main()
