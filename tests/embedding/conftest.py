from contextlib import closing

import pytest

import ldisr
from tests.embedding.table import Host


@pytest.fixture(scope="module")
def host(instruction_set):
    with closing(Host()) as made:
        yield made


@pytest.fixture(scope="session")
def portrait(astronaut):
    """Odd on both sides."""
    return astronaut[20:241, 120:331]


@pytest.fixture(scope="session")
def points(portrait):
    return ldisr.find_faces(portrait)[0].landmarks
