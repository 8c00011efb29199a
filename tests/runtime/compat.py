"""Runs real software with and without the recorder, and requires the same output and status and no gap.

Each argument is a word; only cases whose names contain one of them run. A case whose programs are not
installed is skipped, and names the Debian packages that have them.
"""
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.support.recordings import PTVIEW

SOURCES = Path(__file__).resolve().parent / "software"
TIMEOUT_SECONDS = 1800
WHOLE = ()
# For runs of billions of instructions or hundreds of processes.
FLIGHT = ("--last=2M",)
PYTHON_TESTS = "/usr/lib/python3.11/test"


class Case(NamedTuple):
    name: str
    package: str
    needs: str  # commands or paths
    script: str  # for bash, in a copy of the folder `software`
    options: tuple[str, ...] = WHOLE
    prepare: str = ""  # the same, but never recorded


def cpython(module: str) -> Case:
    # Only each test's name and verdict are the same from run to run.
    script = (f"/usr/bin/python3 -m test --verbose {module} >log 2>&1; status=$?; "
              r"grep -E ' \.\.\. (ok|FAIL|ERROR)$|^(FAIL|ERROR): ' log; exit $status")
    return Case(module, "libpython3.11-testsuite", f"{PYTHON_TESTS}/{module}.py", script, ("--last=512K",))


CASES = [
    Case("pipeline", "bash", "bash", "trap 'echo caught' USR1; seq 5000 | sort -r | tee >(wc -l >count) | "
         "awk '{s += $1} END {print s}'; yes | head -1; kill -USR1 $$; (exit 3) & wait $!"),
    Case("make", "make", "make", "make -s -j3 -f project.make && ./project", FLIGHT),
    Case("gcc", "gcc", "gcc", "gcc -O2 -S -o - leaky.c"),
    Case("sqlite3", "sqlite3", "sqlite3", "sqlite3 data.db <queries.sql"),
    Case("redis", "redis-server", "redis-server", "bash redis.sh"),
    Case("go", "golang-go", "go", "./busy", FLIGHT, prepare="go build busy.go"),
    Case("node", "nodejs", "node", "node hot.js", FLIGHT),
    Case("java", "default-jdk-headless", "javac", "java Hot", FLIGHT, prepare="javac Hot.java"),
    Case("asan", "gcc", "gcc", "./leaky 2>&1 | grep SUMMARY; ./leaky overflow 2>&1 | grep SUMMARY",
         prepare="gcc -g -fsanitize=address -pthread -o leaky leaky.c"),
    Case("perl", "perl", "perl", "perl -e '$SIG{ALRM} = sub {die qq(late\\n)}; alarm 1; eval {1 while 1}; "
         "print $@, `echo child`'", FLIGHT),
    Case("ruby", "ruby", "ruby", "ruby -e 'p 4.times.map {|i| Thread.new {(1..20000).sum {_1 * i}}}"
         ".map(&:value), Fiber.new {Fiber.yield 1}.resume'", FLIGHT),
    Case("luajit", "luajit", "luajit", "luajit -e 'local s = 0; for i = 1, 2e6 do s = s + "
         "(i % 7 == 0 and i or #tostring(i % 100)) end; print(s, pcall(error, 1))'", FLIGHT),
    Case("git", "git", "git", "git init -q . && git add '*.c' && git write-tree && git gc -q && git fsck",
         FLIGHT),
    Case("xz", "xz-utils", "xz", "seq 100000 | xz -1 -T2 --block-size=100k | xz -d | md5sum", FLIGHT),
    Case("busybox", "busybox-static", "busybox", "busybox sh -c 'seq 100 | busybox gzip | zcat | tail -1'"),
    Case("tcc", "tcc", "tcc", "tcc -lpthread -run leaky.c"),
    Case("tsan", "gcc", "gcc", "./leaky", FLIGHT, prepare="gcc -fsanitize=thread -pthread -o leaky leaky.c"),
    Case("musl", "musl-tools", "musl-gcc", "./leaky", prepare="musl-gcc -o leaky leaky.c"),
    Case("php", "php-cli", "php", "php -d opcache.enable_cli=1 -d opcache.jit_buffer_size=16M -r "
         "'for ($i = $s = 0; $i < 1e6; $i++) $s += $i % 7; echo $s, preg_match(\"/a+b/\", \"caab\");'",
         FLIGHT),
    Case("sbcl", "sbcl", "sbcl", "sbcl --noinform --non-interactive --eval '(print (sb-thread:join-thread "
         "(sb-thread:make-thread (lambda () (gc :full t) (loop for i below 100000 sum i)))))'", FLIGHT),
    Case("mono", "mono-mcs", "mcs", "mcs Hot.cs && mono Hot.exe", FLIGHT),
    Case("erlang", "erlang-base", "erl",
         "erl -noshell -eval 'io:write(lists:sum(lists:seq(1, 99999))), halt().'", FLIGHT),
    Case("pypy", "pypy3", "pypy3", "pypy3 -c 'print(sum(i * i % 7 for i in range(2000000)))'", FLIGHT),
    Case("ffmpeg", "ffmpeg", "ffmpeg",
         "ffmpeg -v error -f lavfi -i testsrc=d=1 -threads 3 -c:v libx264 -f md5 -", FLIGHT),
    Case("nginx", "nginx curl", "nginx curl", "bash nginx.sh", FLIGHT),
    Case("terminal", "expect vim zsh", "expect vim zsh", "expect terminal.exp", FLIGHT),
    cpython("test_signal"),
    cpython("test_threading"),
    cpython("test_subprocess"),
    cpython("test_os"),
]


