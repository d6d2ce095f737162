"""With no fault, neither a real gRPC client nor a real server can tell that the hub is there."""

import os
import signal
import subprocess
import sys
import time
from random import Random

import grpc
import pytest

from envclone.hub.http2.relay import Http2Relay
from tests.hub.http2.stock import PATIENCE, drain
from tests.hub.rig import EDGE, accepts_connections, eventually, free_port

KEEP_ALIVE = [("grpc.keepalive_time_ms", 100), ("grpc.http2.max_pings_without_data", 0)]
# Its protection against overload refuses some calls even on a direct connection.
THREE_AT_A_TIME = [("grpc.max_concurrent_streams", 3), ("grpc.http.overload_protection", 0)]


def sides(rig):
    """A connection whose preface has yet to arrive has none."""
    relays = [link.relay for link in rig.hub._links if isinstance(link.relay, Http2Relay)]
    return [side for relay in relays for side in (relay._caller, relay._callee)]


def waiting_bytes(rig):
    return rig.call(lambda: sum(side.waiting_bytes for side in sides(rig)))


def open_streams(rig):
    return rig.call(lambda: sum(len(side.streams) for side in sides(rig)))


@pytest.mark.parametrize("protocol", ["grpc", "http", "auto"])
def test_each_kind_of_call_passes_and_is_counted(rig, stock, connect, protocol):
    client = connect([stock.address], protocol=protocol)
    grpc.channel_ready_future(client.channel).result(PATIENCE)
    assert rig.calls() == {}
    assert client.get(b"") == b""
    assert list(client.list(3)) == [b"\x00", b"\x01", b"\x02"]
    assert client.join([b"a", b"b"]) == b"ab"
    chat = client.chat()
    assert chat.echoes(b"again")
    chat.say(None)
    assert drain(chat.call) == ([], "OK")
    assert rig.calls() == {EDGE: 4}
    assert eventually(lambda: open_streams(rig) == 0)
    client.channel.close()
    assert eventually(lambda: rig.open_links() == 0)


def test_metadata_trailers_and_statuses_pass(serve, connect):
    limits = [("grpc.max_metadata_size", 1 << 20), ("grpc.absolute_max_metadata_size", 1 << 20)]
    client = connect([serve(*limits).address], *limits)
    metadata = (("x-a", "1"), ("x-a", "2"), ("x-key-bin", bytes(range(256))), ("x-large", "v" * 50_000))
    for _ in range(2):
        _, call = client.unary().with_call(b"", metadata=metadata, timeout=PATIENCE)
        assert tuple(call.initial_metadata()) == tuple(call.trailing_metadata()) == metadata
    failure = client.unary("Fail").future(b"", timeout=PATIENCE).exception()
    assert (failure.code().name, failure.details()) == ("NOT_FOUND", "no such thing: é")


@pytest.mark.parametrize("options", [[], THREE_AT_A_TIME], ids=["unlimited", "three at a time"])
def test_many_calls_share_one_connection(rig, serve, connect, options):
    client = connect([serve(*options).address])
    requests = [Random(number).randbytes(number * 100) for number in range(300)]
    calls = [client.unary().future(request, timeout=PATIENCE) for request in requests]
    assert [call.result() for call in calls] == requests
    assert (rig.calls(), rig.open_links()) == ({EDGE: 300}, 1)


@pytest.mark.parametrize("options", [[], [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1000)]])
def test_a_large_message_passes_both_ways(serve, connect, options):
    message = Random(0).randbytes(20 << 20)
    assert connect([serve(*options).address], *options).get(message) == message


def test_a_stalled_reader_slows_its_writer_and_no_other_call(rig, stock, connect):
    client = connect([stock.address], ("grpc.http2.bdp_probe", 0))
    stream = client.list(400, 100_000)
    assert eventually(lambda: waiting_bytes(rig) > 0)
    assert client.get(bytes(1 << 20)) == bytes(1 << 20)
    assert stock.produced < 5 << 20
    assert waiting_bytes(rig) < 2 << 20
    assert [message[0] for message in stream] == [number % 256 for number in range(400)]


def test_a_deadline_and_a_cancellation_reach_the_callee(rig, stock, client):
    call = client.unary("Hang").future(b"", timeout=1000)
    assert eventually(lambda: stock.deadlines)
    assert 900 < stock.deadlines[0] < 1100
    call.cancel()
    assert stock.ended.wait(PATIENCE / 2)
    stock.ended.clear()
    assert client.status("Hang", timeout=0.1) == "DEADLINE_EXCEEDED"
    assert eventually(lambda: open_streams(rig) == 0)


def test_calls_wait_for_a_callee_that_is_not_yet_ready(rig, stock, connect):
    call = connect(None).unary().future(b"hi", timeout=PATIENCE)
    assert eventually(lambda: rig.open_links() == 1)
    assert not call.done()
    rig.call(rig.hub.set_backends, EDGE[1], [stock.address])
    assert call.result() == b"hi"


def test_a_callee_that_goes_away_finishes_its_calls_and_the_next_go_elsewhere(rig, serve, connect):
    old, new = serve(), serve()
    client = connect([old.address])
    chat = client.chat()
    rig.call(rig.hub.set_backends, EDGE[1], [new.address])
    stopped = old.server.stop(PATIENCE)
    assert eventually(lambda: client.status() == "OK" and new.seen)
    assert chat.echoes()
    chat.say(None)
    assert drain(chat.call) == ([], "OK")
    assert stopped.wait(PATIENCE)


@pytest.fixture
def program():
    port = free_port()
    with subprocess.Popen(
        [sys.executable, "-m", "tests.hub.http2.stock"], env={**os.environ, "PORT": str(port)}
    ) as run:
        run.address = ("127.0.0.1", port)
        try:
            assert eventually(lambda: accepts_connections(run.address))
            yield run
        finally:
            run.kill()


def test_a_callee_that_dies_fails_its_calls_and_is_not_retried(rig, program, connect):
    client = connect([program.address])
    chat = client.chat()
    program.kill()
    assert drain(chat.call) == ([], "UNAVAILABLE")
    assert client.status() == "UNAVAILABLE"


def test_keep_alives_are_answered_by_the_callee_and_not_by_the_hub(program, connect):
    timeouts = [("grpc.keepalive_timeout_ms", 500), ("grpc.http2.ping_timeout_ms", 500)]
    chat = connect([program.address], *KEEP_ALIVE, *timeouts).chat()
    program.send_signal(signal.SIGSTOP)
    assert drain(chat.call) == ([], "UNAVAILABLE")


def test_keep_alives_keep_an_idle_stream_open(rig, serve, connect):
    stock = serve(("grpc.http2.max_ping_strikes", 0))
    chat = connect([stock.address], *KEEP_ALIVE).chat()
    time.sleep(0.5)
    assert chat.echoes()


@pytest.mark.soak
def test_a_callee_still_sends_away_a_caller_that_pings_too_often(stock, connect):
    chat = connect([stock.address], *KEEP_ALIVE).chat()
    assert "many pings" in chat.call.exception(PATIENCE).details().lower().replace("_", " ")
