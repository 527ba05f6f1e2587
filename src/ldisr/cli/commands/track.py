"""`ldisr track`."""

import itertools
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_
from types import SimpleNamespace
from typing import Any, TextIO

import click

from ldisr.batch.paths import STDOUT, identity, walk
from ldisr.batch.task import load_model
from ldisr.cli import options
from ldisr.cli.output import Progress, complain
from ldisr.cli.tracks import SummaryTable, TrackTable
from ldisr.errors import DamagedVideoError, Error, NoFaceError
from ldisr.files.atomic import atomic_path, mode_like
from ldisr.files.formats import format_of_name, is_photo, suffix_of
from ldisr.frames import DEFAULT_GAMMA, Gamma
from ldisr.kernels.workers import worker_count
from ldisr.recognition import Gallery
from ldisr.tracking import Track, Tracker
from ldisr.tracking.hindsight import Moment, Sighting, with_hindsight
from ldisr.tracking.summary import Summary
from ldisr.tracking.tracker import MAX_FACES
from ldisr.video.formats import MUXERS, as_given, is_pipe, is_video
from ldisr.video.memory import DECODING, TRANSCODING
from ldisr.video.picture import Picture
from ldisr.video.pipes import open_pipe
from ldisr.video.sequence import natural_order
from ldisr.video.source import Source, open_source

_IS_JSON = {".jsonl": True, ".ndjson": True, ".json": True, ".csv": False}
_PLOTTED = 4


@click.command("track")
@click.argument("inputs", nargs=-1, required=True, type=options.PATH, metavar="INPUT...")
@click.option("-o", "--output", type=options.PATH, help="A .jsonl or .csv file instead of stdout.")
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print a table, which is the default.")
@click.option("--draw", "--annotate", type=options.PATH, help="Write the video with its tracks.")
@click.option("--summary", is_flag=True, help="Print who appears when, and not each frame.")
@click.option(
    "--plot", type=options.PATH, help="Plot the summary, or else the longest track's identity."
)
@click.option("-g", "--gallery", type=options.PATH, help="Name the people enrolled here.")
@options.embedding
@options.threshold
@click.option("--max-faces", type=click.IntRange(1, MAX_FACES), default=32, show_default=True)
@options.min_size
@click.option("--fps", type=options.Number(0.001, 10_000), default=30, help="Of image sequences.")
@options.gamma
@options.model
@click.option("-j", "--jobs", type=click.IntRange(1, 1024), help="Threads.  [default: one a core]")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def command(
    inputs: tuple[str, ...],
    output: str | None,
    as_json: bool,
    as_csv: bool,
    draw: str | None,
    summary: bool,
    plot: str | None,
    gallery: str | None,
    embedding: str | None,
    fps: float,
    gamma: Gamma | None,
    model: str | None,
    jobs: int | None,
    quiet: bool,
    **settings: Any,
) -> None:
    """Follow faces through videos, with a line for each face in each frame.

    An INPUT is a video, a folder of videos, or a folder of images that are the frames of one.
    Images given by name are one sequence. Both are taken in natural order: 2 before 10.
    As an INPUT or for --draw, - or a FIFO is a Y4M stream.
    """
    streams, draw = list(_streams(inputs)), draw and as_given(draw)
    if (draw or plot) and len(streams) > 1:
        raise click.UsageError(f"--draw and --plot take one video, not {len(streams)}.")
    if (output == STDOUT) + (draw == STDOUT) + summary > 1:
        raise click.UsageError("Only one thing can go to stdout.")
    if embedding is not None and gallery is None:
        raise click.UsageError("--embedding needs --gallery.")
    output = output or (None if summary or draw == STDOUT else STDOUT)
    output = output and as_given(output)
    names = [name for name, _ in streams]
    stills = [
        path for name in names if os.path.isdir(name) for path in _entries(name) if is_photo(path)
    ]
    _check_names(output, draw, plot, read=[*map(as_given, inputs), *names, *stills, gallery, model])
    is_json = _IS_JSON.get(suffix_of(output or ""), as_json)
    if (as_json and as_csv) or (not summary and (as_csv if is_json else as_json)):
        raise click.UsageError("Ask for JSON or for CSV, not both.")
    if plot:
        from ldisr.plots import new_figure

        new_figure(1, 1)  # Without matplotlib, say so before the work and not after it.
    loaded = load_model(model)
    people = None if gallery is None else Gallery.load(gallery, embedding=embedding, model=loaded)
    tracker = Tracker(gallery=people, gamma=gamma or DEFAULT_GAMMA, model=loaded, **settings)
    failed, stop, budget = False, None, TRANSCODING if draw else DECODING
    with _opened(output, names) as stream:
        job = _Job(
            tracker,
            partial(open_source, fps=fps, workers=worker_count(jobs), gamma=gamma, budget=budget),
            worker_count(jobs),
            TrackTable(stream, is_json, len(loaded.shape.mean_shape)) if stream else None,
            SummaryTable(sys.stdout, as_json) if summary else None,
            draw,
            plot,
            naming=people is not None,
            quiet=quiet,
        )
        for name, frames in streams:
            try:
                job.run(name, frames)
            except Error as error:
                # Unless the tracks are all there, an earlier run's output stays as it is.
                if len(streams) == 1 and not isinstance(error, DamagedVideoError | NoFaceError):
                    raise
                complain(str(error))
                failed = True
            except KeyboardInterrupt as interrupt:
                if not (is_pipe(frames) and job.any_face):
                    raise
                stop = interrupt  # It is how a live stream ends, so its tracks are kept.
                break
    if stop:
        raise stop
    click.get_current_context().exit(failed)


