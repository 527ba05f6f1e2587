"""Times ldisr and its peer in turn on one thread, and prints the table of ratios."""

import os
import platform
import statistics
import time
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import cv2
import dlib
import pytest
from cpuinfo import get_cpu_info
from threadpoolctl import threadpool_limits

from benchmarks.costs import milliseconds
from ldisr import _core

ROUNDS = 15
ROUND_SECONDS = 0.01
rows, costs = [], []


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def dlib_predictor():
    # Found by its path, as importing the package needs pkg_resources.
    models = Path(find_spec("face_recognition_models").origin).parent / "models"
    return dlib.shape_predictor(str(models / "shape_predictor_68_face_landmarks.dat"))


def seconds_per_call(call):
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < ROUND_SECONDS:
        for _ in range(calls + 1):
            call()
        calls += calls + 1
    return elapsed / calls


@pytest.fixture
def race(benchmark):
    """`race(job, ours, peer, target)` times two calls without arguments and records the ratio.

    With `per`, a call does the job that many times.
    """

    def run(job, ours, peer, target=1.0, per=1):
        ours(), peer()
        times = [(seconds_per_call(ours), seconds_per_call(peer)) for _ in range(ROUNDS)]
        our_time, peer_time = (statistics.median(t) / per for t in zip(*times, strict=True))
        benchmark.extra_info.update(job=job, peer_seconds=peer_time, ratio=peer_time / our_time)
        benchmark.pedantic(ours, rounds=ROUNDS)
        rows.append((job, our_time, peer_time, target))
        return peer_time / our_time

    return run


@pytest.fixture
def cost():
    """`cost(job, ours, floor, floor_name)` records a call's time beside what it cannot avoid.

    `floor` is a call, or its milliseconds for one job. With `per`, a call does that many jobs.
    """

    def run(job, ours, floor, floor_name, per=1):
        least = milliseconds(floor) / per if callable(floor) else floor
        costs.append((job, milliseconds(ours) / per, floor_name, least))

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
        times = f"{ours * 1e3:.3g} | {peer * 1e3:.3g}"
        write(f"| {job} | {times} | {peer / ours:.2f}×{short} | {target:.3g}× |")
    write("\n| Job | ldisr, ms | Floor | ms | Over the floor |\n|---|---|---|---|---|")
    for job, ours, name, floor in costs:
        write(f"| {job} | {ours:.3g} | {name} | {floor:.3g} | {ours / floor:.2f}× |")
