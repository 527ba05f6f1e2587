import csv
import io
import json
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from skimage.color import rgb2lab

import ldisr
from ldisr import Light, assess_light
from ldisr.cli import main
from ldisr.lighting.arguments import linear_light
from measurements import assessment
from measurements.assessment import tinted
from measurements.lighting import yale_people
from tests.batch.folders import faceless, fill
from tests.lighting.encodings import encoded
from tests.lighting.faces import face_mask, moved
from tests.portraits.scenes import exposed
from tests.video.clips import portraits, walls, write_clip


def test_a_studio_portrait_passes(portrait, instruction_set):
    report = assess_light(*portrait)
    assert report.uniformity > 0.9 and abs(report.exposure) < 0.3 and report.cast < 3
    assert report.clipped < 0.01 and report.confidence > 0.9


def test_uniformity_falls_as_the_lamp_moves_away(portrait):
    for lamps in ([(a, 0) for a in (0, 25, 50, 80)], [(0, e) for e in (0, 50, 80)]):
        lit = [ldisr.relight(portrait[0], Light.from_direction(*x), portrait[1]) for x in lamps]
        assert (np.diff([assess_light(x, portrait[1]).uniformity for x in lit]) < -0.01).all()


@pytest.mark.parametrize("stops", [-2, -1, 0.5])
def test_exposure_is_in_stops_and_changes_no_other_score(portrait, stops):
    report = assess_light(tinted(portrait[0], 2.0**stops).clip(0, 1), portrait[1])
    assert report.exposure == pytest.approx(stops, abs=0.45)
    assert report.uniformity > 0.9 and report.cast < 5


def test_cast_is_the_chroma_of_a_grey_card(portrait):
    colours = [Light.from_direction(color=kelvins).color for kelvins in (4500, 2800)]
    slight, strong = (assess_light(tinted(portrait[0], x), portrait[1]) for x in colours)
    assert 5 < slight.cast < strong.cast
    colour = np.array(strong.color)
    card = tinted(np.full(3, 255), 0.18 * colour / (colour @ (0.2126, 0.7152, 0.0722)))
    assert strong.cast == pytest.approx(np.hypot(*rgb2lab(card)[1:]), rel=0.08)


@pytest.mark.parametrize(("gain", "shift"), [(1.3, 0), (1.6, 0), (1, -190)])
def test_clipping_is_counted(portrait, gain, shift):
    image = np.uint8((portrait[0] * float(gain) + shift).clip(0, 255))
    peak = image[face_mask(*portrait)].max(1)
    expected = ((peak >= 252) | (peak <= 3)).mean()
    assert expected > 0.15
    assert assess_light(image, portrait[1]).clipped == pytest.approx(expected, abs=0.1)


def test_confidence_falls_where_little_can_be_seen(portrait):
    image, points = portrait
    masked = cv2.fillPoly(image.copy(), [np.int32(points[[*range(1, 16), 28]])], (255, 255, 255))
    small = cv2.resize(image, None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA)
    cut = image[:, : int(points[30, 0]) - 8]
    for case in ((masked, points), (small, points / 5), (cut, points), (0 * image + 128, points)):
        assert assess_light(*case).confidence < 0.6
    assert assess_light(masked, points).clipped < 0.15


def standard_measures(image, points):
    """ISO/IEC 29794-5's definitions, for a face whose eyes are level."""
    levels = np.rint(255 * linear_light(image / 255, "srgb") @ (0.2126, 0.7152, 0.0722))
    face = levels[face_mask(image, points)]
    left, right, mouth = (points[list(pair)].mean(0) for pair in ((36, 39), (42, 45), (62, 66)))
    side, top = 0.3 * (right - left)[0], left[1] + np.hypot(*(mouth - (left + right) / 2)) / 2
    y, x = np.indices(levels.shape)
    zones = [
        (y >= top) & (y < top + side) & (x >= s) & (x < s + side)
        for s in (left[0] - side, right[0])
    ]
    shares = [
        np.bincount(np.int32(v), None, 256) / v.size for v in (face, *(levels[z] for z in zones))
    ]
    a, b = rgb2lab(image[zones[0] | zones[1]].mean(0) / 255)[1:]
    return ldisr.IsoMeasures(
        np.minimum(*shares[1:]).sum(),
        face.mean() / 255,
        face.var() / 255**2,
        (face <= 25).mean(),
        (face >= 247).mean(),
        -sum(share * np.log2(share) for share in shares[0] if share),
        np.hypot(a - np.clip(a, 5, 25), b - np.clip(b, 5, 35)) if min(a, b) >= 0 else 100,
    )


@pytest.mark.parametrize("colour", [(1, 1, 1), (0.12, 0.12, 0.12), (1, 0.5, 0.1), (0.5, 1, 1)])
def test_the_standards_measures(portrait, colour, instruction_set):
    eyes = (portrait[1][[42, 45]] - portrait[1][[36, 39]]).sum(0)
    turn = cv2.getRotationMatrix2D((60, 60), np.degrees(np.arctan2(eyes[1], eyes[0])), 2)
    image, points = moved(*portrait, turn, (400, 420))
    image = np.uint8(tinted(image, np.array(colour)) * 255 + 0.5)
    expected, found = standard_measures(image, points), assess_light(image, points).iso
    # The share of dark pixels leaves out eyes and brows; scikit-image's CIELAB is for D65.
    np.testing.assert_array_less(
        abs(np.subtract(found, expected)), (0.01, 0.006, 0.002, 0.05, 0.01, 0.05, 3)
    )
    turned = assess_light(np.rot90(image), np.c_[points[:, 1], 399 - points[:, 0]]).iso
    assert turned[:3] == pytest.approx(found[:3], abs=0.01)


