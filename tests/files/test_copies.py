"""A copy looks as its source does, keeps its credits, and leaves out what is private."""

import io
import struct
import zlib

import av
import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, IptcImagePlugin, PngImagePlugin

import ldisr
from ldisr import read_gamma, read_image, write_image
from tests.batch.folders import LIGHT, portrait, relight
from tests.lighting.encodings import SPACES, WIDER

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
EXIF, GPS, INTEROP = 0x8769, 0x8825, 0xA005
TO_P3, TO_ADOBE, TO_2020 = SPACES["display-p3"][1], SPACES["adobe-rgb"][1], WIDER
#: Flat patches, which lossy formats keep. They stay below where HDR's highlights roll off.
PATCHES = np.array([[[180, 80, 70], [90, 170, 90], [80, 80, 180], [170, 130, 110], [30, 30, 30]]])
#: Since 4.12.
NEW_OPENCV = hasattr(cv2, "imencodeWithMetadata")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def linear(srgb):
    shares = srgb / 255
    return np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92)


def srgb_curve(light):
    return np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    scene = (light * 203 / 1000) ** (1 / 1.2)
    bright = 0.17883277 * np.log(np.fmax(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene > 1 / 12, bright, np.sqrt(3 * scene))


def stored(curve, matrix=None, dtype="uint8", srgb=None):
    light = linear(PATCHES.repeat(32, 0).repeat(32, 1) if srgb is None else srgb)
    light = light if matrix is None else light @ np.transpose(matrix)
    return np.rint(curve(light) * np.iinfo(dtype).max).astype(dtype)


def power_profile(power, kind=b"RGB "):
    profile = bytearray(SRGB)
    at = profile.index(b"para") + 8
    profile[at : at + 8] = struct.pack(">H2xI", 0, round(power * 65536))
    profile[16:20] = kind
    return bytes(profile.replace(b"rTRC", b"kTRC") if kind == b"GRAY" else profile)


def save_png(pixels, **chunks):
    data, added = (
        cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1],
        io.BytesIO(),
    )
    for kind, body in chunks.items():
        PngImagePlugin.putchunk(added, kind.encode(), body)
    with open("source", "wb") as file:
        file.writelines([data[:33], added.getvalue(), data[33:]])


def save(pixels, format, **options):
    Image.fromarray(pixels).save("source", format, **options)


def save_heic(pixels, mode="RGB", **options):
    encode = pytest.importorskip("pillow_heif").encode
    encode(mode, pixels.shape[1::-1], pixels.tobytes(), "source", quality=-1, chroma=444, **options)


def save_avif(pixels, primaries, transfer):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "avif", quality=100, subsampling="4:4:4")
    with open("source", "wb") as file:
        file.write(
            stream.getvalue().replace(b"nclx\0\1\0\r", b"nclx\0%c\0%c" % (primaries, transfer))
        )


def adobe_jpeg():
    exif = Image.Exif()
    exif[EXIF] = {0xA001: 65535, INTEROP: {1: "R03"}}
    save(stored(lambda x: x ** (1 / 2.2), TO_ADOBE), "jpeg", exif=exif, quality=100, subsampling=0)


def iccp(profile):
    return b"x\0\0" + zlib.compress(profile)


