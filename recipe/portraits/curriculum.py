"""The samples of the portrait network's two fits."""

from typing import NamedTuple


class Round(NamedTuple):
    #: Pixels a cell. With two, the network learns what to do inside one.
    detail: int
    #: Of the network over a photo in any light, to make its target. One leaves part of a shadow.
    passes: int
    #: Adds scanned heads, masks, plain clothes, sun, dark rooms, and what phones do to a picture.
    hard: bool
    #: Outside sun and dark rooms, the chances of a shadow from outside, of a photo keeping its own
    #: light, of a grey picture and of a tight frame.
    shadowed: float
    own_light: float
    grey: float
    tight: float
    #: The chance of clothes in another colour.
    dyed: float


FIT = Round(2, 1, False, shadowed=0.27, own_light=0.6, grey=0.12, tight=0.13, dyed=0.6)
TUNING = Round(1, 2, True, shadowed=0.15, own_light=0.55, grey=0.08, tight=0.1, dyed=0.7)
