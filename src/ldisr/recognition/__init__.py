"""Recognising people from one photo each, under any light."""

from ldisr.recognition.gallery import Gallery, Match

__all__ = ["Gallery", "Match"]
