from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import ldisr
from ldisr import Light, Relighter
from ldisr.video.fading import Places, faded_ahead
from measurements.video import flicker
from tests.video.clips import RATE, difference, lean, portraits, walls

RIGHT = Light.from_direction(60, 10)


def timed(images):
    return [(image, index / RATE) for index, image in enumerate(images)]


def live(frames, **options):
    relighter = Relighter(RIGHT, **options)
    return [relighter.update(*frame) for frame in frames]


def ahead(frames, **options):
    return list(Relighter(RIGHT, **options).run(frames))


def shares(results, plain):
    """How far each frame has gone from `plain` to the most relit one."""
    change = np.log([lean(image) / lean(plain) for image in results])
    return change / change.max()


@pytest.mark.parametrize("relight", [live, ahead])
def test_a_face_fades_in_unless_it_is_there_from_the_start(astronaut, relight):
    faces = portraits(astronaut, 40)
    assert shares(relight(timed(faces[:10])), faces[0]).min() > 0.9
    results = relight(timed(walls(5) + faces))
    assert np.array_equal(results[:5], walls(5))
    rising = shares(results[5:], faces[0])
    assert rising[0] < 0.15
    assert rising[-1] > 0.95
    assert -0.05 < np.diff(rising).min() <= np.diff(rising).max() < 0.35


def test_looking_ahead_fades_out_before_a_cut(astronaut):
    faces = portraits(astronaut, 20)
    results = ahead(timed(faces + walls(8)))
    falling = shares(results[:20], faces[0])
    assert falling[10] > 0.9
    assert falling[-1] < 0.15
    assert np.diff(falling).min() > -0.35
    assert np.array_equal(results[20:], walls(8))


def test_live_frames_are_soon_untouched_after_a_cut(astronaut):
    assert np.array_equal(live(timed(portraits(astronaut, 5) + walls(6)))[8:], walls(3))


def levels(confidences, seconds=0.2):
    frames = (
        (None, index / RATE, [] if sure is None else [SimpleNamespace(id=1, confidence=sure)])
        for index, sure in enumerate(confidences)
    )
    return [sum(share for _, share in found) for _, found in faded_ahead(frames, seconds)]


def test_guesses_are_relit_only_if_the_face_turns_out_to_be_there():
    assert levels([1] * 10 + [0.2] * 4 + [1] * 10) == [1] * 24
    for ending in ([None], []):
        lost = levels([1] * 10 + [0.2] * 4 + ending)
        assert lost[:10] == pytest.approx([1] * 6 + [0.896, 0.648, 0.352, 0.104])
        assert not any(lost[10:])
    assert max(levels([None, 1, 1, None])) < 0.11
    assert levels([None, 1, 1, 0.2, None], seconds=0) == [0, 1, 1, 0, 0]


def test_a_new_id_in_the_same_place_causes_no_fade(astronaut):
    (track,) = ldisr.Tracker().update(astronaut)
    x, *rest = track.box
    frames = [[track], [replace(track, id=7)], [replace(track, id=8, box=(x + 100, *rest))]]
    places = Places()
    first, second, third = (places.renumbered(tracks)[0].id for tracks in frames)
    assert first == second != third


def test_frames_that_are_held_come_before_an_error(astronaut):
    def frames():
        yield from timed(portraits(astronaut, 4))
        raise ldisr.DamagedVideoError("cut short")

    results = []
    with pytest.raises(ldisr.DamagedVideoError):
        results.extend(Relighter().run(frames()))
    assert len(results) == 4


def test_layouts_and_out(astronaut):
    (image,) = portraits(astronaut, 1)
    expected = Relighter(RIGHT).update(image)
    bgr = image[..., ::-1].copy()
    assert Relighter(RIGHT, channel_order="bgr").update(bgr, out=bgr) is bgr
    assert difference(bgr[..., ::-1], expected) < 0.1
    assert lean(expected) > 1.2 * lean(image)


def test_the_light_may_change_between_frames(astronaut):
    (image,) = portraits(astronaut, 1)
    relighter = Relighter(RIGHT)
    first = relighter.update(image)
    relighter.light = Light.from_direction(-60, 10)
    assert lean(relighter.update(image)) < lean(image) < lean(first)


def test_the_light_does_not_flicker(astronaut):
    figures = flicker(astronaut)
    assert figures["flicker"] < 0.25
    assert figures["flicker"] < figures["flicker of single frames"] / 1.5
