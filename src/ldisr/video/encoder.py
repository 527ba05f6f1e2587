"""Choosing the codec that holds all of a picture and plays in the most places."""

import struct
from typing import NamedTuple

import av

from ldisr.errors import InputError
from ldisr.video import memory
from ldisr.video.colour import Layout, is_hdr
from ldisr.video.formats import Y4M

#: The rate factor: the default, which shows no loss, and those of qualities 0 and 100.
_CRF, _WORST_CRF, _BEST_CRF = 18, 40, 12
_PRESET = "veryfast"
#: A quantiser of 3, in FFmpeg's units. Left to itself it spends more than raw pixels take.
_PRORES_QUALITY = str(3 * 118)
#: HDR has skin in a narrow part of its range, and of its gamut, so each gets finer steps.
_HDR_FINER = 4
#: Without look-ahead a rate factor buys finer steps. This much more still keeps the PSNR.
_BLIND_COARSER = 1.5
_SMALLEST_HEVC_SIDE = 64
#: What a frame may carry that no encoder here is given.
UNCARRIED = {
    "SPHERICAL": "the 360° projection",
    "ICC_PROFILE": "the ICC profile",
    "DOVI_RPU_BUFFER": "the Dolby Vision metadata",
    "DYNAMIC_HDR_PLUS": "the HDR10+ metadata",
    "DYNAMIC_HDR_VIVID": "the HDR Vivid metadata",
    "AMBIENT_VIEWING_ENVIRONMENT": "the HDR viewing environment",
}


class Encoder(NamedTuple):
    codec: str
    options: dict[str, str]
    layout: Layout
    #: Whether it takes two fields a frame.
    interlaced: bool = False
    #: FFmpeg's `thread_type` and `thread_count`.
    threads: tuple[str, int] = ("FRAME", 1)


def encoder_options(quality: int | None) -> dict[str, str]:
    if quality is not None and quality not in range(1, 101):
        raise InputError(f"quality is {quality!r}; expected a whole number from 1 to 100")
    crf = _CRF if quality is None else _WORST_CRF + (_BEST_CRF - _WORST_CRF) * quality / 100
    # With reordered frames, an MP4 of variable frame rate misstates its duration.
    return {"crf": str(crf), "preset": _PRESET, "bf": "0"}


