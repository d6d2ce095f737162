"""Connecting. Engines that are of another kind than the one at hand are small stand-ins."""

import json
import os
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from envclone.model.errors import CloneError
from envclone.runtimes.containers.execute import exec_launch
from envclone.runtimes.docker import engine as module
from envclone.runtimes.docker.endpoint import Endpoint, find_endpoint
from envclone.runtimes.docker.engine import Engine
from tests.runtimes.docker.engine_rig import Handler, program, real_engine, serving
from tests.support.tools import require_tool


@pytest.fixture
def path():
    """Short enough for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "engine.sock")


def stand_in(about, calls=None):
    class StandIn(Handler):
        def do_GET(self):
            calls is None or calls.append(self.path)
            self.answer(200, about)

        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.answer(201, {"Id": "1"})

    return StandIn


@pytest.mark.parametrize(
    ("newest", "oldest", "spoken"), [("1.41", "1.12", "1.41"), ("1.52", "1.44", "1.47"), ("1.60", "1.50", "1.50")]
)
def test_one_round_trip_settles_the_version(path, newest, oldest, spoken):
    calls = []
    with serving(stand_in({"ApiVersion": newest, "MinAPIVersion": oldest}, calls), path):
        assert Engine(Endpoint(f"unix://{path}")).api.api_version == spoken
    assert calls == ["/version"]


UNFIT = {
    "old": ({"ApiVersion": "1.40", "Version": "19.03"}, "is version 19.03.*upgrade it"),
    "Windows": ({"ApiVersion": "1.45", "Os": "windows"}, "switch it to Linux containers"),
    "Podman": ({"ApiVersion": "1.41", "Components": [{"Name": "Podman Engine"}]}, "is Podman, which cannot seal"),
    "other JSON": ([], "not a Docker engine"),
    "a web page": (b"<html>", "not an engine"),
}


@pytest.mark.parametrize(("about", "message"), UNFIT.values(), ids=UNFIT.keys())
def test_unfit_engine(path, about, message):
    with serving(stand_in(about), path), pytest.raises(CloneError, match=message):
        Engine(Endpoint(f"unix://{path}"))


def test_missing_stopped_and_forbidden_engines(path, monkeypatch):
    endpoint = find_endpoint({"DOCKER_HOST": f"unix://{path}"})
    with pytest.raises(CloneError, match=r"no Docker engine at unix://\S+ \(from DOCKER_HOST\); install or start"):
        Engine(endpoint)
    with socket.socket(socket.AF_UNIX) as sock:
        sock.bind(str(path))
    with pytest.raises(CloneError, match="is not running; start it"):
        Engine(endpoint)

    def forbid(_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(module, "dial_socket", forbid)
    with pytest.raises(CloneError, match=r"you may not use.*join the group"):
        Engine(endpoint)


def test_the_users_proxies_and_logins_play_no_part(tmp_path, monkeypatch):
    calls, proxied = [], []
    with serving(stand_in({"ApiVersion": "1.41"}, calls)) as address, serving(stand_in({}, proxied)) as proxy:
        config = {"proxies": {"default": {"httpProxy": f"http://{proxy}"}}, "auths": {"a.test": {"auth": ""}}}
        (tmp_path / "config.json").write_text(json.dumps(config))
        for name, value in {"DOCKER_CONFIG": str(tmp_path), "http_proxy": f"http://{proxy}", "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
        Engine(Endpoint(f"tcp://{address}")).api.create_container("any", environment={"A": "1"})
    assert (calls[1]["Env"], proxied) == (["A=1"], [])


def test_tls_in_both_directions(tmp_path):
    subject = ["-subj", "/CN=engine", "-addext", "subjectAltName=IP:127.0.0.1", "-nodes"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run([require_tool("openssl"), "req", "-x509", *subject, *key], cwd=tmp_path, check=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "cert.pem")
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    with serving(stand_in({"ApiVersion": "1.41"}), tls=tls) as address:
        variables = {"DOCKER_HOST": address, "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(tmp_path)}
        with pytest.raises(CloneError, match=r"certificate verify failed.*DOCKER_CERT_PATH"):
            Engine(find_endpoint(variables))
        (tmp_path / "ca.pem").symlink_to("cert.pem")
        assert Engine(find_endpoint(variables)).api.api_version == "1.41"


def test_ssh_carries_calls_and_streams(images, docker_api, tmp_path, monkeypatch):
    # In place of ssh: it notes its arguments, and runs the remote command here.
    program(tmp_path, "ssh", 'echo "$@" > "$0.log"; for last; do :; done; exec sh -c "$last"')
    require_tool("docker")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    endpoint = Endpoint("ssh://me@build.test:2222")
    assert Engine(endpoint).api.info()["ID"] == real_engine().api.info()["ID"]
    assert (tmp_path / "ssh.log").read_text().endswith("-l me -p 2222 -- build.test docker system dial-stdio\n")
    container = docker_api.create_container(images.busybox, ["sleep", "600"], network_disabled=True)["Id"]
    try:
        docker_api.start(container)
        place = {"runtime": "docker", "engine": endpoint.to_text(), "container": container}
        command, environment = exec_launch(place, ["cat"], {}, {})
        assert subprocess.check_output(command, env=environment, input=b"there and back") == b"there and back"
    finally:
        docker_api.remove_container(container, force=True)


def test_what_ssh_says_is_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CloneError, match="ssh, which is not installed"):
        Engine(Endpoint("ssh://build.test"))
    program(tmp_path, "ssh", "echo 'Host key verification failed.' >&2")
    with pytest.raises(CloneError, match="Host key verification failed; ssh must log in without a prompt"):
        Engine(Endpoint("ssh://build.test"))
