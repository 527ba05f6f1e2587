"""What every call and command on photos costs, on a small and a large input.

These have no peer. The table shows where time goes, and what grows faster than its input.
"""

import itertools
import shutil
import sys
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

import ldisr
from benchmarks.costs import LDISR, milliseconds, run
from ldisr import Light
from tests.embedding import table

LAMP = Light.from_direction(45, 20)
PAPER_LAMPS = [Light.from_direction(*angles, ambient=0) for angles in ldisr.PAPER_LIGHTS]
#: The photo's longer side, and how many of them make a stack or a folder.
SIZES = {"small": (300, 40), "large": (5000, 3)}

#: Each takes a `photo`. Those without its `points` find the face first.
CALLS = {
    "read_gamma": lambda p: ldisr.read_gamma(p.path),
    "write_image, like": lambda p: ldisr.write_image(p.fresh(".jpg"), p.image, like=p.path),
    "read_landmarks": lambda p: ldisr.read_landmarks(p.path.with_suffix(".pts")),
    "write_landmarks": lambda p: ldisr.write_landmarks(p.fresh(".pts"), p.points),
    "find_faces": lambda p: ldisr.find_faces(p.image),
    "find_faces, uint16": lambda p: ldisr.find_faces(p.deep),
    "find_faces, planar float32": lambda p: ldisr.find_faces(p.planar),
    "fit_landmarks": lambda p: ldisr.fit_landmarks(p.image, p.box),
    "enhance": lambda p: ldisr.enhance(p.image, p.points),
    "enhance, uint16": lambda p: ldisr.enhance(p.deep, p.points),
    "enhance, planar float32": lambda p: ldisr.enhance(p.planar, p.points),
    "enhance, PQ": lambda p: ldisr.enhance(p.deep, p.points, gamma="pq"),
    "relight, fast, sRGB": lambda p: ldisr.relight(
        p.image, LAMP, p.points, gamma="srgb", fast=True
    ),
    "enhance, Display P3": lambda p: ldisr.enhance(p.image, p.points, gamma="display-p3"),
    "enhance, sRGB": lambda p: ldisr.enhance(p.image, p.points, gamma="srgb"),
    "relight": lambda p: ldisr.relight(p.image, LAMP, p.points),
    "relight, fast": lambda p: ldisr.relight(p.image, LAMP, p.points, fast=True),
    "normalize": lambda p: ldisr.normalize(p.image, p.points),
    "ratio_image": lambda p: ldisr.ratio_image(p.image, LAMP, p.points),
    "analyze_portrait": lambda p: ldisr.analyze_portrait(p.image, p.points),
    "virtual_images, nine": lambda p: ldisr.virtual_images(p.image, PAPER_LAMPS, p.points),
    "estimate_light": lambda p: ldisr.estimate_light(p.image, p.points),
    "estimate_light, fast": lambda p: ldisr.estimate_light(p.image, p.points, fast=True),
    "assess_light": lambda p: ldisr.assess_light(p.image, p.points),
    "shading_image": lambda p: ldisr.shading_image(LAMP, p.points),
    "augment, four": lambda p: ldisr.augment([p.image], 4, [p.points], workers=1),
    "RandomRelight": lambda p: ldisr.RandomRelight()(p.image),
    "Light.from_environment": lambda p: Light.from_environment(p.environment),
    "Light.to_environment": lambda p: p.light.to_environment(p.environment.shape[:2]),
    "Light.look": lambda p: Light.look("rembrandt"),
    "Light.from_direction": lambda p: Light.from_direction(30, 10, color=4000),
    "Light, harmonics and back": lambda p: Light.from_harmonics(p.light.to_harmonics()),
    "Light, nine lights and back": lambda p: Light.from_coefficients(
        p.light.in_basis().coefficients
    ),
    "Light, tinted and mirrored": lambda p: p.light.tinted(3000).mirrored(),
    "Light, saved and loaded": lambda p: (p.light.save(path := p.fresh(".json")), Light.load(path)),
    "C find_faces": lambda p: p.host.listed("find_faces", table.Face, p.host.model, p.view, 0),
    "C fit_landmarks": lambda p: p.c("fit_landmarks", p.box, p.points.copy(), table.Face()),
    "C enhance": lambda p: p.c("enhance", p.points, None, 1, 2.2, p.out),
    "C relight_people": lambda p: p.c("relight_people", p.lamp, p.points, None, None, p.out),
    "C relight": lambda p: p.c("relight", p.lamp, p.points, None, None, p.out),
    "C estimate_person_light": lambda p: p.c("estimate_person_light", p.points, 2.2, table.Light()),
    "C estimate_light": lambda p: p.c("estimate_light", p.points, 2.2, table.Light()),
    "C assess_light": lambda p: p.c("assess_light", p.points, 2.2, np.ones(24, np.float32)),
}
#: Timed by the photo.
MANY = {
    "relight_images": lambda p: ldisr.relight_images(p.stack, LAMP, workers=1),
    "estimate_lights": lambda p: ldisr.estimate_lights(p.stack, workers=1),
    "enhance_files": lambda p: ldisr.enhance_files(p.folder, p.fresh(), workers=1),
    "enhance_files, tagged": lambda p: ldisr.enhance_files(p.tagged, p.fresh(), workers=1),
    "relight_files": lambda p: ldisr.relight_files(p.folder, p.fresh(), LAMP, workers=1),
    "normalize_files": lambda p: ldisr.normalize_files(p.folder, p.fresh(), workers=1),
    "augment_files": lambda p: ldisr.augment_files(p.folder, p.fresh(), 1, workers=1),
    "estimate_files": lambda p: list(ldisr.estimate_files(p.folder, workers=1)),
    "assess_files": lambda p: list(ldisr.assess_files(p.folder, workers=1)),
}
#: From start to exit. Each gets the photo and, for a last suffix, a file to write.
COMMANDS = [
    "enhance -o .jpg",
    "relight -a 45 -o .jpg",
    "relight -a 45 --fast -o .jpg",
    "normalize -o .jpg",
    "looks -o .jpg",
    "augment --count 4 -o .",
    "estimate",
    "estimate --plot .png",
    "assess",
    "assess --plot .png",
    "landmarks",
    "landmarks --draw .jpg",
    "light --like",
]


