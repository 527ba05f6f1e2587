"""Photos of faces with model-labelled landmarks."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from rich.progress import track

import ldisr
from ldisr.arrays import Array
from ldisr.files.atomic import atomic_path
from recipe.data import read_rgb
from recipe.finder.teachers import Teachers


class PhotoSet(NamedTuple):
    pattern: str
    #: The (width, height) that its photos are kept at.
    size: tuple[int, int]
    #: The side that YuNet searches them at, and the black margin around that.
    search: tuple[int, int]
    #: How many to try, in the order of their paths.
    count: int | None = None


SETS = {
    "fairface-tight": PhotoSet("fairface/fair_face/train/*.jpg", (144, 144), (96, 16), 15_000),
    "fairface-wide": PhotoSet("fairface-wide/fairface/fairface_*.jpg", (320, 320), (320, 0)),
    "congress": PhotoSet("congress/images/*.jpg", (225, 275), (160, 0)),
    "london": PhotoSet("london/*/*.jpg", (400, 400), (160, 0)),
    "debruine": PhotoSet("debruine/inst/canada/*.jpg", (364, 486), (160, 0)),
}
#: Of the central face. Other faces are marked at any score, lest they pass for background.
_FACE_SCORE = 0.6
#: Between the teacher's crops, in face sizes.
_MOST_DISAGREEMENT = 0.026
#: The share of a wide FairFace crop's side that the tight one shows.
_TIGHT_SHARE = 1.5 / 3.5
_SAME_PHOTO = 0.9


def make_faces(
    sources: Path, folder: Path, progress: Path, teachers: Teachers, step: int = 1
) -> None:
    """Each photo's labels are kept in `progress`, so a stopped run goes on."""
    found = {}
    for set_name, photos in SETS.items():
        for root in (folder, progress):
            (root / set_name).mkdir(parents=True, exist_ok=True)
        paths = sorted(sources.glob(photos.pattern))
        for source in track(paths[: photos.count : step] if photos.count else paths, set_name):
            name = f"{set_name}/{source.name.removeprefix('fairface_')}"
            if not (record := (progress / name).with_suffix(".npz")).exists():
                image = cv2.resize(read_rgb(source), photos.size, interpolation=cv2.INTER_AREA)
                if labels := label_photo(image, photos.search, teachers):
                    ldisr.write_image(folder / name, image)
                _save(record, labels)
            with np.load(record) as saved:
                if saved.files:
                    found[name] = dict(saved)
    names, others = list(found), [labels["others"] for labels in found.values()]
    _save(
        folder / "labels.npz",
        {
            "image": np.array(names),
            "person": np.array(people(folder, names)),
            "landmarks": np.array([labels["landmarks"] for labels in found.values()], np.float32),
            "other_image": np.repeat(names, [len(boxes) for boxes in others]),
            "other_box": np.concatenate(others, dtype=np.float32),
        },
    )


def label_photo(image: Array, search: tuple[int, int], teachers: Teachers) -> dict[str, Array]:
    """The central face's landmarks and the other faces' boxes; nothing if the teachers doubt."""
    height, width = image.shape[:2]
    side = max(height, width)
    square = np.pad(image, ((0, side - height), (0, side - width), (0, 0)))
    scores, detections = teachers.detect(square, *search)
    corners, sizes = detections[:, 0], detections[:, 1] - detections[:, 0]
    offsets = abs((corners + sizes / 2) / (width, height) - 0.5).max(1)
    large = sizes.min(1) > 0.15 * side
    central = np.flatnonzero((scores > _FACE_SCORE) & (offsets < 0.25) & large)
    if not len(central):
        return {}
    face = central[offsets[central].argmin()]
    landmarks, disagreement = teachers.landmarks(image, detections[face])
    if disagreement > _MOST_DISAGREEMENT:
        return {}
    return {"landmarks": landmarks, "others": np.delete(np.c_[corners, sizes], face, 0)}


def people(folder: Path, names: Sequence[str]) -> list[str]:
    """Who each photo shows, where another is known to show them too.

    FairFace's two crops of one photo are paired by their pixels, so that both are held out.
    """
    person = {name: Path(name).name[:3] for name in names if name.startswith("london/")}
    tight, wide = ([n for n in names if n.startswith(f"fairface-{k}/")] for k in ("tight", "wide"))
    patches = np.array([_patch(folder / name, 1) for name in tight])
    for name in wide if tight else ():
        correlations = patches @ _patch(folder / name, _TIGHT_SHARE)
        if correlations.max() > _SAME_PHOTO:
            twin = tight[correlations.argmax()]
            person[name] = person[twin] = f"fair-{Path(twin).stem}"
    return [person.get(name, "") for name in names]


def _patch(path: Path, share: float) -> Array:
    """The detail in the middle of a photo, of length 1. All faces are alike without it."""
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    margin = round(len(grey) * (1 - share) / 2)
    middle = np.s_[margin : len(grey) - margin]
    small = cv2.resize(grey[middle, middle], (24, 24), interpolation=cv2.INTER_AREA)
    return cv2.normalize(small - cv2.GaussianBlur(small, (0, 0), 2), None).ravel()


def _save(path: Path, arrays: dict[str, Array]) -> None:
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)