P3_NCLX = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6}
SOURCES = {
    "adobe": ("adobe-rgb", adobe_jpeg),
    "p3 heic": (
        "display-p3",
        lambda: save_heic(stored(srgb_curve, TO_P3), **P3_NCLX, full_range_flag=1),
    ),
    "p3 avif": ("display-p3", lambda: save_avif(stored(srgb_curve, TO_P3), 12, 13)),
    "cICP over iCCP": (
        "display-p3",
        lambda: save_png(stored(srgb_curve, TO_P3), cICP=b"\x0c\r\0\1", iCCP=iccp(SRGB)),
    ),
    "pq": ("pq", lambda: save_png(stored(pq, TO_2020, "uint16"), cICP=b"\x09\x10\0\1")),
    "hlg": ("hlg", lambda: save_png(stored(hlg, TO_2020, "uint16"), cICP=b"\x09\x12\0\1")),
    "gAMA 1": (1, lambda: save_png(stored(np.abs, None, "uint16"), gAMA=(100_000).to_bytes(4))),
    "linear icc": (
        1,
        lambda: save_png(stored(np.abs, None, "uint16"), iCCP=iccp(power_profile(1))),
    ),
    "icc 1.8": (
        1.8,
        lambda: save(stored(lambda x: x ** (1 / 1.8)), "tiff", icc_profile=power_profile(1.8)),
    ),
    "icc srgb": ("srgb", lambda: save(stored(srgb_curve), "png", icc_profile=SRGB)),
    "large icc": (
        1.8,
        lambda: save_png(
            stored(lambda x: x ** (1 / 1.8)), iCCP=iccp(power_profile(1.8) + bytes(1 << 20))
        ),
    ),
    "empty cHRM": (2.2, lambda: save_png(stored(srgb_curve), cHRM=bytes(32))),
    "untagged": (2.2, lambda: save(stored(srgb_curve), "png")),
}


def shown(path):
    """In sRGB, as a viewer that knows ICC profiles shows it."""
    with Image.open(path) as image:
        if profile := image.info.get("icc_profile"):
            image = ImageCms.profileToProfile(
                image, io.BytesIO(profile), io.BytesIO(SRGB), 0, "RGB"
            )
        return np.array(image.convert("RGB"), int)


def copy(name, source="source", **options):
    write_image(name, read_image(source), like=source, **options)
    return name


@pytest.mark.parametrize("kind", SOURCES)
def test_a_copy_looks_as_its_source(kind):
    gamma, make = SOURCES[kind]
    make()
    assert read_gamma("source") == gamma
    for suffix in ("jpg", "webp", "tif", "bmp", "gif", "ppm"):
        tolerance = 5 if kind == "linear icc" else 3  # Pillow shows linear TIFF from 8 bits.
        patches = shown(copy(f"copy.{suffix}", metadata="none"))[16::32, 16::32]
        assert abs(patches - PATCHES).max() <= tolerance, suffix
    for suffix in ("png", "avif"):  # These have tags that Pillow does not show.
        patches = shown(copy("back.bmp", copy(f"copy.{suffix}")))[16::32, 16::32]
        assert abs(patches - PATCHES).max() <= (8 if gamma == 1 else 5), suffix


@pytest.mark.parametrize(
    ("space", "power", "colorants"),
    [
        (
            "display-p3",
            2.2,
            [(0.5151, 0.2412, -0.001), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
        ),
        (
            "adobe-rgb",
            2.2,
            [(0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)],
        ),
        ("prophoto", 1.8, [(0.7977, 0.288, 0), (0.1352, 0.7119, 0), (0.0313, 0.0001, 0.8249)]),
    ],
)
def test_a_profile_names_its_colour_space(space, power, colorants):
    profile = bytearray(power_profile(power))
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), colorants, strict=True):
        at = int.from_bytes(profile[profile.index(tag) + 4 :][:4]) + 8
        profile[at : at + 12] = np.rint(np.multiply(xyz, 65536)).astype(">i4").tobytes()
    save(stored(srgb_curve), "jpeg", icc_profile=bytes(profile))
    assert read_gamma("source") == space


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_dark_linear_photo_is_not_taken_for_fewer_bits(astronaut, suffix):
    photo = portrait(astronaut)
    pixels = stored(lambda light: 0.06 * light, None, "uint16", photo)
    save_png(pixels, iCCP=iccp(power_profile(1)))
    np.testing.assert_array_equal(read_image(copy(f"dark.{suffix}")), pixels, strict=True)
    assert shown(copy("dark.jpg")).mean() < 0.3 * photo.mean()
    assert ldisr.enhance_files(f"dark.{suffix}", "out").done
    mended = read_image(f"out/dark.{suffix}")
    assert mended.dtype == np.uint16 and mended.mean() > 4 * pixels.mean()


