"""Builds of profiled.c, and llvm-profgen as the reference for their profiles."""
import functools
import re
import subprocess
import tempfile
from pathlib import Path

from tests.support import recordings

_COMMON = ("-O2", "-g", "-fno-omit-frame-pointer")
_PROBES = (*_COMMON, "-fpseudo-probe-for-profiling")
_LLD = "-fuse-ld=lld"
_FLOW_DISCRIMINATORS = ("-fdebug-info-for-profiling", "-mllvm", "-enable-fs-discriminator")

# The compiler and its flags, by name.
BUILDS = {
    "probes": ("clang-19", (*_PROBES, _LLD)),
    "probes_clang_14": ("clang-14", (*_PROBES, "-no-pie")),
    "probes_thin_lto": ("clang-19", (*_PROBES, _LLD, "-flto=thin")),
    "probes_split": ("clang-19", (*_PROBES, _LLD, "-fbasic-block-sections=all")),
    "probes_discriminators": ("clang-19", (*_PROBES, _LLD, *_FLOW_DISCRIMINATORS)),
    "probes_partly_debug": ("clang-19", (*_PROBES, _LLD, "-DNO_DEBUG=__attribute__((nodebug))")),
    "lines": ("clang-19", (*_COMMON, _LLD, "-fdebug-info-for-profiling")),
    "lines_discriminators": ("clang-19", (*_COMMON, _LLD, *_FLOW_DISCRIMINATORS)),
    "lines_dwo": ("clang-19", (*_COMMON, _LLD, "-gsplit-dwarf")),
    "lines_gcc": ("gcc", _COMMON),
    "lines_gcc_dwarf_4": ("gcc", (*_COMMON, "-gdwarf-4", "-no-pie")),
}

_NO_HEURISTICS = ("--format=text", "--csspgo-preinliner=0", "--trim-cold-profile=0")
_LAYOUTS = {
    "context": ("--gen-cs-nested-profile=0",),
    "nested": ("--gen-cs-nested-profile=1",),
    "flat": ("--ignore-stack-samples",),
}


def build(name, *more_flags):
    compiler, flags = BUILDS[name]
    return recordings.build("profiled.c", "profiled_parts.c", compiler=compiler, flags=(*flags, *more_flags))


def record(name, **options):
    """Hybrid samples of a build, unless the options say otherwise."""
    return recordings.record(build(name), **{"samples": "hybrid", "sample_period": 211, **options})


def trace(name):
    return recordings.record(build(name))


@functools.cache
def script_text(data):
    """The recording as `perf script --show-mmap-events -F ip,brstack` should print it.

    It is made from perf's raw dump, since some versions of perf print call chains as file offsets.
    """
    dump = subprocess.run(["perf", "script", "-D", "-i", data], capture_output=True, text=True,
                          check=True).stdout
    lines = re.findall(r"PERF_RECORD_MMAP2 .*", dump)
    for sample in dump.split("PERF_RECORD_SAMPLE")[1:]:
        frames = re.findall(r"^\.{5} +\d+: 0([0-9a-f]{15})$", sample, re.M)
        branches = re.findall(r"^\.{5} +\d+: (\w{16}) -> (\w{16})", sample, re.M)
        lines += [f"\t{int(frame, 16):16x}" for frame in frames]
        lines.append("".join(f" 0x{int(source, 16):x}/0x{int(target, 16):x}/P/-/-/0 "
                             for source, target in branches))
    return "\n".join(lines) + "\n"


def run(program, input_option, text, *options, merge_cold=False):
    """What llvm-profgen writes for `text`, which it reads through `input_option`."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "input"), Path(folder, "output")
        source.write_text(text)
        subprocess.run(["llvm-profgen-19", f"--binary={program}", f"--{input_option}={source}",
                        f"--output={output}", f"--csprof-merge-cold-context={int(merge_cold)}",
                        *_NO_HEURISTICS, *options], capture_output=True, check=True)
        return output.read_text()


def reference(recording, export_format, layout, *options, merge_cold=False):
    """What `ptview export` must write for a recording of samples."""
    if export_format == "llvm-ranges":
        options = ("--skip-symbolization", "--use-offset=0", *options)
    return run(recording.program, "perfscript", script_text(recording.data), *_LAYOUTS[layout], *options,
               merge_cold=merge_cold)


def export(trace_file, *options, export_format="llvm"):
    return recordings.ptview("export", trace_file, "--format", export_format, *options).stdout


def plain(text):
    """Without the mangling that makes the names of static functions unique in builds with probes."""
    return re.sub(r"_ZL(\d+)(\w+)\.__uniq\.\d+", lambda found: found[2][:int(found[1])], text)


def heads(profile):
    """{function or context: head count} of a text profile."""
    return {name: int(head) for name, head in re.findall(r"^(\S.*):\d+:(\d+)$", plain(profile), re.M)}
