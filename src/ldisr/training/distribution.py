"""The point distribution model, and a shape model of it whose search has yet to be learnt."""

import numpy as np

from ldisr.arrays import Array
from ldisr.geometry.shapes import aligned
from ldisr.model.shape import DESCRIPTOR_SIZE, EXPERT_UNITS, POOLED_UNITS, ShapeModel

#: Per stage: the face's size in its crop, its anchors and its modes. The last is the scorer.
STAGES = ((24, 16, 12), (32, 24, 24), (44, 36, 40), (60, 48, 60), (80, 56, 72), (44, 28, 1))


def untrained_model(shapes: Array, mean_shape: Array, pose_solver: Array) -> ShapeModel:
    modes = _modes(shapes, mean_shape, max(stage[2] for stage in STAGES))
    stages = np.minimum(STAGES, (1000, len(mean_shape), len(modes)))
    experts, count = stages[:, 1].sum(), len(stages)
    return ShapeModel(
        mean_shape=mean_shape,
        modes=modes,
        pose_solver=pose_solver,
        anchors=_spread_out(mean_shape, stages[:, 1].max()),
        stages=stages,
        expert_weights=np.zeros((experts, DESCRIPTOR_SIZE // 4, EXPERT_UNITS, 4), np.int8),
        expert_scales=np.zeros((experts, EXPERT_UNITS), np.float32),
        expert_biases=np.zeros((experts, EXPERT_UNITS), np.float32),
        pooling_weights=np.zeros((experts, POOLED_UNITS // 32, EXPERT_UNITS // 4, 32, 4), np.int8),
        pooling_scales=np.zeros((count, POOLED_UNITS), np.float32),
        pooling_biases=np.zeros((count, POOLED_UNITS), np.float32),
        output_weights=np.zeros((count, len(modes), POOLED_UNITS), np.float32),
        output_biases=np.zeros((count, len(modes)), np.float32),
        retention=np.zeros((count, len(modes)), np.float32),
    )


def _modes(shapes: Array, mean_shape: Array, count: int) -> Array:
    """Four modes of similarity, then the principal components of what they leave."""
    x, y = (mean_shape - mean_shape.mean(0)).T
    zero, one = np.zeros_like(x), np.ones_like(x)
    rigid = np.stack([(one, zero), (zero, one), (x, y), (-y, x)]).swapaxes(1, 2).reshape(4, -1)
    rigid /= np.linalg.norm(rigid, axis=1, keepdims=True)
    deviations = (aligned(shapes, mean_shape) - mean_shape).reshape(len(shapes), -1)
    deviations -= deviations @ rigid.T @ rigid
    _, spreads, components = np.linalg.svd(deviations, full_matrices=False)
    components = components[spreads > 1e-5 * np.sqrt(len(shapes))]
    return np.concatenate([rigid, components[: count - 4]]).reshape(-1, len(x), 2)


def _spread_out(shape: Array, count: int) -> Array:
    """Points in an order whose every beginning covers the shape, its busy parts more densely."""
    distances = np.linalg.norm(shape[:, None] - shape, axis=2)
    spacing = np.sort(distances, axis=1)[:, : len(shape) // 6 + 2].mean(1)
    chosen = [int(np.linalg.norm(shape, axis=1).argmin())]
    while len(chosen) < count:
        chosen.append(int((distances[chosen].min(0) / (spacing + 1e-6) ** 0.7).argmax()))
    return np.array(chosen)