def test_the_figures(data):
    assert assessment.measure_uniformity(islice(yale_people(data), 0, None, 5))["uniformity"] >= 0.9
    figures = assessment.measure_rendered(data, colours=False)
    assert max(figures[f"exposure error, {tone} skin"] for tone in ("dark", "light")) <= 0.5


@pytest.fixture
def run(tmp_path, monkeypatch, astronaut):
    monkeypatch.chdir(fill(tmp_path, astronaut, ["in/=a.png", "in/sub/b.jpg"]))
    write_clip(tmp_path / "in" / "clip.mp4", walls(2) + portraits(astronaut, 4))
    faceless(tmp_path / "wall.png")

    def run(line, status=0):
        result = CliRunner().invoke(main, line + " -j 1", catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def test_photos_and_videos_share_a_table(run):
    rows = list(csv.DictReader(io.StringIO(run("assess in --csv").stdout)))
    assert [row["frame"] for row in rows if "clip" not in row["file"]] == ["", ""]
    frames = [int(row["frame"]) for row in rows if "clip" in row["file"]]
    assert frames[-1] == 5 and frames[0] >= 2 and len(frames) >= 3
    for name, value in assess_light(ldisr.read_image("in/=a.png")).to_dict().items():
        assert float(rows[0][name]) == pytest.approx(value, abs=1e-4)
    printed = list(map(json.loads, run("assess in --json").stdout.splitlines()))
    assert printed == list(ldisr.assess_files("in", workers=1))
    assert "medians of 1 frames" in run("assess in/clip.mp4 --every 5").stdout


def test_a_table_is_saved_though_an_input_fails(run):
    for name in ("all.csv", "all.json", "all.jsonl"):
        assert "no face" in run(f"assess wall.png in/sub -o {name}", 1).stderr
    (row,), (record,) = csv.DictReader(open("all.csv")), json.load(open("all.json"))  # noqa: SIM115
    assert float(row["exposure"]) == record["exposure"]
    run("assess missing.png -o all.jsonl", 1)
    assert json.loads(Path("all.jsonl").read_text()) == record
    run("assess in/sub/b.jpg --landmarks all.csv -o all.csv", 2)
    run("assess in -o all.xlsx", 2)


def test_a_job_with_plots_resumes(run):
    pytest.importorskip("matplotlib")
    first, second = (run("assess in/sub in/clip.mp4 -o out --plot plots --csv") for _ in range(2))
    assert first.stdout == second.stdout and second.stderr == "2 already done\n"
    assert len(list(Path("plots").rglob("*.png"))) == 2


@pytest.mark.parametrize("source", ["in/sub/b.jpg", "in/clip.mp4"])
def test_an_estimate_serves_as_a_light(run, source):
    run(f"estimate {source} -o light.json")
    run("relight in/=a.png -o saved.png --light light.json")
    run(f"relight in/=a.png -o like.png --like {source}")
    saved, like = (np.int16(ldisr.read_image(name)) for name in ("saved.png", "like.png"))
    assert abs(saved - like).max() <= 1


def test_like_carries_colour_unless_told_not_to(run):
    warm = tinted(ldisr.read_image("in/=a.png"), Light.from_direction(color=3000).color)
    ldisr.write_image("warm.png", np.uint8(warm * 255))
    for flag, expected in (("", (0, 0.6)), ("--white", (0.99, 1))):
        printed = CliRunner().invoke(main, f"light --like warm.png {flag}").stdout
        assert expected[0] <= Light.from_dict(json.loads(printed)).color[2] <= expected[1]
    run("relight in/=a.png -o out.png -a 10 --white", 2)


@pytest.mark.parametrize("stops", [-2, -3, -4, -5])
@pytest.mark.parametrize("gamma", [1.0, 2.2])
def test_a_very_dark_face_reads_as_dark_as_it_is(portrait, stops, gamma):
    right, dark = (
        assess_light(encoded(portrait[0], gamma, 2.0**n), portrait[1], gamma) for n in (0, stops)
    )
    assert dark.exposure - right.exposure == pytest.approx(stops, abs=0.7)
    assert dark.clipped < 0.03


@pytest.mark.parametrize("gains", [(0.2, 1, 0.2), (0.3, 1, 1), (1, 0.2, 1)])
def test_stage_light_is_a_cast_of_its_own_colour(portrait, gains):
    photo, points = exposed(portrait[0], gains), portrait[1]
    assert assess_light(photo, points).cast > 12
    np.testing.assert_allclose(ldisr.estimate_light(photo, points).color, gains, atol=0.25)


@pytest.mark.parametrize("colour", [(60, 190, 120), (110, 180, 230), (200, 60, 220)])
def test_a_coloured_mask_is_no_stage_light(portrait, colour):
    photo, points = portrait
    masked = cv2.fillPoly(photo.copy(), [np.int32(points[[*range(1, 16), 28]])], colour)
    assert assess_light(masked, points).cast < 8
