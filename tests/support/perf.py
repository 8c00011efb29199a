"""What `perf script` makes of a recording."""
import collections
import re
import subprocess


def script(recording, *options):
    """The lines that it prints. A warning fails, but for the count of the decoder's errors."""
    process = subprocess.run(["perf", "script", "-i", recording.data, *options], capture_output=True,
                             text=True, check=True)
    if re.sub(r"Warning:\n\d+ instruction trace errors\n", "", process.stderr):
        raise AssertionError(f"perf script -i {recording.data} warns:\n{process.stderr}")
    return process.stdout.splitlines()


def decode(recording):
    """{tid: the address of each instruction}, and the decoder's errors."""
    addresses, errors = collections.defaultdict(list), []
    for line in script(recording, "--itrace=i1ie", "-F", "tid,ip"):
        if "error" in line:
            errors.append(line)
        else:
            tid, address = line.split()
            addresses[int(tid)].append(int(address, 16))
    return dict(addresses), errors
