"""Reading and writing photos, against OpenCV's plain calls with the same settings."""

import cv2
import numpy as np
import pytest

import ldisr
from ldisr.files.images import read_photo, write_photo

SIZES = [(256, 256), (1920, 1080), (6000, 4000)]
CASES = [("jpg", size) for size in SIZES] + [("png", size) for size in SIZES[:2]]


@pytest.fixture
def path(tmp_path, astronaut, suffix, size):
    path = str(tmp_path / f"photo.{suffix}")
    cv2.imwrite(path, cv2.resize(astronaut, size, interpolation=cv2.INTER_CUBIC))
    return path


@pytest.mark.parametrize(("suffix", "size"), CASES)
def test_read(race, path, suffix, size):
    assert abs(ldisr.read_image(path)[..., ::-1].astype(np.int16) - cv2.imread(path)).max() <= 1
    race(
        f"read {suffix}, {size[0]}×{size[1]}",
        lambda: ldisr.read_image(path),
        lambda: cv2.imread(path),
    )


@pytest.mark.parametrize(("suffix", "size"), CASES)
def test_write(race, tmp_path, path, suffix, size):
    photo, bgr = read_photo(path), cv2.imread(path)
    ours, theirs = (str(tmp_path / f"{name}.{suffix}") for name in ("ours", "theirs"))
    race(
        f"write {suffix}, {size[0]}×{size[1]}",
        lambda: write_photo(ours, photo),
        lambda: cv2.imwrite(theirs, bgr),
    )
    assert cv2.PSNR(cv2.imread(ours), cv2.imread(theirs)) > 42
