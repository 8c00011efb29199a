"""Recordings of the programs that do something unusual. Each takes record()'s options."""
from tests.support.recordings import PLAIN, build, record

OPTIMISED = ("-O2", "-g")
SHARED = (*PLAIN, "-shared", "-fPIC")


def longjmp(*arguments, **options):
    return record(build("longjmp.c"), arguments, **options)


def exceptions(*arguments, compiler="g++", **options):
    """Static, since loading libstdc++ takes two million instructions."""
    program = build("exceptions.cc", compiler=compiler, flags=(*OPTIMISED, "-static-libstdc++"))
    return record(program, arguments, **options)


def jumps(*flags, compiler="gcc", **options):
    return record(build("jumps.c", compiler=compiler, flags=(*OPTIMISED, *flags)), **options)


def signals(**options):
    return record(build("signals.c"), **options)


def coroutines(**options):
    return record(build("coroutines.c"), **options)


def fork_and_exec(**options):
    """Process 4000 forks 4001 and 4002; the latter becomes workers.c, at the same address."""
    return record(build("processes.c"), [build("workers.c"), 20], **options)


def libraries():
    return [build("library.c", flags=SHARED), build("library.c", flags=(*SHARED, "-DSECOND"))]


def dlopen(count=2, **options):
    """Loads `count` of the libraries, one after the other at the same address."""
    return record(build("loader.c"), libraries()[:count], **options)
