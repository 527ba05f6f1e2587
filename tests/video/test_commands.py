"""The commands on video, as a user runs them."""

import csv
import io
import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ldisr
from ldisr.cli import main
from tests.batch.folders import COMMAND
from tests.video.clips import (
    RATE,
    cut,
    difference,
    frames_of,
    images_of,
    lean,
    noise,
    portraits,
    sound_of,
    walls,
    write_clip,
)


@pytest.fixture(autouse=True)
def clip(tmp_path, monkeypatch, astronaut):
    monkeypatch.chdir(tmp_path)
    return write_clip(Path("a.mp4"), portraits(astronaut, 14), sound="aac")


@pytest.fixture
def portrait(astronaut):
    return portraits(astronaut, 1)[0]


def run(line, status=0):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_enhance_takes_a_folder_of_photos_and_videos(portrait):
    Path("in").mkdir()
    write_clip(Path("in/dark.mp4"), [portrait // 3] * 6)
    ldisr.write_image("in/dark.png", portrait // 3)
    run("enhance in -o out -j 1")
    assert ldisr.enhance_video("in/dark.mp4", "same.mp4") == 6
    photo, frame = ldisr.read_image("out/dark.png"), images_of("out/dark.mp4")[-1]
    assert difference(frame, photo) < 0.25 * difference(portrait // 3, photo)
    assert difference(frame, images_of("same.mp4")[-1]) < 1


def test_relight_and_normalize(clip, portrait):
    run("relight a.mp4 -o right.mp4 -a 60")
    right = lean(images_of("right.mp4")[7])
    assert right > 1.2 * lean(portrait)
    assert sound_of("right.mp4") == sound_of(clip)
    run("normalize right.mp4 -o even.mkv")
    assert lean(images_of("even.mkv")[7]) < 0.9 * right


def test_like_a_photo_or_a_clip(portrait):
    lit = ldisr.relight(portrait, ldisr.Light.from_direction(60, 0))
    ldisr.write_image("lit.png", lit)
    write_clip("lit.mp4", walls(2) + [lit] * 20)
    for name in ("lit.png", "lit.mp4"):
        run(f"relight a.mp4 -o b.mp4 --like {name}")
        assert lean(images_of("b.mp4")[7]) > 1.15 * lean(portrait)
    write_clip("wall.mp4", walls(2))
    assert "wall.mp4: no face" in run("relight a.mp4 -o b.mp4 --like wall.mp4", 1).stderr


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_folder_of_photos_and_videos(clip, portrait, jobs):
    Path("in/sub").mkdir(parents=True)
    clip.rename("in/a.MOV")
    ldisr.write_image("in/a.png", portrait)
    write_clip("in/sub/b.avi", [portrait] * 3, "mpeg4")
    cut(write_clip(Path("in/cut.mkv"), noise(20)), 0.5)
    for summary in ("3 done, 1 failed", "3 already done, 1 failed"):
        stderr = run(f"relight in -o out -a 60 --format jpg -j {jobs}", 1).stderr
        assert summary in stderr
        assert "cut.mkv: the file is cut short" in stderr
        assert 5 < len(frames_of("out/cut.mkv")) < 15
    assert Path("out/a.jpg").exists()
    for name in ("out/a.MOV", "out/sub/b.mp4"):
        assert lean(images_of(name)[1]) > 1.2 * lean(portrait)
    run("normalize in/sub -o other --format mkv")
    assert len(frames_of("other/b.mkv")) == 3


def test_a_cut_file_fails_and_yields_what_there_was(portrait):
    images = [portrait ^ (grain >> 5) for grain in noise(20, (160, 128))]
    cut(write_clip(Path("cut.mkv"), images), 0.5)
    assert "cut.mkv: the file is cut short" in run("normalize cut.mkv -o b.mp4", 1).stderr
    assert "cut short" in run("track cut.mkv -o b.jsonl --draw c.mp4", 1).stderr
    count = len(frames_of("cut.mkv"))
    assert len(frames_of("b.mp4")) == len(frames_of("c.mp4")) == count > 5
    assert len(records(Path("b.jsonl").read_text())) == count


def test_track_writes_the_same_as_json_and_csv(portrait):
    gallery = ldisr.Gallery()
    gallery.enroll("=Eileen", portrait)
    gallery.save("people.npz")
    lines = records(run("track a.mp4 --json --gallery people.npz").stdout)
    assert [line["time"] for line in lines] == pytest.approx(np.arange(14) / RATE)
    assert [(line["frame"], line["id"]) for line in lines] == [(i, 1) for i in range(14)]
    last = lines[-1]
    assert last["name"] == "=Eileen"
    assert difference(ldisr.find_faces(portrait)[0].landmarks, last["landmarks"]) < 1

    printed = run("track a.mp4 --gallery people.npz").stdout
    run("track a.mp4 --gallery people.npz -o a.csv")
    assert Path("a.csv").read_text() == printed
    row = list(csv.DictReader(io.StringIO(printed)))[-1]
    assert row["name"] == "'=Eileen"
    assert list(row)[-2:] == ["y67", "score"] and float(row["score"]) == last["score"]
    assert [float(row[key]) for key in ("width", "yaw", "azimuth", "y67")] == [
        last["box"][2], last["pose"]["yaw"], last["light"]["azimuth"], last["landmarks"][67][1],
    ]  # fmt: skip


def test_hidden_points_add_no_cells_to_a_row(portrait):
    write_clip("edge.mp4", [portrait[:84]] * 2)
    assert records(run("track edge.mp4 --json").stdout)[0]["hidden"]
    assert {len(row) for row in csv.reader(io.StringIO(run("track edge.mp4").stdout))} == {153}


@pytest.mark.parametrize("job", [ldisr.enhance_files, ldisr.normalize_files])
def test_a_job_takes_a_video_format(portrait, job):
    write_clip("short.mp4", [portrait] * 2)
    assert job("short.mp4", "out", format="mkv", workers=1).done == 1
    assert len(list(ldisr.read_video("out/short.mkv"))) == 2


@pytest.mark.parametrize("line", ["normalize wall.mp4 -o b.mp4", "track wall.mp4 --draw b.mp4"])
def test_a_video_without_a_face_fails(line):
    write_clip("wall.mp4", walls(3))
    assert "wall.mp4: no face found" in run(line, 1).stderr
    assert not Path("b.mp4").exists()


def test_a_loss_is_named_on_stderr(portrait):
    write_clip("pcm.mov", [portrait] * 3, sound="pcm_s16le")
    assert run("normalize pcm.mov -o b.mov").stderr == ""
    assert "pcm.mov: the copy lacks the full quality" in run("normalize pcm.mov -o b.mp4").stderr


def test_max_faces(portrait):
    write_clip("two.mp4", [np.hstack([portrait, portrait[:, ::-1]])] * 3)
    assert len(records(run("track two.mp4 --json").stdout)) == 6
    assert len(records(run("track two.mp4 --json --max-faces 1").stdout)) == 3


def test_track_takes_sequences_and_folders_of_videos(portrait):
    Path("frames").mkdir()
    for number in (8, 9, 10):
        ldisr.write_image(f"frames/{number}.png", np.roll(portrait, 3 * number - 24, axis=1))
    for inputs in ("frames", "frames/10.png frames/8.png frames/9.png"):
        lines = records(run(f"track {inputs} --json --fps 10 --draw b.mp4").stdout)
        assert [line["time"] for line in lines] == [0, 0.1, 0.2]
        assert lines[0]["box"][0] < lines[1]["box"][0] < lines[2]["box"][0]
    Path("a0.mp4").write_text("no video")
    result = run("track . --json", 1)
    assert {line["file"] for line in records(result.stdout)} == {"./a.mp4", "./b.mp4"}
    assert "a0.mp4: not a video" in result.stderr


def test_track_draws_on_the_face_of_a_turned_video(portrait):
    write_clip("turned.mp4", [np.rot90(portrait, -1)] * 3, rotation=(90,))
    line = records(run("track turned.mp4 --json --draw b.mp4").stdout)[0]
    drawn = next(ldisr.read_video("b.mp4")).image.astype(int)
    x, y = np.rint(line["landmarks"]).astype(int).T
    assert difference(drawn[y, x], portrait[y, x]) > 20
    assert difference(drawn[:, :40], portrait[:, :40]) < 5


def test_track_plots():
    pytest.importorskip("matplotlib")
    run("track a.mp4 --plot a.png")
    assert ldisr.read_image("a.png").std() > 10
    write_clip("wall.mp4", walls(2))
    assert "no face" in run("track wall.mp4 --plot b.png", 1).stderr


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("relight a.mp4 -o a.mp4 -a 9", 1, "is an input"),
        ("relight a.mp4 -o b.jpg -a 9", 1, ".mp4"),
        ("relight a.mp4 -o b.avi -a 9", 2, ".mp4"),
        ("normalize a.mp4 -o b.mp4 --landmarks old.csv", 1, "tracked"),
        ("track a.mp4 --draw a.mp4", 2, "is an input"),
        ("track a.mp4 -o b.txt", 2, ".jsonl"),
        ("track a.mp4 -o b.csv --json", 2, "not both"),
        ("track a.mp4 a.mp4 --draw b.mp4", 2, "one video"),
        ("track missing.mp4 -o old.csv", 1, "No such file"),
        ("track a.mp4 --gallery missing.npz", 1, "missing.npz"),
    ],
)
def test_mistakes_are_named_and_lose_nothing(line, status, cause):
    Path("old.csv").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(line, status).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("line", ["normalize a.mp4 -o b.mp4", "track a.mp4 -o b.csv"])
def test_progress_counts_frames_on_a_terminal(line):
    terminal, side = pty.openpty()
    try:
        environment = {**os.environ, "TERM": "xterm"}
        subprocess.run([*COMMAND, *line.split()], stderr=side, env=environment, check=True)
        shown = os.read(terminal, 1 << 16)
    finally:
        os.close(terminal), os.close(side)
    assert b"/14" in shown
    assert b"frames" in shown


def test_a_plot_never_replaces_a_frame_of_the_sequence(astronaut):
    frame = Path("frames/1.png")
    frame.parent.mkdir()
    ldisr.write_image(frame, astronaut)
    assert "is an input" in run("track frames --plot frames/1.png", 2).stderr
    assert np.array_equal(ldisr.read_image(frame), astronaut)
