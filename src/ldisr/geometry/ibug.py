"""The 68 iBUG points."""

import numpy as np

COUNT = 68
JAW = slice(0, 17)
BROWS = slice(17, 27)
#: Left and right are the image's.
LEFT_EYE = slice(36, 42)
RIGHT_EYE = slice(42, 48)
MOUTH = slice(48, 68)
INNER_LIPS = slice(60, 68)
OUTER_EYE_CORNERS = (36, 45)

#: The point that each one becomes in a mirror.
MIRROR = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
    54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,
]  # fmt: skip

#: How well each point follows the skull: the outline slides, and the mouth and chin move.
RIGIDITY = np.ones(COUNT)
RIGIDITY[JAW] = RIGIDITY[MOUTH] = 0.25
RIGIDITY[5:12] = 0.1
RIGIDITY[BROWS] = 0.5
