"""`ldisr looks`."""

import math
from dataclasses import dataclass
from typing import Any

import click
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ldisr.alignment import resolve_landmarks
from ldisr.arrays import Array
from ldisr.batch.task import CopyTask, Item, Record
from ldisr.cli import options
from ldisr.cli.batch import Batch, print_records
from ldisr.files.images import read_photo, write_photo
from ldisr.files.metadata import Policy
from ldisr.files.photo import Photo, at_full_scale, white_of, without_alpha
from ldisr.frames import Gamma, checked_frame
from ldisr.lighting import Light, enhance, relight

#: In pixels.
_TILE, _LABEL, _GAP, _FACE = 480, 44, 6, 100
#: What a tile shows around the faces, in face widths: left and above, right and below.
_MARGINS = np.array([(-0.6, -0.85), (0.6, 0.65)])


@dataclass(frozen=True, kw_only=True)
class Sheet(CopyTask):
    """Draws a photo's people as they are, and under each look."""

    enhanced: bool
    mirror: bool

    def run(self, item: Item) -> list[Record]:
        photo, model = read_photo(item.path), self.loaded_model()
        gamma = self.gamma_for(photo)
        frame = checked_frame(photo.pixels, "rgb", gamma=gamma)
        given = self.landmarks_in(item, photo.pixels, gamma)
        found = resolve_landmarks(frame, given, model, every_face=True)
        pixels, faces = _reduced(at_full_scale(photo.pixels), np.array(found))
        window = _window(faces, pixels)
        tiles = {"original": _tile(pixels[window])}
        for name in Light.LOOKS:
            light = Light.look(name).mirrored() if self.mirror else Light.look(name)
            lit = (enhance if self.enhanced else relight)(
                pixels, light=light, landmarks=faces, gamma=gamma, model=model
            )
            tiles[name] = _tile(lit[window])
        # PQ's largest value is fifty times paper white.
        sheet = _laid_out(tiles, ink=0.55 if gamma == "pq" else 0.9)
        write_photo(item.outputs[0], Photo(sheet, photo.info), self.quality, self.metadata)
        return []


def _reduced(pixels: Array, faces: Array) -> tuple[Array, Array]:
    """Without the detail that no tile shows, but with faces large enough to be read as well."""
    across = _window(faces, pixels)[1]
    spare = min((across.stop - across.start) / _TILE, np.ptp(faces, axis=1).max(1).min() / _FACE)
    if (factor := int(min(spare, *pixels.shape[:2]))) < 2:
        return pixels, faces
    small = cv2.resize(pixels, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)
    return small, (faces + 0.5) / factor - 0.5


def _window(faces: Array, pixels: Array) -> tuple[slice, slice]:
    corners = np.array([faces.min((0, 1)), faces.max((0, 1))])
    corners += _MARGINS * np.ptp(faces, axis=1).max()
    size = np.array(pixels.shape[1::-1])
    left, top = corners[0].clip(0, size - 1).astype(int).tolist()
    right, bottom = corners[1].clip(0, size - 1).astype(int).tolist()
    return slice(top, bottom + 1), slice(left, right + 1)


def _tile(pixels: Array) -> Array:
    height, width = pixels.shape[:2]
    size = _TILE, min(max(round(height * _TILE / width), 1), 4 * _TILE)
    how = cv2.INTER_AREA if width > _TILE else cv2.INTER_LINEAR
    return cv2.resize(pixels, size, interpolation=how)


def _laid_out(tiles: dict[str, Array], ink: float) -> Array:
    """In the tiles' own type and channels, so that the photo's colour description still holds."""
    first = tiles["original"]
    columns = math.ceil(math.sqrt(len(tiles)))
    width, height = _TILE + _GAP, len(first) + _LABEL
    size = columns * width - _GAP, math.ceil(len(tiles) / columns) * height
    places = [(n % columns * width, n // columns * height) for n in range(len(tiles))]
    labels, font = Image.new("L", size), ImageFont.load_default(0.6 * _LABEL)
    for name, (x, y) in zip(tiles, places, strict=True):
        centre = x + _TILE / 2, y + height - _LABEL / 2
        ImageDraw.Draw(labels).text(centre, name, 255, font, anchor="mm")
    sheet = np.full((*size[::-1], *first.shape[2:]), white_of(first))
    letters = np.atleast_3d(np.asarray(labels)) * np.float32(ink * white_of(first) / 255)
    np.atleast_3d(without_alpha(sheet))[:] = letters
    for tile, (x, y) in zip(tiles.values(), places, strict=True):
        sheet[y : y + len(tile), x : x + _TILE] = tile
    return sheet


@click.command("looks")
@options.photo_outputs
@click.option("--enhance", "enhanced", is_flag=True, help="As enhance gives them, not relight.")
@click.option("--mirror", is_flag=True, help="With the key light on the image's right.")
@options.gamma
@options.faces
@options.model
@options.as_json
@options.batch
def command(
    output: str,
    format: str | None,
    quality: int | None,
    metadata: Policy,
    enhanced: bool,
    mirror: bool,
    gamma: Gamma | None,
    landmarks: str | None,
    model: str | None,
    as_json: bool,
    **batch: Any,
) -> None:
    """Draw a photo under every named look, on one labelled sheet."""
    task = Sheet(
        enhanced=enhanced, mirror=mirror, gamma=gamma, quality=quality, metadata=metadata,
        model=model,
    )  # fmt: skip
    outputs = [options.checked_photo_output(output, format)]
    Batch(**batch).run(task, outputs, print_records if as_json else None, landmarks=landmarks)
