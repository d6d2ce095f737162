import os
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from envclone.faults.error import Error
from envclone.faults.partition import Partition
from envclone.faults.rule import Rule
from envclone.hub.route import Route
from tests.hub.messages import GET, read_status
from tests.hub.rig import (
    EDGE,
    eventually,
    free_port,
    is_reset,
    is_silent,
    passes,
    read,
    read_to_end,
    send_reset,
    turns_away,
)
from tests.hub.tunnel.rig import RemoteRig

numbers = count()


@pytest.fixture(scope="module")
def rig():
    with RemoteRig() as rig:
        yield rig


@pytest.fixture
def edge():
    return ("orders", f"stock.{next(numbers)}")


@pytest.fixture(params=["towards the callee", "towards the caller"])
def ends(request, rig):
    pair = rig.wire("tcp").open()
    yield pair if request.param == "towards the callee" else pair[::-1]
    for sock in pair:
        sock.close()


def test_many_windows_of_bytes_pass_unchanged_both_ways_at_once(rig):
    caller, callee = rig.wire("auto").open()
    up, down = os.urandom(8 << 20), os.urandom(8 << 20)
    with caller, callee, ThreadPoolExecutor(3) as pool:
        pool.submit(caller.sendall, up)
        pool.submit(callee.sendall, down)
        arrived = pool.submit(read, callee, len(up))
        assert (read(caller, len(down)) == down, arrived.result() == up) == (True, True)


def test_a_half_close_leaves_the_other_direction_open(rig, ends):
    sender, receiver = ends
    sender.sendall(b"question")
    sender.shutdown(socket.SHUT_WR)
    assert read_to_end(receiver) == b"question"
    receiver.sendall(b"answer")
    receiver.close()
    assert read_to_end(sender) == b"answer"
    assert eventually(lambda: rig.open_links() == 0)


def test_a_reset_arrives_behind_the_last_words(rig, ends):
    sender, receiver = ends
    sender.sendall(b"bye")
    send_reset(sender)
    assert read(receiver, 3) == b"bye"
    assert is_reset(receiver)
    assert eventually(lambda: rig.open_links() == 0)


def test_a_stalled_connection_slows_its_writer_and_nothing_else(rig, ends):
    sender, receiver = ends
    sent = 0
    while select.select([], [sender], [], 0.2)[1]:
        sent += sender.send(bytes(1 << 20))
        assert sent < 200 << 20
    caller, callee = rig.wire("tcp").open()
    with caller, callee:
        assert passes(callee, caller, b"free")
    assert rig.calls()[EDGE] > 0
    assert len(read(receiver, sent)) == sent


def test_a_backend_that_refuses_resets_the_caller(rig, edge):
    assert turns_away(rig.route("tcp", [("127.0.0.1", free_port())], edge), b"hello")


def test_callers_wait_for_the_first_backends_and_then_take_them_in_turn(rig, edge):
    servers = [rig.server(), rig.server()]
    address = rig.route("tcp", None, edge)
    with rig.connect(address) as first, rig.connect(address):
        assert is_silent(first)
        rig.call(rig.hub.set_backends, edge[1], [server.getsockname() for server in servers])
        for server in servers:
            server.accept()[0].close()
    rig.call(rig.hub.set_backends, edge[1], [])
    assert turns_away(address, b"hello")


def test_rules_and_counts_cross_the_tunnel(rig, edge, echo):
    with rig.connect(rig.route("auto", [echo.server_address], edge)) as caller:
        rule = rig.add(Error(418), edge, first=1)
        with pytest.raises(ValueError, match=rule):
            rig.call(rig.hub.add_rule, rule, Rule(Error(), frozenset(), "seed"))
        statuses = [caller.sendall(GET) or read_status(caller) for _ in range(2)]
        assert (statuses, rig.fired(rule), rig.remove(rule), rig.calls()[edge]) == ([418, 200], 1, 1, 2)
        rule = rig.add(Partition(), edge)
        assert is_reset(caller)
        assert rig.remove(rule) == 1


def test_when_the_hub_dies_everything_that_depends_on_it_hears():
    with RemoteRig() as rig:
        wire = rig.wire("tcp")
        caller, callee = wire.open()
        rig.process.kill()
        assert rig.call(rig.hub.ended) == "exit -9"
        assert (is_reset(caller), is_reset(callee)) == (True, True)
        with pytest.raises(ConnectionRefusedError):
            wire.connect()
        with pytest.raises(ConnectionError, match="exit -9"):
            rig.calls()
        with pytest.raises(ConnectionError, match="exit -9"):
            rig.call(rig.hub.listen, Route(*EDGE, "tcp"), rig.server())
        rig.call(rig.hub.set_backends, "stock.api", [])


def test_another_python_runs_from_source_and_ends_with_the_stream():
    with RemoteRig(magic=b"else") as rig:
        assert rig.calls() == {}
    assert rig.process.returncode == 0


def test_an_order_that_fails_with_nobody_waiting_ends_the_hub():
    with RemoteRig() as rig:
        rig.call(rig.hub.set_serving, "stock", [])
        assert rig.call(rig.hub.ended) == "exit 1"


def test_the_outside_is_reached_only_as_far_as_policy_allows():
    with RemoteRig(allow=("host.docker.internal",)) as rig:
        server, address = rig.server(), rig.route("tcp", None, ("orders", "outside.api"))
        port = server.getsockname()[1]
        rig.call(rig.hub.set_serving, "localhost", [port])
        with suppress(ConnectionError):
            read_to_end(rig.connect(address))
        assert rig.call(rig.hub.refused) == [("orders", "policy does not allow it", port)]
        assert is_silent(server)
        rig.call(rig.hub.set_serving, "host.docker.internal", [port])
        caller, callee = rig.connect(address), rig.own(server.accept()[0])
        assert passes(callee, caller, b"220 hello")
        assert passes(caller, callee, b"QUIT")


def test_the_uses_of_each_replica_reach_the_host(rig, edge, echo):
    with rig.connect(rig.route("http", {2: echo.server_address}, edge)) as caller:
        caller.sendall(GET)
        assert read_status(caller) == 200
    assert [place for place in rig.call(rig.hub.uses) if place[0] == edge[1]] == [(edge[1], 2)]
