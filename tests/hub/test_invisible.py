"""With no fault, neither end can tell that the hub is there."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest

from envclone.faults.latency import Latency
from envclone.hub.delay_line import MAX_DELAYED_BYTES
from tests.hub.messages import (
    CONTINUE,
    EVENT,
    GET,
    LAST_CHUNK,
    OK,
    PUT_EXPECTING,
    STREAM_HEAD,
    SWITCHED,
    UPGRADE,
    post_head,
)
from tests.hub.rig import EDGE, FOREVER, eventually, is_reset, passes, read, read_to_end, send_reset

every_protocol = pytest.mark.parametrize("protocol", ["tcp", "grpc", "http", "aws"])
both_relays = pytest.mark.parametrize("protocol", ["tcp", "http"])

CHUNKED_POST = b"POST / HTTP/1.1\r\nHost: stock\r\nTransfer-Encoding: chunked\r\n\r\n"
ODD_CHUNKS = b"0A;note=x\r\n0\r\n\r\nGET /\r\n0\r\nX-Sum: 1\r\n\r\n"
SIZED = b"HTTP/1.1 %s\r\nContent-Length: 50\r\n\r\n"
FORM = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 8\r\n\r\n"

# The caller and the callee take turns. Each turn must arrive whole before the next is sent.
CONVERSATIONS = {
    "spelling and order of headers": [
        b"GET /a%2Fb?x=1 HTTP/1.1\r\nzZ:   1 \r\nhOsT: any:1\r\nzZ: 2\r\n\r\n",
        b"HTTP/1.1 200 Fine, thanks\r\ncontent-LENGTH:0\r\nSet-Cookie: a\r\nset-cookie: b\r\n\r\n",
    ],
    "bare line feeds": [b"GET / HTTP/1.1\nHost: a\n\n", b"HTTP/1.1 200 OK\nContent-Length: 0\n\n"],
    "HEAD": [GET.replace(b"GET", b"HEAD"), SIZED % b"200 OK"],
    "204": [GET, b"HTTP/1.1 204 No Content\r\n\r\n"],
    "304": [GET, SIZED % b"304 Not Modified"],
    "early hints": [GET, b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n", b"", OK],
    "100-continue": [PUT_EXPECTING, CONTINUE, b"body", OK],
    "a reply that starts before the request ends": [post_head(4) + b"bo", STREAM_HEAD + EVENT, b"dy", LAST_CHUNK],
    "a reply that ends before the request does": [post_head(4) + b"bo", OK, b"dy", b""],
    "chunks with extensions and trailers": [CHUNKED_POST + ODD_CHUNKS, STREAM_HEAD + ODD_CHUNKS],
    "events are not buffered": [GET, STREAM_HEAD, b"", EVENT[:5], b"", EVENT[5:], b"", LAST_CHUNK],
    "a declined upgrade": [UPGRADE, OK],
    "a line break after the body": [post_head(2) + b"hi\r\n", OK],
    "a form": [FORM + b"Action=A", OK],
    "HTTP/1.0 with keep-alive": [b"GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", OK.replace(b"1.1", b"1.0")],
    "large headers": [GET[:-2] + b"Cookie: " + b"c" * 90_000 + b"\r\n\r\n", OK],
}
NOT_HTTP = {
    "TLS": [b"\x16\x03\x01\x02\x00\x01", b"\x16\x03\x03"],
    "a line of another protocol": [b"PING\r\n", b"+PONG\r\n"],
    "no line break": [b"hello", b"hi"],
    "no Host": [b"GET / HTTP/1.1\r\n\r\n", OK],
    "a space in the path": [b"GET /a b HTTP/1.1\r\nHost: a\r\n\r\n", OK],
    "an absurd length": [GET[:-2] + b"Content-Length: " + b"9" * 5000 + b"\r\n\r\n", OK],
    "a broken chunk": [CHUNKED_POST + b"zz\r\nrest", OK],
    "a broken reply": [GET, b"HTTP/1.1 200 OK\r\nno colon\r\n\r\nrest"],
    "a broken chunk in the reply": [GET, STREAM_HEAD + b"1\r\ntoo long\r\n"],
    "an upgrade": [UPGRADE, SWITCHED + b"welcome"],
    "CONNECT": [b"CONNECT a:1 HTTP/1.1\r\nHost: a:1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n"],
}


def converse(wire, turns):
    caller, callee = wire.open(turns[0])
    for index, turn in enumerate(turns[1:], start=1):
        assert passes(*((callee, caller) if index % 2 else (caller, callee)), turn)


@pytest.mark.parametrize("protocol", ["http", "aws"])
@pytest.mark.parametrize("turns", CONVERSATIONS.values(), ids=CONVERSATIONS.keys())
def test_bytes_pass_unchanged_and_the_next_request_is_still_seen(rig, protocol, turns):
    converse(rig.wire(protocol), [*turns, GET, OK])
    assert rig.calls() == {EDGE: 2}


@pytest.mark.parametrize("turns", NOT_HTTP.values(), ids=NOT_HTTP.keys())
def test_other_bytes_go_on_as_a_plain_connection(rig, turns):
    converse(rig.wire("http"), [*turns, b"GET /more", b"HTTP/1"])
    assert rig.calls() == {EDGE: 1}


def test_capitals_that_never_become_a_request_are_passed_on(rig, monkeypatch):
    monkeypatch.setattr("envclone.hub.http.relay.FIRST_LINE_SECONDS", 0.05)
    caller, callee = rig.wire("http").open(b"PING")
    assert passes(callee, caller, b"PONG")


def test_a_head_too_large_to_keep_is_passed_on(rig):
    wire = rig.wire("http")
    head = GET[:-2] + b"Cookie: " + b"c" * 2_000_000
    with ThreadPoolExecutor() as pool:
        pool.submit(wire.connect().sendall, head)
        assert read(wire.accept(), len(head)) == head


def test_pipelined_requests_do_not_wait_for_each_other(rig):
    caller, callee = rig.wire("http").open(GET * 3)
    assert passes(callee, caller, OK * 3)
    assert rig.calls() == {EDGE: 3}


def test_bytes_sent_behind_an_upgrade_reach_the_tunnel(rig):
    wire = rig.wire("http")
    caller = wire.connect()
    caller.sendall(UPGRADE + b"eager")
    caller.shutdown(socket.SHUT_WR)
    callee = wire.accept()
    assert read(callee, len(UPGRADE)) == UPGRADE
    assert passes(callee, caller, SWITCHED)
    assert read_to_end(callee) == b"eager"


@every_protocol
def test_the_callee_may_speak_first(rig, protocol):
    wire = rig.wire(protocol)
    caller, callee = wire.connect(), wire.accept()
    assert passes(callee, caller, b"220 ready\r\n")
    assert passes(caller, callee, b"EHLO")


@both_relays
def test_a_callee_that_half_closes_gets_the_rest(rig, protocol):
    caller, callee = rig.wire(protocol).open(post_head(4))
    callee.sendall(OK)
    callee.shutdown(socket.SHUT_WR)
    assert read_to_end(caller) == OK
    caller.sendall(b"body")
    caller.close()
    assert read_to_end(callee) == b"body"
    assert eventually(lambda: rig.open_links() == 0)


CLOSING_REPLIES = {
    "an idle close": OK,
    "a body that ends at the close": b"HTTP/1.0 200 OK\r\n\r\n" + OK,
    "half a head": OK[:20],
    "half a stream": STREAM_HEAD + EVENT,
    "nothing": b"",
}


@pytest.mark.parametrize("reply", CLOSING_REPLIES.values(), ids=CLOSING_REPLIES.keys())
def test_the_callees_close_is_passed_on(rig, reply):
    caller, callee = rig.wire("http").open(GET)
    callee.sendall(reply)
    callee.close()
    assert read_to_end(caller) == reply


@both_relays
@pytest.mark.parametrize("order", [1, -1], ids=["from the caller", "from the callee"])
def test_a_reset_is_passed_on_as_a_reset(rig, protocol, order):
    sender, receiver = rig.wire(protocol).open(GET)[::order]
    send_reset(sender)
    assert is_reset(receiver)
    assert eventually(lambda: rig.open_links() == 0)


def fill(sock):
    """Write until the other end stops taking bytes, and return how many it took."""
    sent = 0
    sock.settimeout(0.3)
    with suppress(TimeoutError):
        while sent < 1 << 28:
            sent += sock.send(bytes(1 << 18))
    return sent


@both_relays
def test_a_rejection_that_cuts_an_upload_short_is_still_read(rig, protocol):
    caller, callee = rig.wire(protocol).open(post_head(1 << 30))
    fill(caller)
    rig.call(lambda: (callee.sendall(OK), send_reset(callee), caller.settimeout(20)))
    assert read(caller, len(OK)) == OK


@both_relays
@pytest.mark.parametrize("order", [1, -1], ids=["upload", "download"])
def test_a_slow_reader_slows_the_writer(rig, protocol, order):
    caller, callee = rig.wire(protocol).open(post_head(1 << 30))
    assert passes(callee, caller, b"HTTP/1.1 200 OK\r\n\r\n")
    writer, reader = (caller, callee)[::order]
    sent = fill(writer)
    assert sent < 64 << 20
    assert len(read(reader, sent)) == sent


def test_a_delay_keeps_a_bounded_amount(rig):
    caller, callee = rig.wire("tcp").open()
    rule = rig.add(Latency(FOREVER))
    sent = fill(caller)
    assert sent < MAX_DELAYED_BYTES + (64 << 20)
    rig.remove(rule)
    assert len(read(callee, sent)) == sent


@both_relays
def test_a_large_body_arrives_intact(rig, protocol):
    body = Random(1).randbytes(12 << 20)
    caller, callee = rig.wire(protocol).open(post_head(len(body)))
    with ThreadPoolExecutor() as pool:
        pool.submit(caller.sendall, body)
        assert read(callee, len(body)) == body
