"""The Active Shape Model: a point distribution model and its learnt search."""

from dataclasses import dataclass

from ldisr.arrays import Array, Floats
from ldisr.model.network import Network
from ldisr.model.part import CorePart, array_field

DESCRIPTOR_SIZE = 128
EXPERT_UNITS = 32
POOLED_UNITS = 128
MAX_POINTS = 2000


@dataclass(frozen=True, eq=False)
class ShapeModel(CorePart):
    """Fits the landmarks of one point scheme.

    `mean_shape` lies on the detector's face, which is centred on the origin and has size 1.
    A shape is `mean_shape` plus a sum of the orthonormal `modes`, the first four of which move,
    turn and scale it. A row of `stages` gives the face's size in that stage's crop and how many of
    the first `anchors` and `modes` it uses. The last stage is the scorer, whose first output is the
    log-odds of a good fit. The stages' experts, one an anchor, follow each other. Byte matrices
    are stored in blocks of (inputs / 4, 32 outputs, 4).

    The `locator`, if there is one, starts the search. From a window of 64 grey samples in which
    the face is 40 large, it gives the log-odds of a face, each point's offset from the mean
    shape, and the log-odds that each is hidden.
    """

    mean_shape: Floats = array_field("float32", "points", 2)
    modes: Floats = array_field("float32", "modes", "points", 2)
    pose_solver: Floats = array_field("float32", 3, "points")
    anchors: Array = array_field("int32", "anchors")
    stages: Array = array_field("int32", "stages", 3)
    expert_weights: Array = array_field("int8", "experts", DESCRIPTOR_SIZE // 4, EXPERT_UNITS, 4)
    expert_scales: Floats = array_field("float32", "experts", EXPERT_UNITS)
    expert_biases: Floats = array_field("float32", "experts", EXPERT_UNITS)
    pooling_weights: Array = array_field(
        "int8", "experts", POOLED_UNITS // 32, EXPERT_UNITS // 4, 32, 4
    )
    pooling_scales: Floats = array_field("float32", "stages", POOLED_UNITS)
    pooling_biases: Floats = array_field("float32", "stages", POOLED_UNITS)
    output_weights: Floats = array_field("float32", "stages", "modes", POOLED_UNITS)
    output_biases: Floats = array_field("float32", "stages", "modes")
    #: How much of the current shape's weight on a mode a stage keeps.
    retention: Floats = array_field("float32", "stages", "modes")
    locator: Network | None = None
