"""Carrying a track of sound into another container."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from ldisr.video.filters import FilterChain

#: What ordinary players decode from each container. FFmpeg itself would put nearly anything there.
_IN_MP4 = frozenset(("aac", "mp3", "ac3", "eac3", "alac"))
_PCM = frozenset(("pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_s16be", "pcm_s24be", "pcm_f32le"))
_COPIED = {
    "mp4": _IN_MP4,
    "mov": _IN_MP4 | _PCM,
    "matroska": _IN_MP4 | _PCM | {"opus", "vorbis", "flac", "mp2", "dts", "truehd"},
}
#: MP4 has no code for slower MP3.
_SLOWEST_MP3 = 16000
_AAC_RATES = (8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000)
_AAC_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}
_AAC_BITS_PER_SAMPLE = 2


class CopiedSound:
    def __init__(self, source: av.AudioStream, container: OutputContainer) -> None:
        self._container, self.stream = container, container.add_stream_from_template(source)
        self._last: int | None = None
        self._next = 0

    def write(self, packet: av.Packet[Any]) -> None:
        time = self._next if packet.dts is None else packet.dts
        if packet.is_corrupt or (self._last is not None and time <= self._last):
            return
        self._last, self._next = time, time + (packet.duration or 1)
        packet.dts = packet.pts = time
        packet.stream = self.stream
        self._container.mux(packet)

    def flush(self) -> None:
        pass


class EncodedSound:
    """AAC. Gaps are filled with silence and overlaps trimmed, so that it stays in step."""

    def __init__(self, source: av.AudioStream, container: OutputContainer) -> None:
        self._source, self._container = source, container
        rate = next((rate for rate in _AAC_RATES if rate >= source.rate), _AAC_RATES[-1])
        channels = source.channels if source.channels in _AAC_LAYOUTS else 2
        layout = _AAC_LAYOUTS[channels]
        self.stream = container.add_stream(
            "aac", rate, layout=layout, time_base=Fraction(1, rate),
            bit_rate=_AAC_BITS_PER_SAMPLE * rate * channels, thread_count=1,
        )  # fmt: skip
        source.codec_context.thread_count = 1
        self._chain = FilterChain[av.AudioFrame](
            ("aresample", f"{rate}:async=1:min_hard_comp=0.03"),
            ("aformat", f"sample_fmts=fltp:channel_layouts={layout}"),
        )

    def write(self, packet: av.Packet[Any] | None) -> None:
        try:
            frames = self._source.decode(packet)
        except av.FFmpegError:
            return
        for frame in frames:
            frame.time_base = self._source.time_base
            self._encode(self._chain.filter(frame))

    def flush(self) -> None:
        self.write(None)
        self._encode((*self._chain.flush(), None))

    def _encode(self, frames: Iterable[av.AudioFrame | None]) -> None:
        for frame in frames:
            self._container.mux(self.stream.encode(frame))


def carry_sound(
    sources: Iterable[av.AudioStream], container: OutputContainer
) -> dict[int, CopiedSound | EncodedSound]:
    """A track in `container` for each source that FFmpeg knows, by the source's index."""
    tracks: dict[int, CopiedSound | EncodedSound] = {}
    for source in sources:
        if source.codec_context is None or not (source.rate and source.channels):
            continue
        codec = source.codec_context.codec.canonical_name
        fits = codec in _COPIED[container.format.name]
        copied = fits and not (codec == "mp3" and source.rate < _SLOWEST_MP3)
        track = tracks[source.index] = (CopiedSound if copied else EncodedSound)(source, container)
        track.stream.disposition = source.disposition
        if source.language:
            track.stream.metadata["language"] = source.language
    return tracks
