"""The tracker against dlib's shape predictor; its frame times and memory; and what reads tracks."""

import io
import os
import time
from collections import deque
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import cv2
import dlib
import numpy as np
import pytest

import ldisr
from benchmarks.costs import milliseconds
from benchmarks.peers import apply_ratio
from ldisr.cli.tracks import TrackTable
from ldisr.plots import new_figure, plot_identity
from ldisr.plots.timeline import plot_timeline
from ldisr.tracking.hindsight import with_hindsight
from ldisr.tracking.summary import Summary
from measurements.faces import landmark_error
from measurements.tracking import read_clip

FRAMES = 24


@pytest.fixture(scope="module")
def speakers(data):
    """Five talking heads, each with a face about 110 pixels wide."""
    paths = sorted((data / "eval" / "video").glob("grid-*.mpg"))[:5]
    return [read_clip(path).frames[:FRAMES] for path in paths]


@pytest.fixture(scope="module")
def street(data):
    """A busy picture without a face, which costs the search more than a blank one."""
    paths = sorted((data / "train" / "backgrounds").glob("*.jpg"))[:12]
    tiles = [cv2.resize(ldisr.read_image(path), (480, 360)) for path in paths]
    return np.vstack([np.hstack(tiles[row : row + 4]) for row in (0, 4, 8)])


def framed(clip, face_width, size):
    """The clip forwards and back, with its face in the middle of frames of `size`."""
    x, y, width, height = ldisr.find_faces(clip[0])[0].box
    scale = face_width / width
    shift = np.divide(size, 2) - scale * np.array((x + width / 2, y + height / 2))
    matrix = np.c_[scale * np.eye(2), shift]
    frames = [cv2.warpAffine(f, matrix, size, borderMode=cv2.BORDER_REPLICATE) for f in clip]
    return frames + frames[::-1]


def with_boxes(frames, predictor):
    """Each frame with the box that dlib is given for nothing."""
    tracker, jobs, gaps = ldisr.Tracker(), [], []
    for frame in frames:
        (track,) = tracker.update(frame)
        x, y, width, height = map(int, track.box)
        jobs.append((frame, dlib.rectangle(x, y, x + width, y + height)))
        theirs = np.array([(point.x, point.y) for point in predictor(*jobs[-1]).parts()])
        gaps.append(landmark_error(track.landmarks, theirs))
    assert np.median(gaps) < 0.06
    return cycle(jobs)


@pytest.mark.parametrize("width", [80, 180, 300])
def test_update(race, dlib_predictor, speakers, width):
    frames = framed(speakers[0], width, (640, 480))
    tracker, ours, theirs = ldisr.Tracker(), cycle(frames), with_boxes(frames, dlib_predictor)
    race(
        f"Tracker.update, a {width} px face in 640×480, against dlib's predictor alone",
        lambda: tracker.update(next(ours)),
        lambda: dlib_predictor(*next(theirs)),
        target=3,
    )
    assert tracker.update(next(ours))[0].id == 1


def test_track_and_relight(race, dlib_predictor, speakers):
    frames = framed(speakers[0], 400, (1920, 1080))
    tracker, ours, theirs = ldisr.Tracker(), cycle(frames), with_boxes(frames, dlib_predictor)
    light = ldisr.Light.from_direction(45, 20)
    ratio, out = ldisr.ratio_image(frames[0], light, fast=True), np.empty_like(frames[0])

    def relight():
        frame = next(ours)
        (track,) = tracker.update(frame)
        return ldisr.relight(frame, light, track, source=track.light, out=out, fast=True)

    def multiply():
        frame, box = next(theirs)
        dlib_predictor(frame, box)
        return apply_ratio(frame, ratio, out)

    assert cv2.absdiff(relight().copy(), multiply()).mean() < 0.5
    race("track and relight a 400 px face in 1080p, into another frame", relight, multiply, 3)


