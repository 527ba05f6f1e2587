"""The face finder's steps in plain NumPy and SciPy."""

import numpy as np
from scipy.ndimage import map_coordinates

LUMA = np.array([0.299, 0.587, 0.114])


def block_means(values, factor):
    """Blocks past the right edge repeat its column; those past the bottom have fewer rows."""
    padded = np.pad(values, ((0, 0), (0, -values.shape[1] % factor)), mode="edge")
    columns = padded.reshape(len(values), -1, factor).mean(2)
    return np.array([columns[top : top + factor].mean(0) for top in range(0, len(values), factor)])


def descriptors(grey, anchors, a, b, face_size):
    """`anchors` are complex positions in the frame z → a·z + b of a face in `grey`."""
    places = anchors * face_size
    corner = complex(places.real.min(), places.imag.min()) - (8 + 8j)
    rows, columns = np.mgrid[-1 : int(np.ptp(places.imag)) + 20, -1 : int(np.ptp(places.real)) + 20]
    where = a * (corner + columns + 1j * rows) / face_size + b
    crop = map_coordinates(grey, [where.imag, where.real], order=1, mode="nearest")
    gradient = crop[1:-1, 2:] - crop[1:-1, :-2] + 1j * (crop[2:, 1:-1] - crop[:-2, 1:-1])
    along = (gradient[..., None] * np.exp(-1j * np.pi / 4 * np.arange(8))).real
    responses = np.maximum(along - 0.65 * abs(gradient)[..., None], 0)
    floor = 256 * (0.1 * responses.sum(2).mean() + 2e-4)

    def overlaps(centre, length):
        edges = centre + np.arange(-8, 9, 4)[:, None]
        return np.diff(np.clip(edges - (np.arange(length) - 0.5), 0, 1), axis=0)

    described = []
    for place in places - corner:
        down, across = (
            overlaps(place.imag, len(responses)),
            overlaps(place.real, responses.shape[1]),
        )
        cells = np.einsum("iy,jx,yxo->ijo", down, across, responses, optimize=True).ravel()
        described.append(np.minimum(127 * np.sqrt(10 * cells / (cells.sum() + floor)), 127))
    return np.array(described)


def stage(model, index, described, shape):
    """The shape, in its own frame, after one stage."""
    first = model.stages[:index, 1].sum()
    own, count = slice(first, first + len(described)), model.stages[index, 2]
    sums = np.einsum(
        "aif,aiuf->au",
        described.reshape(len(described), -1, 4).astype(int),
        model.expert_weights[own],
    )
    responses = np.clip(np.rint(sums * model.expert_scales[own] + model.expert_biases[own]), 0, 127)
    totals = np.einsum("aif,abiuf->bu", responses.reshape(-1, 8, 4), model.pooling_weights[own])
    pooled = totals.ravel() * model.pooling_scales[index] + model.pooling_biases[index]
    pooled[:64] = np.maximum(pooled[:64], 0)
    modes = model.modes[:count]
    weights = (model.output_weights[index] @ pooled + model.output_biases[index])[:count]
    weights += model.retention[index, :count] * np.tensordot(modes, shape - model.mean_shape)
    return model.mean_shape + np.tensordot(weights, modes, 1)
