"""Strangers who share something with the gallery: `python -m measurements DATA strangers`.

No photo here trained the verifier or the encoder, or set its threshold.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import ldisr
from ldisr.recognition.matching import default_threshold
from measurements.lighting import yale_people
from measurements.recognition import lfw_photos, sface, shared_landmarks
from recipe.data import TrainingData
from recipe.likenesses import SHARED, Change, Photo, changed

#: No more than are all compared with care.
_SMALL = 10


def last_photos(data: Path, folder: str, count: int) -> list[Photo]:
    """The last of a training folder. No two of them are known to show one person."""
    training = TrainingData(data / "train")
    chosen = np.flatnonzero(np.char.startswith(training.labels["image"], folder))[-count:]
    return [(ldisr.read_image(training.photo(i)), training.labels["landmarks"][i]) for i in chosen]


def gallery_of(photos: Sequence[Photo], embedding: Path | None = None) -> ldisr.Gallery:
    gallery = ldisr.Gallery(embedding)
    for number, photo in enumerate(photos):
        gallery.enroll(str(number), *photo)
    return gallery


def named(
    enrolled: Sequence[Photo], strangers: Sequence[Photo], embedding: Path | None = None
) -> dict[int, list[bool]]:
    """Whether each stranger gets a name, by the gallery's size: all, ten at a time, and one."""
    whole, outcomes = gallery_of(enrolled, embedding), defaultdict(list)
    outcomes[len(enrolled)] = [whole.identify(*photo).name is not None for photo in strangers]
    for first in range(0, min(len(enrolled), 3 * _SMALL) - _SMALL + 1, _SMALL):
        gallery = gallery_of(enrolled[first : first + _SMALL], embedding)
        for match in (gallery.identify(*photo) for photo in strangers):
            outcomes[_SMALL].append(match.name is not None)
            # But for the second look and an embedding, no score depends on who else is enrolled.
            if not embedding:
                outcomes[1] += [score >= default_threshold(1) for _, score in match.ranking]
    for one in enrolled[:_SMALL] if embedding else ():
        gallery = gallery_of([one], embedding)
        outcomes[1] += [gallery.identify(*photo).name is not None for photo in strangers[::3]]
    return outcomes


def sharing(
    photos: Sequence[Photo], size: int, change: Change, embedding: Path | None = None
) -> dict[int, float]:
    """The share named, when the first `size` photos are enrolled and all have the same change."""
    alike = [changed(photo, [change]) for photo in photos]
    return {n: float(np.mean(v)) for n, v in named(alike[:size], alike[size:], embedding).items()}


def yale_lamps(data: Path) -> dict[str, float]:
    """Under each real lamp of Yale B, each half of the people is a stranger to the other."""
    people, landmarks, rates = list(yale_people(data)), shared_landmarks(data), []
    for angles in people[0].photos:
        photos = [
            (person.photos[angles], landmarks) for person in people if angles in person.photos
        ]
        halves: list[bool] = []
        for enrolled, strangers in ((photos[::2], photos[1::2]), (photos[1::2], photos[::2])):
            gallery = gallery_of(enrolled)
            halves += [gallery.identify(*photo).name is not None for photo in strangers]
        rates.append(np.mean(halves))
    return {"yale-b, one lamp": float(np.mean(rates)), "yale-b, worst lamp": float(max(rates))}


def measure(data: Path) -> dict[str, float]:
    """Of the changes of one kind, the worst. The largest gallery takes long, so it gets one."""
    sets: dict[str, tuple[list[Photo], int]] = {
        "congress": (last_photos(data, "congress", 200), 100),
        "lfw": ([(image, points) for _, image, points in lfw_photos(data, "strangers")][:300], 100),
        "fairface": (last_photos(data, "fairface-tight", 1300), 1000),
    }
    figures = defaultdict(float, yale_lamps(data))
    for kind, changes in SHARED.items():
        for source, (photos, size) in sets.items():
            for change in changes if size < 1000 else changes[-2:][:1]:
                for count, rate in sharing(photos, size, change).items():
                    key = f"{kind}, {source}, gallery of {count}"
                    figures[key] = max(figures[key], rate)
        for change in changes:
            for count, rate in sharing(*sets["congress"], change, sface(data)).items():
                key = f"{kind}, congress, sface, gallery of {count}"
                figures[key] = max(figures[key], rate)
    plain = sharing(*sets["fairface"], SHARED["nothing"][0], sface(data))
    return figures | {"nothing, fairface, sface, gallery of 1000": plain[1000]}
