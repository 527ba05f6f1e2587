"""The compiled building blocks: warp, ratio multiply, least squares and Kalman filters."""

from ldisr.kernels.kalman import KalmanBank
from ldisr.kernels.normal_equations import NormalEquations
from ldisr.kernels.ratio import apply_ratio
from ldisr.kernels.warp import PiecewiseAffine

__all__ = ["KalmanBank", "NormalEquations", "PiecewiseAffine", "apply_ratio"]
