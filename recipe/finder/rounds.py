"""The finder's curriculum. Each round trains all three networks further, on faces that are new to
them and on the detector's latest mistakes."""

from typing import NamedTuple


class Round(NamedTuple):
    faces: int
    #: The shares of them that are avatars, partly covered, and shaken.
    avatars: float
    covered: float
    shaken: float
    #: Adds neighbours and defocus, and favours open mouths and photos of the whole head.
    hard: bool
    #: The steps of each fit. Mistakes are mined between them.
    proposer: tuple[int, ...]
    verifier: tuple[int, ...]
    #: The wrong places that the proposer may name in a scene, searched down to 20 px, for a face
    #: turned by none to three quarters.
    false_proposals: tuple[int, ...]
    #: Steps, learning rate, the faces in a batch of 128, and the weight of the score in the loss.
    locator: tuple[int, float, int, float]
    #: The share of the locator's steps, at their end, that also show it plain places.
    plain: float


# fmt: off
ROUNDS = (
    Round(
        faces=280_000, avatars=0.07, covered=0.42, shaken=0.05, hard=False,
        proposer=(1500, 3000, 6000, 14_000), verifier=(2000, 3000, 8000),
        false_proposals=(14, 2, 2, 2), locator=(24_000, 4e-3, 100, 0.5), plain=0,
    ),
    Round(
        faces=240_000, avatars=0.09, covered=0.48, shaken=0.07, hard=True,
        proposer=(10_000,), verifier=(8000,),
        false_proposals=(22, 3, 3, 3), locator=(15_000, 2e-3, 88, 1.0), plain=0.6,
    ),
)
# fmt: on
LAST = len(ROUNDS) - 1
