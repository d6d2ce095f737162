import socket
import subprocess
import sys

import pytest

from envclone.faults.error import Error
from envclone.hub.hub import Route
from tests.hub.messages import GET, OK, read_status
from tests.hub.rig import (
    EDGE,
    accepts_connections,
    eventually,
    free_port,
    is_reset,
    is_silent,
    passes,
    read,
    turns_away,
)

both_relays = pytest.mark.parametrize("protocol", ["tcp", "http"])


@both_relays
def test_connections_are_held_until_the_first_readiness(rig, protocol):
    caller = rig.connect(rig.route(protocol, None))
    caller.sendall(GET)
    assert is_silent(caller)
    server = rig.server()
    rig.call(rig.hub.set_backends, EDGE[1], [server.getsockname()])
    callee = rig.own(server.accept()[0])
    assert read(callee, len(GET)) == GET
    assert passes(callee, caller, OK)


@both_relays
@pytest.mark.parametrize("listed", [True, False], ids=["its port is closed", "it has no replica"])
def test_a_dead_callee_resets_the_caller_and_the_attempt_counts(rig, protocol, listed):
    address = rig.route(protocol, [("127.0.0.1", free_port())] if listed else [])
    assert turns_away(address, GET)
    assert rig.calls() == {EDGE: 1}
    assert eventually(lambda: rig.open_links() == 0)


@both_relays
def test_replicas_take_turns_and_a_dead_one_is_not_skipped(rig, echo, protocol):
    address = rig.route(protocol, [echo.server_address, ("127.0.0.1", free_port())])
    assert [turns_away(address, GET) for _ in range(4)] == [False, True, False, True]


def test_an_ipv6_callee_is_reached(rig):
    try:
        server = rig.own(socket.create_server(("::1", 0), family=socket.AF_INET6))
    except OSError:
        pytest.skip("there is no IPv6 loopback")
    caller = rig.connect(rig.route("tcp", [server.getsockname()[:2]]))
    assert passes(caller, rig.own(server.accept()[0]), b"hello")


def test_a_request_that_is_not_delivered_takes_no_connection_from_the_callee(rig, monkeypatch):
    monkeypatch.setattr("envclone.hub.http.relay.SILENT_CALLER_SECONDS", 60)
    wire = rig.wire("http")
    rig.add(Error())
    caller = wire.connect()
    caller.sendall(GET)
    assert read_status(caller) == 503
    caller.close()
    assert eventually(lambda: rig.open_links() == 0)
    assert is_silent(wire.server)


def test_closing_ends_open_and_held_connections_and_frees_the_port(rig):
    wire = rig.wire("tcp")
    caller, callee = wire.open()
    held = rig.connect(rig.route("tcp", None, ("orders", "late.api")))
    assert eventually(lambda: rig.open_links() == 2)
    rig.call(rig.hub.close)
    assert all(map(is_reset, [caller, callee, held]))
    assert not accepts_connections(wire.address)


def test_an_unknown_protocol_is_refused_with_the_choices():
    with pytest.raises(ValueError, match=r"'udp'.*tcp, grpc, http, aws"):
        Route("a", "b.api", "udp")


HUB_WITH_FEW_DESCRIPTORS = """
import asyncio, resource, socket, sys
from envclone.hub.hub import Hub, Route

async def main():
    hub, sock = Hub(), socket.create_server(("127.0.0.1", 0))
    hub.set_backends("b.api", [("127.0.0.1", int(sys.argv[1]))])
    await hub.listen(Route("a", "b.api", "http"), sock)
    resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))
    print(sock.getsockname()[1], flush=True)
    await asyncio.sleep(60)

asyncio.run(main())
"""


def test_callers_wait_while_the_hub_is_out_of_descriptors(rig, echo):
    echo.socket.listen(64)
    command = [sys.executable, "-c", HUB_WITH_FEW_DESCRIPTORS, str(echo.server_port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as hub:
        try:
            address = ("127.0.0.1", int(hub.stdout.readline()))
            callers = [rig.connect(address) for _ in range(30)]
            for caller in callers:
                caller.sendall(GET)
            assert is_silent(callers[-1])
            for caller in callers:
                assert read_status(caller) == 200
                caller.close()
        finally:
            hub.kill()
        assert hub.stderr.read() == b""
