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
