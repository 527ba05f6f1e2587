"""The encoder's arrays in the verifier's file."""

import zlib

import numpy as np

from ldisr.arrays import Array, Floats
from ldisr.model.part import flattened
from recipe.data import SEED, TrainingData
from recipe.encoder.faces import fairface, fitted, labelled
from recipe.encoder.fit import ROUNDS, Encoder, fit
from recipe.encoder.teacher import Teacher
from recipe.encoder.views import plain_view
from recipe.export import export
from recipe.likenesses import TRAINING, people_in


def encoder_arrays(data: TrainingData) -> dict[str, Array]:
    return arrays_of(data.kept(train_encoder, number=len(ROUNDS) - 1), *data.kept(label_crops))


def label_crops(data: TrainingData) -> tuple[Array, Array]:
    congress = (photos[0] for photos in people_in(data, "congress", TRAINING))
    teacher, paths = Teacher(data.sources), data.some(fairface(data)[0], 100)
    parts = [labelled(photos, teacher) for photos in (fitted(paths), congress)]
    crops, embeddings = (np.concatenate(both) for both in zip(*parts, strict=True))
    return crops, embeddings


def train_encoder(data: TrainingData, number: int) -> Encoder:
    encoder = data.kept(train_encoder, number=number - 1) if number else Encoder()
    rng, (steps, *rates) = np.random.default_rng(SEED + number), ROUNDS[number]
    return fit(encoder, *data.kept(label_crops), rng, data.amount(steps, 50), *rates)


def arrays_of(encoder: Encoder, crops: Array, embeddings: Floats) -> dict[str, Array]:
    views = np.array([plain_view(crop) for crop in crops[:4000]])[..., None]
    network = export(encoder, views[:300])
    codes = np.array([network.run(view)[0].ravel() for view in views])
    checksum = zlib.crc32(network.weights).to_bytes(4, "little")
    return flattened(network, "encoder.") | {
        "encoder_checksum": np.frombuffer(checksum, np.uint8),
        "crowded": _crowded_direction(codes, embeddings[: len(codes)]),
    }


def _crowded_direction(codes: Floats, embeddings: Floats) -> Array:
    """As a code: the direction along which the teacher finds a face's neighbours nearer."""
    nearness = np.sort(embeddings @ embeddings.T)[:, -44:-4].mean(1)
    codes = codes / np.linalg.norm(codes, axis=1, keepdims=True)
    codes -= codes.mean(0)
    slopes = np.linalg.solve(codes.T @ codes + 2 * np.eye(codes.shape[1]), codes.T @ nearness)
    return (320 * slopes / np.linalg.norm(slopes)).round().clip(-127, 127).astype(np.int8)
