"""Recordings of tests/programs/contention.c."""
from tests.support import recordings


def slow_request(*defines, **options):
    program = recordings.build("contention.c", flags=(*recordings.PLAIN, *defines, "-Wl,-z,now"))
    return recordings.record(program, **{"timing": "cyc", "time_slice": 10**9, **options})


def deadlock():
    return recordings.record(recordings.build("contention.c"), arguments=["deadlock"], time_slice=10**9)


def queue():
    program = recordings.build("contention.c", flags=(*recordings.PLAIN, "-Wl,-z,now"))
    return recordings.record(program, arguments=["queue"], timing="cyc", time_slice=10**9)


def between(start_ns, end_ns):
    """The option that selects this time."""
    return "--time", ",".join(f"{ns // 10**9}.{ns % 10**9:09}" for ns in (start_ns, end_ns))