@pytest.mark.parametrize(
    ("faces", "max_faces", "named"),
    [(0, 8, False), (1, 8, False), (5, 8, False), (1, 1, False), (5, 5, False), (5, 5, True)],
)
def test_frame_times_at_1080p(benchmark, capsys, speakers, street, faces, max_faces, named):
    frames = [street.copy() for _ in range(FRAMES)]
    gallery = ldisr.Gallery() if named else None
    for column, clip in enumerate(speakers[:faces]):
        for frame, head in zip(frames, framed(clip, 200, (384, 500)), strict=False):
            frame[300:800, 384 * column : 384 * (column + 1)] = head
        if named:
            gallery.enroll(str(column), clip[0])
    tracker, stream, times = ldisr.Tracker(max_faces, gallery), cycle(frames + frames[::-1]), []
    for _ in range(1000):
        start = time.thread_time()
        tracks = tracker.update(next(stream))
        times.append(1e3 * (time.thread_time() - start))
    assert len(tracks) == faces
    median, slow = np.percentile(times[1:], (50, 99))
    benchmark.extra_info.update(first_ms=times[0], median_ms=median, percentile_99_ms=slow)
    benchmark.pedantic(lambda: tracker.update(next(stream)), rounds=100)
    with capsys.disabled():
        print(
            f"\n1080p, {faces} of at most {max_faces} faces{', named' * named}: median "
            f"{median:.2f} ms, 99th percentile {slow:.2f} ms, first frame {times[0]:.1f} ms"
        )


@pytest.mark.parametrize("side", [1, 3, 10])
def test_a_crowd(cost, speakers, side):
    head = np.array(framed(speakers[0], 70, (128, 128))[:8])
    frames = np.tile(np.concatenate([head, head[::-1]]), (1, side, side, 1))
    tracker, gallery = ldisr.Tracker(side**2), ldisr.Gallery()
    gallery.enroll("speaker", head[0])
    alone, named = ldisr.Tracker(), ldisr.Tracker(side**2, gallery)
    floor = milliseconds(lambda: deque(map(alone.update, head), 0)) / len(head)
    assert len(tracker.update(frames[0])) == side**2
    for name, update in {
        "Tracker.update": tracker.update,
        "Tracker.update with a gallery": named.update,
        "Relighter.update": ldisr.Relighter(max_faces=side**2).update,
    }.items():
        job, faces = f"{name}, each of {side**2} faces", len(frames) * side**2
        cost(job, lambda f=update: deque(map(f, frames), 0), floor, "tracking one", faces)


@pytest.mark.parametrize("count", [200, 10_000])
def test_what_follows_tracking(cost, portrait, count):
    """A new id comes every 100 frames, and is named after 50."""
    tracker = ldisr.Tracker()
    floor, (track,) = milliseconds(lambda: tracker.update(portrait[0])), tracker.update(portrait[0])
    tracks = [
        replace(track, id=n // 100 + 1, name=f"p{n // 100 % 7}" if n % 100 > 50 else None, score=1)
        for n in range(count)
    ]
    frames = [(n, n / 25, [track]) for n, track in enumerate(tracks)]
    moments, summary = list(with_hindsight(frames, True)), Summary(0.04)
    assert all(moment.faces[0].name for moment in moments)
    for name, call in {
        "hindsight": lambda: deque(with_hindsight(frames, False), 0),
        "hindsight with names": lambda: deque(with_hindsight(frames, True), 0),
        "a summary": lambda: deque(map(Summary(0.04).add, moments), 0),
        "CSV": lambda: written(moments, is_json=False),
        "JSON": lambda: written(moments, is_json=True),
    }.items():
        cost(f"{name}, each of {count:,} frames", call, floor, "tracking", count)
    deque(map(summary.add, moments), 0)
    empty = milliseconds(lambda: new_figure(9, 3).subplots().figure.savefig(io.BytesIO()))
    for plot, shown in (plot_identity, tracks), (plot_timeline, summary):
        job = f"{plot.__name__} as PNG, {count:,} frames"
        cost(job, lambda p=plot, s=shown: p(s).savefig(io.BytesIO()), empty, "empty axes")


def written(moments, is_json):
    table = TrackTable(io.StringIO(), is_json, 68)
    for moment in moments:
        table.write("clip.mp4", moment)


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's /proc")
def test_memory_is_flat_over_30000_frames(data):
    """A cut every 50 frames, among more people than the tracker remembers."""

    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    paths = sorted((data / "train" / "faces" / "congress").iterdir())[:100]
    photos = cycle([cv2.resize(ldisr.read_image(path), (225, 275)) for path in paths])
    tracker, sizes, newest = ldisr.Tracker(), [], 0
    for _ in range(600):
        photo = next(photos)
        for _ in range(50):
            tracks = tracker.update(photo)
        newest = max([newest] + [track.id for track in tracks])
        sizes.append(resident_bytes())
    assert newest > 300
    assert max(sizes[200:]) - sizes[200] < 1 << 20
