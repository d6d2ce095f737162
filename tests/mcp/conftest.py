from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal

from tests.mcp.rig import Agent


@pytest.fixture
def connect(project, home):
    with start_blocking_portal() as portal, ExitStack() as agents:
        yield lambda *options, **keys: Agent(portal, agents.enter_context(ExitStack()), project.root, *options, **keys)
