"""Trains the network of one search stage, and packs it into the bytes that the core runs."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from ldisr.arrays import Array, Floats
from ldisr.model.shape import DESCRIPTOR_SIZE, EXPERT_UNITS, POOLED_UNITS

#: The gradient of the loss by the outputs, given the outputs and the samples' indices.
LossGradient: TypeAlias = Callable[[Floats, Array], Floats]

_BATCH = 256
_RATE = 2e-3
_DECAY = 0.1
_INPUT_SCALE = np.float32(1 / 32)
_RECTIFIED = POOLED_UNITS // 2


class StageNetwork:
    """Experts, one an anchor; a pooling layer; and outputs that also keep part of the shape."""

    def __init__(self, descriptors: Array, outputs: int, rng: Generator) -> None:
        anchors = descriptors.shape[1]
        self._centre = descriptors[:4096].mean(0, dtype=np.float32)[:, None]

        def weights(*shape: int, inputs: int) -> Floats:
            return rng.standard_normal(shape, np.float32) / np.float32(np.sqrt(inputs))

        self.values = {
            "experts": weights(anchors, DESCRIPTOR_SIZE, EXPERT_UNITS, inputs=DESCRIPTOR_SIZE),
            "expert_biases": np.zeros((anchors, 1, EXPERT_UNITS), np.float32),
            "pooling": weights(anchors * EXPERT_UNITS, POOLED_UNITS, inputs=anchors * EXPERT_UNITS),
            "pooling_biases": np.zeros(POOLED_UNITS, np.float32),
            "outputs": weights(POOLED_UNITS, outputs, inputs=100 * POOLED_UNITS),
            "output_biases": np.zeros(outputs, np.float32),
            "forgetting": np.zeros(outputs, np.float32),
        }

    def fit(
        self, descriptors: Array, state: Floats, gradient: LossGradient, steps: int, rng: Generator
    ) -> None:
        """AdamW with a warm-up and a linear decay. `state` is what `forgetting` applies to."""
        means = {name: np.zeros_like(value) for name, value in self.values.items()}
        squares = {name: np.zeros_like(value) for name, value in self.values.items()}
        for step in range(1, steps + 1):
            batch = rng.integers(len(descriptors), size=_BATCH)
            rate = _RATE * min(step / 100, 1.02 - step / steps)
            for name, slope in self._slopes(descriptors, state, gradient, batch).items():
                value, mean, square = self.values[name], means[name], squares[name]
                mean += np.float32(0.1) * (slope - mean)
                square += np.float32(0.01) * (slope * slope + np.float32(1e-20) - square)
                value *= np.float32(1 - rate * _DECAY)
                value -= np.float32(rate * np.sqrt(1 - 0.99**step)) * mean / np.sqrt(square)

    def _forward(self, descriptors: Array) -> tuple[Floats, Floats, Floats]:
        inputs = descriptors.transpose(1, 0, 2).astype(np.float32, order="C")
        inputs -= self._centre
        features = inputs @ (self.values["experts"] * _INPUT_SCALE) + self.values["expert_biases"]
        features = np.maximum(features, 0).transpose(1, 0, 2).reshape(len(descriptors), -1)
        pooled = features @ self.values["pooling"] + self.values["pooling_biases"]
        np.maximum(pooled[:, :_RECTIFIED], 0, out=pooled[:, :_RECTIFIED])
        return inputs, features, pooled

    def _slopes(
        self, descriptors: Array, state: Floats, gradient: LossGradient, batch: Array
    ) -> dict[str, Floats]:
        values, kept = self.values, state[batch]
        inputs, features, pooled = self._forward(descriptors[batch])
        outputs = pooled @ values["outputs"] + values["output_biases"] - values["forgetting"] * kept
        by_output = gradient(outputs, batch)
        by_pooled = by_output @ values["outputs"].T
        by_pooled[:, :_RECTIFIED] *= pooled[:, :_RECTIFIED] > 0
        by_feature = by_pooled @ values["pooling"].T
        by_feature *= features > 0
        by_expert = by_feature.reshape(len(batch), -1, EXPERT_UNITS).transpose(1, 0, 2)
        return {
            "experts": inputs.transpose(0, 2, 1) @ by_expert,
            "expert_biases": by_expert.sum(1, keepdims=True),
            "pooling": features.T @ by_pooled,
            "pooling_biases": by_pooled.sum(0),
            "outputs": pooled.T @ by_output,
            "output_biases": by_output.sum(0),
            "forgetting": -(by_output * kept).sum(0),
        }

    def packed(self, descriptors: Array, output_scales: Array, modes: int) -> dict[str, Array]:
        """This stage's rows of a `ShapeModel`'s arrays, with its outputs times `output_scales`."""
        values = self.values
        anchors = len(values["experts"])
        peaks = self._forward(descriptors[:4096])[1].max(0).reshape(anchors, 1, -1) + 1e-3
        experts, expert_scales = _quantized(values["experts"] * _INPUT_SCALE)
        expert_biases = values["expert_biases"] - self._centre @ (experts * expert_scales)
        pooling, pooling_scales = _quantized(values["pooling"] * peaks.reshape(-1, 1) / 127)
        blocks = pooling.reshape(anchors, EXPERT_UNITS // 4, 4, POOLED_UNITS // 32, 32)
        unused = (0, modes - len(output_scales))
        # Nine significant bits cost no accuracy, and the zeros after them compress.
        outputs = (values["outputs"] * output_scales).T
        outputs = (outputs.astype(np.float32).view(np.int32) + (1 << 14) & -(1 << 15)).view("f4")
        return {
            "expert_weights": experts.reshape(anchors, -1, 4, EXPERT_UNITS).swapaxes(2, 3),
            "expert_scales": (expert_scales * 127 / peaks)[:, 0],
            "expert_biases": (expert_biases * 127 / peaks)[:, 0],
            "pooling_weights": blocks.transpose(0, 3, 1, 4, 2),
            "pooling_scales": pooling_scales,
            "pooling_biases": values["pooling_biases"][None],
            "output_weights": np.pad(outputs, (unused, (0, 0)))[None],
            "output_biases": np.pad(values["output_biases"] * output_scales, unused)[None],
            "retention": np.pad(1 - values["forgetting"], unused)[None],
        }


def _quantized(weights: Array) -> tuple[Array, Array]:
    """Signed bytes, and a scale for each output."""
    scales = abs(weights).max(-2, keepdims=True) / 127 + 1e-20
    return np.rint(weights / scales).astype(np.int8), scales
