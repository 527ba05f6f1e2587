"""Faces as vectors of the combined appearance model, and back."""

from ldisr.appearance.drawing import draw_face
from ldisr.appearance.encoding import Appearance, encode_face

__all__ = ["Appearance", "draw_face", "encode_face"]
