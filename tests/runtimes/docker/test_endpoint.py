import hashlib
import json
import socket

import pytest

from envclone.model.errors import CloneError
from envclone.runtimes.docker import endpoint as module
from envclone.runtimes.docker.endpoint import Endpoint, find_endpoint


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The environment of a user with the contexts `chosen`, which is current, and `secure`."""
    monkeypatch.setattr(module, "SYSTEM_SOCKET", tmp_path / "system.sock")
    config = tmp_path / ".docker"
    for name, host in {"chosen": "ssh://me@build.test", "secure": "tcp://secure.test"}.items():
        folder = config / "contexts/meta" / hashlib.sha256(name.encode()).hexdigest()
        folder.mkdir(parents=True)
        (folder / "meta.json").write_text(json.dumps({"Name": name, "Endpoints": {"docker": {"Host": host}}}))
    for keys in (config, config / "contexts/tls" / folder.name / "docker"):
        keys.mkdir(parents=True, exist_ok=True)
        for name in ("ca.pem", "cert.pem", "key.pem"):
            (keys / name).write_text("PRIVATE")
    (config / "config.json").write_text('{"currentContext": "chosen"}')
    return {"HOME": str(tmp_path)}


CHOICES = {
    "the current context": ({}, "ssh://me@build.test", False),
    "a variable beats the file": ({"DOCKER_CONTEXT": "secure"}, "tcp://secure.test:2376", True),
    "a host beats a context": ({"DOCKER_CONTEXT": "secure", "DOCKER_HOST": "a.test:1"}, "tcp://a.test:1", False),
    "TLS has its own port": ({"DOCKER_HOST": "tcp://a.test", "DOCKER_TLS_VERIFY": "1"}, "tcp://a.test:2376", True),
    "a socket has no TLS": ({"DOCKER_HOST": "unix:///a.sock", "DOCKER_TLS_VERIFY": "1"}, "unix:///a.sock", False),
}


@pytest.mark.parametrize(("variables", "host", "tls"), CHOICES.values(), ids=CHOICES.keys())
def test_choice(user, variables, host, tls):
    found = find_endpoint(user | variables)
    assert (found.host, found.tls, found.verify, bool(found.key)) == (host, tls, tls, tls)
    assert found.is_local == host.startswith("unix")
    assert Endpoint.from_text(found.to_text()) == found
    assert "PRIVATE" not in found.to_text()


def test_a_rootless_socket_stands_in_for_the_systems(user, tmp_path, monkeypatch):
    variables = user | {"DOCKER_CONTEXT": "default", "XDG_RUNTIME_DIR": str(tmp_path)}
    monkeypatch.chdir(tmp_path)
    for name in ("docker.sock", "system.sock"):
        with socket.socket(socket.AF_UNIX) as sock:
            sock.bind(name)
        assert find_endpoint(variables).host == f"unix://{tmp_path / name}"


MISTAKES = {
    "unknown context": ({"DOCKER_CONTEXT": "secur"}, "'secur' does not exist.*choose from: chosen, default, secure"),
    "unknown scheme": ({"DOCKER_HOST": "npipe:////./pipe/x"}, "DOCKER_HOST is 'npipe.*write unix://PATH"),
    "bad port": ({"DOCKER_HOST": "tcp://a.test:x"}, "not the address of an engine"),
    "password": ({"DOCKER_HOST": "ssh://me:hunter2@a.test"}, "holds a password"),
}


@pytest.mark.parametrize(("variables", "message"), MISTAKES.values(), ids=MISTAKES.keys())
def test_mistake(user, variables, message):
    with pytest.raises(CloneError, match=message) as raised:
        find_endpoint(user | variables)
    assert "hunter2" not in str(raised.value)