@pytest.mark.parametrize("suffix", ["png", "avif", "heic"])
def test_hdr_stays_hdr(suffix):
    SOURCES["pq"][1]()
    if suffix == "heic":
        file = pytest.importorskip("pillow_heif").open_heif(copy("copy.heic"))
        nclx = file.info["nclx_profile"]
        assert (nclx["color_primaries"], nclx["transfer_characteristics"]) == (9, 16)
    else:
        with av.open(copy(f"copy.{suffix}")) as file:
            frame = next(file.decode(video=0))
        assert (frame.color_primaries, frame.color_trc) == (9, 16)
    again = read_image(copy(f"again.{suffix}", f"copy.{suffix}"))
    assert again.dtype == (np.uint16 if NEW_OPENCV or suffix != "avif" else np.uint8)
    error = again / np.iinfo(again.dtype).max - read_image("source") / 65535
    assert read_gamma(f"again.{suffix}") == "pq" and abs(error[16::32, 16::32]).max() < 0.01


@pytest.mark.parametrize("suffix", ["webp", "avif", "jpg", "png", "bmp"])
@pytest.mark.parametrize("alpha", [False, True])
def test_a_grey_photo_with_a_profile(suffix, alpha):
    grey = stored(lambda x: x ** (1 / 1.5))[..., 1]
    pixels = np.dstack([grey, np.full_like(grey, 255)]) if alpha else grey
    save(pixels, "png", icc_profile=power_profile(1.5, b"GRAY"))
    assert read_gamma("source") == 1.5
    assert abs(shown(copy(f"copy.{suffix}"))[16::32, 16::32] - PATCHES[..., 1:2]).max() <= 2


@pytest.mark.parametrize(("curve", "code", "gamma"), [(pq, 16, "pq"), (np.abs, 8, 1)])
def test_jobs_relight_through_the_tagged_curve(astronaut, curve, code, gamma):
    pixels = stored(curve, None, "uint16", portrait(astronaut))
    save_png(pixels, cICP=bytes([1, code, 0, 1]))
    for options, used in (({}, gamma), ({"gamma": 2.2}, 2.2)):
        assert relight("source", "out", **options).done
        expected = ldisr.relight(pixels, LIGHT, gamma=used)
        np.testing.assert_array_equal(read_image("out/source"), expected, strict=True)
    (found,) = ldisr.estimate_files("source")
    assert found["azimuth"] == round(ldisr.estimate_light(pixels, gamma=gamma).azimuth, 2)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("extra", ["assocalpha", "unspecified"])
def test_a_tiffs_fourth_channel_is_what_the_file_says(dtype, extra):
    full = 1 if dtype == "float32" else np.iinfo(dtype).max
    straight = np.random.default_rng(0).uniform((0, 0, 0, 0.5), 1, (9, 7, 4))
    weights = np.where(np.arange(4) < 3, straight[..., 3:], 1) if extra == "assocalpha" else 1
    pixels = (straight * weights * full).astype(dtype)
    tifffile.imwrite("source", pixels, photometric="rgb", extrasamples=[extra])
    expected = straight if extra == "assocalpha" else straight[..., :3]
    np.testing.assert_allclose(read_image("source") / full, expected, atol=0.012)
    assert read_image(copy("copy.png")).shape == expected.shape
    with tifffile.TiffFile(copy("copy.tif")) as file:
        assert file.pages[0].extrasamples == (int(extra == "assocalpha"),)
    with open("copy.tif", "rb") as file:  # As straight alpha, which OpenCV leaves alone.
        entry = struct.pack("<HHI", 338, 3, 1)
        data = file.read().replace(entry + bytes([extra == "assocalpha"]), entry + b"\2")
    with open("plain.tif", "wb") as file:
        file.write(data)
    np.testing.assert_allclose(read_image("plain.tif"), pixels, atol=1e-6)


