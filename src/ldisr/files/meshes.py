"""Reading a 3D head, and the list of its landmarks' vertices."""

import io
import re
from decimal import Decimal

import numpy as np

from ldisr.arrays import Array
from ldisr.errors import FormatError, MissingExtraError
from ldisr.files.atomic import PathLike, read_bytes
from ldisr.files.formats import suffix_of
from ldisr.files.text import NUMBER, read_rows

MAX_MESH_BYTES = 1 << 28
#: The formats that number their vertices and refer to no other file.
SUFFIXES = (".obj", ".ply", ".off")
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_VERTEX = re.compile(r"\d{1,9}(\.\d{0,20})?(e\+?0?\d)?", re.IGNORECASE)


def read_mesh(path: PathLike) -> tuple[Array, Array]:
    """The (V, 3) vertices, in the file's order, and the (T, 3) triangles."""
    if suffix_of(path) not in SUFFIXES:
        raise FormatError(f"{path}: expected a mesh named {', '.join(SUFFIXES)}")
    try:
        import trimesh
    except ImportError as error:
        raise MissingExtraError(
            "reading a mesh needs trimesh: pip install 'ldisr[mesh]'"
        ) from error
    data = read_bytes(path, MAX_MESH_BYTES)
    if suffix_of(path) == ".obj":
        # Materials and texture seams would make the reader split and renumber the vertices.
        data = re.sub(rb"/\S*", b"", b"\n".join(re.findall(rb"(?m)^[ \t]*([vf][ \t].*)", data)))
    try:
        mesh = trimesh.load_mesh(
            io.BytesIO(data),
            suffix_of(path)[1:],
            process=False,
            maintain_order=True,
            fix_texture=False,
        )
        vertices, triangles = np.array(mesh.vertices), np.array(mesh.faces)
    except Exception as error:  # The mesh parsers raise nearly every kind.
        raise FormatError(f"{path}: not a readable mesh ({error})") from error
    if not len(triangles):
        raise FormatError(f"{path}: holds no triangles")
    return vertices, triangles


def read_vertex_indices(path: PathLike) -> Array:
    """Whole numbers in one column or in rows, under any heading, or as a JSON list."""
    rows = [(line, words) for line, cells in read_rows(path) if (words := _words(cells))]
    while rows and not NUMBER.fullmatch(rows[0][1][0]):
        rows.pop(0)
    if not rows:
        raise FormatError(f"{path}: holds no vertex numbers")
    # That is a column of row numbers, or thousands that a comma has split.
    if len(rows) > 2 and max(len(words) for _, words in rows) == 2:
        raise FormatError(f"{path}: has two columns; expected the vertex numbers alone")
    return np.array([_vertex(path, line, word) for line, words in rows for word in words])


def _words(cells: list[str]) -> list[str]:
    plain = (cell.replace(",", "") if _GROUPED.fullmatch(cell) else cell for cell in cells)
    return re.findall(r"[^\s,\[\]]+", " ".join(plain))


def _vertex(path: PathLike, line: int, word: str) -> int:
    if _VERTEX.fullmatch(word):
        number = Decimal(word)
        # A spreadsheet's 1.23E+04 has lost digits; NumPy's 1.234500e+04 has not.
        if number % 1 == 0 and int(number.as_tuple().exponent) <= 0:
            return int(number)
    raise FormatError(f"{path}: line {line} has {word[:30]!r}; expected a vertex number")
