"""Running emulators that clones can share: a real LocalStack for the soak tests, and ministack for quick ones."""

import socket
import subprocess
import time

import pytest

from envclone.cloud.clients import isolated_client
from envclone.cloud.health import is_started
from tests.cloud.emulator import running_emulator
from tests.support.docker import do_without
from tests.support.projects import REPOSITORY

SCRIPT = REPOSITORY / "scripts/localstack.sh"
IMAGE = "envclone-test/localstack"
START_SECONDS = 240


def client_of(url, service, account="000000000000", region="us-east-1"):
    """Straight at the emulator, past any clone."""
    return isolated_client(service, url, account, region)


def prepared(task):
    done = subprocess.run([SCRIPT, task], capture_output=True, text=True, check=False)
    if done.returncode:
        do_without(f"scripts/localstack.sh {task} failed: {done.stderr}")
    return done.stdout.strip()


@pytest.fixture(scope="session")
def shared_cloud(tmp_path_factory):
    with running_emulator(tmp_path_factory.mktemp("shared-cloud")) as emulator:
        yield f"http://127.0.0.1:{emulator.port}"


@pytest.fixture(scope="session")
def localstack(tmp_path_factory):
    prepared("install")
    folder = tmp_path_factory.mktemp("localstack")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", folder / "log"
    with (
        log.open("wb") as output,
        subprocess.Popen([SCRIPT, "run", str(port), folder], stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_started(url):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield url
        finally:
            process.kill()


@pytest.fixture(scope="session")
def localstack_image(images):
    prepared("image")
    return IMAGE
