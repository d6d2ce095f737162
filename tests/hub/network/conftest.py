from contextlib import ExitStack

import pytest

from tests.hub.network.world import World


@pytest.fixture(scope="package")
def shared_world(docker_api, images):
    with ExitStack() as cleanup:
        yield World(docker_api, images, cleanup)


@pytest.fixture
def world(shared_world):
    """All tests share the containers, so each uses ports of its own. The first replica of `api` serves."""
    for member in ("web", "api", "db"):
        shared_world.hub.set_serving(member, [1])
    yield shared_world
    assert shared_world.hub.unhandled() == []
