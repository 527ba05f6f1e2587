import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from ldisr.errors import Error
from ldisr.kernels import NormalEquations
from tests.kernels.arrays import LAYOUTS

pytestmark = pytest.mark.usefixtures("instruction_set")

seeds = st.integers(0, 9999)
types = st.sampled_from(["uint8", "uint16", "float32", "float64", "int64"])
layouts = st.sampled_from(list(LAYOUTS))
weightings = st.sampled_from([None, "shared", "own"])


def shading_basis(rng, pixels, unknowns):
    """Lambertian images, whose columns are much alike."""
    normals = rng.normal((0, 0, 1), 0.6, (pixels, 3))
    return np.maximum(normals @ rng.normal((0, 0, 1), 0.5, (unknowns, 3)).T, 0) / 5


def random_weights(rng, weighting, shape):
    if weighting is None:
        return None
    return rng.uniform(-0.2, 1, shape if weighting == "own" else shape[1]).clip(0).astype("f4")


def weighted_problems(basis, images, weights):
    roots = np.sqrt(np.broadcast_to(1.0 if weights is None else weights, images.shape), dtype=float)
    return [
        (basis * root[:, None], image * root) for image, root in zip(images, roots, strict=True)
    ]


@pytest.mark.parametrize("weighting", [None, "shared", "own"])
@given(
    seeds,
    st.integers(1, 14),
    st.sampled_from([61, 512, 2500, 4099]),
    st.integers(1, 7) | st.sampled_from([16, 35]),
    types,
    layouts,
)
def test_agrees_with_lstsq(weighting, seed, unknowns, pixels, count, dtype, layout):
    rng = np.random.default_rng(seed)
    basis = rng.random((pixels, unknowns))
    images = LAYOUTS[layout](rng.integers(0, 256, (count, pixels)).astype(dtype))
    weights = random_weights(rng, weighting, images.shape)
    expected = [
        np.linalg.lstsq(a, y, None)[0] for a, y in weighted_problems(basis, images, weights)
    ]
    assert np.allclose(NormalEquations(basis).solve(images, weights), expected, atol=2e-3)


