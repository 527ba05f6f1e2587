"""Reading a 3D head, and the list of its landmarks' vertices."""

import io
import re

import numpy as np

from ldisr.arrays import Array
from ldisr.errors import FormatError, MissingExtraError
from ldisr.files.atomic import PathLike, read_bytes
from ldisr.files.formats import suffix_of
from ldisr.files.text import read_rows

MAX_MESH_BYTES = 1 << 28
#: The formats that number their vertices and refer to no other file.
SUFFIXES = (".obj", ".ply", ".off")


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
    rows = [(line, re.findall(r"[^\s,\[\]]+", " ".join(cells))) for line, cells in read_rows(path)]
    rows = [(line, cells) for line, cells in rows if cells]
    while rows and not rows[0][1][0].lstrip("-")[:1].isdecimal():
        rows.pop(0)
    if len(rows) > 2 and all(len(cells) == 2 for _, cells in rows):
        raise FormatError(f"{path}: has two columns; expected the vertex numbers alone")
    for line, cells in rows:
        for cell in cells:
            if not re.fullmatch(r"\d{1,9}(\.0*)?", cell):
                raise FormatError(
                    f"{path}: line {line} has {cell[:30]!r}; expected a vertex number"
                )
    if not rows:
        raise FormatError(f"{path}: holds no vertex numbers")
    return np.array([int(float(cell)) for _, cells in rows for cell in cells])
