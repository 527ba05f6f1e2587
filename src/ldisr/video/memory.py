"""How many threads, and how much look-ahead, a codec gets within a fixed amount of memory."""

from typing import NamedTuple

import av

#: The bytes that an encoder may fill, and the threads of a decoder: alone, and beside an encoder.
ENCODING, DECODING, TRANSCODING = 640 << 20, 512 << 20, 128 << 20
#: FFmpeg's codecs advise against more.
MOST_THREADS = 16


class Footprint(NamedTuple):
    """What a codec was measured to hold, in raw frames."""

    #: For each frame thread after the first.
    thread: float
    #: On one thread, without look-ahead and with it.
    least: float = 0
    looking_ahead: float = 0


DECODER, INTRA = Footprint(2), Footprint(4)
X264, X265 = Footprint(7.5, 11, 36), Footprint(6, 20, 60)


class Allowance(NamedTuple):
    #: It follows from the frames alone, so that quality does not depend on the number of cores.
    looks_ahead: bool
    frame_threads: int


def allowance(codec: Footprint, format: av.VideoFormat | None, budget: int) -> Allowance:
    """`format` has the frames' size. If it is unknown, they count as small."""
    size = format.width * format.height * format.padded_bits_per_pixel / 8 if format else 0
    frames = budget / max(size, 1)
    looks_ahead = frames >= codec.looking_ahead
    spare = max(frames - (codec.looking_ahead if looks_ahead else codec.least), 0)
    return Allowance(looks_ahead, min(1 + int(spare / codec.thread), MOST_THREADS))
