import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.docker import connect, require_images
from tests.support.leaks import clear_engine, leftovers, sweep
from tests.support.projects import ProjectFolder

pytest_plugins = ["pytester", "tests.support.cluster", "tests.support.localstack"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    for name in [
        name for name in os.environ if name.startswith(("AWS_", "ENVCLONE_")) and name != "ENVCLONE_SOAK_CYCLES"
    ]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_EC2_METADATA_DISABLED="true",
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    )


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, monkeypatch):
    """A state folder for each test, which must leave nothing in it but clones that are still properly up."""
    path = tmp_path_factory.mktemp("state") / "home"
    monkeypatch.setenv("ENVCLONE_HOME", str(path))
    api = request.getfixturevalue("docker_api") if "docker_api" in request.fixturenames else None
    yield path
    if path.exists():
        sweep(path)
        left = leftovers(path, api)
        if api:
            clear_engine(path, api)
        assert left == []


@pytest.fixture
def project(tmp_path):
    return ProjectFolder(tmp_path / "my projéct")


@pytest.fixture(scope="session")
def docker_api():
    with connect() as api:
        yield api


@pytest.fixture(scope="session")
def images(docker_api):
    found = require_images(docker_api)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENVCLONE_HUB_IMAGE", found.python)
        yield found
