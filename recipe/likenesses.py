"""Things that the photos of strangers may share. Each changes an RGB photo with 68 landmarks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator

import ldisr
from ldisr.arrays import Array
from ldisr.geometry import ibug
from ldisr.geometry.shapes import similarity
from recipe.data import TrainingData

Photo: TypeAlias = tuple[Array, Array]
Change: TypeAlias = Callable[[Array, Array], Array]
#: A decal is a square picture of how much is covered, this many pixels and 1.6 faces wide.
SIDE = 256
#: Of the Congress portraits, these train and these fit the threshold. The rest are for measuring.
TRAINING, CALIBRATION = slice(377), slice(377, 677)


def people_in(data: TrainingData, folder: str, chosen: slice) -> list[list[Photo]]:
    """Each person's photos. The London set has three poses, and then the same three smiling."""
    people = defaultdict(list)
    for index in np.argsort(data.labels["image"]):
        if data.labels["image"][index].startswith(folder):
            people[data.labels["person"][index] or index].append(index)
    return [
        [(ldisr.read_image(data.photo(i)), data.labels["landmarks"][i]) for i in own]
        for own in list(people.values())[chosen]
    ]


def strangers(data: TrainingData) -> list[Photo]:
    """A photo of each of those who fit the thresholds."""
    return [photos[0] for photos in data.some(people_in(data, "congress", CALIBRATION), 10)]


def changed(photo: Photo, changes: Sequence[Change]) -> Photo:
    """With the landmarks that the result is fitted with, or the labels where the fit fails."""
    image, points = photo
    for change in changes:
        image = change(image, points)
    face = ldisr.fit_landmarks(image, (*points.min(0), *np.ptp(points, axis=0)))
    return image, face.landmarks if face.confidence >= 0.5 else points


def _width(points: Array) -> float:
    return float(np.ptp(points[:, 0]))


def _painted(image: Array, cover: Array, level: float, opacity: float = 1) -> Array:
    share = cover[..., None] * np.float32(opacity / 255)
    return np.asarray(image + share * (np.float32(level) - image) + 0.5, np.uint8)


def _noise(image: Array, sigma: float) -> Array:
    return sigma * np.random.default_rng(image.sum()).standard_normal((*image.shape[:2], 1), "f")


def glasses(
    image: Array, points: Array, rim: float, roundness: float = 1, height: float = 0.34,
    tint: float = 0, level: float = 20,
) -> Array:  # fmt: skip
    """`rim` and `height` are in distances between the eyes."""
    left, right = (points[eye].mean(0) @ (1, 1j) for eye in (ibug.LEFT_EYE, ibug.RIGHT_EYE))
    turn = np.linspace(0, 2 * np.pi, 48)
    x, y = (np.sign(v) * abs(v) ** roundness for v in (np.cos(turn), np.sin(turn)))
    lens = 0.45 * x + 1j * height * y
    lines = [left + (right - left) * line for line in (lens, 1 + lens, np.array([0.45, 0.55]))]
    paths = [np.c_[16 * line.real, 16 * line.imag].astype(np.int32) for line in lines]
    lenses, rims = np.zeros((2, *image.shape[:2]), np.uint8)
    cv2.fillPoly(lenses, paths[:2], 255, cv2.LINE_AA, 4)
    cv2.polylines(rims, paths, False, 255, max(round(rim * abs(right - left)), 1), cv2.LINE_AA, 4)
    return _painted(_painted(image, lenses, 10, tint), rims, level)


def stamped(
    image: Array, points: Array, decal: Array, opacity: float, level: float = 255,
    angle: float = 0, follows: bool = True,
) -> Array:  # fmt: skip
    """The worst case is a decal that `follows` the face, as on photos that are framed alike."""
    rows, columns = image.shape[:2]
    centre, span = (points.mean(0), 1.6 * _width(points))
    if not follows:
        centre, span = np.array([columns, rows]) / 2, columns
    place = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), angle, span / SIDE)
    place[:, 2] += centre - SIDE / 2
    cover = cv2.warpAffine(cv2.GaussianBlur(decal, (0, 0), 0.6), place, (columns, rows))
    return _painted(image, cover, level, opacity)


def lettering(
    text: str, size: float, spacing: float = 99, y: float = 0.5, bold: float = 1
) -> Array:
    """`size` is the letters' height in faces, and `spacing` that of the lines in letters."""
    decal, height = np.zeros((SIDE, SIDE), np.uint8), size * SIDE / 1.6
    for line in range(-20, 21):
        at = (round(-2 * height * (line % 5)), round(y * SIDE + height * (0.5 + spacing * line)))
        if 0 < at[1] < SIDE + height:
            stroke = max(round(bold * height / 9), 1)
            cv2.putText(decal, text * 12, at, cv2.FONT_HERSHEY_SIMPLEX, height / 22, 255, stroke)
    return decal