def test_premultiplied_heic():
    save_heic(np.full((64, 64, 4), (100, 50, 25, 128), np.uint8), "RGBa")
    for path in ("source", copy("copy.heic"), copy("copy.png")):
        assert abs(read_image(path).astype(int) - (199, 100, 50, 128)).max() <= 4
    assert pytest.importorskip("pillow_heif").open_heif("copy.heic").premultiplied_alpha


@pytest.mark.parametrize("options", [{}, {"byteorder": ">", "compression": "zlib"}])
def test_half_floats(options):
    pixels = np.random.default_rng(0).random((9, 7, 3)).astype(np.float16)
    tifffile.imwrite("source", pixels, photometric="rgb", **options)
    np.testing.assert_array_equal(read_image("source"), pixels.astype(np.float32), strict=True)


def test_what_was_cut_out_stays_out_without_alpha():
    save(np.array([[[9, 9, 9, 0], [9, 9, 9, 255]]], np.uint8), "png")
    assert read_image(copy("copy.ppm")).tolist() == [[[255, 255, 255], [9, 9, 9]]]


def test_a_bmp_keeps_its_alpha():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 7, 4), np.uint8)
    write_image("a.bmp", pixels)
    np.testing.assert_array_equal(np.array(Image.open("a.bmp")), pixels)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif", "tif", "mpo", "heic"])
def test_further_frames_are_never_dropped_in_silence(astronaut, tmp_path, suffix):
    first, second = (Image.fromarray(portrait(astronaut, number)) for number in (0, 9))
    if suffix == "heic":
        file = pytest.importorskip("pillow_heif").from_pillow(first)
        file.add_from_pillow(second)
        file.save("a.heic")
    else:
        first.save(f"a.{suffix}", save_all=True, append_images=[second])
    assert abs(read_image(f"a.{suffix}")[..., :3].astype(int) - first).mean() < 8
    for report in relight(f"a.{suffix}", "out"), ldisr.augment_files(f"a.{suffix}", "out", 1):
        assert "would lose its further" in report.failures[f"a.{suffix}"]
    assert not list(tmp_path.glob("out/a*"))


def test_a_tiffs_thumbnail_is_no_page(astronaut):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(portrait(astronaut), photometric="rgb")
        file.write(astronaut[:8, :8], photometric="rgb", subfiletype=1)
    assert relight("a.tif", "out").done == 1


XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:e="http://ns.adobe.com/exif/1.0/"
 xmlns:aux="http://ns.adobe.com/exif/1.0/aux/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
 xmlns:tiff="http://ns.adobe.com/tiff/1.0/" xmlns:drone="urn:drone" tiff:Orientation="6"
 e:GPSLatitude="Secret1" aux:SerialNumber="Secret2" drone:Lat="Secret3" ps:Credit="Agency">
<ps:City>Secret4</ps:City><dc:subject><rdf:Bag><rdf:li>portraits</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


@pytest.fixture
def tagged(astronaut):
    exif = Image.Exif()
    exif.update({274: 6, 270: "A caption", 315: "Müller".encode(), 33432: "© 2020".encode()})
    exif[EXIF] = {36867: "2020:01:02 03:04:05", 42033: "Secret5", 37500: b"Secret6"}
    exif[GPS] = {2: (51.0, 30.0, 0.0)}
    datasets = ((25, b"press"), (25, b"space"), (90, b"Secret7"))
    iptc = b"".join(b"\x1c\2%c\0%c" % (number, len(text)) + text for number, text in datasets)
    block = b"Photoshop 3.0\0" + b"8BIM\4\4\0\0" + len(iptc).to_bytes(4) + iptc
    extra = b"\xff\xed" + (len(block) + 2).to_bytes(2) + block
    save(astronaut[:64, :96], "jpeg", exif=exif, xmp=XMP, dpi=(300, 300), extra=extra)


def opened(path):
    if path.endswith("heic"):
        return pytest.importorskip("pillow_heif").open_heif(path).to_pillow()
    return Image.open(path)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "heic"])