@pytest.mark.parametrize("weighting", [None, "shared", "own"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("count", [4, 16])
def test_an_ill_conditioned_basis_keeps_its_accuracy(weighting, dtype, count):
    rng = np.random.default_rng(0)
    basis = shading_basis(rng, 10_000, 9)
    basis[:, 8] = 0.99 * basis[:, 7] + 0.01 * basis[:, 8]
    assert np.linalg.cond(basis) > 1000
    images = (rng.uniform(20, 60, (count, 9)) @ basis.T).clip(0, 255).astype(dtype)
    weights = random_weights(rng, weighting, images.shape)
    expected = [
        np.linalg.lstsq(a, y, None)[0] for a, y in weighted_problems(basis, images, weights)
    ]
    assert np.allclose(NormalEquations(basis).solve(images, weights), expected, atol=0.01)


@pytest.mark.parametrize("dependent", [False, True])
@given(seeds, st.integers(2, 20), weightings, st.sampled_from(["positive", "box", "mixed"]))
def test_bounded_solutions_are_optimal(dependent, seed, unknowns, weighting, kind):
    rng = np.random.default_rng(seed)
    basis = shading_basis(rng, 300, unknowns)
    if dependent:
        basis[:, -1] = basis[:, : unknowns // 2].mean(axis=1)
    images = rng.normal(0.3, 1, (4, unknowns)) @ basis.T + rng.normal(0, 0.05, (4, 300))
    weights = random_weights(rng, weighting, images.shape)
    mixed = rng.choice([-np.inf, -1, 0.1], unknowns), rng.choice([np.inf, 0.2, 1], unknowns)
    low, high = {"positive": (0, np.inf), "box": (0, 1), "mixed": mixed}[kind]
    solutions = NormalEquations(basis).solve(images, weights, (low, high))
    assert ((low <= solutions) & (solutions <= high)).all()
    for x, (a, y) in zip(solutions, weighted_problems(basis, images, weights), strict=True):
        best = lsq_linear(a, y, (low, high), "bvls", tol=1e-13).x
        assert np.sum((a @ x - y) ** 2) <= np.sum((a @ best - y) ** 2) * (1 + 1e-7)
        assert dependent or np.allclose(x, best, atol=1e-2)


@pytest.mark.parametrize("bounds", [None, (None, None)])
@pytest.mark.parametrize("weighting", [None, "shared", "own"])
@pytest.mark.parametrize("pixels", [3, 200])
def test_a_deficient_basis_gives_the_shortest_solution(pixels, weighting, bounds):
    rng = np.random.default_rng(1)
    a, b, c = rng.random((3, pixels))
    basis = np.column_stack([a, 0 * a, 2 * a, b, a + b, c])
    images = rng.integers(0, 256, (4, pixels), np.uint8)
    weights = random_weights(rng, weighting, images.shape)
    expected = [
        np.linalg.lstsq(a, y, 1e-9)[0] for a, y in weighted_problems(basis, images, weights)
    ]
    assert np.allclose(NormalEquations(basis).solve(images, weights, bounds), expected, atol=0.05)


@pytest.mark.parametrize("bounds", [None, (0, np.inf)])
@given(seeds)
def test_an_unknown_that_the_weights_hide_is_zero(bounds, seed):
    rng = np.random.default_rng(seed)
    basis, image = rng.random((900, 5)), rng.random(900)
    basis[300:, 2] = 0
    visible = NormalEquations(np.delete(basis[300:], 2, axis=1)).solve(image[300:], bounds=bounds)
    image[:300] = np.nan
    solutions = NormalEquations(basis).solve([image] * 4, np.arange(900) >= 300, bounds)
    assert np.allclose(solutions, np.insert(visible, 2, 0), atol=1e-4)


@given(seeds, st.integers(0, 8))
def test_fewer_weighted_pixels_than_unknowns(seed, seen):
    rng = np.random.default_rng(seed)
    basis, image = rng.normal(size=(200, 9)), rng.random(200)
    expected = np.linalg.pinv(basis[:seen]) @ image[:seen]
    assert np.allclose(
        NormalEquations(basis).solve(image, np.arange(200) < seen), expected, atol=1e-3
    )


@pytest.mark.parametrize("options", [{}, {"weights": np.ones(50)}, {"bounds": (None, None)}])
def test_columns_may_be_in_very_different_units(options):
    basis, truth = np.vander(np.linspace(0, 1e4, 50), 4), np.array([1e-12, -2e-8, 3e-4, 4])
    assert np.allclose(NormalEquations(basis).solve(basis @ truth, **options), truth, 1e-4, 0)


@pytest.mark.parametrize("options", [{}, {"weights": np.ones(50)}, {"bounds": (0, 1)}])
def test_black_empty_and_nan(options):
    equations = NormalEquations(np.random.default_rng(0).random((50, 3)))
    assert np.array_equal(equations.solve(np.zeros(50, np.uint8), **options), [0, 0, 0])
    assert equations.solve(np.zeros((0, 50)), **options).shape == (0, 3)
    solutions = equations.solve(np.full((4, 50), [[np.nan], [1], [1], [1]]), **options)
    assert np.isnan(solutions[0]).all()
    assert np.isfinite(solutions[1:]).all()
    assert not NormalEquations(np.zeros((50, 3))).solve(np.ones(50, np.uint8), **options).any()


@given(seeds, st.integers(1, 10), st.sampled_from([17, 32, 45, 100]), types)
def test_a_batch_stored_pixel_by_pixel(seed, unknowns, count, dtype):
    rng = np.random.default_rng(seed)
    basis, columns = rng.random((333, unknowns)), rng.integers(0, 256, (333, count)).astype(dtype)
    expected = np.linalg.lstsq(basis, columns.astype(float), None)[0]
    assert np.allclose(NormalEquations(basis).solve(columns.T), expected.T, atol=1e-3)


@pytest.mark.parametrize("bounds", [None, (0, np.inf)])
@pytest.mark.parametrize("weighting", [None, "shared", "own"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("count", [97, 290, 311])
def test_a_large_batch_agrees_with_its_images_alone(count, dtype, weighting, bounds):
    rng = np.random.default_rng(0)
    equations = NormalEquations(rng.random((1101, 7)))
    images = rng.integers(0, 256, (count, 1101)).astype(dtype)
    weights = random_weights(rng, weighting, images.shape)
    if weighting == "own":
        weights[5], weights[6, 3:] = 0, 0
    if weighting and dtype == "float32":
        images[np.broadcast_to(weights, images.shape) == 0] = np.nan
    rows = weights if weighting == "own" else [weights] * count
    expected = [equations.solve(y, w, bounds) for y, w in zip(images, rows, strict=True)]
    assert np.allclose(equations.solve(images, weights, bounds), expected, atol=2e-3)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("pixel", [0, 600, 1100])
@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_one_bad_weight_in_a_large_batch_is_refused(weight, pixel, dtype):
    weights = np.ones((40, 1101), np.float32)
    weights[22, pixel] = weight
    with pytest.raises(Error, match="weights holds"):
        NormalEquations(np.eye(1101, 3)).solve(np.ones(weights.shape, dtype), weights)


@pytest.mark.parametrize("weighting", [None, "shared", "own"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_one_channel_of_long_images(dtype, weighting):
    rng = np.random.default_rng(0)
    basis, pixels = rng.random((20_011, 10)), rng.integers(0, 256, (19, 20_011, 3), np.uint8)
    images = pixels.astype(dtype)[..., 2]
    weights = random_weights(rng, weighting, images.shape)
    solutions = NormalEquations(basis).solve(images, weights)
    for x, (a, y) in zip(solutions, weighted_problems(basis, images, weights), strict=True):
        assert np.allclose(x, np.linalg.solve(a.T @ a, a.T @ y), atol=2e-3)


def test_a_basis_just_short_of_dependent_keeps_its_rank():
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(n, 6)))[0] for n in (3000, 6))
    basis = left * np.geomspace(1, 1e-5, 6) @ right
    solutions = NormalEquations(basis).solve(left.T)
    assert np.allclose(basis @ solutions.T, left, rtol=0, atol=1e-7)


def test_bytes_at_their_extreme_do_not_overflow():
    solutions = NormalEquations(np.ones((50_000, 1))).solve(np.full((4, 50_000), 255, np.uint8))
    assert np.allclose(solutions, 255, rtol=1e-12)


@pytest.mark.parametrize(
    ("basis", "arguments", "message"),
    [
        (np.ones(4), (), r"basis has shape \(4,\)"),
        (np.full((4, 2), np.nan), (), "finite"),
        (np.eye(4), (np.ones((2, 5)),), r"expected \(N, 4\)"),
        (np.eye(4), (np.ones((2, 4)), np.ones((3, 4))), "weights has shape"),
        (np.eye(4), (np.ones((2, 4)), [1, 1, 1, -1]), "negative"),
        (np.eye(4), (np.ones((2, 4)), [[1] * 4, [1, 1, np.nan, 1]]), "NaN"),
        (np.eye(4), (np.ones(4), [1, 1, 1, np.inf]), "infinite"),
        (np.eye(4), (np.ones(4), None, (1, 0)), "low 1 and high 0"),
        (np.eye(4), (np.ones(4), None, (np.nan, 1)), "low nan"),
        (np.eye(4), (np.ones(4), None, ([0, 0], 1)), "4 of them"),
        (np.eye(4), (np.ones(4), None, 0), r"expected \(low, high\)"),
    ],
)
def test_bad_input_is_named(basis, arguments, message):
    with pytest.raises(Error, match=message):
        NormalEquations(basis).solve(*arguments)