def grain(rng: Generator) -> Array:
    """The texture of paper, or a sensor's fixed pattern."""
    noise = cv2.GaussianBlur(rng.standard_normal((SIDE, SIDE)), (0, 0), rng.uniform(0.6, 2.5))
    return np.asarray((128 + 50 * noise / noise.std()).clip(0, 255), np.uint8)


def stripes(count: float, share: float, crossed: bool = False) -> Array:
    lines = np.tile(np.arange(SIDE) * count / SIDE % 1 < share, (SIDE, 1))
    return np.uint8(255) * (lines | lines.T if crossed else lines)


def scribble(rng: Generator) -> Array:
    """Lines, rings and blots: a logo, face paint, a microphone or leaves' shadows."""
    decal, spread = np.zeros((SIDE, SIDE), np.uint8), rng.uniform(15, 60)
    centre, stroke = rng.normal(SIDE / 2, 20, 2), int(rng.integers(1, 6))
    for _ in range(rng.integers(3, 25)):
        a, b = map(tuple, rng.normal(centre, spread, (2, 2)).astype(int).tolist())
        if rng.random() < 0.5:
            cv2.line(decal, a, b, 255, stroke)
        else:
            cv2.circle(decal, a, int(rng.integers(2, 20)), 255, int(rng.choice([-1, stroke])))
    return decal


def disguised(image: Array, points: Array, model: Array, its_points: Array, part: Array) -> Array:
    """Wears part of another face, which stands for a false beard or a printed mask."""
    a, b = (value.item() for value in similarity(its_points, points))
    place = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
    outline = cv2.convexHull(its_points[part].astype(np.int32))
    cover = cv2.fillPoly(np.zeros(model.shape[:2], np.uint8), [outline], 255)
    other, cover = (cv2.warpAffine(x, place, image.shape[1::-1]) for x in (model, cover))
    return np.where(cv2.dilate(cover, np.ones((7, 7)))[..., None] > 127, other, image)


def mask(image: Array, points: Array, level: float = 210) -> Array:
    outline = points[[*range(2, 15), 29]].round().astype(np.int32)
    cover = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [outline], 255)
    return _painted(image, cover, level)


def lamp(
    image: Array, points: Array, azimuth: float, elevation: float, gamma: float = 1,
    noise: float = 1,
) -> Array:  # fmt: skip
    """One small lamp in a dark room. Dark lines are taken for creases, and get a lit side."""
    light = ldisr.Light.from_direction(azimuth, elevation, ambient=0.01)
    lit = ldisr.relight(image.astype(np.float32) / 255, light, points, fast=True)
    across, down = np.sin(np.radians([-azimuth, elevation]))
    depth = np.log(blurred(image[..., 1].astype(np.float32) + 20, points, 0.012))
    slopes = np.gradient(depth * np.float32(_width(points) / 70))
    lit *= np.exp(np.float32(down) * slopes[0] + np.float32(across) * slopes[1])[..., None]
    lit = (230 * lit**gamma + 2 + _noise(image, noise)).clip(0, 255).astype(np.uint8)
    return _cast_shadows(lit, points, 0.22 * _width(points) * np.array([across, down]))


def _cast_shadows(image: Array, points: Array, offset: Array) -> Array:
    cover = np.zeros(image.shape[:2], np.uint8)
    for part, height in (([28, 30, 31, 33, 35], 1), (range(48, 55), 0.25)):
        outline = points[list(part)]
        reach = np.r_[outline, outline + height * offset]
        cv2.fillPoly(cover, [cv2.convexHull(reach.astype(np.int32))], 255)
        cv2.fillPoly(cover, [cv2.convexHull(outline.astype(np.int32))], 0)
    return _painted(image, blurred(cover, points, 0.008), 2, 0.7)


def blurred(image: Array, points: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma * _width(points))


def shaken(image: Array, points: Array, length: float) -> Array:
    return cv2.blur(image, (round(length * _width(points)) + 1, 1))


def sharpened(image: Array, points: Array, sigma: float) -> Array:
    return cv2.addWeighted(image, 3, blurred(image, points, sigma), -2, 0)


def dim(image: Array, points: Array, noise: float) -> Array:
    return np.asarray((image / np.float32(8) + _noise(image, noise)).clip(0, 255), np.uint8)


def compressed(image: Array, points: Array, quality: int) -> Array:
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))


def enlarged(image: Array, points: Array, factor: float, method: int) -> Array:
    """From a copy that is `factor` times smaller."""
    small = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, image.shape[1::-1], interpolation=method)


