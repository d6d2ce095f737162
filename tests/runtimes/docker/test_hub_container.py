import asyncio
import io
import os
import shutil
import socket
import ssl
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from ipaddress import ip_network
from types import SimpleNamespace

import pytest

from envclone.faults.partition import Partition
from envclone.hub.network.layout import Layout, Member, Segment
from envclone.hub.tunnel.wire import HEADER, Kind
from envclone.model.errors import CloneError
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.client import Client
from envclone.runtimes.docker.endpoint import Endpoint, find_endpoint
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.hub_container import MORE_SOURCE_PORTS, start_hub
from envclone.runtimes.docker.hub_stream import KEPT_STDERR, PIECE, AttachedWire, attach
from envclone.runtimes.docker.networks import create_network
from envclone.runtimes.docker.sweep import sweep
from tests.hub.rig import PATIENCE, Rig, eventually, is_reset, passes, read
from tests.support.docker import do_without

NOWHERE = Layout({}, ())
OLD_PYTHON = b"""#!/bin/sh
exec /usr/bin/env PATH=/usr/local/bin:/usr/bin python3 -c \\
  'import sys; sys.version_info, sys.version = (3, 9), "3.9.2 (main)"; exec(sys.argv.pop())' "$5"
"""
ONLY_PYTHON = b'#!/bin/sh\nexec /usr/bin/env PATH=/usr/local/bin:/usr/bin python3 "$@"\n'


@pytest.fixture(scope="module")
def engine(images):
    engine = Engine(find_endpoint(os.environ))
    with engine.api:
        yield engine


@pytest.fixture
def owner(engine):
    owner = Owner(os.urandom(6).hex(), "hub-tests")
    yield owner
    sweep(engine, owner, unsettled=False)


class ContainerRig(Rig):
    def __init__(self, *arguments):
        self._arguments = arguments
        super().__init__()

    def make_hub(self, aws_resources):
        return start_hub(*self._arguments, aws_resources)


