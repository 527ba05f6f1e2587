"""Made-up streams, whose truth is known."""

import cv2
import numpy as np

import ldisr


def run(frames, times=None, **options):
    tracker = ldisr.Tracker(**options)
    times = [None] * len(frames) if times is None else times
    return [tracker.update(*timed) for timed in zip(frames, times, strict=True)]


def ids(results):
    """The id in each frame of a stream with one face, and 0 without."""
    return [tracks[0].id if tracks else 0 for tracks in results]


def shifted(image, x, y=0):
    return cv2.warpAffine(image, np.float32([[1, 0, x], [0, 1, y]]), image.shape[1::-1])


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)
