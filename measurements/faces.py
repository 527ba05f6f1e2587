"""The face finder's figures: `python -m measurements DATA faces`."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

import ldisr
from ldisr.arrays import Array
from ldisr.geometry import ibug
from recipe.data import TrainingData

FOUND, FAILED = 0.3, 0.08


def landmark_error(points: Array, truth: Array) -> float:
    """The mean point distance over the distance between the outer eye corners."""
    left, right = truth[list(ibug.OUTER_EYE_CORNERS)]
    return float(np.linalg.norm(points - truth, axis=1).mean() / np.linalg.norm(left - right))


def best_error(image: Array, truth: Array) -> float:
    errors = [landmark_error(face.landmarks, truth) for face in ldisr.find_faces(image)]
    return min(errors, default=np.inf)


def summary(name: str, errors: list[float] | Array) -> dict[str, float]:
    found = np.array([error for error in errors if error < FOUND])
    return {
        f"{name} found": len(found) / len(errors),
        f"{name} error": float(found.mean()),
        f"{name} failures": float((found > FAILED).mean()),
    }


def lfpw_photos(data: Path, folder: str = "lfpw") -> list[tuple[Array, Array]]:
    paths = sorted((data / "eval" / folder).glob("*.jpg"))
    return [(ldisr.read_image(p), ldisr.read_landmarks(p.with_suffix(".pts"))) for p in paths]


def moved(image: Array, truth: Array, roll: float, width: float) -> tuple[Array, Array]:
    """The photo in a 640×480 frame, its face rolled by `roll` degrees and `width` pixels wide."""
    scale = width / np.ptp(truth[:, 0])
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    truth = (truth + 0.5) * scale - 0.5
    matrix = cv2.getRotationMatrix2D(truth.mean(0).tolist(), roll, 1)
    matrix[:, 2] += (320, 240) - truth.mean(0)
    return cv2.warpAffine(image, matrix, (640, 480)), truth @ matrix[:, :2].T + matrix[:, 2]


def turned(image: Array, truth: Array, quarters: int) -> tuple[Array, Array]:
    """Clockwise."""
    for _ in range(quarters):
        image, truth = np.rot90(image, -1), np.c_[len(image) - 1 - truth[:, 1], truth[:, 0]]
    return image, truth


def lfpw(data: Path) -> dict[str, float]:
    photos = lfpw_photos(data)
    rolled = [moved(*photo, 30 if i % 2 else -30, 120) for i, photo in enumerate(photos)]
    edges = [int(truth[:, 0].max() - 0.2 * np.ptp(truth[:, 0])) for _, truth in photos]
    cut = [(image[:, :edge], truth) for (image, truth), edge in zip(photos, edges, strict=True)]
    sets = {
        "lfpw": photos,
        "lfpw rolled 30°": rolled,
        "lfpw at 40 px": [moved(*photo, 0, 40) for photo in photos],
        "lfpw a fifth cut off": cut,
        "lfpw sideways or upside down": [
            turned(*photo, i % 3 + 1) for i, photo in enumerate(photos)
        ],
    }
    figures: dict[str, float] = {}
    for name, chosen in sets.items():
        figures |= summary(name, [best_error(*photo) for photo in chosen])
    return figures


def hard_landmarks(data: Path) -> dict[str, float]:
    return summary("300w", [best_error(*photo) for photo in lfpw_photos(data, "300w")])


def boxed_photos(data: Path, folder: str) -> Iterator[tuple[Array, Array]]:
    """Each photo, and rows of (x, y, width, height, whether the box is invalid)."""
    boxes = defaultdict(list)
    with (data / "eval" / folder / "boxes.csv").open() as file:
        for row in csv.DictReader(file):
            names = ("x", "y", "width", "height", "invalid")
            boxes[row["file"]].append([float(row.get(name, 0)) for name in names])
    for path in sorted((data / "eval" / folder).glob("*.jpg")):
        yield ldisr.read_image(path), np.reshape(boxes[path.name], (-1, 5))


def found_boxes(image: Array, min_size: float | None = None) -> Array:
    return np.reshape([face.box for face in ldisr.find_faces(image, min_size=min_size)], (-1, 4))


def overlaps(results: Array, truth: Array) -> Array:
    """Intersection over union, of each with each."""
    low = np.maximum(results[:, None, :2], truth[:, :2])
    high = np.minimum((results[:, :2] + results[:, 2:4])[:, None], truth[:, :2] + truth[:, 2:4])
    shared = (high - low).clip(0).prod(2)
    return shared / (results[:, 2:4].prod(1)[:, None] + truth[:, 2:4].prod(1) - shared)


def recall(
    photos: Iterable[tuple[Array, Array]], find: Callable[[Array], Array] = found_boxes
) -> tuple[float, int]:
    """The share of the valid boxes of 40 px or more that are found, and the false faces."""
    sought = found = false = 0
    for image, truth in photos:
        results = find(image)
        matches = overlaps(results, truth) >= 0.3
        wanted = (truth[:, 2] >= 40) & (truth[:, 4] == 0)
        sought += wanted.sum()
        found += matches[:, wanted][linear_sum_assignment(matches[:, wanted], True)].sum()
        false += np.sum(~matches.any(1) & (results[:, 2] >= 36))
    return float(found / sought), int(false)


def in_the_wild(data: Path) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, folder in (("crowd", "wider"), ("mask", "masks")):
        share, false = recall(boxed_photos(data, folder))
        figures |= {f"{name} recall": share, f"{name} false faces": false}
    return figures


def scenes(data: Path) -> dict[str, float]:
    sought = found = false = 0
    for image, truth in boxed_photos(data, "scenes"):
        results = found_boxes(image)
        offsets = (results[:, :2] + results[:, 2:] / 2)[:, None] - truth[:, :2]
        inside = ((offsets >= 0) & (offsets <= truth[:, 2:4])).all(2)
        sought += np.sum(truth[:, 2] >= 40)
        found += np.sum(inside.any(0) & (truth[:, 2] >= 40))
        false += np.sum(~inside.any(1))
    return {"scenes recall": float(found / sought), "scenes false faces": int(false)}


def no_face(data: Path) -> dict[str, float]:
    with av.open(data / "eval" / "video" / "no-face.mp4") as clip:
        frames = (frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0))
        return {"no-face false faces": sum(len(ldisr.find_faces(frame)) for frame in frames)}


def yale_a(data: Path) -> dict[str, float]:
    paths = sorted((data / "eval" / "yale-a").glob("subject*"))
    counts = [len(ldisr.find_faces(ldisr.read_image(path))) for path in paths]
    return {"yale-a found": counts.count(1) / len(counts)}


def held_out(data: Path) -> dict[str, float]:
    """FairFace photos that no stage saw, by quarters of skin lightness, against model labels."""
    training = TrainingData(data / "train")
    errors, lightness, yaws = [], [], []
    for index in np.flatnonzero(training.held_out):
        image, truth = ldisr.read_image(training.photo(index)), training.labels["landmarks"][index]
        errors.append(best_error(image, truth))
        lightness.append(_cheek_lightness(image, truth))
        yaws.append(abs(ldisr._core.faces.pose(training.pose_solver, truth)[0]))
    figures = summary("held out", errors)
    for quarter in np.array_split(np.argsort(lightness), 4):
        name = f"held out, L* {lightness[quarter[0]]:.0f} to {lightness[quarter[-1]]:.0f},"
        figures |= summary(name, np.take(errors, quarter))
    return figures | summary("held out, turned over 35°,", np.compress(np.array(yaws) > 35, errors))


def _cheek_lightness(image: Array, points: Array) -> float:
    mask = np.zeros(image.shape[:2], np.uint8)
    for cheek in ([40, 41, 2, 48, 31], [46, 47, 35, 54, 14]):
        cv2.fillConvexPoly(mask, cv2.convexHull(points[cheek].astype(np.int32)), (1,))
    return float(np.median(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)[mask > 0, 0])) / 2.55


def measure(data: Path) -> dict[str, float]:
    parts = (lfpw, hard_landmarks, in_the_wild, scenes, no_face, yale_a, held_out)
    return {name: value for part in parts for name, value in part(data).items()}
