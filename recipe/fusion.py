"""Weighs the code, the texture and any embedding, and puts their sum on the threshold's scale.

The training set has nobody on two days, so the weights are set by hand. Only the bias is fitted:
to strangers who share a change, with the encoder's teacher standing for an embedding.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import click
import numpy as np

import ldisr
from ldisr._core.recognition import Entry, Index, Matcher
from ldisr.arrays import Array, Floats
from ldisr.model.network import Network
from ldisr.model.part import assembled
from ldisr.recognition import matching
from recipe.data import TrainingData
from recipe.encoder.faces import fairface, fitted, labelled
from recipe.encoder.teacher import Teacher
from recipe.likenesses import SHARED, changed, strangers

#: The worst change gets these shares of strangers named, without an embedding and with one, in a
#: gallery of this size.
TARGETS, SIZE = (0.005, 0.01), 100
#: The share of the pairs, from the top, to which the tail is fitted.
_TOP = 0.001
#: A bias so high that no other rule applies.
_LIFT = 2


class Fusion(NamedTuple):
    """As in the core, which sums these terms."""

    bias: float
    #: The codes' cosine times their quality.
    code: float = 0
    #: The embedding's cosine, and how far that with the other people is above the usual.
    deep: float = 0
    cohort: float = 0
    #: The verifier's score, and the lesser of that and the plain correlation.
    network: float = 0
    texture: float = 0
    #: How far the better quality is below `least_quality`.
    flaw: float = 0
    #: How far both codes reach past `most_crowding` in the crowded direction.
    crowding: float = 0
    least_quality: float = 0
    most_crowding: float = 0


WEIGHTS = (
    Fusion(_LIFT, code=0.28, network=0.3, texture=0.15),
    Fusion(
        _LIFT, deep=0.2, cohort=-0.6, network=0.2, flaw=-0.4, crowding=-0.16, least_quality=0.72
    ),
)


class _Teachers(NamedTuple):
    size: int


def threshold_lines(first: float, rise: float) -> Array:
    """Two lines over ln(photos) for each kind of gallery, from the one that suits the texture.

    The codes' tail is longer, so past SIZE the threshold rises faster. Embeddings differ, and
    have names to spare, so with one it does not fall below that of SIZE.
    """
    knee, faster = first + rise * np.log(SIZE), 1.3 * rise
    return np.array([[first, rise, knee - faster * np.log(SIZE), faster], [first, rise, knee, 0]])


def build(data: TrainingData, model: ldisr.Model) -> dict[str, Array]:
    return {"fusion": calibrated(_groups(data))}


def _groups(data: TrainingData) -> Iterator[tuple[str, Array, Floats]]:
    teacher, people = Teacher(data.sources), strangers(data)
    for kind, changes in SHARED.items():
        for change in changes:
            yield kind, *labelled((changed(photo, [change]) for photo in people), teacher)
    yield "fairface", *labelled(fitted(data.some(fairface(data)[1])), teacher)


def calibrated(groups: Iterable[tuple[str, Array, Floats | None]]) -> Floats:
    """From groups of strangers: what they share, their crops and their embeddings."""
    weights = np.array(WEIGHTS, np.float32)
    arrays = matching.verifier_arrays() | {"fusion": weights}
    matcher = Matcher(ldisr.Model.default(), assembled(Network, arrays, "encoder."), arrays)
    worst = np.zeros(2)
    for kind, crops, embeddings in groups:
        tails = [_tail(matcher, crops, embeddings, deep) for deep in (False, True)]
        click.echo(f"{kind}: {np.round(tails, 3) - _LIFT}", err=True)
        worst = np.maximum(worst, tails)
    weights[:, 0] += matching.default_threshold(SIZE) - worst
    return weights


def _tail(matcher: Matcher, crops: Array, embeddings: Floats | None, deep: bool) -> float:
    """The score that gives the target, by an exponential fit to the highest."""
    if deep and embeddings is None:
        return 0
    faces = [(c.tobytes(), embeddings[i].tobytes() if deep else b"") for i, c in enumerate(crops)]
    people = {str(i): [Entry(c, matcher.summary(c), vector)] for i, (c, vector) in enumerate(faces)}
    index = Index(matcher, people, _Teachers(embeddings.shape[1]) if deep else None)
    scores = np.array([index.scores(*face) for face in faces])
    others = ~np.eye(len(faces), dtype=bool)
    if embeddings is not None:
        # FairFace shows some people twice.
        others &= embeddings @ embeddings.T < 0.65
    top = np.sort(scores[others])[-round(_TOP * others.sum()) :]
    return float(top[0] + np.log(_TOP * SIZE / TARGETS[deep]) * (top - top[0]).mean())
