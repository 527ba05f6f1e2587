"""Every call and command on video beside its codecs alone, and their memory."""

import sys
from collections import deque
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import ldisr
from benchmarks.costs import LDISR, milliseconds, peak_megabytes, run
from ldisr.cli import main
from ldisr.video.encoder import encoder_options
from tests.video.clips import write_clip

FRAMES = 40
LAMP = ldisr.Light.from_direction(60, 10)
#: Width, height, the face's width, and the quarter turns by which the frames are stored.
CLIPS = {
    "640×480": (640, 480, 150, 0),
    "1080p": (1920, 1080, 400, 0),
    "upright 1080p": (1080, 1920, 400, 1),
}
#: Each with what it cannot avoid. A command's `@` is the clip's folder.
JOBS = {
    "relight @/clip.mp4 -o @/out.mp4 -a 60": "transcoding",
    "relight @/clip.mp4 -o @/out.mp4 -a 60 --fast": "transcoding",
    "enhance @/clip.mp4 -o @/out.mp4": "transcoding",
    "track @/clip.mp4 --draw @/out.mp4": "transcoding",
    "track @/clip.mp4": "decoding",
    "track @/clip.mp4 --json": "decoding",
    "track @/clip.mp4 --summary -g @/people": "decoding",
    "enroll @/clip.mp4 -g @/others --name Eileen": "decoding",
    "estimate @/clip.mp4": "decoding",
    "assess @/clip.mp4": "decoding",
}
CALLS = {
    "normalize_video": (lambda c: ldisr.normalize_video(c.path, c.out), "transcoding"),
    "read_video": (lambda c: deque(ldisr.read_video(c.path), 0), "decoding"),
    "read_video, native": (
        lambda c: deque(ldisr.read_video(c.path, channel_order="native"), 0),
        "decoding",
    ),
    "enroll_video": (lambda c: ldisr.enroll_video(ldisr.Gallery(), "Eileen", c.path), "decoding"),
}


def drifting(portrait, width, height, face, count):
    """It moves across the frame, under fresh noise."""
    scale = face / 95
    matrix = np.c_[scale * np.eye(2), (width / 2 - 225 * scale, height / 2 - 125 * scale)]
    size = width + 2 * count, height
    still = cv2.warpAffine(portrait, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    noise = np.random.default_rng(0).integers(0, 6, (height + 8 * count, width, 3), np.uint8)
    return [cv2.add(still[:, 2 * i :][:, :width], noise[8 * i :][:height]) for i in range(count)]


def decoded(path):
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        yield from container.decode(video=0)


def transcode(path, output):
    with av.open(output, "w") as container:
        stream = container.add_stream("libx264", 25, encoder_options(None), thread_count=1)
        for index, frame in enumerate(decoded(path)):
            if not index:
                stream.width, stream.height = frame.width, frame.height
            frame.pict_type = av.video.frame.PictureType.NONE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def command(line, folder, stdin=None):
    words = [word.replace("@", str(folder)) for word in line.split()]
    result = CliRunner().invoke(main, [*words, "-j", "1"], stdin)
    assert result.exit_code == 0, result.output
    return result.stdout_bytes


@pytest.fixture(scope="module", params=CLIPS)
def clip(request, tmp_path_factory, astronaut):
    *sizes, turns = CLIPS[request.param]
    images = [np.rot90(image, -turns) for image in drifting(astronaut // 2, *sizes, FRAMES)]
    folder, options = tmp_path_factory.mktemp("video"), {"crf": "20", "preset": "veryfast"}
    path = write_clip(folder / "clip.mp4", images, options=options, rotation=(90 * turns,))
    gallery = ldisr.Gallery()
    gallery.enroll("Eileen", astronaut)
    gallery.save(folder / "people")
    floors = {
        "decoding": milliseconds(lambda: deque(decoded(path), 0)) / FRAMES,
        "transcoding": milliseconds(lambda: transcode(path, folder / "plain.mp4")) / FRAMES,
    }
    return SimpleNamespace(
        name=request.param, folder=folder, path=path, out=folder / "out.mp4", floors=floors
    )


@pytest.mark.parametrize("line", JOBS)
def test_command(cost, clip, line):
    floor, shown = JOBS[line], line.replace("@/", "")
    job = f"`ldisr {shown}`, a frame of {clip.name}"
    cost(job, lambda: command(line, clip.folder), clip.floors[floor], floor, FRAMES)
    if floor == "transcoding":
        pairs = zip(decoded(clip.out), decoded(clip.folder / "plain.mp4"), strict=True)
        changes = [cv2.absdiff(a.to_ndarray(), b.to_ndarray()).max() for a, b in pairs]
        assert min(changes[10:]) > 20


@pytest.mark.parametrize("name", CALLS)
def test_call(cost, clip, name):
    call, floor = CALLS[name]
    cost(f"{name}, a frame of {clip.name}", lambda: call(clip), clip.floors[floor], floor, FRAMES)


def test_pipe(cost, clip):
    stream = command("normalize @/clip.mp4 -o - --strength 0", clip.folder)
    frames = list(ldisr.read_video(clip.path, channel_order="native"))

    def piped():
        assert len(command("enhance - -o -", clip.folder, stream)) == len(stream)

    job = f"`ldisr enhance - -o -`, a frame of {clip.name}"
    cost(
        job, piped, lambda: deque(ldisr.Relighter(enhance=True).run(frames), 0), "Relighter", FRAMES
    )


@pytest.mark.parametrize("line", ["track", "track --draw out.mp4", "enhance -o out.mp4"])
def test_start_to_exit(cost, astronaut, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    write_clip("clip.mp4", [astronaut] * 2)
    cost(
        f"`ldisr {line}` on two frames, from start to exit",
        lambda: run(*LDISR, *line.split(), "clip.mp4"),
        lambda: run(sys.executable, "-c", "import av, click, numpy"),
        "importing NumPy, PyAV and Click",
    )


@pytest.mark.parametrize(
    ("height", "pix_fmt", "count"),
    [(1080, "yuv420p", 60), (2160, "yuv420p", 24), (2160, "yuv420p10le", 12), (4320, "yuv420p", 9)],
)
def test_memory(astronaut, tmp_path, capsys, height, pix_fmt, count):
    """So many frames fill every queue."""
    path, out = tmp_path / "clip.mp4", tmp_path / "out.mp4"
    images = drifting(astronaut, height * 16 // 9, height, height // 6, 1) * count
    write_clip(path, images, pix_fmt=pix_fmt, options={"crf": "28", "preset": "ultrafast"})
    for line in ("enhance", path, "-o", out), ("track", path):
        one, many = (peak_megabytes(*LDISR, *line, "-j", threads) for threads in (1, 64))
        with capsys.disabled():
            print(f"\n{line[0]}, {height}p {pix_fmt}: {one:,.0f} MB; with -j 64, {many:,.0f} MB")
        assert many < 1300
