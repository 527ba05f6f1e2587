from fractions import Fraction

import av
import numpy as np
import pytest

import ldisr
from ldisr import Light, read_video, relight_video
from ldisr.video.colour import views_of
from ldisr.video.source import open_source
from ldisr.video.writer import open_writer
from tests.video.clips import (
    BEEP_SECONDS,
    RATE,
    copied,
    cut,
    difference,
    frames_of,
    images_of,
    lean,
    noise,
    numbered,
    portraits,
    sound_of,
    walls,
    write_clip,
)

RIGHT = Light.from_direction(60, 10)


def relit(path, suffix=".mp4", **options):
    relight_video(path, output := path.with_name(f"lit{suffix}"), RIGHT, **options)
    return output


def stream_of(path):
    return av.open(path).streams.video[0]


@pytest.mark.parametrize(
    ("codec", "pix_fmt", "written"),
    [
        ("libx264", "yuv420p", "h264 yuv420p"),
        ("libx264", "yuv422p", "h264 yuv422p"),
        ("libx264", "yuv420p10le", "hevc yuv420p10le"),
        ("libx264", "yuv422p10le", "hevc yuv422p10le"),
        ("ffv1", "yuv444p12le", "hevc yuv444p12le"),
        ("ffv1", "yuv411p", "h264 yuv422p"),
        ("mjpeg", "yuvj420p", "h264 yuvj420p"),
        ("png", "rgb24", "h264 yuv444p"),
    ],
)
def test_the_face_is_relit_as_a_photo_would_be(tmp_path, astronaut, codec, pix_fmt, written):
    """In every frame alike: writing into the decoder's own frames would compound the gain."""
    name = "a.mkv" if codec == "ffv1" else "a.mov"
    path = write_clip(tmp_path / name, portraits(astronaut, 15), codec, pix_fmt)
    before, output = images_of(path)[0], relit(path, quality=100)
    expected = ldisr.relight(before, RIGHT)
    assert lean(expected) > 1.2 * lean(before)
    for image in images_of(output):
        assert lean(image) == pytest.approx(lean(expected), rel=0.1)
        assert difference(image[:60, :25], before[:60, :25]) < 5
    stream = stream_of(output)
    assert f"{stream.codec_context.name} {stream.pix_fmt}" == written
    assert output.read_bytes().index(b"moov") < output.read_bytes().index(b"mdat")


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize(
    "times",
    [
        [0, 33, 70, 100, 400, 410, 420, 1500, 1533, 1566, 1600, 1633],
        [0, 20, 40, 60, 80, 100, 120, 140, 160, 700, 1500, 2900],
        [500, 1400, 2100, 2120, 2140, 2160, 2180, 2200, 2220, 2240, 2260, 2280],
    ],
)
def test_variable_timestamps_are_kept(tmp_path, suffix, times):
    output = copied(write_clip(tmp_path / "a.mkv", walls(12), times=times), suffix)
    assert [1000 * frame.time for frame in frames_of(output)] == pytest.approx(times, abs=0.6)
    container = av.open(output)
    start = container.start_time if suffix == ".mp4" else 0
    assert (start + container.duration) / 1000 == pytest.approx(times[-1] + 30, abs=30)


@pytest.mark.parametrize("start", [0, 0.3])
@pytest.mark.parametrize(
    ("name", "sound", "suffix", "same"),
    [
        ("a.mp4", "aac", ".mp4", True),
        ("a.mp4", "aac", ".mkv", True),
        ("a.mkv", "aac", ".mp4", True),
        ("a.flv", "libmp3lame", ".mp4", True),
        ("a.ts", "aac", ".mp4", None),
        ("a.ts", "aac", ".mkv", None),
        ("a.ts", "mp2", ".mp4", False),
        ("a.mov", "pcm_s16le", ".mov", None),
        ("a.mov", "pcm_s16le", ".mp4", False),
        ("a.mkv", "pcm_u8", ".mkv", False),
        ("a.mkv", "libopus", ".mkv", True),
        ("a.mkv", "libopus", ".mp4", False),
    ],
)
def test_sound_stays_in_step(tmp_path, name, sound, suffix, same, start):
    """`same` is None where packets are copied but framed anew."""
    path = write_clip(tmp_path / name, numbered(20), sound=sound, sound_start=start)
    before, after = sound_of(path), sound_of(copied(path, suffix))
    assert before[2] == pytest.approx(BEEP_SECONDS + start, abs=0.03)
    assert after[2] == pytest.approx(before[2], abs=0.003)
    assert after[0] == ("aac" if same is False else before[0])
    assert (after[1] == before[1]) == bool(same) or same is None


