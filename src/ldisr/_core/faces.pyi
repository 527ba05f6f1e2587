from typing import TypeAlias

from ldisr.arrays import Array, Floats
from ldisr.frames import Frame

_Box: TypeAlias = tuple[float, float, float, float]
_Pose: TypeAlias = tuple[float, float, float]
_Face: TypeAlias = tuple[Floats, _Box, float, _Pose]

def find(
    detector_part: object, shape_part: object, frame: Frame, min_size: float, capacity: int
) -> list[_Face]: ...
def fit_box(
    shape_part: object, frame: Frame, x: float, y: float, width: float, height: float
) -> _Face: ...
def fit_points(shape_part: object, frame: Frame, start: Array, first_stage: int) -> _Face: ...
def survey(points: Floats, usual: Floats) -> tuple[bool, _Box, float]: ...
def pose(solver: Floats, points: Floats) -> _Pose: ...
def reduce(
    frame: Frame, box: _Box, factor: int, bands: int
) -> tuple[Floats, tuple[int, int], int]: ...
