from ldisr.arrays import Floats
from ldisr.frames import Frame
from ldisr.lighting.light import Light
from ldisr.model.space import IlluminationSpace

def estimate(
    space: IlluminationSpace, frame: Frame, points: Floats, gamma: float, bounded: bool
) -> Floats: ...
def relight(
    space: IlluminationSpace,
    frame: Frame,
    points: Floats,
    target: Light,
    source: Light | None,
    strength: float,
    exposure: float,
    gamma: float,
    change: bool,
    ratio: Floats | None,
) -> None: ...
def shading(space: IlluminationSpace, light: Light, points: Floats | None) -> Floats: ...
def rotation(space: IlluminationSpace, points: Floats) -> Floats: ...
def even_ambient() -> float: ...
