"""Rows of cells in a small text file, as programs, spreadsheets and people save them."""

import csv
import json
import re
from collections.abc import Iterator
from typing import TypeAlias

from ldisr.errors import FormatError
from ldisr.files.atomic import PathLike, read_bytes

#: A line's number and its cells.
Row: TypeAlias = tuple[int, list[str]]

MAX_FILE_BYTES = 1 << 23
_MAX_LINES = 200_000
NUMBER = re.compile(r"[+-]?(?:(?:\d++[.,]?\d*+|[.,]\d++)(?:e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_THOUSANDS = re.compile(r"-?\d\d?,\d{3}\.\d+")
_DECIMAL_COMMAS = re.compile(r"[+-]?\d++(?:,\d++)?(?: ++[+-]?\d++(?:,\d++)?)+")
#: Not NumPy's header, "# x,y", nor a spreadsheet's error, such as #N/A.
_COMMENT = re.compile(r"#(?!\W*[xXyY][\d_]*\b|[A-Z/0]+[!?]|N/A)|```")


def decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def read_rows(path: PathLike) -> list[Row]:
    text = decoded(read_bytes(path, MAX_FILE_BYTES))
    try:
        return list(rows_of(text))
    except (ValueError, csv.Error) as error:
        raise FormatError(f"{path}: {error}") from error


def rows_of(text: str) -> Iterator[Row]:
    if max(text.count("\n"), text.count("\r")) > _MAX_LINES:
        raise ValueError(f"has over {_MAX_LINES:,} lines; expected fewer")
    for number, line in enumerate(re.split(r"\r\n?|\n", text.replace("\u2212", "-")), 1):
        line = line.replace("\xa0", " ").strip(" \ufeff\x1a")
        if _COMMENT.match(line):
            continue
        cells = [cell.strip() for cell in _cells(line.removeprefix("# "))]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _cells(line: str) -> list[str]:
    unquoted = re.sub(r'"[^"]*"', "", line)
    separator = next((mark for mark in "\t;|," if mark in unquoted), None)
    if separator is None or _DECIMAL_COMMAS.fullmatch(line):
        return line.replace('"', "").split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def numbers_in(row: Row, columns: range | list[int]) -> list[float]:
    line, cells = row
    numbers = []
    for cell in (cells[column] for column in columns):
        if _THOUSANDS.fullmatch(cell):
            cell = cell.replace(",", "")
        if not NUMBER.fullmatch(cell):
            raise ValueError(f"line {line} has {cell[:30]!r}; expected a number")
        if "," in cell and any("." in cells[column] for column in columns):
            raise ValueError(f"line {line} has {cell[:30]!r}; expected one kind of decimal mark")
        numbers.append(float(cell.replace(",", ".")))
    return numbers
