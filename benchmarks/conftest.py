"""Times ldisr and its peer in turn on one thread, and prints the table of ratios."""

import os
import platform
import statistics
import time
from importlib.metadata import version

import cv2
import pytest
from cpuinfo import get_cpu_info
from threadpoolctl import threadpool_limits

from ldisr import _core

ROUNDS = 15
ROUND_SECONDS = 0.01
rows = []


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield


def seconds_per_call(call):
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < ROUND_SECONDS:
        for _ in range(calls + 1):
            call()
        calls += calls + 1
    return elapsed / calls


@pytest.fixture
def race(benchmark):
    """`race(job, ours, peer, target)` times two calls without arguments and records the ratio."""

    def run(job, ours, peer, target=1.0):
        ours(), peer()
        times = [(seconds_per_call(ours), seconds_per_call(peer)) for _ in range(ROUNDS)]
        our_time, peer_time = map(statistics.median, zip(*times, strict=True))
        benchmark.extra_info.update(job=job, peer_seconds=peer_time, ratio=peer_time / our_time)
        benchmark.pedantic(ours, rounds=ROUNDS)
        rows.append((job, our_time, peer_time, target))
        return peer_time / our_time

    return run


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write(
        f"\n{get_cpu_info().get('brand_raw')}, {os.cpu_count()} cores, {_core.INSTRUCTION_SET}; "
        f"Python {platform.python_version()}, NumPy {version('numpy')}, OpenCV {cv2.__version__}\n"
    )
    write("| Job | ldisr, ms | Peer, ms | Ratio | Target |\n|---|---|---|---|---|")
    for job, ours, peer, target in rows:
        short = "" if peer / ours >= target else " (short)"
        write(
            f"| {job} | {ours * 1e3:.3g} | {peer * 1e3:.3g} | {peer / ours:.1f}×{short} | {target:g}× |"
        )
