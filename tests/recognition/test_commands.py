"""`ldisr enroll` and `ldisr identify`, as a user runs them."""

import csv
import io
import json
import signal
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from click.testing import CliRunner

import ldisr
from ldisr.cli import main
from ldisr.cli.enrolment import CutCrops
from ldisr.files import write_landmarks
from ldisr.video import enrolment
from measurements.tracking import dissolved
from tests.batch.folders import COMMAND, faceless, portrait
from tests.recognition.synthetic import POINTS, face

PHOTOS = {"people/Ada/1": (0, 0), "people/Ada/old/2": (0, 1), "people/=Bo": (1, 0)}
PHOTOS |= {"new/a": (0, 2), "new/b": (1, 2), "new/c": (2, 2)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENCV_LOG_LEVEL", "SILENT")
    write_landmarks("face.pts", POINTS)
    for name, photo in PHOTOS.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        ldisr.write_image(f"{name}.png", face(*photo))


def run(line, status=0):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def records(line):
    return [json.loads(record) for record in run(f"{line} --json").stdout.splitlines()]


@pytest.mark.parametrize("inputs", ["people -j 2", "people/Ada people/=Bo.png -j 1"])
def test_a_folder_of_people_is_enrolled_listed_and_removed(inputs):
    assert run(f"enroll -g g {inputs} --landmarks face.pts").stdout == (
        "=Bo: 1 photo\nAda: 2 photos\n"
    )
    run("enroll -g g --remove Ada --remove Cy", 1)
    run("enroll -g g --remove =Bo")
    assert records("enroll -g g --list") == [{"name": "Ada", "photos": 2}]


def test_identify_in_each_style():
    run("enroll -g g people --landmarks face.pts -j 1")
    line = "identify -g g new --landmarks face.pts -j 1"
    found = records(f"{line} -j 2 --top 1")
    assert [record["name"] for record in found] == ["Ada", "=Bo", None]
    expected = ldisr.Gallery.load("g").identify(face(0, 2), POINTS)
    assert found[0]["ranking"] == [["Ada", pytest.approx(expected.score, abs=0.01)]]
    lines = run(line).stdout.splitlines()
    assert lines[0].startswith("new/a.png: Ada (score")
    assert lines[2].startswith("new/c.png: unknown (nearest")
    rows = list(csv.DictReader(io.StringIO(run(f"{line} --csv").stdout)))
    assert [row["name"] for row in rows] == ["Ada", "'=Bo", ""]
    assert all(record["name"] for record in records(f"{line} --threshold 0"))


def test_a_bad_photo_fails_alone_and_a_name_goes_to_one_face_of_a_group(astronaut):
    ldisr.write_image("one.png", portrait(astronaut))
    ldisr.write_image("two.png", np.hstack([portrait(astronaut, 1), portrait(astronaut, 20)]))
    faceless("wall.png")
    assert "wall.png: no face" in run("enroll -g g -n Eileen one.png wall.png -j 1", 1).stderr
    assert len(records("identify -g g two.png")) == 1
    worse, better = sorted(records("identify -g g two.png --all-faces"), key=lambda r: r["score"])
    assert (worse["name"], better["name"]) == (None, "Eileen")


def test_a_clip_is_enrolled(astronaut):
    with av.open("Eileen.mp4", "w") as clip:
        stream = clip.add_stream("mpeg4", 10, width=256, height=256, bit_rate=10**6)
        for step in range(30):
            pixels = np.ascontiguousarray(astronaut[:256, 80 + step : 336 + step])
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        clip.mux(stream.encode())
    assert records("enroll -g g Eileen.mp4") == [{"name": "Eileen", "photos": 8}]
    assert ldisr.Gallery.load("g").identify(astronaut).name == "Eileen"


@pytest.mark.parametrize(
    "stems",
    [
        ("1", "2"),
        ("IMG_0412", "PXL_20240101_101500"),
        ("ada-1", "Ada (2)"),
        ("WhatsApp Image 2024-01-01 at 10.15.00", "front"),
        ("2023/a", "2024-05/b"),
        ("beach", "party"),
    ],
)
def test_one_persons_folder_is_not_taken_for_many_people(stems):
    for photo, stem in enumerate(stems):
        Path(f"Ada/{stem}").parent.mkdir(parents=True, exist_ok=True)
        ldisr.write_image(f"Ada/{stem}.png", face(0, photo))
    line = "enroll -g g Ada --landmarks face.pts -j 1"
    assert "--name" in run(line, 1).stderr
    assert not Path("g").exists()
    assert run(f"{line} --name Ada").stdout == "Ada: 2 photos\n"


def test_names_can_be_taken_from_folders_or_files_as_they_are():
    line = "enroll -g g people/Ada/1.png --landmarks face.pts --names-from"
    assert [records(f"{line} {way}")[0]["name"] for way in ("folder", "file")] == ["Ada", "1"]


def write_clip(path, frames):
    with av.open(path, "w") as clip:
        stream = clip.add_stream("h264", 25, {"crf": "16"})
        stream.height, stream.width = frames[0].shape[:2]
        for pixels in frames:
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        clip.mux(stream.encode())


@pytest.fixture
def two_people(data):
    paths = sorted((data / "train" / "faces" / "congress").iterdir())[-2:]
    return [ldisr.read_image(path)[:272, :224] for path in paths]


def names_of(photos, gallery="g"):
    return [ldisr.Gallery.load(gallery).identify(photo).name for photo in photos]


@pytest.mark.parametrize("file", ["both.png", "both.mp4"])
def test_two_people_side_by_side_need_a_choice(two_people, file):
    ldisr.write_image("both.png", np.hstack(two_people))
    write_clip("both.mp4", [np.hstack(two_people)] * 12)
    assert "--face" in run(f"enroll -g g -n A {file}", 1).stderr
    assert "no face 2" in run(f"enroll -g g -n A {file} --face 2", 1).stderr
    assert not Path("g").exists()
    run(f"enroll -g g -n A {file} --face 0")
    run(f"enroll -g g -n B {file} --face 1")
    assert set(names_of(two_people)) == {"A", "B"}


@pytest.mark.parametrize("length", [1, 12, 75])
def test_a_clip_with_a_dissolve_enrols_one_person(two_people, length):
    first, second = ([photo] * 200 for photo in two_people)
    write_clip("A.mp4", dissolved(first, second, 60, length)[: 90 + length])
    assert "--face takes another" in run("enroll -g g A.mp4").stderr
    assert names_of(two_people) == ["A", None]
    gallery = ldisr.Gallery()
    ldisr.enroll_video(gallery, "A", "A.mp4", face=1)
    gallery.save("h")
    assert names_of(two_people, "h") == [None, "A"]


def test_a_long_clip_keeps_the_crops_of_those_seen_longest(two_people, data, monkeypatch):
    third = ldisr.read_image(min((data / "train" / "faces" / "congress").iterdir()))[:272, :224]
    write_clip("A.mp4", [two_people[0]] * 8 + [two_people[1]] * 30 + [third] * 8)
    monkeypatch.setattr(enrolment, "_REMEMBERED", 1)
    people = enrolment._people_in("A.mp4", ldisr.Model.default(), None, None, 1)
    assert [bool(person.latest) for person in people] == [True, False, True]
    gallery = ldisr.Gallery()
    ldisr.enroll_video(gallery, "A", "A.mp4", face=1)
    assert [gallery.identify(photo).name for photo in two_people] == ["A", None]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_enrolment_keeps_its_work(monkeypatch, stop):
    run_one = CutCrops.run

    def stopping(task, item):
        if item.name == "c.png":
            signal.raise_signal(stop)
        return run_one(task, item)

    monkeypatch.setattr(CutCrops, "run", stopping)
    run("enroll -g g new --landmarks face.pts -j 1", 128 + stop)
    assert ldisr.Gallery.load("g").names in (["a"], ["a", "b"])
    assert Path("g").stat().st_mode & 0o777 == 0o600


def test_a_file_that_is_no_gallery_is_left_alone():
    before = Path("new/a.png").read_bytes()
    for command in ("enroll", "identify"):
        result = run(f"{command} -g new/a.png new/b.png --landmarks face.pts", 1)
        assert "not an ldisr gallery" in result.stderr
    assert Path("new/a.png").read_bytes() == before


def test_a_report_cannot_replace_the_gallery():
    run("enroll -g g people --landmarks face.pts -j 1")
    for command in ("enroll", "identify"):
        run(f"{command} -g g new --landmarks face.pts --report g", 1)
    assert len(ldisr.Gallery.load("g")) == 2


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("enroll new", 2),
        ("enroll -g g", 2),
        ("enroll -g g new --list", 2),
        ("enroll -g g --list -n Ada", 2),
        ("enroll -g g new -n ''", 2),
        ("identify -g g", 2),
        ("identify -g g new --csv --json", 2),
        ("identify -g g new --threshold nan", 2),
        ("identify -g g new", 1),
        ("enroll -g g --list", 1),
        ("enroll -g g missing.png", 1),
        ("enroll -g missing/g new", 1),
    ],
)
def test_wrong_usage_and_missing_files(line, status):
    run(line, status)
    assert not Path("g").exists()


def test_commands_that_enrol_at_once_lose_nobody():
    line = [*COMMAND, "enroll", "-g", "g", "--landmarks", "face.pts"]
    processes = [subprocess.Popen([*line, f"new/{name}.png"]) for name in "abc"]
    assert [process.wait() for process in processes] == [0] * 3
    assert sorted(ldisr.Gallery.load("g")) == ["a", "b", "c"]
