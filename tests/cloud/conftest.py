from functools import cache

import pytest

from envclone.cloud.clients import isolated_client
from tests.cloud.emulator import relay_to, running_emulator


@pytest.fixture(scope="package")
def emulator(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emulator")
    for shadowed in ("ministack", "json", "sitecustomize"):
        (folder / f"{shadowed}.py").write_text("raise SystemExit('imported from the working folder')")
    with running_emulator(folder) as running:
        yield running


@pytest.fixture(scope="package")
def endpoint(emulator):
    with relay_to(emulator.port) as url:
        yield url


@pytest.fixture(scope="package")
def aws(emulator):
    """Clients that reach the emulator at another address than the provisioner does, as services do."""
    with relay_to(emulator.port) as url:
        yield cache(lambda service: isolated_client(service, url))