def test_sound_without_timestamps(tmp_path):
    path = write_clip(tmp_path / "a.avi", numbered(20), "mpeg4", sound="pcm_s16le")
    assert sound_of(copied(path))[2] == pytest.approx(BEEP_SECONDS, abs=0.003)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_video_is_lit_as_it_is_shown(tmp_path, astronaut, turns, suffix):
    upright = portraits(astronaut, 3)
    stored = [np.rot90(image, -turns) for image in upright]
    path = write_clip(tmp_path / "a.mp4", stored, rotation=(90 * turns,))
    output = relit(path, suffix)
    assert frames_of(output)[0].rotation == frames_of(path)[0].rotation != 0
    expected = lean(ldisr.relight(upright[0], RIGHT))
    assert lean(next(read_video(output)).image) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("size", [(159, 127), (159, 128), (1, 1)])
@pytest.mark.parametrize("pix_fmt", ["yuv420p", "bgr0"])
def test_an_odd_size_is_not_resampled(tmp_path, astronaut, size, pix_fmt):
    path = write_clip(tmp_path / "a.mkv", portraits(astronaut, 2, size), "ffv1", pix_fmt)
    before, after = images_of(path)[0], images_of(copied(path, quality=100))[0]
    shares_chroma = pix_fmt == "yuv420p"
    assert after.shape[1::-1] == tuple(side + side % 2 * shares_chroma for side in size)
    assert difference(after[: size[1], : size[0]], before) < 5
    assert not shares_chroma or difference(after[:, -1], after[:, -2]) < 3


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize("tags", [(1, 1, 1, 1), (2, 5, 5, 6), (1, 9, 9, 18)])
def test_colour_and_pixel_aspect_are_kept(tmp_path, pix_fmt, tags, suffix):
    names = ("color_range", "colorspace", "color_primaries", "color_trc")
    image = np.zeros((48, 64, 3), np.uint8)
    image[16:32], image[32:] = 255, (200, 60, 40)
    path = write_clip(
        tmp_path / "a.mp4", [image] * 2, "libx264", pix_fmt,
        sample_aspect_ratio=Fraction(4, 3), **dict(zip(names, tags, strict=True)),
    )  # fmt: skip
    output = copied(path, suffix)
    frame = frames_of(output)[0]
    assert tuple(getattr(frame, name) for name in names) == tags
    assert stream_of(output).sample_aspect_ratio == Fraction(4, 3)
    assert frame.format.name.replace("yuvj", "yuv") == pix_fmt
    luma = views_of(frame)[0] / (4 if "10" in pix_fmt else 1)
    assert luma[[8, 24], 32] == pytest.approx((0, 255) if tags[0] == 2 else (16, 235), abs=1)
    assert difference(images_of(output)[0][40], image[40]) < 3


def test_grey_stays_grey(tmp_path):
    path = write_clip(tmp_path / "a.mov", numbered(2), "png", "gray")
    output = copied(path)
    assert frames_of(output)[0].colorspace == 2
    assert difference(images_of(output)[1], numbered(2)[1]) < 2


def test_a_change_of_size_is_fitted_between_bars(tmp_path):
    sizes = ((96, 48), (192, 96), (48, 48))
    parts = [write_clip(tmp_path / "a.ts", walls(5, s), sound="aac").read_bytes() for s in sizes]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    images, (wall,) = (
        images_of(copied(tmp_path / "a.ts", losses=(losses := []))),
        walls(1, (96, 48)),
    )
    assert len(images) == 15
    assert losses == ["the copy lacks the detail of frames larger than the first, 96×48"]
    assert difference(images[7], wall) < 4
    assert difference(images[12][:, 26:70], wall[:, 26:70]) < 4
    assert images[12][:, :20].max() < 8


def test_no_location_is_carried(tmp_path):
    metadata = {"location": "+48.8577+002.2950/", "comment": "48.8577"}
    path = write_clip(tmp_path / "a.mp4", numbered(2), metadata=metadata)
    assert "location" in av.open(path).metadata
    for suffix in (".mp4", ".mkv"):
        assert not {"location", "comment"} & set(
            map(str.lower, av.open(copied(path, suffix)).metadata)
        )


def test_frames_without_a_face_pass_through(tmp_path, astronaut):
    path = write_clip(tmp_path / "a.mp4", portraits(astronaut, 15) + walls(6))
    before, after = images_of(path), images_of(relit(path))
    assert lean(after[0]) > 1.2 * lean(before[0])
    for plain, passed in zip(before[15:], after[15:], strict=True):
        assert np.abs(passed.astype(int) - plain).max() <= 3


