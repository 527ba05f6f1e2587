from functools import cache

import pytest

from measurements.tracking import read_clip


@pytest.fixture(scope="package")
def video(data):
    """The frames of a clip, by its file's name."""
    return cache(lambda name: read_clip(data / "eval" / "video" / name).frames)


@pytest.fixture(scope="package")
def speakers(video):
    """Ten people filmed by one camera, with their faces in the same place."""
    return [video(f"grid-{number:02}.mpg") for number in range(1, 11)]