@pytest.fixture(scope="module", params=SIZES)
def photo(request, data, tmp_path_factory):
    source = ldisr.read_image(sorted((data / "eval/amateur").glob("*.jpg"))[7])
    with closing(table.Host()) as host:
        yield prepared(source, *SIZES[request.param], host, tmp_path_factory.mktemp("photos"))


def prepared(source, side, count, host, folder):
    scale, numbers = side / max(source.shape), itertools.count()
    image = cv2.resize(source, None, None, scale, scale, cv2.INTER_CUBIC)
    face, path, view = ldisr.find_faces(image)[0], folder / "photo.jpg", table.image_of(image)
    ldisr.write_image(path, image)
    ldisr.write_landmarks(path.with_suffix(".pts"), face)
    # As a phone saves it.
    exif = Image.Exif()
    exif.update({271: "Maker", 272: "Model", 274: 6, 306: "2020:01:01 12:00:00"})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    turned = Image.fromarray(np.rot90(image))
    turned.save(folder / "tagged.jpg", quality=95, exif=exif, icc_profile=profile)
    for name in "photo", "tagged":
        (folder / name).mkdir()
        for number in range(count):
            shutil.copy(folder / f"{name}.jpg", folder / name / f"{number}.jpg")
    environment = cv2.resize(source, (side // 4 * 2, side // 4)) / np.float32(255)
    return SimpleNamespace(
        size=f"{side:,} px",
        image=image,
        deep=image * np.uint16(257),
        planar=np.moveaxis(np.moveaxis(image / np.float32(255), -1, 0).copy(), 0, -1),
        stack=[image] * count,
        points=face.landmarks,
        box=np.float32(face.box),
        path=path,
        folder=folder / "photo",
        tagged=folder / "tagged",
        fresh=lambda suffix="": folder / f"out{next(numbers)}{suffix.rstrip('.')}",
        environment=environment,
        light=Light.from_environment(environment),
        host=host,
        view=view,
        out=table.image_of(image.copy()),
        lamp=host.light(LAMP),
        c=lambda name, *arguments: getattr(host, name)(host.model, view, *arguments),
    )


@pytest.fixture(scope="module")
def start():
    return milliseconds(lambda: run(sys.executable, "-c", "import numpy"))


@pytest.mark.parametrize("name", CALLS)
def test_call(cost, photo, name):
    cost(f"{name}, {photo.size}", lambda: CALLS[name](photo), photo.image.copy, "a copy")


@pytest.mark.parametrize("name", MANY)
def test_many(cost, photo, name):
    decoding = milliseconds(lambda: cv2.imread(photo.path))
    job = f"{name}, each of {photo.size}"
    cost(job, lambda: MANY[name](photo), decoding, "decoding", per=len(photo.stack))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".bmp", ".ppm"])