def encoder_for(
    frame: av.VideoFrame, layout: Layout, muxer: str, options: dict[str, str], workers: int
) -> Encoder:
    """`frame` is the first, and `options` are those of `encoder_options`."""
    interlaced, workers = frame.interlaced_frame, min(workers, memory.MOST_THREADS)
    if muxer == Y4M:
        layout = layout._replace(alpha=layout == ("444", 8, True))
        return Encoder("rawvideo", options, layout, interlaced)
    if layout.alpha and muxer == "mov":
        prores = {"profile": "4444", "global_quality": _PRORES_QUALITY}
        prores["alpha_bits"] = "8" if layout.bits == 8 else "16"
        prores["flags"] = "+ildct" if interlaced else "-ildct"
        layout = Layout("444", 10, True)
        allowed = _allowance(memory.INTRA, frame, layout)
        threads = _threads(allowed, workers, enough=workers // 2 + 1)
        return Encoder("prores_ks", prores, layout, interlaced, threads)
    if layout.alpha and muxer == "matroska":
        # FFmpeg before version 6 reads no 12-bit FFV1 with alpha.
        layout = layout._replace(bits=16) if layout.bits == 12 else layout
        return Encoder("ffv1", {"level": "3"}, layout, interlaced, ("SLICE", workers))
    layout = layout._replace(alpha=False)
    fits_hevc = min(frame.width, frame.height) >= _SMALLEST_HEVC_SIDE
    # Phones and televisions play deep HEVC, and no deep H.264. Only H.264 is good at fields.
    if fits_hevc and (is_hdr(frame) or (layout.bits > 8 and not interlaced)):
        return _hevc(frame, layout, options, workers)
    return _h264(frame, layout._replace(bits=min(layout.bits, 10)), options, workers)


def _hevc(frame: av.VideoFrame, layout: Layout, options: dict[str, str], workers: int) -> Encoder:
    allowed = _allowance(memory.X265, frame, layout)
    # Its pool shares the rows of a frame, so a few frames at once keep every thread busy.
    at_once = min(allowed.frame_threads, max(workers.bit_length() - 1, 1))
    params = ["log-level=none", "info=0", f"frame-threads={at_once}"]
    params.append(f"pools={workers if workers > 1 else 'none'}")
    params += _mastering(frame, "master-display", "max-cll")
    if is_hdr(frame):
        params.append(f"cbqpoffs={-_HDR_FINER}:crqpoffs={-_HDR_FINER}")
        options = _coarser(options, -_HDR_FINER)
    if not allowed.looks_ahead:
        # Such frames are large, so their smallest blocks would cost a quarter more time for little.
        params.append("rc-lookahead=0:min-cu-size=16")
        options = _coarser(options, _BLIND_COARSER)
    return Encoder("libx265", options | {"x265-params": ":".join(params), "a53cc": "1"}, layout)


def _h264(frame: av.VideoFrame, layout: Layout, options: dict[str, str], workers: int) -> Encoder:
    # x264 codes the fields of 4:2:0 in pairs of rows.
    rows = 4 if layout.chroma == "420" else 2
    interlaced = frame.interlaced_frame and frame.height % rows == 0
    if interlaced:
        options = options | {"flags": "+ildct+ilme"}
    # Otherwise x264 declares the rate of the clock, which may be 1,000 or 90,000.
    params = ["force-cfr=1", *_mastering(frame, "mastering-display", "cll")]
    allowed = _allowance(memory.X264, frame, layout)
    if not allowed.looks_ahead:
        params.append("rc-lookahead=0:sync-lookahead=0")
        options = _coarser(options, _BLIND_COARSER)
    options = options | {"x264-params": ":".join(params)}
    # It takes two or three times as long as relighting, which runs beside its frame threads.
    return Encoder("libx264", options, layout, interlaced, _threads(allowed, workers, enough=3))


def _allowance(codec: memory.Footprint, frame: av.VideoFrame, layout: Layout) -> memory.Allowance:
    format = av.VideoFormat(layout.name, frame.width, frame.height)
    return memory.allowance(codec, format, memory.ENCODING)


def _threads(allowed: memory.Allowance, workers: int, enough: int) -> tuple[str, int]:
    """Threads on the slices of one frame take little memory, but make the caller wait."""
    if allowed.frame_threads >= min(workers, enough):
        return "FRAME", min(allowed.frame_threads, workers)
    return "SLICE", workers


def _coarser(options: dict[str, str], steps: float) -> dict[str, str]:
    return options | {"crf": str(float(options["crf"]) + steps)}


def _mastering(frame: av.VideoFrame, display_key: str, level_key: str) -> list[str]:
    """The mastering display (SMPTE ST 2086) and the light levels, as x264 and x265 take them."""
    params = []
    if data := frame.side_data.get("MASTERING_DISPLAY_METADATA"):
        # FFmpeg's struct: fractions for x and y of red, green, blue and white, and two luminances.
        *parts, has_primaries, has_luminance = struct.unpack_from("22i", bytes(data))
        values = [top / (bottom or 1) for top, bottom in zip(parts[::2], parts[1::2], strict=True)]
        red, green, blue, white = (
            f"({round(values[i] * 50_000)},{round(values[i + 1] * 50_000)})" for i in (0, 2, 4, 6)
        )
        least, most = (round(value * 10_000) for value in values[8:])
        if has_primaries or has_luminance:
            params.append(f"{display_key}=G{green}B{blue}R{red}WP{white}L({most},{least})")
    if data := frame.side_data.get("CONTENT_LIGHT_LEVEL"):
        params.append("{}={},{}".format(level_key, *struct.unpack_from("2I", bytes(data))))
    return params
