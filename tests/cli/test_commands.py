"""The photo commands, as a user runs them."""

import csv
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import ldisr
from ldisr import Light, read_image
from ldisr.cli import main
from tests.batch.folders import COMMAND, contents, faceless, files_in, fill, portrait


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, astronaut):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENCV_LOG_LEVEL", "SILENT")
    fill(tmp_path, astronaut, ["a.png", "in/b.png", "in/sub/c.jpg"])
    faceless(tmp_path / "wall.png")


def run(line, status=0, **options):
    result = CliRunner().invoke(main, line, catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("flags", "light", "options"),
    [
        ("--azimuth 45 --elevation 20", lambda: Light.from_direction(45, 20), {}),
        (
            "--azimuth -60 --ambient 0.5 --soft",
            lambda: Light.from_direction(-60, 0, 0.5, soft=True),
            {},
        ),
        ("-a 30 --nine-lights", lambda: Light.from_direction(30).in_basis(), {}),
        ("--like in/sub/c.jpg", lambda: ldisr.estimate_light(read_image("in/sub/c.jpg")), {}),
        (
            "-e 40 --strength 0.5 --exposure -1 --gamma 1",
            lambda: Light.from_direction(0, 40),
            {"strength": 0.5, "exposure": -1, "gamma": 1},
        ),
    ],
)
def test_relight_equals_the_function(flags, light, options):
    assert run(f"relight a.png -o lit.png {flags}").output == ""
    expected = ldisr.relight(read_image("a.png"), light(), **options)
    np.testing.assert_array_equal(read_image("lit.png"), expected)
    assert not np.array_equal(expected, read_image("a.png"))


def test_normalize_keeps_depth_and_alpha(astronaut):
    image = np.dstack([portrait(astronaut), np.tri(128, dtype=np.uint8) * 200]) * np.uint16(257)
    ldisr.write_image("deep.png", image)
    result = run("normalize deep.png -o even.tif --json")
    assert records(result) == [{"file": "deep.png", "output": "even.tif"}]
    np.testing.assert_array_equal(read_image("even.tif"), ldisr.normalize(image), strict=True)


