"""Galleries of every size, in Python, C and the commands; and the paper's classifiers."""

import ctypes
import itertools
import math
import pickle
import sys
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import ldisr
from benchmarks.costs import LDISR, milliseconds, run
from ldisr.frames import checked_frame
from ldisr.recognition import chips, storage
from ldisr.recognition.gallery import embedding_of
from measurements.recognition import sface
from tests.embedding import table
from tests.recognition.synthetic import POINTS, face, gallery_of

PEOPLE = 1000
#: People, and photos of each.
CROWDS = [(10, 1), (1000, 1), (10_000, 1), (1250, 8)]


@pytest.fixture(scope="module")
def gallery():
    return gallery_of(range(PEOPLE), ldisr.Gallery())


def gradients(image):
    """Normalised log gradients at half size: the cheapest features that cope with hard light."""
    grey = cv2.resize(image[16:128, 32:128], (48, 56), interpolation=cv2.INTER_AREA)
    logs = np.log1p(grey, dtype=np.float32)
    x, y = cv2.Sobel(logs, -1, 1, 0, ksize=1), cv2.Sobel(logs, -1, 0, 1, ksize=1)
    return (np.array([x, y]) / (cv2.magnitude(x, y) + 0.01)).ravel()


def test_identify(race, gallery):
    """Against correlation with nine virtual images of each person, in NumPy."""
    lights = [ldisr.Light.from_direction(*angles) for angles in ldisr.PAPER_LIGHTS]
    stacks = (
        ldisr.virtual_images(face(person), lights, POINTS, fast=True) for person in range(PEOPLE)
    )
    templates = np.array([gradients(image) for stack in stacks for image in stack])

    def peer(image):
        return f"p{(templates @ gradients(image)).argmax() // len(lights)}"

    probes = [face(person, 1) for person in range(0, PEOPLE, 50)]
    assert [gallery.identify(probe, POINTS).name for probe in probes] == list(map(peer, probes))
    fresh = itertools.cycle(probes)
    race(
        "identify among 1,000 people",
        lambda: gallery.identify(next(fresh), POINTS),
        lambda: peer(next(fresh)),
    )


@pytest.fixture(scope="module", params=CROWDS, ids=str)
def crowd(request, gallery, portrait, tmp_path_factory):
    """Past 1,000 photos, they come again."""
    (count, each), folder = request.param, tmp_path_factory.mktemp("crowd")
    gallery.save(path := folder / "people")
    photos = itertools.cycle(own[0] for own in storage.read_gallery(path).people.values())
    people = {f"p{person}": tuple(itertools.islice(photos, each)) for person in range(count)}
    storage.write_gallery(path, storage.Contents(people))
    ldisr.write_image(folder / "photo.jpg", portrait[0])
    name = f"{count:,} people" + f" of {each} photos" * (each > 1)
    return SimpleNamespace(name=name, path=path, photo=folder / "photo.jpg", copy=folder / "copy")


def test_queries(cost, crowd):
    gallery, numbers = ldisr.Gallery.load(crowd.path), itertools.count()
    probes = [face(person, 1) for person in range(10)]
    with closing(table.Host()) as host:
        own, match = host.new("gallery_new", host.model, bytes(crowd.path)), table.Match()

        def in_c():
            for probe in probes:
                host.gallery_identify(own, table.image_of(probe), POINTS, math.nan, match, None)

        def in_python():
            return [gallery.identify(probe, POINTS) for probe in probes]

        def changing():
            gallery.enroll(name := f"new {next(numbers)}", probes[0], POINTS)
            gallery.identify(probes[1], POINTS)
            gallery.remove(name)

        def changing_in_c():
            host.gallery_enroll(own, b"new", table.image_of(probes[0]), POINTS)
            host.gallery_identify(own, table.image_of(probes[1]), POINTS, math.nan, match, None)
            host.gallery_remove(own, b"new")

        cost(f"identify among {crowd.name}", in_python, in_c, "C", len(probes))
        assert match.name.decode() == in_python()[-1].name is not None
        cost(f"enroll, identify and remove among {crowd.name}", changing, changing_in_c, "C")


def test_files(cost, crowd):
    gallery, content = ldisr.Gallery.load(crowd.path), crowd.path.read_bytes()
    reading = milliseconds(crowd.path.read_bytes)
    writing = milliseconds(lambda: crowd.copy.write_bytes(content))
    cost(f"load {crowd.name}", lambda: ldisr.Gallery.load(crowd.path), reading, "reading")
    with closing(table.Host()) as host:

        def load_in_c():
            host.gallery_new(host.model, bytes(crowd.path), ctypes.byref(own := ctypes.c_void_p()))
            host.table.gallery_free(own)

        cost(f"C, load {crowd.name}", load_in_c, reading, "reading")
    cost(f"save {crowd.name} again", lambda: gallery.save(crowd.copy), writing, "writing")
    pickled = pickle.dumps(gallery)
    cost(f"pickle {crowd.name}", lambda: pickle.dumps(gallery), reading, "reading")
    cost(f"unpickle {crowd.name}", lambda: pickle.loads(pickled), reading, "reading")


