"""Reading small tables as programs, spreadsheets and people save them; and writing safe CSV."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from numbers import Number
from pathlib import Path
from typing import TextIO, TypeAlias

from ldisr.files.atomic import PathLike, parsing, read_bytes

#: A line's number and its cells.
Row: TypeAlias = tuple[int, list[str]]

MAX_FILE_BYTES, _MAX_LINES = 1 << 23, 200_000
NUMBER = re.compile(r"[+-]?(?:(?:\d++[.,]?\d*+|[.,]\d++)(?:e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_DECIMAL_COMMAS = re.compile(r"[+-]?\d++(?:,\d++)?(?: ++[+-]?\d++(?:,\d++)?)+")
#: Not NumPy's header, "# x,y", nor a row that starts with a spreadsheet's error.
_COMMENT = re.compile(r"#(?!\W*[xXyY][\d_]*\b|[A-Z][A-Z/])")
#: Cells that are written as they are. Asking `Number` is slow, so it comes last.
_PLAIN = (float, int, type(None), Number)
_LIGHT_COLUMNS = ("file", "azimuth", "elevation")
#: Where a spreadsheet may see a formula: at a cell's start, also if it splits at ; or tabs.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])|^(?=[\t\r])")
_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\udc80-\udc9f\u202a-\u202e\u2066-\u2069]")


def decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def rows_of(text: str) -> Iterator[Row]:
    if max(text.count("\n"), text.count("\r")) > _MAX_LINES:
        raise ValueError(f"has over {_MAX_LINES:,} lines; expected fewer")
    for number, line in enumerate(re.split(r"\r\n?|\n", text.replace("\u2212", "-")), 1):
        if _COMMENT.match(line := line.replace("\xa0", " ").strip(" \ufeff\x1a")):
            continue
        line, unquoted = line.removeprefix("# "), re.sub(r'"[^"]*"', "", line)
        mark = next((mark for mark in "\t;|," if mark in unquoted), " ")
        mark = " " if _DECIMAL_COMMAS.fullmatch(line) else mark
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=mark, skipinitialspace=True))
        ]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def numbers_in(row: Row, columns: Iterable[int]) -> list[float]:
    cells = [row[1][column] for column in columns]
    for cell in cells:
        if not NUMBER.fullmatch(cell):
            raise ValueError(f"line {row[0]} has {cell[:30]!r}; expected a number")
        if "," in cell and any("." in other for other in cells):
            raise ValueError(f"line {row[0]} has {cell[:30]!r}; expected one kind of decimal mark")
    return [float(cell.replace(",", ".")) for cell in cells]


def read_light_table(path: PathLike) -> list[tuple[Path, list[float]]]:
    """Each photo, relative to the table's folder, with its azimuth and elevation."""
    rows, photos = rows_of(decoded(read_bytes(path, MAX_FILE_BYTES))), []
    with parsing(path):
        headers = ([cell.lower() for cell in cells] for _, cells in rows)
        if not (header := next(filter(set(_LIGHT_COLUMNS).issubset, headers), None)):
            raise ValueError(f"expected a header with {', '.join(_LIGHT_COLUMNS)}")
        file, *angles = map(header.index, _LIGHT_COLUMNS)
        for line, cells in rows:
            if not max(file, *angles) < len(cells) <= len(header):
                raise ValueError(f"line {line} has {len(cells)} values under {len(header)}")
            azimuth, elevation = numbers_in((line, cells), angles)
            if not (cells[file] and abs(azimuth) <= 360 and abs(elevation) <= 90):
                raise ValueError(f"line {line}: expected a file, and degrees within ±360 and ±90")
            photos.append((Path(path).parent / cells[file], [azimuth, elevation]))
        if not photos:
            raise ValueError("lists no photos")
    return photos


def printable(text: str) -> str:
    """A file's name can hold line ends, terminal commands and changes of direction."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def as_text(cell: object) -> str:
    return _FORMULA.sub(r"\1'", str(cell))


class CsvWriter:
    """Writes a header and then rows, in which text is neither a formula nor a terminal's command.

    Open `stream` with `newline=""`. Numbers are written as they are, and None as an empty cell.
    """

    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._writer, self._shown = csv.writer(stream), printable if stream.isatty() else str
        self.write(columns)

    def write(self, row: Iterable[object]) -> None:
        self._writer.writerow(
            cell if isinstance(cell, _PLAIN) else self._shown(as_text(cell)) for cell in row
        )
