"""Runs the unit tests (C) and the tests of the program (Python), on all cores.

Each argument is a word; only tests whose names contain one of them run.
"""
import io
import os
import subprocess
import sys
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("PTVIEW_BUILD", "build/default")
UNIT_TIMEOUT_SECONDS = 300


def unit_tests():
    for source in sorted(ROOT.glob("tests/unit/*_test.c")):
        program = BUILD / "tests/unit" / source.stem
        listing = subprocess.run([program, "-l"], capture_output=True, text=True, check=True).stdout
        yield from ((f"{source.stem}:{line}", run_unit) for line in listing.splitlines() if line[:1] == "/")


def run_unit(name):
    program, path = name.split(":", 1)
    try:
        run = subprocess.run([BUILD / "tests/unit" / program, "-p", path], capture_output=True, text=True,
                             errors="replace", cwd=ROOT, timeout=UNIT_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        return "failed", str(error)
    if run.returncode != 0:
        return "failed", run.stdout + run.stderr
    return ("skipped", run.stdout) if "# SKIP" in run.stdout else ("passed", "")


def program_tests():
    for source in sorted(ROOT.glob("tests/*/*_test.py")):
        module = ".".join(source.relative_to(ROOT).with_suffix("").parts)
        __import__(module)
        for cases in unittest.defaultTestLoader.loadTestsFromModule(sys.modules[module]):
            yield from ((case.id(), run_program) for case in cases)


def run_program(name):
    report = io.StringIO()
    result = unittest.TextTestRunner(stream=report).run(unittest.defaultTestLoader.loadTestsFromName(name))
    if not result.wasSuccessful():
        return "failed", report.getvalue()
    return ("skipped", result.skipped[0][1]) if result.skipped else ("passed", "")


def main(words):
    sys.path.insert(0, str(ROOT))
    os.environ["PTVIEW_BUILD"] = str(BUILD)
    # A sanitizer's report must not pass for a refusal, which has status 1.
    os.environ.update(ASAN_OPTIONS="exitcode=99", UBSAN_OPTIONS="exitcode=99", G_SLICE="always-malloc")
    tests = [(name, run) for name, run in [*unit_tests(), *program_tests()]
             if not words or any(word in name for word in words)]
    totals = {"passed": 0, "failed": 0, "skipped": 0}
    with ProcessPoolExecutor() as pool:
        for name, future in [(name, pool.submit(run, name)) for name, run in tests]:
            outcome, detail = future.result()
            totals[outcome] += 1
            if outcome != "passed":
                print(f"{outcome.upper()} {name}\n{detail}", flush=True)
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")
    return int(totals["failed"] > 0 or totals["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
