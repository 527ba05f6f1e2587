"""A wrong argument gets a code and a message, and changes no pixel."""

import ctypes as c

import numpy as np
import pytest

import ldisr
from tests.embedding import table
from tests.embedding.frames import planes
from tests.embedding.table import CallError, image_of, matrix_of

LIGHT = ldisr.Light.from_direction(30, 0)
CORNERS = np.float32([(0, 0), (200, 0), (0, 200)])
CALLS = [name for name, kinds in table.SIGNATURES.items() if kinds[0] == "i" and len(kinds) > 2]
# No size can be checked against the memory. test_library.py gives it short ones.
CALLS.remove("model_from_memory")
#: The arguments, counted after the context, that may be NULL.
OPTIONAL = {
    "model_load": {0},
    "estimate_light": {2},
    "estimate_person_light": {2},
    "assess_light": {2},
    "relight": {3, 4, 5},
    "relight_people": {3, 4, 5},
    "enhance": {2, 3},
    "tracker_new": {1},
    "relighter_new": {1},
    "relighter_update": {3, 5},
    "gallery_new": {1},
    "gallery_enroll": {3},
    "gallery_identify": {2, 5},
    "solve": {2, 3, 4},
    "kalman_update": {1},
}


@pytest.fixture
def valid(host, portrait, points):
    """Right arguments for every call. A constructor's last one, its result, is left out."""
    image, out = image_of(portrait.copy()), image_of(np.zeros_like(portrait))
    model, light, ones = host.model, host.light(LIGHT), np.ones(3)
    listing = [c.byref(c.c_void_p()), c.byref(c.c_int32())]
    rows, box = np.ones((2, 3)), np.float32([50, 50, 99, 99])
    new = {
        "model_load": [None],
        "model_from_object": [id(None)],
        "tracker_new": [model, table.TrackerOptions(1, 0, 2.2, 1)],
        "warp_new": [CORNERS.copy(), 3, np.int32([0, 1, 2]), 1, image.width, image.height],
        "solver_new": [np.eye(3), 3, 3],
        "kalman_new": [3, np.int32([0, 1, 1]), ones.copy(), ones.copy()],
    }
    tracker, warp, solver, bank = (host.new(name, *new[name]) for name in list(new)[2:])
    options = table.RelightOptions(1, 0, 2.2)
    relighter, look = host.new("relighter_new", model, None), table.Look(c.pointer(light), None, 1)
    gallery = host.new("gallery_new", model, None)
    host.gallery_enroll(gallery, b"a", image, points)
    return new | {
        "relighter_new": [model, table.RelighterOptions(1, 0, 2.2, 0.25, 0)],
        "relighter_update": [relighter, image, 0, look, out, c.byref(c.c_int32())],
        "find_faces": [model, image, 0, *listing],
        "fit_landmarks": [model, image, box, points.copy(), table.Face()],
        "light_from_direction": [0, 0, 0.2, light],
        "light_even": [light],
        "light_tint": [host.light(LIGHT), np.float32([1, 0.5, 0.2])],
        "color_from_kelvins": [3200, np.float32([0, 0, 0])],
        "light_from_object": [id(LIGHT), light],
        "estimate_light": [model, image, points, 2.2, light],
        "estimate_person_light": [model, image, points, 2.2, table.Light()],
        "assess_light": [model, image, points, 2.2, np.zeros(24, np.float32)],
        "relight": [model, image, light, points, host.light(LIGHT), options, out],
        "relight_people": [model, image, light, points, host.light(LIGHT), options, out],
        "enhance": [model, image, points, light, 1, 2.2, out],
        "tracker_update": [tracker, image, 0, *listing],
        "gallery_new": [model, None],
        "gallery_enroll": [gallery, b"b", image, points],
        "gallery_remove": [gallery, b"a"],
        "gallery_identify": [gallery, image, points, 0, table.Match(), np.zeros(1, np.float32)],
        "tracker_name": [tracker, gallery, image, 0, listing[0]],
        "warp_to_reference": [warp, image, CORNERS, out],
        "warp_from_reference": [warp, image, CORNERS, out],
        "apply_ratio": [image, image_of(np.ones(portrait.shape, np.float32)), out],
        "solve": [solver, matrix_of(rows), matrix_of(rows.copy()), -ones, ones, rows.copy()],
        "kalman_update": [bank, ones, 1, 1, ones],
        "kalman_predict": [bank, 1, ones],
        "kalman_reset": [bank],
    }


def makes_handle(name):
    return name.endswith("_new") or name.startswith("model")


def run(host, name, arguments):
    return host.new(name, *arguments) if makes_handle(name) else getattr(host, name)(*arguments)


def assert_refused(host, name, arguments, match=None):
    images = [a.pixels for a in arguments if isinstance(a, table.Image)]
    before = [np.array(image[0] if isinstance(image, tuple) else image) for image in images]
    with pytest.raises(CallError, match=match) as failure:
        run(host, name, arguments)
    assert failure.value.status == table.BAD_ARGUMENT
    for image, pixels in zip(images, before, strict=True):
        assert np.array_equal(image[0] if isinstance(image, tuple) else image, pixels)


@pytest.mark.parametrize("name", CALLS)
def test_null_in_each_place(host, valid, name):
    arguments = valid[name]
    run(host, name, arguments)
    for i, kind in enumerate(table.SIGNATURES[name][2 : 2 + len(arguments)]):
        changed = [*arguments[:i], None, *arguments[i + 1 :]]
        if i in OPTIONAL.get(name, ()):
            run(host, name, changed)
        elif kind == "p":
            assert_refused(host, name, changed, "is NULL")
    values = [*map(table.raw, arguments), *[None] * makes_handle(name)]
    assert getattr(host.table, name)(None, *values) == table.BAD_ARGUMENT
    if makes_handle(name):
        assert getattr(host.table, name)(host.context, *values) == table.BAD_ARGUMENT


