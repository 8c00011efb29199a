"""Runs the tests on all cores: python3 -m tests.run [--strict] [WORD]...

Each tests/*/*_test.c is a program of GLib tests, and each tests/*/*_test.py a module of unittest cases.
"""
import argparse
import collections
import importlib
import io
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Literal, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("PTVIEW_BUILD", "build/default")
UNIT_TIMEOUT_SECONDS = 900
# All that the tests take from the caller's environment.
INHERITED = ("PATH", "PTVIEW_TEST_VARIATION")


class Outcome(NamedTuple):
    kind: Literal["passed", "failed", "skipped"]
    detail: str = ""


class Test(NamedTuple):
    name: str
    run: Callable[..., Outcome]
    arguments: tuple[object, ...]


def pin_environment(home: str) -> None:
    """Keeps the caller's locale, folders, umask, signals and settings for other tools from the tests."""
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    os.environ.clear()
    os.environ.update(inherited, HOME=home, LANG="C.UTF-8", TZ="UTC", PTVIEW_BUILD=str(BUILD))
    # A sanitizer's report must not pass for a refusal, which has status 1.
    os.environ.update(ASAN_OPTIONS="exitcode=99", UBSAN_OPTIONS="exitcode=99", TSAN_OPTIONS="exitcode=99",
                      G_SLICE="always-malloc")
    os.umask(0o022)

    # A background job or nohup ignores some signals, and every program that a test starts would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def unit_tests() -> Iterator[Test]:
    for source in sorted(ROOT.glob("tests/*/*_test.c")):
        program = BUILD / source.relative_to(ROOT).with_suffix("")
        listing = subprocess.run([program, "-l"], capture_output=True, text=True, check=True).stdout
        for path in listing.splitlines():
            if path.startswith("/"):
                yield Test(f"{source.stem}:{path}", run_unit, (program, path))


def run_unit(program: Path, path: str) -> Outcome:
    try:
        run = subprocess.run([program, "-p", path], capture_output=True, text=True, errors="replace",
                             cwd=ROOT, timeout=UNIT_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        return Outcome("failed", str(error))

    if run.returncode != 0:
        return Outcome("failed", run.stdout + run.stderr)
    if "# SKIP " in run.stdout:
        return Outcome("skipped", run.stdout.split("# SKIP ")[1].splitlines()[0])
    return Outcome("passed")


def program_tests() -> Iterator[Test]:
    for source in sorted(ROOT.glob("tests/*/*_test.py")):
        module = importlib.import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
        for cases in unittest.defaultTestLoader.loadTestsFromModule(module):
            yield from (Test(case.id(), run_program, (case.id(),)) for case in cases)


def run_program(name: str) -> Outcome:
    report = io.StringIO()
    result = unittest.TextTestRunner(stream=report).run(unittest.defaultTestLoader.loadTestsFromName(name))
    if not result.wasSuccessful():
        return Outcome("failed", report.getvalue())
    if result.skipped:
        return Outcome("skipped", result.skipped[0][1])
    return Outcome("passed")


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def run_timed(test: Test) -> tuple[Outcome, str]:
    """The outcome, and the test's line in times.txt."""
    cpu, elapsed = cpu_seconds(), time.monotonic()
    outcome = test.run(*test.arguments)
    return outcome, f"{cpu_seconds() - cpu:7.2f} s CPU {time.monotonic() - elapsed:7.2f} s  {test.name}\n"


def is_allowed_skip(name: str, reason: str) -> bool:
    lines = (ROOT / "tests/allowed_skips.txt").read_text().splitlines()
    allowed = (line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))
    return any(name.startswith(names) and reason.startswith(reasons) for names, reasons in allowed)


def run_all(tests: list[Test], is_strict: bool) -> collections.Counter[str]:
    totals: collections.Counter[str] = collections.Counter()
    times = []
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        names = {pool.submit(run_timed, test): test.name for test in tests}
        for future in as_completed(names):
            name, (outcome, times_line) = names[future], future.result()
            if is_strict and outcome.kind == "skipped" and not is_allowed_skip(name, outcome.detail):
                outcome = Outcome("failed", f"tests/allowed_skips.txt lacks this skip: {outcome.detail}")

            totals[outcome.kind] += 1
            times.append(times_line)
            if outcome.kind == "skipped":
                print(f"SKIPPED {name}: {outcome.detail}", flush=True)
            elif outcome.kind == "failed":
                print(f"FAILED {name}\n{outcome.detail}", flush=True)

    (BUILD / "tests/times.txt").write_text("".join(sorted(times, reverse=True)))
    return totals


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the tests whose names contain one of these")
    parser.add_argument("--strict", action="store_true", help="fail a skip that allowed_skips.txt lacks")
    options = parser.parse_args()

    # Only the names of Python tests start so, and for those alone tests.mk builds no unit tests.
    is_python_only = options.words and all(word.startswith("tests.") for word in options.words)

    tempfile.tempdir = "/tmp"  # a long TMPDIR would not fit in a socket's address, or on a small screen
    with tempfile.TemporaryDirectory(prefix="ptview-home-") as home:
        pin_environment(home)
        tests = [test for test in (*([] if is_python_only else unit_tests()), *program_tests())
                 if not options.words or any(word in test.name for word in options.words)]
        totals = run_all(tests, options.strict)

    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")
    return int(totals["failed"] > 0 or not tests)


if __name__ == "__main__":
    sys.exit(main())
