"""The gallery's file: old ones open, damaged ones do not, and writers lose nobody."""

import os
import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ldisr
from ldisr import Gallery
from ldisr.files.archive import read_archive, write_archive
from ldisr.recognition import storage
from tests.recognition.synthetic import FIXTURE, POINTS, face, gallery_of

ROOT = Path(__file__).parents[2]
FORMAT_1 = ROOT / "tests" / "fixtures" / "gallery-1.npz"
FORMAT_2 = FORMAT_1.with_name("gallery-2.npz")


@pytest.fixture
def path(tmp_path):
    gallery_of(range(3), Gallery()).save(tmp_path / "people")
    return tmp_path / "people"


@pytest.mark.parametrize("fixture", [FORMAT_1, FORMAT_2])
def test_each_format_opens_whole_and_is_what_enrolling_gives_today(fixture):
    gallery = Gallery.load(fixture)
    assert gallery.names == list(FIXTURE)
    for name, photos in FIXTURE.items():
        fresh = Gallery()
        for photo in photos:
            fresh.enroll(name, face(*photo), POINTS)
        # OpenCV's releases draw the faces a level apart, which moves a few stored values a step.
        np.testing.assert_allclose(gallery.crops(name), fresh.crops(name), atol=0.05)
        assert abs(gallery.crops(name) - fresh.crops(name)).mean() < 0.005
        assert gallery.identify(face(photos[0][0], 9), POINTS).name == name


@pytest.mark.parametrize("change", [{"encoder": np.zeros(4, np.uint8)}, {"summaries": np.ones(3)}])
def test_summaries_of_another_encoder_are_made_again(path, change):
    expected, arrays = Gallery.load(path), read_archive(path, "gallery", 2, 10**6)[1]
    write_archive(path, "gallery", 2, arrays | {"summaries": arrays["summaries"][::-1]} | change)
    assert Gallery.load(path).identify(face(7), POINTS) == expected.identify(face(7), POINTS)


def test_a_file_outlives_its_model(path):
    default = ldisr.Model.default()
    model = replace(default, space=replace(default.space, albedo=default.space.albedo**0))
    found = Gallery.load(path, model=model).identify(face(2, 1), POINTS)
    assert found.name == "p2"
    assert found == gallery_of(range(3), Gallery(model=model)).identify(face(2, 1), POINTS)


def test_saving_is_repeatable_and_leaves_one_file(path):
    before = path.read_bytes()
    Gallery.load(path).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
    Gallery().save(path)
    assert len(Gallery.load(path)) == 0


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        Gallery.load(tmp_path / "nowhere")
    with pytest.raises(ldisr.MissingFileError, match="nowhere"):
        Gallery().save(tmp_path / "nowhere" / "people")
    for call in (Gallery.load, Gallery().save):
        with pytest.raises(ldisr.FileError):
            call(tmp_path)
    assert not Gallery.load(tmp_path / "nowhere", missing_ok=True)
    assert not list(tmp_path.iterdir())


def test_a_failed_save_keeps_the_old_file_and_can_be_repeated(path, monkeypatch):
    before, gallery = path.read_bytes(), gallery_of([5], Gallery.load(path))

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(ldisr.FileError, match="No space"):
        patch.setattr("os.fsync", full_disk)
        gallery.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
    gallery.save(path)
    assert "p5" in Gallery.load(path)


def test_two_editors_keep_each_others_changes(path):
    link = path.with_name("link")
    link.symlink_to(path)
    first, second = Gallery.load(path), Gallery.load(link)
    gallery_of([3], first).remove("p0")
    gallery_of([4], second).remove("p1")
    first.enroll("p2", face(2, 1), POINTS)
    second.enroll("p2", face(2, 2), POINTS)
    first.save(path)
    second.save(path)
    first.save(link)
    for gallery in (first, second, Gallery.load(path)):
        assert sorted(gallery) == ["p2", "p3", "p4"]
        assert len(gallery.crops("p2")) == 3
        assert [gallery.identify(face(n), POINTS).name for n in (0, 3, 4)] == [None, "p3", "p4"]


def test_a_save_reads_the_file_again_only_if_it_has_changed(path, monkeypatch):
    """The change keeps the file's size and times."""
    gallery, other, before, reads = Gallery.load(path), Gallery.load(path), path.stat(), []
    read = storage.read_gallery
    monkeypatch.setattr(storage, "read_gallery", lambda path: reads.append(path) or read(path))
    gallery_of([3], other).remove("p0")
    other.save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not reads and path.stat().st_size == before.st_size
    gallery.save(path)
    gallery.save(path)
    assert len(reads) == 1 and gallery.names == ["p1", "p2", "p3"]