def test_null_handles(host):
    for name in table.SIGNATURES:
        if name.endswith("_free"):
            getattr(host.table, name)(None)
    assert host.table.landmark_count(None) == 0
    assert b"context is NULL" in host.table.message(None)


@pytest.mark.parametrize(
    "fields",
    [
        *({"format": value} for value in (0, -1, 14, 2**31 - 1, table.YUV420)),
        *({"type": value} for value in (0, -1, 3, 8, -(2**31))),
        *({side: value} for side in ("width", "height") for value in (0, -1, 65537, 2**31 - 1)),
        {"width": 65536, "height": 65536},
        {"data": None},
        {"data": 1, "type": 2},
        {"row_stride": 1, "type": 2},
        {"row_stride": -(2**63)},
        {"pixel_stride": 2**62},
        {"channel_stride": 2**63 - 1},
    ],
    ids=str,
)
def test_each_image_of_each_call_is_checked(host, valid, fields):
    for name, arguments in valid.items():
        for i, argument in enumerate(arguments):
            if isinstance(argument, table.Image):
                image = image_of(argument.pixels)
                for field, value in fields.items():
                    setattr(image, field, value)
                assert_refused(host, name, [*arguments[:i], image, *arguments[i + 1 :]], "expected")


@pytest.mark.parametrize(
    "fields",
    [{"width": 9}, {"format": table.BGR}, {"row_stride": 0}, {"channel_stride": 0}],
    ids=str,
)
@pytest.mark.parametrize(
    "name", ["relight", "relight_people", "enhance", "apply_ratio", "warp_to_reference"]
)
def test_an_unfit_output(host, valid, name, fields):
    for field, value in fields.items():
        setattr(valid[name][-1], field, value)
    assert_refused(host, name, valid[name], "^out ")


def test_numbers_out_of_range(host, valid):
    del valid["gallery_identify"], valid["tracker_name"]  # Any number is a threshold.
    for name, arguments in valid.items():
        for i, kind in enumerate(table.SIGNATURES[name][2:]):
            values = {
                "f": (-1, np.inf, np.nan),
                "d": (-1e19, np.nan),
                "i": (-1, 0),
                "n": (-1, 2**62),
            }
            for value in values.get(kind, ()):
                if not (name in ("tracker_update", "relighter_update") and np.isnan(value)):
                    assert_refused(host, name, [*arguments[:i], value, *arguments[i + 1 :]])


@pytest.mark.parametrize(
    ("name", "index", "field", "value", "match"),
    [
        ("relight", 2, "lamp_count", 33, "lamp_count"),
        ("relight", 4, "lamp_count", 0, "lamp_count"),
        ("relight", 2, "lamp_count", 2, "direction"),
        ("relight", 2, "fill", np.nan, "fill"),
        ("relight", 5, "strength", 1.5, "strength is 1.5; expected 0 to 1"),
        ("relight", 5, "exposure", np.nan, "exposure"),
        ("relight", 5, "gamma", 0, "gamma"),
        ("tracker_new", 1, "max_faces", 0, "max_faces"),
        ("tracker_new", 1, "max_faces", 1025, "max_faces"),
        ("tracker_new", 1, "min_size", np.nan, "min_size"),
        ("tracker_new", 1, "gamma", 0, "gamma"),
        ("apply_ratio", 1, "type", 1, "LDISR_FLOAT32"),
        ("apply_ratio", 1, "height", 5, "ratio is 211x5; expected 211x221"),
        ("solve", 1, "type", 3, "type 3"),
        ("solve", 1, "columns", 4, "4 columns"),
        ("solve", 1, "rows", -1, "rows"),
        ("solve", 1, "data", None, "NULL"),
        ("solve", 1, "row_stride", 4, "misaligned"),
        ("solve", 2, "rows", 0, "weights"),
    ],
)
def test_a_wrong_field(host, valid, name, index, field, value, match):
    setattr(valid[name][index], field, value)
    assert_refused(host, name, valid[name], match)


def test_wrong_contents(host, valid, portrait, points):
    many = sum([LIGHT] * 33)
    for name, index, value, match in [
        ("warp_new", 2, np.int32([0, 1, 3]), "triangles is 3; expected 0 to 2"),
        ("warp_new", 0, CORNERS * np.nan, "NaN"),
        ("solver_new", 0, np.full((3, 3), np.inf), "infinity"),
        ("kalman_new", 1, np.int32([0, 1, 2]), "order"),
        ("kalman_new", 3, -np.ones(3), "measurement_noise"),
        ("model_from_object", 0, id(LIGHT), "is a Light; expected an ldisr.Model"),
        ("light_tint", 1, np.float32([1, -1, 1]), "color is -1"),
        ("light_tint", 1, np.float32([0, 0, 0]), "color is black"),
        ("light_from_object", 0, id(many), "lamps is 33"),
        ("warp_to_reference", 1, image_of(planes(portrait)), "is YUV"),
        ("find_faces", 1, image_of(portrait.astype(np.float32)), "divide"),
        ("relight", 3, points / 256, "normalised"),
        ("relight", 3, points[:, ::-1].copy(), "do not form a face"),
    ]:
        arguments = valid[name]
        assert_refused(host, name, [*arguments[:index], value, *arguments[index + 1 :]], match)
