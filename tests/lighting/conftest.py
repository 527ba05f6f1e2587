import numpy as np
import pytest

import ldisr


@pytest.fixture(scope="session")
def portrait(astronaut):
    """The astronaut's head and its landmarks."""
    image = np.ascontiguousarray(astronaut[:260, 100:350])
    image.flags.writeable = False
    return image, ldisr.find_faces(image)[0].landmarks
