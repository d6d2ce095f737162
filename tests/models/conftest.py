"""One clone with a model, and the same tools over HTTP and over stdio. The tests are its agent."""

import sys
import threading
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal

from tests.models.model_server import Handler, Server
from tests.support.agents import shared_clone
from tests.support.projects import ProjectFolder


def serve(project, name, file, protocol, product):
    project.write(f"{name}/server.py", Path(__file__).with_name(file).read_text())
    run = {"command": [sys.executable, "server.py"]}
    project.contract(name, source=name, run=run, provides={product: {"protocol": protocol}})


@pytest.fixture(scope="package")
def clone(tmp_path_factory):
    project = ProjectFolder(tmp_path_factory.mktemp("models") / "project")
    serve(project, "model", "model_server.py", "http", "api")
    serve(project, "http", "tool_server.py", "http", "mcp")
    serve(project, "stdio", "tool_server.py", "stdio", "mcp")
    serve(project, "lines", "line_server.py", "stdio", "mcp")
    with shared_clone(project, None) as shared:
        yield shared.clone


@pytest.fixture
def origin():
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://localhost:{server.server_address[1]}"
        server.shutdown()


@pytest.fixture(scope="package")
def portal():
    with start_blocking_portal() as portal:
        yield portal