def run_in_copy(case: Case, folder: Path, prefix: list[str]) -> subprocess.CompletedProcess[str]:
    work = folder / "work"
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(folder / "prepared", work)
    return subprocess.run([*prefix, "bash", "-c", case.script], cwd=work, stdin=subprocess.DEVNULL, text=True,
                          env={**os.environ, "HOME": str(folder)}, capture_output=True,
                          timeout=TIMEOUT_SECONDS)


def find_fault(case: Case, folder: Path) -> str | None:
    shutil.copytree(SOURCES, folder / "prepared")
    subprocess.run(["bash", "-c", case.prepare], cwd=folder / "prepared", check=True)
    trace = folder / "trace.data"
    native = run_in_copy(case, folder, [])
    recorded = run_in_copy(case, folder, [str(PTVIEW), "record", "--engine=software", "-o", str(trace),
                                          *case.options, "--"])

    if not native.stdout:
        return f"it prints nothing even by itself\n{native.stderr}"
    if (recorded.returncode, recorded.stdout) != (native.returncode, native.stdout):
        different = set(recorded.stdout.splitlines()) ^ set(native.stdout.splitlines())
        return "\n".join([f"status {recorded.returncode}, natively {native.returncode}", *sorted(different),
                          recorded.stderr])

    threads = subprocess.run([PTVIEW, "threads", trace, "--json"], env={**os.environ, "HOME": str(folder)},
                             capture_output=True, text=True, check=True)
    gaps = sum(thread["gaps"] for thread in json.loads(threads.stdout))
    return f"{gaps} gaps\n{threads.stderr}" if gaps else None


def is_installed(need: str) -> bool:
    return os.path.exists(need) if os.path.isabs(need) else shutil.which(need) is not None


def main(words: list[str]) -> int:
    failures = 0
    for case in CASES:
        if words and not any(word in case.name for word in words):
            continue
        if not all(is_installed(need) for need in case.needs.split()):
            print(f"{case.name}: skipped; install {case.package}", flush=True)
            continue

        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            fault = find_fault(case, Path(folder))
        failures += fault is not None
        verdict = f"FAILED: {fault}" if fault else f"ok, {time.monotonic() - start:.0f} s"
        print(f"{case.name}: {verdict}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
