"""PyAV alone. As a program it decodes a clip with that many threads, and encodes it if asked to."""

import sys

import av


def decoded(path, threads=1):
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_type, stream.thread_count = "AUTO", threads
        yield from container.decode(stream)


def transcode(path, output, threads=1):
    """With ldisr's codec and settings for frames of up to 1080p."""
    with av.open(output, "w") as container:
        for index, frame in enumerate(decoded(path, threads)):
            if not index:
                options = {"crf": "18", "preset": "veryfast", "bf": "0"}
                options["x265-params"] = (
                    f"log-level=none:pools={threads if threads > 1 else 'none'}"
                )
                codec = "libx265" if frame.format.components[0].bits > 8 else "libx264"
                stream = container.add_stream(codec, 25, options, thread_count=threads)
                stream.width, stream.height = frame.width, frame.height
                stream.pix_fmt, stream.thread_type = frame.format.name, "FRAME"
            frame.pict_type = av.video.frame.PictureType.NONE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


if __name__ == "__main__":
    threads, path, *output = sys.argv[1:]
    if output:
        transcode(path, *output, int(threads))
    else:
        sum(1 for _ in decoded(path, int(threads)))
