"""What a photo's values mean, and saying so in a format that has other ways to."""

import io
import re
from functools import lru_cache

import numpy as np

from ldisr.arrays import Array
from ldisr.files.metadata import is_adobe_rgb
from ldisr.files.photo import Info, in_srgb, with_depth, without_alpha
from ldisr.frames import DEFAULT_GAMMA, GAMMAS, Gamma

#: The (x, y) of white, red, green and blue, and the transfer curves, by their codes in ITU-T H.273.
_SRGB = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_PRIMARIES = {
    5: (0.3127, 0.329, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: (0.3127, 0.329, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_ADOBE_RGB = (0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
_SPACES: dict[Gamma, tuple[tuple[float, ...], float]] = {
    "display-p3": (_PRIMARIES[12], 2.2),
    "adobe-rgb": (_ADOBE_RGB, 2.2),
    "prophoto": ((0.3457, 0.3585, 0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), 1.8),
}
_CURVES: dict[int, Gamma] = {4: 2.2, 5: 2.8, 8: 1.0, 13: "srgb", 16: "pq", 17: 2.6, 18: "hlg"}
#: The curves that `_built` can describe. Where none is given, viewers take sRGB's.
_ORDINARY = (None, "srgb", 2.2)
_NAME, _D50 = "Source colour".encode("utf-16be"), ((0.9642,), (1,), (0.8249,))
_BRADFORD = np.array(
    [(0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296)]
)


def gamma_of(info: Info) -> Gamma:
    if named := _named(info):
        return _space_name(named[0], named[1] or DEFAULT_GAMMA)
    profile = _profile_in(info)
    return _space_name(_primaries_of(profile), _measured(profile)) if profile else DEFAULT_GAMMA


@lru_cache(maxsize=16)
def _space_name(xy: tuple[float, ...], curve: Gamma) -> Gamma:
    """That of a wide colour space, or else the curve. A profile's primaries are adapted to D50."""
    power = 2.2 if curve == "srgb" else 0 if isinstance(curve, str) else curve
    for name, (standard, own_power) in _SPACES.items():
        if abs(power - own_power) < 0.1 and np.allclose(xy[2:], standard[2:], 0, 0.025):
            return name
    return curve


@lru_cache(maxsize=16)
def _primaries_of(profile: bytes) -> tuple[float, ...]:
    """sRGB's for a profile that has none."""
    from PIL import ImageCms

    try:
        cms = ImageCms.getOpenProfile(io.BytesIO(profile)).profile
    except ImageCms.PyCMSError:
        return _SRGB
    colorants = filter(None, (cms.red_colorant, cms.green_colorant, cms.blue_colorant))
    xy = tuple(value for colorant in colorants for value in colorant[1][:2])
    return (0.3457, 0.3585, *xy) if len(xy) == 6 else _SRGB


def described_for(format: str, pixels: Array, info: Info) -> tuple[Array, Info]:
    """Pixels and tags that look in `format` as the source does. Where they can, the pixels stay."""
    kind, profile = b"GRAY" if pixels.ndim == 2 else b"RGB ", _profile_in(info)
    tags, named = {key: info[key] for key in ("cicp", "png_chunks") if info.get(key)}, _named(info)
    if "cicp" in info and format in ("heif", "avif"):
        return pixels, tags
    if format in ("jpeg", "webp") and pixels.itemsize > 1 and gamma_of(info) == 1 and not named:
        named = _primaries_of(profile), 1.0  # 8 bits would band its shadows.
    if named and not (format == "png" and "png_chunks" in tags):
        xy, curve = named
        if curve not in _ORDINARY and not (format == "png" and tags):
            pixels, curve = _recoded(pixels, curve or 1), "srgb"
        wide = curve in _ORDINARY and not np.allclose(xy, _SRGB, atol=0.002)
        profile = _built(xy, is_power=curve == 2.2) if wide else b""
    if profile[16:20] == kind and format not in ("bmp", "gif", "netpbm"):
        return pixels, tags | {"icc_profile": profile}
    if profile[16:20] in (kind, b"GRAY"):
        return _converted(pixels, profile), {}
    return pixels, tags


def _recoded(pixels: Array, curve: Gamma) -> Array:
    """The same light under sRGB's curve."""
    pixels = with_depth(pixels, 16).copy()
    levels = np.linspace(0, 1, 256**pixels.itemsize)
    table = np.interp(_light(curve, levels), _light("srgb", levels), np.arange(len(levels)))
    without_alpha(pixels)[:] = np.rint(table).astype(pixels.dtype)[without_alpha(pixels)]
    return pixels


def _converted(pixels: Array, profile: bytes) -> Array:
    """To sRGB. Pillow does that in 8 bits, so deeper pixels move by as much as those do."""
    pixels = with_depth(pixels, 16).copy()
    colours = np.atleast_3d(without_alpha(pixels))
    old, full = with_depth(colours, 8), np.iinfo(pixels.dtype).max
    moves = in_srgb(old, profile)[..., : old.shape[2]] - old.astype(np.int32)
    colours[:] = (colours + moves * (full // 255)).clip(0, full)
    return pixels


def _profile_in(info: Info) -> bytes:
    """One of inks no longer describes the pixels."""
    profile: bytes = info.get("icc_profile", b"")
    return profile if profile[16:20] in (b"RGB ", b"GRAY") else b""


def _named(info: Info) -> tuple[tuple[float, ...], Gamma | None] | None:
    """The primaries and the curve, unless an ICC profile takes precedence as it does in PNG."""
    if cicp := info.get("cicp"):
        return _PRIMARIES.get(cicp[0], _SRGB), _CURVES.get(cicp[1])
    if _profile_in(info):
        return None
    if "gamma" in info or "chromaticity" in info:
        power = float(np.clip(round(1 / info.get("gamma", 1 / 2.2), 2), *GAMMAS))
        return info["chromaticity"] if all(info.get("chromaticity", [0])) else _SRGB, power
    return (_ADOBE_RGB, 2.2) if is_adobe_rgb(info.get("exif", b"")) else None


def _light(curve: Gamma, levels: Array) -> Array:
    """HDR (BT.2100) comes as on an ordinary screen: white is 203 nits, and highlights roll off."""
    if curve == "srgb":
        return np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    if curve == "pq":
        root = levels ** (32 / 2523)
        light = 49.26 * (np.fmax(root - 107 / 128, 0) / (2413 / 128 - 299 / 16 * root)) ** 6.2774
    elif curve == "hlg":
        bright = (np.exp((levels - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = 4.926 * np.where(levels > 0.5, bright, levels**2 / 3) ** 1.2
    else:
        return np.power(levels, curve)
    return np.where(light > 0.5, 1 - np.exp(1 - 2 * light) / 2, light)


@lru_cache(maxsize=16)
def _measured(profile: bytes) -> Gamma:
    """The curve of any kind of ICC profile, from what it makes of a ramp of greys."""
    from PIL import ImageCms

    if cicp := re.search(rb"cicp\0{4}.([\x10\x12])", profile, re.DOTALL):
        return _CURVES[cicp[1][0]]
    levels = np.arange(256, dtype=np.uint8)
    try:
        shown = in_srgb(np.dstack([levels] * 3), profile)[0, :, 1]
        name = ImageCms.getProfileDescription(io.BytesIO(profile)).lower()
    except (OSError, ImageCms.PyCMSError):
        return DEFAULT_GAMMA
    if hdr := re.search("(?<![a-z])(pq|hlg)(?![a-z])", name):
        return "pq" if hdr[1] == "pq" else "hlg"
    if np.allclose(shown, levels, 0, 2):
        return "srgb"
    x, y = np.log(levels[64:224] / 255), np.log(_light("srgb", shown[64:224] / 255) + 1e-6)
    return float(np.clip(round(x @ y / (x @ x), 2), *GAMMAS))


@lru_cache(maxsize=16)
def _built(xy: tuple[float, ...], is_power: bool) -> bytes:
    """Pillow can make only sRGB's profile, so that gets other primaries, and Adobe RGB's curve."""
    from PIL import ImageCms

    x, y = np.reshape(xy, (4, 2)).T
    cones = _BRADFORD @ np.array([x, y, 1 - x - y])
    white, primaries = cones[:, :1], cones[:, 1:]
    adapted = (_BRADFORD @ _D50) / white * primaries * np.linalg.solve(primaries, white).T
    red, green, blue = np.linalg.solve(_BRADFORD, adapted).T
    values = {b"rXYZ": red, b"gXYZ": green, b"bXYZ": blue}
    # The three channels share one parametric curve: its type, and then its five numbers.
    values |= {b"rTRC": np.array([3, 563 / 256, 1, 0, 0, 0])} if is_power else {}
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    profile[24:36] = b"\7\xd0\0\1\0\1" + bytes(6)  # With today's date no two runs would agree.
    for tag, numbers in values.items():
        at = int.from_bytes(profile[profile.index(tag) + 4 :][:4]) + 8
        profile[at : at + 4 * len(numbers)] = np.rint(numbers * 65536).astype(">i4").tobytes()
    return bytes(profile).replace("sRGB built-in".encode("utf-16be"), _NAME)
