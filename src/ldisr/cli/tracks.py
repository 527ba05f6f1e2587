"""Tracks as JSON Lines and CSV."""

import json
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np

from ldisr.arrays import Array
from ldisr.files.tables import CsvWriter
from ldisr.tracking import Track

_COLUMNS = (
    *("file", "frame", "time", "id", "name", "confidence", "x", "y", "width", "height"),
    *("yaw", "pitch", "roll", "azimuth", "elevation", "ambient"),
)


class JsonTracks:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, file: str, frame: int, time: float, track: Track) -> None:
        self._stream.write(json.dumps(_record(file, frame, time, track)) + "\n")


class CsvTracks:
    def __init__(self, stream: TextIO, point_count: int) -> None:
        points = (f"{axis}{number}" for number in range(point_count) for axis in "xy")
        self._table = CsvWriter(stream, (*_COLUMNS, *points))

    def write(self, file: str, frame: int, time: float, track: Track) -> None:
        record = _record(file, frame, time, track)
        del record["identity"]
        self._table.write(_cells(record))


def _record(file: str, frame: int, time: float, track: Track) -> dict[str, Any]:
    light = track.light
    return {
        "file": file,
        "frame": frame,
        "time": round(time, 6),
        "id": track.id,
        "name": track.name,
        "confidence": round(track.confidence, 4),
        "box": [round(value, 2) for value in track.box],
        "pose": {name: round(angle, 2) for name, angle in track.pose._asdict().items()},
        "light": {
            "azimuth": round(light.azimuth, 2),
            "elevation": round(light.elevation, 2),
            "ambient": round(light.ambient, 4),
        },
        "landmarks": _rounded(track.landmarks, 2),
        "identity": _rounded(track.identity, 4),
    }


def _rounded(values: Array, digits: int) -> Any:
    return values.astype(np.float64).round(digits).tolist()


def _cells(record: dict[str, Any]) -> Iterator[object]:
    for name, value in record.items():
        if name == "landmarks":
            yield from (coordinate for point in value for coordinate in point)
        elif isinstance(value, list | dict):
            yield from value.values() if isinstance(value, dict) else value
        else:
            yield value