#: What the threshold is fitted to and measured on. The sizes suit faces about 100 pixels wide.
SHARED: dict[str, list[Change]] = {
    "nothing": [lambda image, points: image],
    "glasses": [
        partial(glasses, rim=0.11),
        partial(glasses, rim=0.03),
        partial(glasses, rim=0.07, roundness=0.4, height=0.27),
        partial(glasses, rim=0.07, tint=0.9),
    ],
    "watermark": [
        partial(stamped, decal=lettering("PROOF copy ", 0.2), opacity=0.5),
        partial(stamped, decal=lettering("SAMPLE ", 0.35), opacity=0.3, angle=30),
        partial(stamped, decal=lettering("Photo 2024 ", 0.11, 3), opacity=0.35, angle=30),
        partial(stamped, decal=lettering("Studio Nord ", 0.08, 2), opacity=0.3),
        partial(stamped, decal=stripes(7, 0.06, crossed=True), opacity=0.4, angle=45),
    ],
    "mask": [mask],
    "lamp": [
        partial(lamp, azimuth=70, elevation=20),
        partial(lamp, azimuth=0, elevation=70, gamma=2.2),
        partial(lamp, azimuth=-30, elevation=-40, gamma=2.2),
        partial(stamped, decal=stripes(10, 0.5), opacity=0.6, level=0, angle=100),
    ],
    "blur": [
        partial(blurred, sigma=0.015),
        partial(blurred, sigma=0.035),
        partial(shaken, length=0.08),
    ],
    "sharpening, noise": [partial(sharpened, sigma=0.02), partial(dim, noise=3)],
    "compression": [partial(compressed, quality=quality) for quality in (5, 15)],
    "enlargement": [
        partial(enlarged, factor=3, method=cv2.INTER_LINEAR),
        partial(enlarged, factor=4, method=cv2.INTER_CUBIC),
    ],
    "nearest neighbour": [
        partial(enlarged, factor=factor, method=cv2.INTER_NEAREST) for factor in (2, 3, 4, 6)
    ],
}


def random_lamp(rng: Generator) -> Change:
    between = rng.uniform
    return partial(
        lamp, azimuth=between(-120, 120), elevation=between(-50, 80), gamma=between(1, 2.2),
        noise=between(0.3, 3),
    )  # fmt: skip


def random_flaw(rng: Generator) -> Change:
    between = rng.uniform
    flaws = [
        partial(blurred, sigma=between(0.005, 0.035)),
        partial(shaken, length=between(0.02, 0.1)),
        partial(sharpened, sigma=between(0.007, 0.03)),
        partial(dim, noise=between(0.3, 3)),
        partial(compressed, quality=4 * 15 ** rng.random()),
        *(
            partial(enlarged, factor=1.5 * 5 ** rng.random(), method=method)
            for method in (cv2.INTER_LINEAR, cv2.INTER_CUBIC, *[cv2.INTER_NEAREST] * 3)
        ),
    ]
    return flaws[rng.integers(len(flaws))]


def random_cover(rng: Generator, stranger: Photo) -> Change:
    between, kind = rng.uniform, rng.random()
    opacity = 0.08 * 12 ** rng.random()
    if kind < 0.2:
        return partial(
            glasses, rim=between(0.015, 0.14), roundness=between(0.2, 1.1),
            height=between(0.2, 0.45), tint=max(between(-2, 1), 0),
            level=rng.choice([10, 30, 60, 240]),
        )  # fmt: skip
    if kind < 0.22:
        return partial(mask, level=between(10, 250))
    if kind < 0.29:
        part = (np.r_[3:14, 33], np.r_[2:15, 29], np.r_[0, 16:30], np.r_[1:7, 31])[rng.integers(4)]
        return partial(disguised, model=stranger[0], its_points=stranger[1], part=part)
    if kind < 0.72:
        text = "".join(rng.choice(list("ABCDEGHKMOPRSTWaceghimnorstu0248.@/   "), 9))
        size, spacing = 0.05 * 8 ** rng.random() ** 1.5, rng.choice([99, *between(1.3, 4, 3)])
        decal = lettering(text, size, spacing, between(0.3, 0.7), between(0.4, 2))
    elif kind < 0.82:
        decal = stripes(4 * 15 ** rng.random(), between(0.05, 0.5), rng.random() < 0.5)
    elif kind < 0.91:
        decal = scribble(rng)
    else:
        decal, opacity = grain(rng), between(0.08, 0.4)
    return partial(
        stamped, decal=decal, opacity=opacity, level=rng.choice([0, 128, 255, 255]),
        angle=rng.choice([0, 0, between(-90, 90), between(-60, 60)]), follows=rng.random() < 0.9,
    )  # fmt: skip
