from ldisr.arrays import Floats
from ldisr.frames import Frame, Gamma
from ldisr.lighting.light import Light
from ldisr.lighting.relighting import Settings
from ldisr.model.model import Model
from ldisr.model.network import Network

class Memory:
    """Spares the network a second reading of a person. Threads may share it after its first use."""

def relight(
    model: Model,
    fast: bool,
    frame: Frame,
    points: Floats,
    settings: Settings,
    change: bool = True,
    ratio: Floats | None = None,
    memory: Memory | None = None,
) -> None:
    """One face. Multiplies `frame` if `change`, and `ratio` if it is given."""

def enhance(
    network: Network,
    frame: Frame,
    faces: Floats,
    light: Light | None,
    strength: float,
    gamma: Gamma,
) -> None: ...
def describe(
    network: Network,
    frame: Frame,
    points: Floats,
    gamma: Gamma,
    matte: Floats,
    normals: Floats,
    shading: Floats,
) -> None: ...
