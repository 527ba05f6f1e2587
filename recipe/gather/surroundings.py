"""Backgrounds, model-screened for faces, and small environment maps."""

import csv
from pathlib import Path

import cv2

import ldisr
from ldisr.files.atomic import atomic_path
from ldisr.files.environments import SUFFIXES, read_environment, write_environment
from recipe.data import read_rgb
from recipe.finder.teachers import Teachers

#: A photo in which YuNet scores anything above this is no background.
_FACE_SCORE = 0.4


def make_backgrounds(sources: Path, folder: Path, teachers: Teachers, step: int) -> None:
    if (credits := folder / "credits.csv").exists():
        return
    folder.mkdir(exist_ok=True)
    dataset, kept = sources / "flickr" / "dataset", []
    with (dataset / "images.csv").open(encoding="utf-8", newline="") as file:
        rows = {row["ImageId"]: row for row in csv.DictReader(file)}
    for source in sorted(dataset.glob("images/*.png"))[::step]:
        if not (path := folder / f"{source.stem}.jpg").exists():
            image = read_rgb(source)
            if (teachers.detect(image, 448)[0] > _FACE_SCORE).any():
                continue
            ldisr.write_image(path, image)
        row = rows[source.stem]
        kept.append((path.name, row["Author"], row["OriginalLandingURL"], row["License"]))
    with atomic_path(credits) as part, part.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("file", "author", "page", "licence"), *kept])


def make_environments(sources: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for source in (path for suffix in SUFFIXES for path in sources.glob(f"maps-*/**/*{suffix}")):
        # Blender's maps have the same names as others.
        prefix = "blender_" if source.parent.name == "maps-blender" else ""
        if not (path := folder / f"{prefix}{source.stem.removesuffix('_1k')}.hdr").exists():
            radiance = read_environment(source).astype("f").clip(0)
            write_environment(path, cv2.resize(radiance, (256, 128), interpolation=cv2.INTER_AREA))
