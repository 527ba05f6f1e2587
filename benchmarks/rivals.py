"""The face finders that users would pick today, each as its makers give it out.

`make bench` fetches YuNet into LDISR_SOURCES, and installs MediaPipe in .venv-mediapipe.
"""

import os
import subprocess
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest

from measurements.faces import recall

#: Prints the median seconds a frame on one core: of the clock or of the core, whichever is less.
_MEDIAPIPE = """
import os, sys, time
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import mediapipe, numpy
job, times = sys.argv[1], []
mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=job == "photos")
segmenter = mediapipe.solutions.selfie_segmentation.SelfieSegmentation(model_selection=1)
for frame in numpy.load(sys.argv[2]):
    start = numpy.array([time.perf_counter(), time.process_time()])
    faces, matte = mesh.process(frame), "matte" in job and segmenter.process(frame)
    times.append([time.perf_counter(), time.process_time()] - start)
    assert faces.multi_face_landmarks and (not matte or matte.segmentation_mask.max() > 0.9)
print(numpy.median(times[1:], 0).min())
"""


def mediapipe(job, frames, folder):
    """Its seconds a frame for "mesh", "mesh and matte", or a mesh in unrelated "photos"."""
    environment = Path(".venv-mediapipe")
    if not any(environment.glob("lib/*/site-packages/mediapipe")):
        pytest.skip(f"absent: MediaPipe, in {environment}")
    np.save(path := folder / "frames.npy", frames)
    command = [environment / "bin" / "python", "-c", _MEDIAPIPE, job, path]
    return float(subprocess.run(command, capture_output=True, timeout=120, check=True).stdout)


def yunet_file():
    sources = Path(os.environ.get("LDISR_SOURCES", "sources"))
    if not (path := sources / "yunet" / "onnx" / "yunet_s_dynamic.onnx").exists():
        pytest.skip(f"absent: YuNet, in {path}")
    return str(path)


def _reduced(image, scale):
    """In BGR."""
    small = image if scale == 1 else cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_RGB2BGR if small.ndim == 3 else cv2.COLOR_GRAY2BGR)


def yunet(scale, threshold):
    """A function from a photo to rows of a box and its score.

    It keeps a detector for each size, as resizing is slow.
    """
    path = yunet_file()

    @cache
    def detector(size):
        return cv2.FaceDetectorYN.create(path, "", size, threshold)

    def find(image):
        small = _reduced(image, scale)
        _, rows = detector(small.shape[1::-1]).detect(small)
        return np.empty((0, 5)) if rows is None else np.c_[rows[:, :4] / scale, rows[:, -1]]

    return find


def yunet_as_accurate(photos, share, false):
    """The smallest scale at which some threshold finds that `share` with no more `false` faces, and
    that threshold. They are tuned on the very photos, which favours YuNet."""
    for scale in (0.2, 0.25, 0.29, 0.33, 0.4, 0.5, 0.6, 0.75, 1):
        find = yunet(scale, 0.4)
        found = {id(image): find(image) for image, _ in photos}
        for threshold in np.arange(90, 39, -2) / 100:
            kept = {key: rows[rows[:, 4] > threshold] for key, rows in found.items()}
            own_share, own_false = recall(photos, lambda image, kept=kept: kept[id(image)])
            if own_share >= share and own_false <= false:
                return scale, threshold
    return pytest.skip("YuNet is less accurate at every size")


def bare_yunet(images, scale):
    """A call that runs the network alone in onnxruntime, on inputs made beforehand."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(yunet_file(), options)
    inputs = []
    for small in (_reduced(image, scale) for image in images):
        below, right = (-side % 32 for side in small.shape[:2])
        padded = cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_CONSTANT)
        inputs.append({session.get_inputs()[0].name: cv2.dnn.blobFromImage(padded)})
    return lambda: [session.run(None, each)[0].size for each in inputs]