@dataclass
class _Job:
    tracker: Tracker
    open: Callable[[str | list[str]], AbstractContextManager[Source]]
    workers: int
    table: TrackTable | None
    summary_table: SummaryTable | None
    draw: str | None
    plot: str | None
    naming: bool
    quiet: bool
    any_face: bool = False

    def run(self, name: str, frames: str | list[str]) -> None:
        self.tracker.reset()
        self.any_face = False
        with self.open(frames) as source:
            summary, histories = Summary(float(1 / source.rate)), defaultdict(list)

            def note(moment: Moment) -> None:
                if self.table:
                    self.table.write(name, moment)
                    if source.is_live:
                        self.table.stream.flush()
                if self.summary_table:
                    summary.add(moment)
                elif self.plot:
                    for face in moment.faces:
                        histories[face.id].append((moment.time, _for_plot(face)))

            try:
                self._follow(name, frames, source, note)
            except KeyboardInterrupt:
                if source.is_live and self.any_face:
                    self._report(name, summary, histories.values())
                raise
            self._report(name, summary, histories.values())
            if damage := source.damage():
                raise damage

    def _follow(
        self, name: str, frames: str | list[str], source: Source, note: Callable[[Moment], None]
    ) -> None:
        with ExitStack() as stack:
            writer, shown = None, source
            if self.draw:
                from ldisr.video.annotation import draw_tracks
                from ldisr.video.writer import open_writer

                # A file is drawn on a second reading, so that no picture waits for its names.
                shown = source if source.is_live else stack.enter_context(self.open(frames))
                writer = stack.enter_context(
                    open_writer(
                        self.draw, shown, None, self.workers, lambda s: complain(f"{name}: {s}")
                    )
                )
            progress = stack.enter_context(Progress("frames"))
            if not (self.quiet or (self.table and self.table.stream.isatty())):
                progress.start(source.frame_count)

            def tracks_of(picture: Picture) -> tuple[int, float, list[Track]]:
                tracks = self.tracker.update(picture.pixels, picture.timestamp)
                progress.advance()
                return picture.index, picture.timestamp, tracks

            pairs: Iterable[tuple[Picture | None, Moment]]
            if source.is_live:
                pairs = ((picture, Moment.of(*tracks_of(picture))) for picture in source.pictures())
            else:
                moments = with_hindsight(map(tracks_of, source.pictures()), self.naming)
                pictures = shown.pictures(writer.carry) if writer else itertools.repeat(None)
                pairs = zip(pictures, moments, strict=False)
            for picture, moment in pairs:
                self.any_face = self.any_face or bool(moment.faces)
                note(moment)
                if writer and picture:
                    draw_tracks(writer.canvas(picture), moment.faces)
                    writer.write(picture)
            if not (self.any_face or source.damage()):
                raise NoFaceError(f"{name}: no face found in any of {progress.done:,} frames")

    def _report(
        self, name: str, summary: Summary, histories: Iterable[list[tuple[float, Any]]]
    ) -> None:
        if self.summary_table:
            self.summary_table.write(name, summary.appearances)
        if not self.plot:
            return
        from ldisr.plots import plot_identity, save_figure
        from ldisr.plots.timeline import plot_timeline

        if not self.any_face:
            raise NoFaceError(f"{self.plot}: not written, as no face was found")
        if self.summary_table:
            save_figure(self.plot, plot_timeline(summary))
        else:
            times, faces = zip(*max(histories, key=len), strict=True)
            save_figure(self.plot, plot_identity(faces, times, parameters=_PLOTTED))