@contextmanager
def image_with(engine, owner, base, program, script, *changes):
    """An image whose PATH has only that one program."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        entry = tarfile.TarInfo(f"only/{program}")
        entry.size, entry.mode = len(script), 0o755
        tar.addfile(entry, io.BytesIO(script))
    container = engine.api.create_container(base, name=owner.name(os.urandom(4).hex()), labels=owner.labels)
    engine.api.put_archive(container, "/", archive.getvalue())
    image = engine.api.commit(container, changes=["ENV PATH=/only", *changes])["Id"]
    try:
        yield image
    finally:
        sweep(engine, owner, unsettled=False)
        engine.api.remove_image(image)


def failure(engine, owner, image, layout=NOWHERE):
    with pytest.raises(CloneError, match="ENVCLONE_HUB_IMAGE") as caught:
        asyncio.run(start_hub(engine, owner, image, {}, layout, {}))
    return str(caught.value)


def test_it_joins_containers_and_the_host_and_ends_with_its_stream(engine, owner, images):
    made = {name: create_network(engine, owner, name, 26) for name in ("front", "back")}
    networks = {name: network for name, (network, _) in made.items()}
    subnets = {name: ip_network(str(subnet)) for name, (_, subnet) in made.items()}
    segments = {name: Segment(str(subnet), str(subnet[2])) for name, subnet in subnets.items()}
    address = str(subnets["back"][5])
    members = (
        Member("web", {"back": ("web",)}, ({"back": address},), {80: ("web.80", "auto")}, holds=True),
        Member("stock", {"back": ("stock",)}, (), {9000: ("stock.api", "tcp")}, holds=True),
    )
    api = engine.api
    with ContainerRig(engine, owner, images.python, networks, Layout(segments, members)) as rig:
        web = api.create_container(
            images.busybox,
            ["nc", "-ll", "-p", "80", "-e", "nc", "stock", "9000"],
            name=owner.name("web"),
            labels=owner.labels,
            host_config=api.create_host_config(network_mode=networks["back"], dns=[segments["back"].hub]),
            networking_config=api.create_networking_config(
                {networks["back"]: api.create_endpoint_config(ipv4_address=address)}
            ),
        )
        api.start(web)
        assert eventually(lambda: rig.call(rig.hub.open_ports, address, [80, 81]) == [80])
        server = rig.server()
        rig.call(rig.hub.set_backends, "stock.api", [server.getsockname()])
        rig.call(rig.hub.set_serving, "web", [1])
        caller = rig.connect(rig.route("auto", None, ("workload", "web.80")))
        callee = rig.own(server.accept()[0])
        assert passes(callee, caller, b"hello")
        assert passes(caller, callee, os.urandom(50_000))
        assert rig.calls() == {("workload", "web.80"): 1, ("web", "stock.api"): 1}
        rule = rig.add(Partition(), ("web", "stock.*"))
        assert (is_reset(callee), rig.remove(rule)) == (True, 1)

        found = api.inspect_container(owner.name("hub"))
        places = {place["NetworkID"]: place["IPAddress"] for place in found["NetworkSettings"]["Networks"].values()}
        assert places == {networks[name]: segment.hub for name, segment in segments.items()}
        assert (found["Mounts"], found["HostConfig"]["LogConfig"]["Type"]) == ([], "none")
        look = "cat /proc/sys/net/ipv4/ip_forward /proc/1/status /proc/1/limits"
        inside = api.exec_start(api.exec_create(found["Id"], look)).decode()
        assert inside.startswith("0\n")
        look = "cat /proc/sys/net/ipv4/tcp_tw_reuse /proc/sys/net/ipv4/ip_local_port_range"
        assert api.exec_start(api.exec_create(found["Id"], look)).split() == [b"1", b"1024", b"60999"]
        assert "CapEff:\t0000000000003400" in inside
        assert "NoNewPrivs:\t1" in inside
        assert int(inside.partition("Max open files")[2].split()[0]) > 1024
    assert api.wait(found["Id"], PATIENCE)["StatusCode"] == 0


def test_it_starts_on_an_engine_that_refuses_to_give_it_more_ports(engine, owner, images, monkeypatch):
    monkeypatch.setitem(MORE_SOURCE_PORTS, "net.ipv4.no_such_setting", "1")
    with ContainerRig(engine, owner, images.python, {}, NOWHERE) as rig:
        assert rig.calls() == {}
        assert engine.api.inspect_container(owner.name("hub"))["HostConfig"]["Sysctls"] == {"net.ipv4.ip_forward": "0"}


@pytest.mark.soak
def test_any_image_with_python_will_do_and_its_death_is_explained(engine, owner, images):
    habits = ("USER nobody", 'ENTRYPOINT ["/bin/false"]', "VOLUME /data", "ENV PYTHONHOME=/none", "WORKDIR /data")
    with (
        image_with(engine, owner, images.python, "python", ONLY_PYTHON, *habits) as image,
        ContainerRig(engine, owner, image, {}, NOWHERE) as rig,
    ):
        assert rig.calls() == {}
        engine.api.kill(owner.name("hub"))
        assert rig.call(rig.hub.ended) == "the hub's container was killed"


def test_an_image_without_python_is_named(engine, owner, images):
    assert f"{images.busybox}, has neither python3 nor python" in failure(engine, owner, images.busybox)


def test_an_image_that_is_not_there_is_named(engine, owner):
    assert "does not have the hub's image, envclone-test/absent" in failure(engine, owner, "envclone-test/absent")


@pytest.mark.soak
def test_an_old_python_is_named(engine, owner, images):
    with image_with(engine, owner, images.python, "python3", OLD_PYTHON) as image:
        assert "has Python 3.9.2; set ENVCLONE_HUB_IMAGE to an image with Python 3.10" in failure(engine, owner, image)


def test_a_network_that_cannot_be_set_up_is_reported(engine, owner, images):
    layout = replace(NOWHERE, segments={"front": Segment("not a subnet", "127.0.0.1")})
    assert "networks" in failure(engine, owner, images.python, layout)


@pytest.mark.parametrize("size", [1, 7, 1 << 20])
def test_output_is_sorted_into_the_wire_and_the_end_of_stderr_however_it_is_cut(size):
    frame = HEADER.pack(Kind.DATA, 3, 5) + b"hello"
    pieces = [(1, frame[:4]), (2, b"x" * KEPT_STDERR), (1, b""), (1, frame[4:] + frame), (2, b"last")]
    output = b"".join(PIECE.pack(stream, len(data)) + data for stream, data in pieces)
    wire, frames = AttachedWire(), []
    wire.on_frame = lambda *frame: frames.append(frame)
    for at in range(0, len(output), size):
        wire.data_received(output[at : at + size])
    assert frames == [(Kind.DATA, 3, b"hello")] * 2
    assert wire.stderr == b"x" * (KEPT_STDERR - 4) + b"last"


def test_a_stream_over_tls_is_a_plain_socket_to_its_user(tmp_path):
    if not shutil.which("openssl"):
        do_without("openssl is not installed")
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    subject = ["-subj", "/CN=engine", "-addext", "subjectAltName=IP:127.0.0.1"]
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key]
    subprocess.run(
        ["openssl", "req", "-x509", *subject, *new_key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def echo(server):
        with context.wrap_socket(server.accept()[0], server_side=True) as sock:
            sock.recv(1 << 16)
            sock.sendall(b"HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
            while data := sock.recv(1 << 16):
                sock.sendall(data)

    data = os.urandom(8 << 20)
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(2) as pool:
        served = pool.submit(echo, server)
        endpoint = Endpoint(f"tcp://127.0.0.1:{server.getsockname()[1]}", True, True, str(certificate))
        with Client(endpoint, None, None) as api, attach(SimpleNamespace(api=api), "hub") as sock:
            sock.settimeout(PATIENCE)
            pool.submit(sock.sendall, data)
            assert read(sock, len(data)) == data
        served.result(PATIENCE)
