"""Writing CSV in which text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import TextIO

#: Where a spreadsheet may see a formula: at a cell's start, also if it splits at ; or tabs.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])|^(?=[\t\r])")


class CsvWriter:
    """Writes a header and then rows. Text that could start a formula gets a ' in front.

    Open `stream` with `newline=""`. Numbers are written as they are, and None as an empty cell.
    """

    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._writer = csv.writer(stream)
        self.write(columns)

    def write(self, row: Iterable[object]) -> None:
        self._writer.writerow(
            cell if cell is None or isinstance(cell, Number) else _FORMULA.sub(r"\1'", str(cell))
            for cell in row
        )