def _for_plot(face: Sighting) -> SimpleNamespace:
    kinds = ("identity", "raw_identity", "corrected_identity")
    return SimpleNamespace(**{kind: getattr(face, kind)[:_PLOTTED].tolist() for kind in kinds})


def _streams(inputs: tuple[str, ...]) -> Iterator[tuple[str, str | list[str]]]:
    """Each video or sequence, under the name that its lines carry."""
    images = {path for path in inputs if format_of_name(path) not in (None, "gif")}
    if images:
        ordered = sorted(images, key=natural_order)
        yield ordered[0], ordered
    for path in (path for path in inputs if path not in images):
        videos, path = [], as_given(path)
        if is_pipe(path):
            yield path, path
            continue
        if os.path.isdir(path):
            found = (video for video, _ in walk(path, is_video, frozenset()))
            videos = sorted(itertools.filterfalse(is_pipe, found), key=natural_order)
        if not videos or any(map(is_photo, _entries(path))):
            yield path, path
        yield from zip(videos, videos, strict=True)


def _entries(folder: str) -> Iterator[str]:
    with os.scandir(folder) as entries:
        yield from (entry.path for entry in entries if not entry.name.startswith("."))


def _check_names(
    output: str | None, draw: str | None, plot: str | None, read: list[str | None]
) -> None:
    taken = {identity(path) for path in read if path} - {None}
    for path, suffixes in ((output, _IS_JSON), (draw, MUXERS), (plot, options.PLOT_SUFFIXES)):
        may_be_piped = suffixes is not options.PLOT_SUFFIXES
        if path and suffix_of(path) not in suffixes and not (may_be_piped and is_pipe(path)):
            raise click.UsageError(f"{path}: expected a name that ends in {', '.join(suffixes)}")
        if path and identity(path) in taken:
            raise click.UsageError(f"{path}: is an input; expected another name for an output")


@contextmanager
def _opened(path: str | None, sources: list[str]) -> Iterator[TextIO | None]:
    if path in (None, STDOUT):
        yield sys.stdout if path else None
        return
    assert path
    text: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}
    if is_pipe(path):
        with open_pipe(path, "w", **text) as pipe:
            yield pipe
            pipe.flush()
        return
    limit = reduce(and_, map(mode_like, filter(os.path.isfile, sources)), 0o777)
    with atomic_path(path, limit=limit) as temporary, temporary.open("w", **text) as file:
        yield file
