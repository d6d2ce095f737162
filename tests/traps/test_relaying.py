"""Mistakes of other proxies in moving bytes."""

import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from envclone.faults.bandwidth import Bandwidth
from envclone.faults.blackhole import Blackhole
from envclone.faults.latency import Latency
from envclone.faults.partition import Partition
from tests.hub.messages import GET, OK, post_head
from tests.hub.rig import EDGE, FOREVER, PATIENCE, Rig, eventually, is_reset, is_silent, passes, read, read_to_end
from tests.hub.test_invisible import every_protocol
from tests.hub.test_tcp_faults import PLAIN_CONNECTIONS, open_ends
from tests.hub.tunnel.rig import RemoteRig


def send_until_stalled(sock):
    """At most 128 MiB, which is more than the hub and the kernel keep."""
    sock.setblocking(False)
    for _ in range(2048):
        if not select.select([], [sock], [], 0.1)[1]:
            return True
        sock.send(bytes(64 << 10))
    return False


def test_a_delay_runs_from_each_chunks_arrival_while_reading_goes_on(rig):
    """Shopify/toxiproxy#67: latency throttled bandwidth."""
    caller, callee = rig.wire("tcp").open()
    rig.add(Latency(0.6, jitter=0.4))
    data = b"".join(bytes([value]) * (96 << 10) for value in range(256))
    start = time.monotonic()
    with ThreadPoolExecutor() as pool:
        pool.submit(caller.sendall, data)
        assert read(callee, len(data)) == data
    assert time.monotonic() - start < 10  # One delay for each read would take half a minute.
    rig.add(Latency(FOREVER))
    assert send_until_stalled(caller)


def test_delays_add(rig):
    """Shopify/toxiproxy#94: two delays did not stack."""
    caller, callee = rig.wire("tcp").open()
    rules = [rig.add(Latency(0.4)), rig.add(Latency(0.6))]
    start = time.monotonic()
    assert passes(caller, callee, b"ping")
    assert passes(callee, caller, b"pong")
    assert 1 <= time.monotonic() - start < 2
    assert [rig.remove(rule) for rule in rules] == [1, 1]


@pytest.mark.parametrize("order", [1, -1], ids=["to the callee", "to the caller"])
@pytest.mark.parametrize("kind", PLAIN_CONNECTIONS)
def test_a_connection_that_lost_bytes_is_closed_on_healing(rig, kind, order):
    """Shopify/toxiproxy#168: to go on after dropping bytes corrupts the stream."""
    sender, receiver = ends = open_ends(rig, kind)[::order]
    rule = rig.add(Blackhole())
    sender.sendall(b"lost")
    assert eventually(lambda: rig.fired(rule) == 1)
    assert is_silent(receiver)
    assert rig.remove(rule) == 1
    assert all(map(is_reset, ends))


@every_protocol
@pytest.mark.parametrize("sent", [GET, GET[:20], post_head(9) + b"short"], ids=["whole", "half a head", "half a body"])
def test_a_half_close_is_forwarded_and_the_other_direction_stays_open(rig, protocol, sent):
    """keploy/keploy#4538: a caller that closed its side lost the reply."""
    wire = rig.wire(protocol)
    caller = wire.connect()
    caller.sendall(sent)
    caller.shutdown(socket.SHUT_WR)
    callee = wire.accept()
    assert read_to_end(callee) == sent
    callee.sendall(OK)
    callee.close()
    assert read_to_end(caller) == OK
    assert eventually(lambda: rig.open_links() == 0)


@pytest.mark.parametrize("make_rig", [Rig, pytest.param(RemoteRig, marks=pytest.mark.soak)])
@pytest.mark.parametrize("fault", [Latency(FOREVER), Bandwidth(1)], ids=repr)
def test_control_never_waits_on_a_data_connection(make_rig, fault):
    """Shopify/toxiproxy#412 and #558: removing a fault hung the control API."""
    with make_rig() as rig:
        wire = rig.wire("tcp")
        ends = wire.open()
        rule = rig.add(fault)
        assert all(map(send_until_stalled, ends))
        # Neither end ever reads, so an order that waited for the held bytes would time out.
        assert rig.remove(rule) == 1
        rig.remove(rig.add(Blackhole()))
        assert rig.calls() == {EDGE: 1}
        assert passes(*wire.open(), b"another connection")


@pytest.mark.parametrize("protocol", ["tcp", "http"])
@pytest.mark.parametrize("fault", [Blackhole(), Partition()], ids=repr)
def test_a_stall_after_accept_is_a_read_timeout(rig, echo, protocol, fault):
    """Shopify/toxiproxy#410: a connect timeout was wanted, but the handshake has already succeeded."""
    url, rule = rig.url(echo.server_address, protocol), rig.add(fault)
    with httpx.Client(trust_env=False, verify=False, timeout=PATIENCE) as client:
        with pytest.raises(httpx.ReadTimeout):
            client.get(url, timeout=httpx.Timeout(PATIENCE, read=0.1))
        assert eventually(lambda: rig.fired(rule) == 1)
        assert (rig.remove(rule), echo.seen) == (1, [])
        assert client.get(url).status_code == 200
