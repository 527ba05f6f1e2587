"""Large frames get fewer threads and no look-ahead. `benchmarks/test_video.py` has the memory."""

import av
import cv2
import numpy as np
import pytest

from ldisr.video import clip, memory
from ldisr.video.colour import Layout
from ldisr.video.encoder import encoder_for, encoder_options
from ldisr.video.source import open_source
from ldisr.video.writer import open_writer
from tests.video.clips import images_of, portraits, write_clip


@pytest.mark.parametrize(
    ("height", "workers", "looks_ahead", "threads"),
    [
        (1080, 1, True, ("FRAME", 1)),
        (1080, 256, True, ("FRAME", 16)),
        (2160, 2, True, ("FRAME", 2)),
        (2160, 256, True, ("FRAME", 3)),
        (4320, 256, False, ("SLICE", 16)),
        (4320, 2, False, ("SLICE", 2)),
    ],
)
def test_the_threads_of_h264(height, workers, looks_ahead, threads):
    frame = av.VideoFrame(height * 16 // 9, height, "yuv420p")
    encoder = encoder_for(frame, Layout.of(frame), "mp4", encoder_options(None), workers)
    assert ("rc-lookahead=0" not in encoder.options["x264-params"]) == looks_ahead
    assert encoder.threads == threads


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le"])
def test_a_copy_without_room_is_as_good(tmp_path, astronaut, monkeypatch, pix_fmt):
    (still,) = portraits(astronaut, 1)
    turns = (cv2.getRotationMatrix2D((80, 64), step / 2, 1.2) for step in range(16))
    images = [cv2.warpAffine(still, turn, (160, 128)) for turn in turns]
    path, copies = write_clip(tmp_path / "a.mp4", images, pix_fmt=pix_fmt), []
    for budget in (memory.ENCODING, 0):
        monkeypatch.setattr(memory, "ENCODING", budget)
        with (
            open_source(path, workers=2, budget=budget) as source,
            open_writer(tmp_path / "b.mp4", source, workers=2) as writer,
        ):
            assert source.stream.codec_context.thread_count == (2 if budget else 1)
            for picture in source.pictures():
                writer.canvas(picture)
                writer.write(picture)
        copies.append(np.array(images_of(tmp_path / "b.mp4")))
    usual, lean = (cv2.PSNR(np.vstack(own), np.vstack(images_of(path))) for own in copies)
    assert not np.array_equal(*copies)
    assert lean > usual - 0.5


def test_measuring_a_frame_rate_reads_only_so_far_ahead(tmp_path, monkeypatch):
    path = tmp_path / "fast.y4m"
    path.write_bytes(b"YUV4MPEG2 W64 H48 F240:1 C420\n" + (b"FRAME\n" + bytes(4608)) * 300)
    monkeypatch.setattr(clip, "_OPENING_BYTES", 10 * 4608)
    with open_source(path) as source:
        assert source._inventory._last_byte < 12 * 4614
        assert source.rate == 240 and sum(1 for _ in source.pictures()) == 300