@pytest.mark.parametrize("line", ["identify @", "enroll @ --name Eileen", "enroll --list"])
def test_command(cost, crowd, line):
    crowd.copy.write_bytes(crowd.path.read_bytes())
    words = [crowd.photo if word == "@" else word for word in line.split()]
    floor = f"import click, numpy; open({str(crowd.path)!r}, 'rb').read()"
    cost(
        f"`ldisr {line.replace('@', 'photo.jpg')}` among {crowd.name}, from start to exit",
        lambda: run(*LDISR, *words, "-g", crowd.copy),
        lambda: run(sys.executable, "-c", floor),
        "importing NumPy and Click, and reading",
    )


def test_an_embedding_among_ten_thousand(cost, data, tmp_path):
    """They are 50, two hundred times over."""
    gallery_of(range(50), ldisr.Gallery(sface(data))).save(path := tmp_path / "people")
    people, embedding = storage.read_gallery(path)
    people = {f"{name} {copy}": own for copy in range(200) for name, own in people.items()}
    storage.write_gallery(path, storage.Contents(people, embedding))
    gallery, probes = ldisr.Gallery.load(path), [face(person, 1) for person in range(50)]
    assert gallery.identify(probes[7], POINTS).name.startswith("p7 ")
    fresh, chip = itertools.cycle(probes), chips.cut_chip(checked_frame(probes[0]), POINTS)
    sface_alone = milliseconds(lambda: embedding_of(gallery)(chip))
    for job, call in {
        "identify among": lambda: gallery.identify(next(fresh), POINTS),
        "enroll among": lambda: gallery.enroll("p0 0", next(fresh), POINTS),
    }.items():
        cost(f"{job} 10,000 people with SFace", call, sface_alone, "SFace")
    cost(
        "load 10,000 people with SFace",
        lambda: ldisr.Gallery.load(path),
        path.read_bytes,
        "reading",
    )


@pytest.mark.parametrize("side", [256, 4096])
def test_a_photo(cost, astronaut, side):
    image, gallery = cv2.resize(astronaut, (side, side)), gallery_of(range(10), ldisr.Gallery())
    finding = milliseconds(lambda: ldisr.find_faces(image))
    for name, call in {
        "Gallery.enroll": lambda: gallery.enroll("Eileen", image),
        "Gallery.identify_all": lambda: gallery.identify_all(image),
        "encode_face": lambda: ldisr.encode_face(image),
    }.items():
        cost(f"{name}, {side}² photo", call, finding, "find_faces")
    curve = ldisr.gamma_correct(np.arange(256, dtype=np.uint8)[None])
    job = f"gamma_correct, {side}²"
    cost(job, lambda: ldisr.gamma_correct(image), lambda: cv2.LUT(image, curve), "cv2.LUT")
    vector, canvas = ldisr.encode_face(image).vector, np.full((128, 128), 99, np.uint8)
    cost(
        f"draw_face, {side}²",
        lambda: ldisr.draw_face(vector, size=side),
        lambda: cv2.warpAffine(canvas, np.eye(2, 3) * side / 128, (side, side)),
        "cv2.warpAffine",
    )


def test_virtual_images(cost):
    gallery, lights = gallery_of([0], ldisr.Gallery()), [ldisr.Light.from_direction(30)] * 9
    cost(
        "Gallery.virtual_images, nine",
        lambda: gallery.virtual_images("p0", lights),
        lambda: ldisr.virtual_images(face(0), lights, POINTS, fast=True),
        "virtual_images",
    )


@pytest.mark.parametrize("count", [30, 660])
@pytest.mark.parametrize("kind", ["Correlation", "PCA", "LDA"])
def test_classifier(cost, kind, count):
    """The paper's experiment has 660 images."""
    images = np.array([face(number % 10, number)[32:128, 32:128] for number in range(count)])
    labels, rows = np.arange(count) % 10, images.reshape(count, -1).astype(np.float32)
    classifier, others = getattr(ldisr, f"{kind}Classifier")(), rows.copy()
    product, job = milliseconds(lambda: rows @ others.T), f"{kind}Classifier, {count} images of 96²"
    cost(f"{job}, fit", lambda: classifier.fit(images, labels), product, "their products")
    cost(f"{job}, predict", lambda: classifier.predict(images), product, "their products")
    assert np.array_equal(classifier.predict(images), labels)
