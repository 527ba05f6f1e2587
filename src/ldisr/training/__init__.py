"""Fitting the parts of a model to users' own data."""

from ldisr.training.appearance import train_appearance_model
from ldisr.training.shape import TrainedShape, train_shape_model

__all__ = ["TrainedShape", "train_appearance_model", "train_shape_model"]