def test_metadata(tagged, tmp_path, suffix):
    if suffix == "heic":
        pytest.importorskip("pillow_heif")
    for name in copy(f"a.{suffix}"), copy("back.jpg", f"a.{suffix}"):
        image, data = opened(name), (tmp_path / name).read_bytes()
        exif = image.getexif()
        assert image.size == (64, 96) and exif.get(274, 1) == 1 and b'tion="6"' not in data
        texts = [exif[tag].encode("latin-1").decode() for tag in (270, 315, 33432)]
        assert texts == ["A caption", "Müller", "© 2020"]
        assert exif.get_ifd(EXIF) == {36867: "2020:01:02 03:04:05"}
        assert round(exif[282] if 282 in exif else image.info["dpi"][0]) == 300
        if suffix in ("jpg", "tif"):
            assert IptcImagePlugin.getiptcinfo(image) == {(2, 25): [b"press", b"space"]}
        else:
            assert exif[40094].decode("utf-16le") == "press;space\0"
        assert b"portraits" in data and b"Agency" in data
        assert b"Secret" not in data and GPS not in exif

    image = opened(copy(f"all.{suffix}", metadata="all"))
    assert image.getexif().get_ifd(GPS)[2] == (51, 30, 0) and image.getexif().get(274, 1) == 1
    assert GPS in Image.open(copy("all-back.jpg", f"all.{suffix}", metadata="all")).getexif()
    data = (tmp_path / f"all.{suffix}").read_bytes()
    assert all(b"Secret%d" % number in data for number in range(1, 7))

    data = (tmp_path / copy(f"none.{suffix}", metadata="none")).read_bytes()
    assert not any(word in data for word in (b"Secret", b"caption", b"portraits", b"press"))


def test_a_pngs_text(astronaut):
    save_png(astronaut[:8, :8], tEXt=b"Author\0Ada", iTXt=b"exif:GPSLatitude\0\0\0\0\0Secret")
    assert Image.open(copy("copy.png")).text == {"Author": "Ada"}
    assert Image.open(copy("copy.jpg")).getexif()[315] == "Ada"
    exif = Image.Exif()
    exif.update({33432: "Ada", 271: "Secret"})
    raw = f"Raw profile type exif\0\nexif\n{len(exif.tobytes())}\n{exif.tobytes().hex()}\n"
    save_png(astronaut[:8, :8], tEXt=raw.encode())
    assert dict(Image.open(copy("copy.png")).getexif()) == {33432: "Ada"}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_flawed_tags_never_cost_the_copy(tagged, tmp_path):
    whole = (tmp_path / "source").read_bytes()
    start, generator = whole.index(b"Exif") + 6, np.random.default_rng(0)
    for number in range(300):
        changed = bytearray(whole)
        changed[start + generator.integers(230)] = generator.choice([0, 1, 2, 5, 7, 11, 255])
        (tmp_path / "source").write_bytes(changed)
        name = copy(
            f"copy.{('jpg', 'tif')[number % 2]}", metadata=("safe", "safe", "all")[number % 3]
        )
        assert read_image(name).shape == read_image("source").shape


@pytest.mark.parametrize("tags", [{}, {"comment": "tagged"}])
@pytest.mark.parametrize("quality", [80, 95, 96, 97, 98, 99, 100, "maximum"])
def test_a_jpeg_is_quantised_no_more_than_its_source(astronaut, quality, tags):
    save(astronaut[:32, :32], "jpeg", quality=quality, **tags)
    old, new = (Image.open(path).quantization for path in ("source", copy("copy.jpg")))
    assert all(sum(new[table]) <= sum(old[table]) for table in old)
    assert new == old or quality in (80, "maximum")
    assert Image.open(copy("copy.jpg", quality=50)).quantization[0][0] == 16


def test_a_copy_of_a_private_photo_is_private(tagged, tmp_path):
    (tmp_path / "source").chmod(0o600)
    assert (tmp_path / copy("copy.png")).stat().st_mode & 0o777 == 0o600