def test_a_video_without_a_face_fails_and_leaves_the_old_output(tmp_path):
    (tmp_path / "lit.mp4").write_text("old")
    with pytest.raises(ldisr.NoFaceError, match="any of 4 frames"):
        relit(write_clip(tmp_path / "a.mp4", walls(4)))
    assert (tmp_path / "lit.mp4").read_text() == "old"


def test_a_cut_file_gives_a_whole_video_of_what_there_was(tmp_path):
    path = cut(write_clip(tmp_path / "a.mkv", noise(30), sound="aac"), 0.5)
    calls = []
    with pytest.raises(ldisr.DamagedVideoError, match="cut short"):
        relit(path, progress=lambda *call: calls.append(call))
    count = len(list(read_video(tmp_path / "lit.mp4")))
    assert 10 < count < 20
    assert [done for done, _ in calls] == list(range(1, count + 1))
    assert calls[0][1] == pytest.approx(30, abs=1)


def test_an_interruption_leaves_the_old_output(tmp_path):
    def interrupt(done, total):
        if done == 10:
            raise KeyboardInterrupt

    path = write_clip(tmp_path / "a.mp4", numbered(20))
    (tmp_path / "lit.mp4").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        relit(path, progress=interrupt)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.mp4", "lit.mp4"]
    assert (tmp_path / "lit.mp4").read_text() == "old"


def test_a_private_video_has_a_private_copy(tmp_path):
    (path := write_clip(tmp_path / "a.mp4", numbered(2))).chmod(0o600)
    assert copied(path).stat().st_mode & 0o777 == 0o600


def test_bad_outputs(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered(2))
    for name, cause in (("a.mp4", "is the input"), ("b.avi", "mp4"), ("no/b.mp4", "No such")):
        with pytest.raises(ldisr.Error, match=cause):
            relight_video(path, tmp_path / name, RIGHT)
    assert list(tmp_path.iterdir()) == [path]


def test_an_image_sequence_becomes_a_video(tmp_path, astronaut):
    (tmp_path / "frames").mkdir()
    for index, image in enumerate(images := portraits(astronaut, 3)):
        ldisr.write_image(tmp_path / "frames" / f"{index}.png", image)
    output = relit(tmp_path / "frames", fps=RATE)
    assert [frame.time for frame in frames_of(output)] == pytest.approx([0, 0.04, 0.08])
    assert lean(images_of(output)[2]) > 1.2 * lean(images[0])


@pytest.mark.parametrize("pix_fmt", ["yuv422p", "yuv420p10le"])
def test_no_thread_is_started_unasked(tmp_path, astronaut, pix_fmt):
    tasks = tmp_path.joinpath("/proc/self/task")
    if not tasks.exists():
        pytest.skip("counts threads as Linux lists them")
    options = {"flags": "+ildct+ilme"} if pix_fmt == "yuv422p" else None
    path = write_clip(
        tmp_path / "a.mkv",
        portraits(astronaut, 9),
        "libx264",
        pix_fmt,
        options=options,
        sound="flac",
    )
    before, seen = set(tasks.iterdir()), set()
    relit(path, progress=lambda *_: seen.update(tasks.iterdir()))
    assert seen
    # x265 always codes its frames on a thread of its own.
    assert len(seen - before) <= ("10" in pix_fmt)


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv422p", "yuv444p10le"])
@pytest.mark.parametrize("rotation", [(90,), (270,), (90, True), (270, True), (180,)])
def test_a_canvas_in_rows_is_the_same_picture_and_goes_back_as_it_lay(tmp_path, pix_fmt, rotation):
    path, copies = write_clip(tmp_path / "a.mp4", noise(2), pix_fmt=pix_fmt, rotation=rotation), []
    for in_rows in (False, True):
        with open_source(path) as source, open_writer(tmp_path / "b.mp4", source) as writer:
            for picture in source.pictures():
                canvas = writer.canvas(picture, in_rows)
                assert all(map(np.array_equal, canvas[:3], picture.pixels[:3]))
                if in_rows and rotation != (180,) and "422" not in pix_fmt:
                    assert canvas.y.strides[1] == canvas.y.itemsize
                canvas.y[:9, :20] = 30
                writer.write(picture)
        copies.append((tmp_path / "b.mp4").read_bytes())
    assert copies[0] == copies[1]