def test_a_pickle_holds_no_removed_face_and_still_saves_the_removal(path):
    gallery = Gallery.load(path)
    gallery.remove("p1")
    packed = pickle.dumps(gallery)
    assert storage.read_gallery(path).people["p0"][0].crop in packed
    assert storage.read_gallery(path).people["p1"][0].crop not in packed
    gallery_of([3], Gallery.load(path)).save(path)
    pickle.loads(packed).save(path)
    assert Gallery.load(path).names == ["p0", "p2", "p3"]


ENROL = """
import sys, ldisr
from tests.recognition.synthetic import gallery_of
print(flush=True), input()
for person in range(int(sys.argv[2]), 40, 4):
    gallery_of([person], ldisr.Gallery.load(sys.argv[1], missing_ok=True)).save(sys.argv[1])
"""


def test_processes_that_enrol_at_once_lose_nobody(tmp_path):
    options = {"cwd": ROOT, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    processes = [
        subprocess.Popen([sys.executable, "-c", ENROL, tmp_path / "people", first], **options)
        for first in "0123"
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    for process in processes:
        process.communicate()
        assert process.returncode == 0
    assert set(Gallery.load(tmp_path / "people")) == {f"p{person}" for person in range(40)}


def test_a_writer_that_never_finishes_is_reported(path, monkeypatch):
    monkeypatch.setattr(storage, "LOCK_SECONDS", 0.05)
    with storage.locked(path), pytest.raises(ldisr.FileError, match="still locked"):
        Gallery().save(path)
    assert len(Gallery.load(path)) == 3


def text(value):
    return np.frombuffer(value, np.uint8)


INCONSISTENT = [
    {"names": text(b"a\nb\n")},
    {"names": text(b"a\nb\nc\nd\n")},
    {"names": text(b"a\nb\nc")},
    {"names": text(b"a\nb\na\n")},
    {"names": text(b"a\n\nc\n")},
    {"names": text(b"a\n\xff\nc\n")},
    {"names": text(b"a\n\x1b[2J\nc\n")},
    {"names": text(b"a" * 10_000_000)},
    {"names": np.array(["a", "b", "c"])},
    {"counts": np.array([1, 1, 2], np.uint8)},
    {"counts": np.array([0, 1, 2], np.uint8)},
    {"counts": np.array([3, 1, -1])},
    {"counts": np.array(3, np.uint8)},
    {"counts": np.array([1, 1, 9], np.uint8), "crops": np.ones((11, 112, 96), np.uint8)},
    {"crops": np.ones((3, 96, 112), np.uint8)},
    {"crops": np.ones((3, 112, 96), np.float32)},
    {"crops": None},
]


@pytest.mark.parametrize("change", INCONSISTENT)
def test_inconsistent_files_are_refused(path, change):
    arrays = read_archive(path, "gallery", 2, 10**6)[1] | change
    write_archive(path, "gallery", 2, {k: v for k, v in arrays.items() if v is not None})
    with pytest.raises(ldisr.FormatError, match="people: inconsistent gallery"):
        Gallery.load(path)


@pytest.mark.parametrize(
    ("kind", "version", "message"), [("model", 1, "holds a 'model'"), ("gallery", 3, "format 3")]
)
def test_other_kinds_and_later_formats_are_named(path, kind, version, message):
    write_archive(path, kind, version, {})
    with pytest.raises(ldisr.FormatError, match=message):
        Gallery.load(path)


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 20_000), ("MAX_PHOTOS", 2)])
def test_files_past_a_limit_are_refused(path, monkeypatch, limit, value):
    monkeypatch.setattr(storage, limit, value)
    with pytest.raises(ldisr.FormatError, match=f"at most {value:,}"):
        Gallery.load(path)


def test_a_file_damaged_since_loading_is_not_written_over(path):
    gallery = Gallery.load(path)
    path.write_bytes(b"something else")
    with pytest.raises(ldisr.FormatError):
        gallery.save(path)
    assert path.read_bytes() == b"something else"


def mutated(data, random):
    """Mostly near the ends, where the headers are."""
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        data[random.integers(-min(400, len(data)), min(600, len(data)))] = random.integers(256)
    return bytes(data[: random.integers(len(data))] if random.random() < 0.1 else data)


def test_a_fuzzed_file_is_refused_or_unchanged(path):
    random, original, people = (
        np.random.default_rng(0),
        path.read_bytes(),
        storage.read_gallery(path),
    )
    refused = 0
    for _ in range(600):
        path.write_bytes(mutated(original, random))
        try:
            assert storage.read_gallery(path) == people
        except ldisr.FileError:
            refused += 1
    assert refused > 300


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_fuzzed_members_with_right_checksums_are_refused_or_usable(path):
    random, refused, probe = np.random.default_rng(1), 0, face(0)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(400):
        chosen = random.choice(list(members))
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in members.items():
                archive.writestr(name, mutated(data, random) if name == chosen else data)
        try:
            assert len(Gallery.load(path).identify(probe, POINTS).ranking) == 3
        except ldisr.FormatError:
            refused += 1
    assert 200 < refused < 400
