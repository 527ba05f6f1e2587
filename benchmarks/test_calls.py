"""What every call and command on photos costs, on a small and a large input.

These have no peer. The table shows where time goes, and what grows faster than its input. It counts
the processor's time, that of child processes included.
"""

import itertools
import resource
import shutil
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

import ldisr
from ldisr import Light
from tests.embedding import table

LAMP = Light.from_direction(45, 20)
PAPER_LAMPS = [Light.from_direction(*angles, ambient=0) for angles in ldisr.PAPER_LIGHTS]
#: The photo's longer side, and how many of them make a stack or a folder.
SIZES = {"small": (300, 40), "large": (5000, 3)}

#: Each takes a `photo`. Those without its `points` find the face first.
CALLS = {
    "read_image": lambda p: ldisr.read_image(p.path),
    "read_gamma": lambda p: ldisr.read_gamma(p.path),
    "write_image": lambda p: ldisr.write_image(p.fresh(".jpg"), p.image),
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


def spent():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def milliseconds(call):
    """The least of up to 20 calls. The first also loads what the call needs."""
    times = []
    while len(times) < 2 or (len(times) < 20 and sum(times[1:]) < 0.15):
        start = spent()
        call()
        times.append(spent() - start)
    return 1e3 * min(times)


def ldisr_command(*words):
    subprocess.run([sys.executable, "-m", "ldisr.cli", *words], check=True, capture_output=True)


@pytest.fixture(scope="module")
def photos(data, tmp_path_factory):
    source = ldisr.read_image(sorted((data / "eval/amateur").glob("*.jpg"))[7])
    with closing(table.Host()) as host:
        yield [prepared(source, *size, host, tmp_path_factory.mktemp(name))
               for name, size in SIZES.items()]  # fmt: skip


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
def tell(pytestconfig):
    rows = []
    yield lambda name, *times: rows.append([name, *(f"{time:.3g}" for time in times)])
    with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print("\n\n| Call | Small, ms | Large, ms |\n|---|---|---|")
        print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


@pytest.mark.parametrize("name", CALLS)
def test_call(tell, photos, name):
    tell(name, *(milliseconds(lambda photo=photo: CALLS[name](photo)) for photo in photos))


@pytest.mark.parametrize("name", MANY)
def test_many(tell, photos, name):
    times = (milliseconds(lambda p=p: MANY[name](p)) / len(p.stack) for p in photos)
    tell(f"{name}, each", *times)


@pytest.mark.parametrize("line", COMMANDS)
def test_command(tell, photos, line):
    def run(photo):
        words = [photo.fresh(word) if word[0] == "." else word for word in line.split()]
        ldisr_command(*words, photo.path)

    tell(f"ldisr {line}", *(milliseconds(lambda photo=photo: run(photo)) for photo in photos))


def test_start_up(tell):
    numpy = milliseconds(lambda: subprocess.run([sys.executable, "-c", "import numpy"], check=True))
    tell("Python's start with NumPy", numpy)
    for word in "--help", "info":
        tell(f"ldisr {word}", milliseconds(lambda word=word: ldisr_command(word)))