def test_format(cost, photo, suffix):
    path, image = photo.fresh(suffix), photo.image[:1500, :1500].copy()
    name = f"{suffix}, {image.shape[1]}×{image.shape[0]}"
    write, read = partial(ldisr.write_image, path, image), partial(ldisr.read_image, path)
    chroma = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    peer = partial(cv2.imwrite, photo.fresh(suffix), image, chroma if suffix == ".jpg" else ())
    cost(f"write_image, {name}", write, peer, "OpenCV")
    cost(f"read_image, {name}", read, partial(cv2.imread, path), "OpenCV")


@pytest.mark.parametrize("line", COMMANDS)
def test_command(cost, photo, start, line):
    def command():
        words = [photo.fresh(word) if word[0] == "." else word for word in line.split()]
        run(*LDISR, *words, photo.path)

    cost(f"ldisr {line}, {photo.size}", command, start, "Python's start")


@pytest.mark.parametrize("word", ["--help", "info"])
def test_start(cost, start, word):
    cost(f"ldisr {word}", lambda: run(*LDISR, word), start, "Python's start")


def test_models(cost, tmp_path):
    path, model = tmp_path / "model.npz", ldisr.Model.default()
    model.save(path)
    cost("Model.load", lambda: ldisr.Model.load(path), path.read_bytes, "reading the file")
    write = partial((tmp_path / "copy").write_bytes, path.read_bytes())
    cost("Model.save", lambda: model.save(path), write, "writing the file")
    with closing(table.Host()) as host:
        load = partial(host.new, "model_load", bytes(path))
        cost("C model_load", load, path.read_bytes, "reading the file")


@pytest.mark.parametrize("count", [10, 40])
def test_training(cost, data, count):
    paths = sorted((data / "train/faces/london").rglob("*.jpg"))[:count]
    images = [ldisr.read_image(path) for path in paths]
    pairs = [(image, ldisr.find_faces(image)[0].landmarks) for image in images]
    finding = milliseconds(lambda: list(map(ldisr.find_faces, images)))
    people = [pairs[start : start + 2] for start in range(0, count, 2)]
    angles = np.random.default_rng(0).uniform(-60, 60, (count, 2))
    for name, call in {
        "train_shape_model": lambda: ldisr.training.train_shape_model(pairs, samples=50 * count),
        "train_appearance_model": lambda: ldisr.training.train_appearance_model(people),
        "space_from_photos": lambda: ldisr.space_from_photos(images[:1] * count, angles),
    }.items():
        cost(f"{name}, {count} photos", call, finding, "find_faces")


@pytest.mark.parametrize("call", [ldisr.derive_basis_lights, ldisr.space_from_mesh])
def test_mesh(cost, data, start, call):
    head = np.load(data / "train/head/ict-head.npz")
    mesh = head["vertices"], head["triangles"], head["landmarks"]
    cost(call.__name__, lambda: call(*mesh), start, "Python's start")
