"""Recognising people from one photo each, under any light."""

from ldisr.recognition.classifiers import (
    CorrelationClassifier,
    LDAClassifier,
    PCAClassifier,
    gamma_correct,
)
from ldisr.recognition.gallery import Gallery, Match

__all__ = [
    "CorrelationClassifier",
    "Gallery",
    "LDAClassifier",
    "Match",
    "PCAClassifier",
    "gamma_correct",
]
