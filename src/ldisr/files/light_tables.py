"""Reading the table that names photos and the light of each."""

from pathlib import Path

from ldisr.errors import FormatError
from ldisr.files.atomic import PathLike
from ldisr.files.text import numbers_in, read_rows

COLUMNS = ("file", "azimuth", "elevation")


def read_light_table(path: PathLike) -> list[tuple[Path, list[float]]]:
    """Each photo, relative to the table's folder, with its azimuth and elevation."""
    rows = iter(read_rows(path))
    for _, cells in rows:
        header = [cell.lower() for cell in cells]
        if all(name in header for name in COLUMNS):
            break
    else:
        raise FormatError(f"{path}: expected a header with {', '.join(COLUMNS)}")
    file, *angles = map(header.index, COLUMNS)
    photos = []
    for line, cells in rows:
        if not max(file, *angles) < len(cells) <= len(header):
            raise FormatError(f"{path}: line {line} has {len(cells)} values under {len(header)}")
        try:
            azimuth, elevation = numbers_in((line, cells), angles)
        except ValueError as error:
            raise FormatError(f"{path}: {error}") from error
        if not (cells[file] and abs(azimuth) <= 360 and abs(elevation) <= 90):
            raise FormatError(
                f"{path}: line {line} has {cells[file][:80]!r} at {azimuth:g}, {elevation:g}; "
                "expected a file, and degrees within ±360 and ±90"
            )
        photos.append((Path(path).parent / cells[file], [azimuth, elevation]))
    if not photos:
        raise FormatError(f"{path}: lists no photos")
    return photos
