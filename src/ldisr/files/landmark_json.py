"""Landmarks in JSON: menpo's `.ljson`, nested lists, and the records that commands print."""

import json
from typing import Any

import numpy as np

from ldisr.arrays import Array
from ldisr.files.landmark_text import check_one_photo

_KEYS = ("faces", "landmarks", "points", "keypoints", "face_landmarks", "landmark")


def parse_json(text: str) -> list[Array]:
    """One document, or several one after another as in JSON Lines."""
    documents, position, decoder = [], 0, json.JSONDecoder()
    while position < len(text):
        if text[position].isspace():
            position += 1
        else:
            document, position = decoder.raw_decode(text, position)
            documents.append(document)
    check_one_photo({str(d.get("file", "")) for d in documents if isinstance(d, dict)})
    return _faces(documents)


def _faces(node: Any) -> list[Array]:
    if isinstance(node, dict):
        if "groups" in node or ("version" in node and isinstance(node.get("landmarks"), dict)):
            return [points[:, 1::-1] for points in _menpo_groups(node)]
        for key in _KEYS:
            if key in node:
                return _faces(node[key])
        if isinstance(node.get("x"), list):
            return [_points(list(zip(node["x"], node["y"], strict=True)))]
        raise ValueError(f"has the keys {str(list(node))[:60]}; expected 'landmarks' or 'points'")
    if not isinstance(node, list):
        raise ValueError(f"has {str(node)[:30]!r}; expected a list of [x, y] points")
    if node and _is_point(node[0]):
        return [_points([[p["x"], p["y"]] if isinstance(p, dict) else p for p in node])]
    return [face for child in node for face in _faces(child)]


def _is_point(node: Any) -> bool:
    if isinstance(node, dict):
        return "x" in node and not isinstance(node["x"], list) and not node.keys() & _KEYS
    return isinstance(node, list) and len(node) in (2, 3) and not isinstance(node[0], list | dict)


def _menpo_groups(document: dict[str, Any]) -> list[Array]:
    """(y, x) points. The fullest groups are faces; the others are parts, such as the pupils."""
    groups = document.get("groups", {"": document})
    if isinstance(groups, list):  # Version 1 has a group for each feature of one face.
        return [_points([mark["point"] for group in groups for mark in group["landmarks"]])]
    found = [_points(group["landmarks"]["points"]) for group in groups.values()]
    most = max(map(len, found), default=0)
    return [points for points in found if len(points) == most]


def _points(rows: list[Any]) -> Array:
    if not all(map(_is_point, rows)):
        raise ValueError("has a point that is not [x, y] or [x, y, z]")
    return np.array([row[:2] for row in rows], float).reshape(-1, 2)
