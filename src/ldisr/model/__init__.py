"""Trained models: immutable data, apart from the code that trains or runs it."""

from ldisr.model.model import Model

__all__ = ["Model"]
