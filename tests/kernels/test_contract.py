"""What holds for every kernel: foreign arrays, memory, threads and pickling."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ldisr.kernels import KalmanBank, NormalEquations, PiecewiseAffine, apply_ratio
from tests.kernels.arrays import DlpackOnly

pytestmark = pytest.mark.usefixtures("instruction_set")

CORNERS = np.array([(0, 0), (511, 0), (0, 511), (511, 511)])
GAINS = np.random.default_rng(0).random((512, 512), np.float32)
BASIS = np.random.default_rng(0).random((512, 5))


def new_warp():
    return PiecewiseAffine(CORNERS, [(0, 1, 2), (1, 2, 3)], (512, 512))


@pytest.fixture(params=["to_reference", "from_reference", "apply_ratio", "solve"])
def kernel(request):
    """A function of a grey image and an `out` like it."""
    warp, equations = new_warp(), NormalEquations(BASIS)
    return {
        "to_reference": lambda image, out: warp.to_reference(image, CORNERS * 0.9, out),
        "from_reference": lambda image, out: warp.from_reference(image, CORNERS * 0.9, out),
        "apply_ratio": lambda image, out: apply_ratio(image, GAINS, out),
        "solve": lambda image, out: equations.solve(image, GAINS, (0, 99)),
    }[request.param]


@pytest.mark.parametrize("wrap", [memoryview, DlpackOnly])
def test_foreign_arrays_are_used_in_place(kernel, astronaut, wrap):
    image, expected_out = astronaut[::-1, :, 1], np.zeros((512, 512), np.uint8)
    expected = kernel(image, expected_out)
    source, out = wrap(astronaut.copy()[::-1, :, 1]), np.zeros_like(expected_out)
    # Before NumPy 2.1, DLPack arrays arrive read-only.
    writable = wrap is memoryview or np.from_dlpack(out).flags.writeable
    tracemalloc.start()
    result = kernel(source, wrap(out) if writable else out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 4
    assert np.array_equal(result, expected)
    assert np.array_equal(out, expected_out)


def test_threads_may_share_a_kernel(kernel, astronaut):
    def run(shift):
        return kernel(np.roll(astronaut[..., 0], shift), np.zeros((512, 512), np.uint8))

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(run, range(12))), list(map(run, range(12))))


@pytest.mark.parametrize("count", [3, 20_000])
def test_threads_lose_no_kalman_update(count):
    bank = KalmanBank(np.zeros(count), 0, 1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: bank.update(np.full(count, float(value))), range(101)))
    assert np.allclose(bank.predict(), 50)


def test_pickled_copies_carry_on_alike(astronaut):
    bank = KalmanBank([0, 1], 0.1, 1)
    bank.update([1, 2]), bank.update([2, 4])
    for original, call in [
        (new_warp(), lambda warp: warp.to_reference(astronaut, CORNERS / 2)),
        (NormalEquations(BASIS), lambda equations: equations.solve(astronaut[..., 0].copy())),
        (bank, lambda bank: bank.update([3, 5])),
    ]:
        copy = pickle.loads(pickle.dumps(original))
        assert np.array_equal(call(copy), call(original))


def test_a_warp_keeps_its_own_mesh():
    points, triangles = CORNERS.astype(np.float32), np.array([(0, 1, 2)], np.int32)
    warp = PiecewiseAffine(points, triangles, (512, 512))
    points[:], triangles[:] = 0, 99
    assert np.array_equal(warp.reference_points, CORNERS)
    assert warp.triangles.tolist() == [[0, 1, 2]]
    assert not any(a.flags.writeable for a in (warp.reference_points, warp.triangles, warp.mask))
