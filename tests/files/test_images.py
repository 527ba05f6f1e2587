"""Photos read to the right pixels, and written copies keep what they should."""

import io
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

import ldisr
from ldisr import read_image, write_image

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
GPS, ORIENTATION = 0x8825, 274


def noise(shape, dtype):
    values = np.random.default_rng(0).random(shape)
    return (values * (1 if dtype == "float32" else np.iinfo(dtype).max)).astype(dtype)


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2))


def as_pillow_shows(path):
    with Image.open(path) as stored:
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith("I"):
        return np.array(image)
    return np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def test_everyday_files_read_as_pillow_shows_them(data, capfd):
    skipped = (".pts", ".ljson", ".heic", ".heif")
    paths = [p for p in (data / "eval/formats").iterdir() if p.suffix not in skipped]
    paths += (data / "eval/yale-a").glob("subject*")
    assert len(paths) > 110
    for path in paths:
        image, expected = read_image(path), as_pillow_shows(path)
        assert image.flags.c_contiguous and image.flags.writeable
        if image.dtype == np.uint16 and expected.dtype == np.uint8:
            image = image >> 8
        if image.ndim < expected.ndim:
            image = np.dstack([image] * 3)
        assert image.shape == expected.shape, path
        assert abs(image.astype(int) - expected).max() <= 1, path
    assert capfd.readouterr().err == ""


def test_depth_and_channels_are_the_files_own(data):
    expected = {
        "formats/RGB_16__128x128.png": ("uint16", (128, 128, 3)),
        "formats/RGBA_16__128x128.png": ("uint16", (128, 128, 4)),
        "formats/hopper_16bit.pgm": ("uint16", (128, 128)),
        "formats/hopper_gray.jpg": ("uint8", (128, 128)),
        "formats/LA_8__128x128.png": ("uint8", (128, 128, 4)),
        "yale-a/subject01.happy": ("uint8", (243, 320)),
    }
    for name, (dtype, shape) in expected.items():
        image = read_image(data / "eval" / name)
        assert (image.dtype, image.shape) == (dtype, shape)


def test_heif_is_upright_and_keeps_its_depth(data, tmp_path):
    pytest.importorskip("pillow_heif")
    formats = data / "eval/formats"
    deep = read_image(formats / "RGB_10__128x128.heif")
    assert deep.dtype == np.uint16
    assert abs(deep / 65535 - read_image(formats / "RGB_16__128x128.png") / 65535).mean() < 0.01
    assert read_image(formats / "arrow.heic").shape == (4032, 3024, 3)
    write_image(tmp_path / "copy.heic", deep)
    assert abs(read_image(tmp_path / "copy.heic") / 65535 - deep / 65535).mean() < 0.01


def test_heic_without_its_extra_names_it(tmp_path):
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(100))
    code = "import sys, ldisr; sys.modules['pillow_heif'] = None; ldisr.read_image('a.heic')"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "MissingExtraError: a.heic:" in run.stderr and "ldisr[heic]" in run.stderr


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
def test_every_orientation(tmp_path, astronaut, suffix, orientation):
    exif, path = Image.Exif(), tmp_path / f"turned.{suffix}"
    exif[ORIENTATION] = orientation
    Image.fromarray(astronaut[100:148, 200:232]).save(path, exif=exif)
    image, expected = read_image(path), as_pillow_shows(path)
    assert image.shape == expected.shape == ((32, 48, 3) if orientation > 4 else (48, 32, 3))
    assert abs(image.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
@pytest.mark.parametrize(
    ("suffix", "dtype"),
    [("png", "uint8"), ("png", "uint16"), ("tif", "uint8"), ("tif", "uint16"), ("tif", "float32")],
)
def test_lossless_round_trip(tmp_path, capfd, suffix, dtype, channels):
    image, path = noise((21, 34, *channels), dtype)[::-1, ::2], tmp_path / f"é 顔.{suffix.upper()}"
    write_image(path, image)
    np.testing.assert_array_equal(read_image(path), image, strict=True)
    if suffix == "tif":
        with tifffile.TiffFile(path) as file:
            assert file.pages[0].extrasamples == ((2,) if channels == (4,) else ())
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("a.webp", (9, 7, 4), "uint8"),
        ("a.bmp", (9, 7, 3), "uint8"),
        ("a.bmp", (9, 7), "uint8"),
        ("a.gif", (9, 7), "uint8"),
        ("a.ppm", (9, 7, 3), "uint16"),
        ("a.pgm", (1, 1), "uint8"),
    ],
)
def test_other_lossless_formats(tmp_path, name, shape, dtype):
    write_image(tmp_path / name, noise(shape, dtype))
    np.testing.assert_array_equal(read_image(tmp_path / name), noise(shape, dtype), strict=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"bigtiff": True}, {"byteorder": ">"}, {"tile": (16, 16)}, {"compression": "zlib"}],
)
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_tiffs_of_other_programs(tmp_path, capfd, dtype, options):
    image, tags = noise((20, 30, 3), dtype), [(65000, "s", 0, "x"), (ORIENTATION, "H", 1, 6)]
    tifffile.imwrite(tmp_path / "a.tif", image, photometric="rgb", extratags=tags, **options)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), np.rot90(image, -1))
    assert capfd.readouterr().err == ""


