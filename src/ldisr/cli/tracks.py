"""Tracks and their summary, as JSON Lines and CSV."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any, TextIO

import numpy as np

from ldisr.arrays import Array
from ldisr.files.tables import CsvWriter
from ldisr.tracking.hindsight import Moment, Sighting
from ldisr.tracking.summary import Appearance

_COLUMNS = (
    *("file", "frame", "time", "id", "name", "confidence", "x", "y", "width", "height"),
    *("yaw", "pitch", "roll", "azimuth", "elevation", "ambient"),
)


class _Table:
    def __init__(self, stream: TextIO, is_json: bool, columns: Sequence[str]) -> None:
        self.stream, self._csv = stream, None if is_json else CsvWriter(stream, columns)

    def _write(self, record: dict[str, Any]) -> None:
        if self._csv:
            self._csv.write(_cells(record))
        else:
            self.stream.write(json.dumps(record) + "\n")


class TrackTable(_Table):
    def __init__(self, stream: TextIO, is_json: bool, point_count: int) -> None:
        points = (f"{axis}{number}" for number in range(point_count) for axis in "xy")
        super().__init__(stream, is_json, (*_COLUMNS, *points, "score"))

    def write(self, file: str, moment: Moment) -> None:
        for face in moment.faces:
            record = _record(file, moment, face)
            if self._csv:
                record["landmarks"] = _rounded(face.landmarks.ravel(), 2)
            else:
                record["landmarks"] = _rounded(face.landmarks, 2)
                record["hidden"] = face.hidden.nonzero()[0].tolist()
                record["identity"] = _rounded(face.identity, 4)
            self._write(record | {"score": _score(face.score)})


class SummaryTable(_Table):
    def __init__(self, stream: TextIO, is_json: bool) -> None:
        super().__init__(stream, is_json, ("file", *(field.name for field in fields(Appearance))))

    def write(self, file: str, appearances: list[Appearance]) -> None:
        for own in appearances:
            times = {"start": round(own.start, 3), "end": round(own.end, 3)}
            self._write({"file": file, **asdict(own), "score": _score(own.score), **times})


def _record(file: str, moment: Moment, face: Sighting) -> dict[str, Any]:
    azimuth, elevation, ambient = face.light
    return {
        "file": file,
        "frame": moment.frame,
        "time": round(moment.time, 6),
        "id": face.id,
        "name": face.name,
        "confidence": round(face.confidence, 4),
        "box": [round(value, 2) for value in face.box],
        "pose": {name: round(angle, 2) for name, angle in face.pose._asdict().items()},
        "light": {
            "azimuth": round(azimuth, 2),
            "elevation": round(elevation, 2),
            "ambient": round(ambient, 4),
        },
    }


def _score(score: float | None) -> float | None:
    return None if score is None else round(score, 4)


def _rounded(values: Array, digits: int) -> Any:
    return values.astype(np.float64).round(digits).tolist()


def _cells(record: dict[str, Any]) -> list[object]:
    cells: list[object] = []
    for value in record.values():
        if isinstance(value, dict):
            cells += value.values()
        else:
            cells += value if isinstance(value, list) else [value]
    return cells
