"""`ldisr landmarks`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from ldisr.alignment import find_faces
from ldisr.batch.paths import STDOUT, Output
from ldisr.batch.task import Item, Record, Result, Task
from ldisr.cli import options
from ldisr.cli.batch import Batch, print_records
from ldisr.cli.output import Table
from ldisr.errors import NoFaceError
from ldisr.files.formats import suffix_of
from ldisr.files.images import read_photo, write_photo
from ldisr.files.landmarks import SUFFIXES, listed, write_landmarks


@dataclass(frozen=True, kw_only=True)
class FindLandmarks(Task):
    """An output is a landmark file or a drawing, by its name."""

    max_faces: int | None = None

    def run(self, item: Item) -> list[Record]:
        drawn = any(suffix_of(path) not in SUFFIXES for path in item.outputs)
        photo = read_photo(item.path, whole=drawn)
        faces = find_faces(photo.pixels, min_size=self.min_size, model=self.loaded_model())
        faces = faces[: self.max_faces]
        if not faces:
            raise NoFaceError("no face found")
        for path in item.outputs:
            if suffix_of(path) in SUFFIXES:
                write_landmarks(path, faces)
            else:
                from ldisr.cli.drawing import as_canvas, draw_landmarks

                canvas = as_canvas(photo.pixels)
                for face in faces:
                    draw_landmarks(canvas, face.landmarks)
                write_photo(path, photo._replace(pixels=canvas))
        return [
            {
                "face": number,
                "box": [round(float(value), 2) for value in face.box],
                "confidence": round(float(face.confidence), 4),
                "pose": {name: round(float(a), 2) for name, a in face.pose._asdict().items()},
                "landmarks": listed(face.landmarks),
                "hidden": face.hidden.nonzero()[0].tolist(),
            }
            for number, face in enumerate(faces)
        ]


@click.command("landmarks")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    help="A folder of landmark files, or one file for a single input.",
)
@click.option(
    "--format",
    type=click.Choice([suffix[1:] for suffix in SUFFIXES]),
    help="Of the files in a folder, or on stdout.  [default: pts; on stdout, a table]",
)
@click.option("--draw", type=options.PATH, help="Draw on the photos, into this folder or file.")
@options.min_size
@click.option("--max-faces", type=click.IntRange(1), help="Keep only the largest faces.")
@options.overwrite
@options.model
@options.as_json
@options.batch
def command(
    output: str | None,
    format: str | None,
    draw: str | None,
    max_faces: int | None,
    model: str | None,
    as_json: bool,
    **batch: Any,
) -> None:
    """Find faces and their landmarks.

    Without an output, prints the points as CSV.
    """
    if format not in (None, "csv") and not (output or as_json or draw == STDOUT):
        output = STDOUT
    printed = (output == STDOUT and format is None) or not (output or draw)
    output = None if printed else output
    outputs = [Output(output, f".{format or 'pts'}", file_suffixes=SUFFIXES)] if output else []
    outputs += [options.checked_photo_output(draw)] if draw else []
    task = FindLandmarks(max_faces=max_faces, model=model)
    show = print_records if as_json else partial(_print_rows, Table()) if printed else None
    Batch(**batch).run(task, outputs, show)


def _print_rows(table: Table, result: Result) -> None:
    for record in result.records:
        for index, (x, y) in enumerate(record["landmarks"]):
            table.print(
                {"file": result.source, "face": record["face"], "point": index, "x": x, "y": y}
            )
