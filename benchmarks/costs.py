"""Processor time and peak memory, of calls and of whole processes."""

import os
import resource
import subprocess
import sys
import time
import timeit

#: `ldisr`, as a process.
LDISR = (sys.executable, "-m", "ldisr.cli")


def spent():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def milliseconds(call):
    """The least of up to 20 calls. The first also loads what the call needs."""
    times = []
    while len(times) < 2 or (len(times) < 20 and sum(times[1:]) < 0.15):
        times.append(timeit.timeit(call, timer=spent, number=1))
    return 1e3 * min(times)


def run(*words):
    return subprocess.run(list(map(str, words)), check=True, capture_output=True).stdout


def peak_megabytes(*words):
    """A child starts with its parent's peak, so a small process stands between."""
    report = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    report += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    unit = 1 if os.uname().sysname == "Darwin" else 1024
    return int(run(sys.executable, "-c", report, *words).split()[-1]) * unit / 1e6
