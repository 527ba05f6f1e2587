"""The face finder against YuNet and dlib."""

from functools import partial
from itertools import cycle

import cv2
import dlib
import numpy as np
import pytest

import ldisr
from benchmarks import rivals
from measurements.faces import boxed_photos, found_boxes, landmark_error, lfpw_photos, moved, recall


@pytest.fixture(scope="module")
def photos(data):
    return lfpw_photos(data)[::4]


@pytest.mark.parametrize("width", [None, 64, 400], ids=["as photographed", "64 px", "400 px"])
def test_fit_landmarks(race, dlib_predictor, photos, width):
    jobs = []
    for image, truth in photos:
        if width:
            image, truth = moved(image, truth, 0, width)
        corner, size = truth.min(0), np.ptp(truth, axis=0)
        rectangle = dlib.rectangle(*np.r_[corner, corner + size].astype(int).tolist())
        jobs.append((image, (*corner.tolist(), *size.tolist()), rectangle))
    gaps = [
        landmark_error(
            ldisr.fit_landmarks(image, box).landmarks,
            np.array([(point.x, point.y) for point in dlib_predictor(image, rectangle).parts()]),
        )
        for image, box, rectangle in jobs
    ]
    assert np.median(gaps) < 0.05
    ours, theirs = cycle(jobs), cycle(jobs)
    race(
        f"fit_landmarks, {f'{width} px' if width else 'lfpw'} faces",
        lambda: ldisr.fit_landmarks(*next(ours)[:2]),
        lambda: dlib_predictor(*next(theirs)[::2]),
        target=1 if width else 5,
    )


#: The photos, YuNet's scale, and our `min_size`. Without a scale, it gets that of equal accuracy.
CONTESTS = [("wider", None, None), ("wider", 0.5, None), ("scenes", None, None)]
CONTESTS += [("masks", None, None), ("masks", None, 80)]


@pytest.fixture(scope="module", params=CONTESTS, ids=str)
def contest(request, data):
    folder, scale, min_size = request.param
    photos = list(boxed_photos(data, folder))
    ours = recall(photos, partial(found_boxes, min_size=min_size))
    scale, threshold = (scale, 0.6) if scale else rivals.yunet_as_accurate(photos, *ours)
    theirs = recall(photos, rivals.yunet(scale, threshold))
    folder += f", from {min_size} px" if min_size else ""
    name = "{}: {:.1%} ({} false); YuNet at {}: {:.1%} ({})".format(folder, *ours, scale, *theirs)
    return name, [image for image, _ in photos[::3]], scale, threshold, min_size


@pytest.mark.parametrize("bare", [False, True], ids=["OpenCV", "onnxruntime"])
def test_find_faces_against_yunet(race, contest, bare):
    name, images, scale, threshold, min_size = contest
    find, yunet = partial(ldisr.find_faces, min_size=min_size), rivals.yunet(scale, threshold)
    peer = rivals.bare_yunet(images, scale) if bare else lambda: list(map(yunet, images))
    job = f"find_faces in {name}{', its bare network' * bare}"
    race(job, lambda: list(map(find, images)), peer, 1 if bare else 2, len(images))


def race_finders(race, job, frames, target):
    hog = dlib.get_frontal_face_detector()
    assert sum(len(ldisr.find_faces(f)) for f in frames) >= sum(len(hog(f, 0)) for f in frames) > 0
    race(
        job,
        lambda: [ldisr.find_faces(frame) for frame in frames],
        lambda: [hog(frame, 0) for frame in frames],
        target,
        per=len(frames),
    )


def test_find_faces(race, data):
    paths = sorted((data / "eval" / "scenes").glob("*.jpg"))[::8]
    frames = [cv2.resize(ldisr.read_image(path), (640, 480)) for path in paths]
    race_finders(race, "find_faces, 640×480 news photos", frames, 3)


@pytest.mark.parametrize("size", [(1920, 1080), (4000, 6000)], ids=str)
def test_find_faces_in_a_large_portrait(race, astronaut, size):
    width, height = size
    rows = min(400, 266 * height // width + 60)
    frame = cv2.resize(astronaut[:rows, 0 : rows * width // height + 90][:, 90:], size)
    race_finders(race, f"find_faces, {width}×{height} portrait", [frame], 1)


def test_find_fifty_faces(race, astronaut):
    crowd = np.tile(astronaut[20:220, 130:320], (5, 10, 1))
    race_finders(race, "find_faces, 50 faces in 1900×1000", [crowd], 1)