@pytest.mark.parametrize(
    "line",
    [
        "relight a.png -o x.png",
        "relight -o x.png -a 1",
        "relight a.png -a 1",
        "relight a.png -o x.png -a nan",
        "relight a.png -o x.png -e 91",
        "relight a.png -o x.png -a 1 --like a.png",
        "relight a.png -o x.xyz -a 1",
        "relight a.png -o x.png -a 1 --format jpg",
        "relight a.png in/b.png -o x.png -a 1",
        "normalize in -o x --format doc",
        "normalize in -o x --jobs 0",
        "landmarks a.png -o x.png",
        "augment in -o x --azimuth 50 10",
        "estimate a.png --csv --json",
        "nonsense",
    ],
)
def test_wrong_usage(line):
    assert run(line, 2).stdout == ""
    assert not list(Path().glob("x*"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("wall.png -o x.png -a 9", "wall.png: no face"),
        ("gone.png -o x.png -a 9", "gone.png: No such file"),
        ("'two\nlines.png' -o x.png -a 9", "two\\nlines.png: No such file"),
        ("tiny.pts -o x.png -a 9", "tiny.pts: not an image"),
        ("a.png -o x.png --like wall.png", "wall.png: no face"),
        ("a.png -o x.png -a 9 --landmarks tiny.pts", "a.png: tiny.pts: landmarks from"),
        ("a.png -o x.png -a 9 --landmarks gone.pts", "gone.pts: No such file"),
        ("a.png -o x.png -a 9 --landmarks wall.png", "wall.png: holds no landmarks"),
        ("a.png -o x.png -a 9 --model a.png", "a.png: damaged"),
        ("a.png -o gone/x.png -a 9", "gone/x.png: No such file"),
        ("a.png -o ./a.png -a 9", "is an input"),
        ("a.png -o link.png -a 9", "is an input"),
        ("a.png -o in/b.png --like in/b.png", "is an input"),
        ("in -o in -a 9", "both input and output"),
        ("in -o tiny.pts/x -a 9", "Not a directory"),
        ("empty -o x -a 9", "empty: holds no photos"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(arguments, words):
    ldisr.write_landmarks("tiny.pts", ldisr.find_faces(read_image("a.png"))[0].landmarks / 128)
    Path("link.png").symlink_to("a.png")
    Path("empty").mkdir()
    before = contents(Path())
    result = run(f"relight {arguments}", 1)
    assert result.stdout == "" and result.stderr.count("\n") == 1 and words in result.stderr
    assert contents(Path()) == before


@pytest.mark.parametrize(
    "how", ["-o m.pts", "-o m.ljson", "-o m.csv", "-o m.json", "-o m.npy", "--json", ""]
)
def test_what_landmarks_writes_relight_reads(astronaut, how):
    pair = np.hstack([portrait(astronaut), portrait(astronaut, 9)[:, ::-1]])
    ldisr.write_image("pair.png", pair)
    Path("printed").write_bytes(run(f"landmarks pair.png {how}").stdout_bytes)
    name = how[3:] if how.startswith("-o") else "printed"
    assert ldisr.read_landmarks(name).shape == (2, 68, 2)
    run(f"relight pair.png -o lit.png -a 50 --landmarks {name}")
    np.testing.assert_array_equal(
        read_image("lit.png"), ldisr.relight(pair, Light.from_direction(50))
    )


@pytest.mark.parametrize("format", ["pts", "ljson", "json", "npy"])
def test_landmarks_are_printed_in_the_format_asked_for(format):
    run(f"landmarks a.png -o m.{format}")
    printed = run(f"landmarks a.png --format {format}").stdout_bytes
    assert printed == Path(f"m.{format}").read_bytes()


@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize(
    "line", ["enhance {} -o out.jpg", "normalize {} -o out.avif", "landmarks {} --draw out.png"]
)
def test_a_sensors_low_bits_do_not_become_a_black_picture(line, bits):
    ldisr.write_image("low.png", read_image("a.png").astype(np.uint16) << bits - 8)
    means = []
    for name in ("a.png", "low.png"):
        run(line.format(name))
        result = read_image(line.split()[-1])
        means.append(result.mean() / np.iinfo(result.dtype).max)
    assert means[1] == pytest.approx(means[0], abs=0.01)


def test_landmarks_beside_the_photos_and_drawn():
    Path("in/b.pts").write_text("a person's own labels")
    assert "your own" in run("landmarks in -o in -j 1", 1).stderr
    assert Path("in/b.pts").read_text() == "a person's own labels"
    run("landmarks in -o marks --format json --draw drawn -j 1")
    assert files_in(Path("marks")) == ["b.json", "sub/c.json"]
    changed = (read_image("drawn/b.png") != read_image("in/b.png")).any(2)
    x, y = ldisr.read_landmarks("marks/b.json").round().astype(int).T
    assert changed[y, x].all() and changed.mean() < 0.2
    assert run("normalize in -o out --landmarks marks -j 1").stderr == "2 done\n"


def test_a_list_of_files_with_a_bad_one():
    listing = "\ufeffin/b.png\r\n\r\nwall.png\r\nin/sub\r\n"
    result = run("normalize a.png --files-from - -o out --json --report bad.csv", 1, input=listing)
    assert [record["file"] for record in records(result)] == ["a.png", "in/b.png", "in/sub/c.jpg"]
    assert files_in(Path("out")) == ["a.png", "in/b.png", "in/sub/c.jpg"]
    assert result.stderr.splitlines()[-1] == "3 done, 1 failed; see bad.csv"
    assert "wall.png,no face" in Path("bad.csv").read_text()


def test_estimate():
    Path("a.png").rename("=a.png")
    light = ldisr.estimate_light(read_image("=a.png"))
    (record,) = records(run("estimate =a.png --json -o light.json"))
    assert record["coefficients"] == pytest.approx(light.coefficients, abs=1e-6)
    assert json.loads(Path("light.json").read_text())["azimuth"] == record["azimuth"]
    assert f"=a.png: azimuth {light.azimuth:.1f}," in run("estimate =a.png").stdout
    (row,) = csv.DictReader(io.StringIO(run("estimate =a.png --csv").stdout))
    assert row["file"] == "'=a.png" and float(row["elevation"]) == record["elevation"]


def test_the_lights_of_a_folder_in_one_table():
    run("estimate in -o lights.csv"), run("estimate in -o lights.jsonl")
    rows = csv.DictReader(io.StringIO(Path("lights.csv").read_text()))
    lines = map(json.loads, Path("lights.jsonl").read_text().splitlines())
    wanted = {r["file"]: r["azimuth"] for r in records(run("estimate in --json"))}
    for table in (rows, lines):
        assert {r["file"]: float(r["azimuth"]) for r in table} == wanted
    assert len(wanted) == 2


def test_plots():
    pytest.importorskip("matplotlib")
    run("estimate a.png --plot light.svg")
    assert "<svg" in Path("light.svg").read_text()
    run("estimate in/b.png --plot plots")
    assert read_image("plots/b.png").std() > 10


def test_a_resumed_estimate_prints_everything():
    first, second = (run("estimate in -o lights --json -j 1") for _ in range(2))
    assert first.stdout == second.stdout and second.stderr == "2 already done\n"


def test_augment():
    found = records(run("augment in -o out -n 2 --seed 3 --azimuth -20 -10 --json -j 1"))
    assert len(found) == 4 and all(-20 <= record["azimuth"] <= -10 for record in found)
    copies = ["b-000.png", "b-001.png", "manifest.csv", "sub/c-000.jpg", "sub/c-001.jpg"]
    assert files_in(Path("out")) == copies


def test_info_and_help():
    (facts,) = records(run("info --json"))
    assert facts["version"] == ldisr.__version__ and facts["model"]["landmarks"] == 68
    assert facts["instruction_set"] in run("info").stdout
    for name in main.list_commands(None):
        assert name in run("--help").stdout and "Usage" in run(f"{name} -h").stdout


def test_one_photo_loads_nothing_heavy():
    arguments = ["relight", "in/sub/c.jpg", "-o", "lit.jpg", "-a", "45"]
    code = f"import sys, ldisr.cli as c; c.main({arguments}, standalone_mode=False)"
    code += "; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert Path("lit.jpg").exists()
    assert not {"rich", "scipy", "av", "cv2", "PIL", "matplotlib", "sqlite3"} & set(loaded)


def test_a_terminal_shows_progress():
    terminal, device = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(
        [*COMMAND, "normalize", "in", "-o", "out"], stderr=device, env=environment, check=True
    )
    shown = os.read(terminal, 1 << 16).decode()
    os.close(terminal), os.close(device)
    assert "0/2" in shown and "2 done" in shown


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text():
    Path("in/b.png").rename(os.fsdecode(b"in/caf\xe9.png"))
    Path("wall.png").rename(os.fsdecode(b"in/wall\xff.png"))
    done = subprocess.run([*COMMAND, "estimate", "in", "-o", "out"], capture_output=True)
    assert b"in/caf\xe9.png: azimuth" in done.stdout and b"2 done, 1 failed" in done.stderr
    assert b"wall\xff.png" in Path("out/ldisr-failures.csv").read_bytes()


def test_overwrite_is_needed_for_a_folder_but_not_for_a_named_file():
    Path("album").mkdir()
    Path("album/a.png").write_text("mine")
    for line in ("normalize a.png -o album", "landmarks a.png -o a.pts --draw album"):
        assert "--overwrite" in run(line, 1).stderr
    assert Path("album/a.png").read_text() == "mine"
    run("normalize a.png -o album --overwrite")
    run("normalize a.png -o wall.png")
    assert Path("wall.png").read_bytes() == Path("album/a.png").read_bytes()


@pytest.mark.parametrize("line", ["track a.png -o x.csv", "landmarks a.png -o x.pts"])
def test_what_is_found_in_a_private_photo_is_private(line):
    Path("a.png").chmod(0o600)
    run(line)
    assert Path(line.split()[-1]).stat().st_mode & 0o777 == 0o600


def test_an_animation_is_not_cut_to_a_video_of_one_frame(astronaut):
    first, second = (Image.fromarray(portrait(astronaut, number)) for number in (0, 9))
    first.save("moving.png", save_all=True, append_images=[second])
    assert "further frames" in run("normalize moving.png -o x.mp4", 1).stderr


def test_a_dash_is_stdout():
    for line, name, flags in [
        ("normalize a.png", "x.png", ""),
        ("relight a.png -a 9", "x.jpg", "--format jpg"),
        ("landmarks a.png", "x.pts", "--format pts"),
        ("estimate a.png", "x.json", ""),
    ]:
        piped = run(f"{line} -o - {flags}").stdout_bytes
        run(f"{line} -o {name}")
        assert piped.replace(b'"file": "a.png", ', b"") == Path(name).read_bytes()
    assert run("landmarks in -o - -j 1").stdout == run("landmarks in -j 1").stdout
    assert run("track a.png -o -").stdout == run("track a.png").stdout
    assert "wall.png,no face" in run("normalize wall.png -o out --report -", 1).stdout
    assert run("normalize wall.png -o -", 1).stdout == ""
    for line in ("normalize in", "normalize a.png --json", "normalize - --json", "augment a.png"):
        assert run(f"{line} -o -", 2).stdout == ""
    assert not Path("-").exists()


@pytest.mark.parametrize("line", ["landmarks", "estimate --csv", "normalize in -o"])
def test_a_name_cannot_command_a_terminal(line):
    name = "\x1b]0;title\a\x9b.png"
    Path("a.png").rename(name)
    terminal, device = pty.openpty()
    subprocess.run([*COMMAND, *line.split(), name], stdout=device, stderr=device)
    shown = os.read(terminal, 1 << 16).decode()
    os.close(terminal), os.close(device)
    assert r"\x1b]0;title\x07\x9b.png" in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    "line",
    [
        "landmarks",
        "estimate",
        "assess",
        "relight -a 30 -o out.png",
        "normalize -o out.png",
        "enhance -o out.png",
        "looks -o out.png",
        "augment -n 1 -o copies",
        "enroll -g people.npz --name Eileen",
        "light --like",
    ],
)
def test_min_size_sets_the_smallest_face_sought(astronaut, line):
    ldisr.write_image("whole.png", astronaut)
    assert "no face" in run(f"{line} whole.png --min-size 400", 1).stderr
    run(f"{line} whole.png --min-size 60")


def test_every_command_that_seeks_faces_takes_min_size():
    for name in ("identify", "track", "train appearance", "train photos"):
        assert "--min-size" in run(f"{name} --help").stdout
