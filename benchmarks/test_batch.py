"""File jobs: their cost beside the codecs alone, their scaling, and their memory."""

import os
import shutil
import time

import cv2
import pytest

import ldisr
from benchmarks.costs import LDISR, peak_megabytes

LIGHT = ldisr.Light.from_direction(45, 20)
ROUNDS = 3


def linked(folder, photos, count):
    """`count` files that cost no space, taken from `photos` in turn."""
    folder.mkdir()
    for number in range(count):
        photo = photos[number % len(photos)]
        (folder / f"{number:06}{photo.suffix}").symlink_to(photo)
    return folder


def best_seconds(*calls):
    """Each call gets the number of the round, so as to write to a fresh folder."""
    times = [[] for _ in calls]
    for number in range(ROUNDS):
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call(number)
            taken.append(time.perf_counter() - start)
    return map(min, times)


def relight_all(photos, output, workers, **options):
    report = ldisr.relight_files(photos, output, LIGHT, workers=workers, **options)
    assert report.done and not report.skipped and not report.failures


@pytest.fixture
def portraits(data):
    return sorted((data / "eval/photos").resolve().glob("portrait-?.jpg"))


@pytest.fixture
def tell(capsys, record_property):
    def tell(name, value, target):
        record_property(name, value)
        with capsys.disabled():
            print(f"\n{name}: {value:.2f} (target: {target})")

    return tell


@pytest.mark.parametrize(("side", "count"), [(512, 360), (1350, 90), (4000, 18)])
def test_a_folder_against_its_codecs(tmp_path, portraits, tell, side, count):
    originals = [tmp_path / portrait.name for portrait in portraits]
    for portrait, original in zip(portraits, originals, strict=True):
        image = cv2.imread(str(portrait))
        scale = side / max(image.shape)
        cv2.imwrite(str(original), cv2.resize(image, None, fx=scale, fy=scale))
        faces = ldisr.find_faces(ldisr.read_image(original))
        ldisr.write_landmarks(original.with_suffix(".npy"), faces)
    photos = linked(tmp_path / "in", originals, count)
    marks = linked(tmp_path / "marks", [path.with_suffix(".npy") for path in originals], count)

    def codecs_alone(number):
        (tmp_path / f"copy{number}").mkdir()
        for path in photos.iterdir():
            cv2.imwrite(str(tmp_path / f"copy{number}" / path.name), cv2.imread(str(path)))

    whole, fast, given, peer = best_seconds(
        lambda number: relight_all(photos, tmp_path / f"whole{number}", 1),
        lambda number: relight_all(photos, tmp_path / f"fast{number}", 1, fast=True),
        lambda n: relight_all(photos, tmp_path / f"given{n}", 1, fast=True, landmarks=marks),
        codecs_alone,
    )
    tell(f"{side} px JPEGs, time over decoding and encoding alone", whole / peer, "none")
    tell(f"{side} px JPEGs, the same with fast=True", fast / peer, "at most 1.5")
    tell(f"{side} px JPEGs, with given landmarks too", given / peer, "at most 1.3")


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_two_workers_against_one(tmp_path, portraits, tell):
    photos = linked(tmp_path / "in", portraits, 360)
    one, two = best_seconds(
        lambda number: relight_all(photos, tmp_path / f"one{number}", 1),
        lambda number: relight_all(photos, tmp_path / f"two{number}", 2),
    )
    tell("two workers' speed over one's", one / two, "at least 1.8")


def test_memory_is_flat(tmp_path, astronaut, tell):
    photo, marks = tmp_path / "photo.jpg", tmp_path / "photo.npy"
    points = ldisr.find_faces(astronaut)[0].landmarks
    ldisr.write_image(photo, astronaut[:256:4, 100:356:4])
    ldisr.write_landmarks(marks, (points - (100, 0)) / 4)
    peaks = []
    for count in (10_000, 100_000):
        photos = linked(tmp_path / f"in{count}", [photo], count)
        command = [*LDISR, "relight", photos, "-a", "45", "--quiet"]
        command += ["--landmarks", marks, "-o", tmp_path / f"out{count}"]
        peaks.append(peak_megabytes(*command))
        shutil.rmtree(photos), shutil.rmtree(tmp_path / f"out{count}")
    tell("peak memory at 100,000 files over that at 10,000", peaks[1] / peaks[0], "at most 1.1")