def test_netpbm_is_scaled_to_its_white(tmp_path):
    (tmp_path / "a").write_bytes(b"P5 # ten bits\n2 1\n1023\n\x00\x00\x03\xff")
    (tmp_path / "b").write_bytes(b"P2\n3 1\n15\n0 5\n15\n")
    assert read_image(tmp_path / "a").tolist() == [[0, 65535]]
    assert read_image(tmp_path / "b").tolist() == [[0, 85, 255]]


def test_depth_is_reduced_by_rounding(tmp_path):
    write_image(tmp_path / "a.bmp", np.array([[0, 128, 129, 65535]], np.uint16))
    write_image(tmp_path / "b.png", np.array([[-1, np.nan, 0.5, 1.5]], np.float32))
    assert read_image(tmp_path / "a.bmp").tolist() == [[0, 0, 1, 255]]
    assert read_image(tmp_path / "b.png").tolist() == [[0, 0, 32768, 65535]]


def test_bgr(tmp_path, astronaut):
    write_image(tmp_path / "a.png", astronaut[..., ::-1], channel_order="bgr")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), astronaut)
    bgr = read_image(tmp_path / "a.png", channel_order="bgr")
    np.testing.assert_array_equal(bgr, astronaut[..., ::-1])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
def test_a_copy_keeps_the_profile_and_nothing_private(tmp_path, astronaut, suffix):
    exif, profile = Image.Exif(), SRGB + bytes(70_000)
    exif[ORIENTATION], exif[0x010F] = 6, "SecretCamera"
    exif.get_ifd(GPS)[2] = (51.0, 30.0, 0.0)
    source, copy = tmp_path / "source.jpg", tmp_path / f"copy.{suffix}"
    Image.fromarray(astronaut[:40, :60]).save(source, exif=exif, icc_profile=profile, xmp=b"Secret")
    write_image(copy, read_image(source), like=source)
    with Image.open(copy) as written:
        assert written.info["icc_profile"] == profile
        assert written.size == (40, 60)
        assert not {GPS, ORIENTATION} & written.getexif().keys()
    assert b"Secret" not in copy.read_bytes()
    write_image(tmp_path / "back.jpg", read_image(copy), like=copy)
    with Image.open(tmp_path / "back.jpg") as written:
        assert written.info["icc_profile"] == profile


def test_a_png_keeps_its_gamma(data, tmp_path):
    source = data / "eval/formats/hopper.png"
    write_image(tmp_path / "a.png", read_image(source), like=source)
    with Image.open(source) as before, Image.open(tmp_path / "a.png") as after:
        assert after.info["gamma"] == before.info["gamma"]


def test_a_profile_of_other_channels_is_dropped(tmp_path, astronaut):
    Image.fromarray(astronaut).save(tmp_path / "a.jpg", icc_profile=SRGB)
    write_image(tmp_path / "grey.png", astronaut[..., 0], like=tmp_path / "a.jpg")
    assert b"iCCP" not in (tmp_path / "grey.png").read_bytes()


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("quality", [75, 92, 100])
def test_a_jpeg_is_not_visibly_degraded(tmp_path, astronaut, quality, subsampling):
    source = tmp_path / "a.jpg"
    Image.fromarray(astronaut).save(source, quality=quality, subsampling=subsampling)
    write_image(tmp_path / "b.jpg", read_image(source), like=source)
    assert psnr(read_image(tmp_path / "b.jpg"), read_image(source)) > 40


def test_a_jpeg_with_harmless_flaws_is_read(tmp_path, astronaut, capfd):
    stream = io.BytesIO()
    Image.fromarray(astronaut).save(stream, "JPEG")
    clean = stream.getvalue()
    (tmp_path / "a.jpg").write_bytes(clean.replace(b"\xff\xda", b"\0\0\0\xff\xda", 1) + b"trailer")
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg"), np.array(Image.open(stream)))
    assert capfd.readouterr().err == ""


def test_wrong_arguments_leave_no_file(tmp_path, astronaut):
    for name, image, options in [
        ("a.xyz", astronaut, {}),
        ("a.jpg", astronaut, {"quality": 0}),
        ("a.png", astronaut.astype(np.float32), {}),
        ("a.webp", np.zeros((1, 20_000), np.uint8), {}),
        ("missing/a.jpg", astronaut, {}),
    ]:
        with pytest.raises(ldisr.Error):
            write_image(tmp_path / name, image, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_no_thread_is_started_and_no_setting_changed(tmp_path):
    code = """
import os, cv2, numpy as np, ldisr
from PIL import Image, ImageFile
def state():
    return (len(os.listdir("/proc/self/task")), cv2.getNumThreads(), np.geterr(),
            Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES)
before = state()
for name in ("a.jpg", "a.png", "a.tif", "a.bmp"):
    ldisr.write_image(name, np.zeros((900, 900, 3), np.uint8))
    ldisr.read_image(name, channel_order="bgr")
assert state() == before, (state(), before)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
