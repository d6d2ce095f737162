"""`truncate` and `cut-stream`."""

import http.client
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envclone.faults.bandwidth import Bandwidth
from envclone.faults.cut_stream import CutStream
from envclone.faults.edge import EndStream
from envclone.faults.rule import Rule
from envclone.faults.truncate import Truncate
from envclone.hub.hits import ArmedRule, Hit
from envclone.hub.http.bodies import ChunkedBody
from envclone.hub.http.early_end import EarlyEnd
from envclone.hub.http.heads import parse_reply
from envclone.hub.watch.records import Fate, read_recording
from tests.hub.messages import EVENT, GET, LAST_CHUNK, OK, STREAM_HEAD, SWITCHED, UPGRADE
from tests.hub.rig import EDGE, eventually, passes, read, read_to_end

EVENTS = b": ping\n\nid: 1\ndata: one\n\ndata: two\r\n\r\n: ping\n\ndata: three\n\n"
TWO_EVENTS = EVENTS[: EVENTS.index(b"data: three")]


def chunked(*pieces):
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + LAST_CHUNK


def reply(media_type, framing, body):
    return b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\n%b\r\n%b" % (media_type, framing, body)


SSE, CHUNKED = b"text/event-stream; charset=utf-8", b"Transfer-Encoding: chunked\r\n"
# Each with what is left of its body after two events.
REPLIES = {
    "events in one chunk": (reply(SSE, CHUNKED, chunked(EVENTS)), TWO_EVENTS),
    "events until the close": (reply(SSE, b"", EVENTS), TWO_EVENTS),
    "events with a length": (reply(SSE, b"Content-Length: %d\r\n" % len(EVENTS), EVENTS), TWO_EVENTS),
    "JSON lines": (reply(b"application/x-ndjson", CHUNKED, chunked(b"1\n2", b"\n3\n")), b"1\n2\n"),
    "other chunks": (reply(b"text/plain", CHUNKED, chunked(b"a\n\nb", b"c", b"d")), b"a\n\nbc"),
    "a long reply": (reply(b"text/plain", b"content-length: 10\r\n", b"0123456789"), b"01234"),
}


def fetch(rig, sent):
    """What httpx reads of that reply, and whether it noticed an early end."""

    def serve():
        with wire.accept() as callee, suppress(ConnectionError):
            callee.recv(1 << 16)
            callee.sendall(sent)

    wire, body = rig.wire("http"), b""
    with ThreadPoolExecutor() as pool:
        pool.submit(serve)
        try:
            with httpx.stream("GET", "http://{}:{}".format(*wire.address), timeout=20, verify=False) as response:
                for piece in response.iter_raw():
                    body += piece
        except (httpx.RemoteProtocolError, httpx.ReadError):
            return body, True
    return body, False


@pytest.mark.parametrize("ending", ["abort", "silent"])
@pytest.mark.parametrize(("sent", "left"), REPLIES.values(), ids=REPLIES)
def test_a_stream_ends_early_and_the_client_can_tell_only_an_abort(rig, sent, left, ending):
    rule = rig.add(CutStream(2, ending))
    assert fetch(rig, sent) == (left, ending == "abort")
    assert rig.remove(rule) == 1
    whole, is_broken = fetch(rig, sent)
    assert (whole.startswith(left), len(whole) > len(left), is_broken) == (True, True, False)


@pytest.mark.parametrize("ending", ["abort", "silent"])
@pytest.mark.parametrize("framing", [CHUNKED, b"Content-Length: %d\r\n" % len(TWO_EVENTS)])
def test_a_stream_with_no_more_events_than_allowed_has_not_been_cut(rig, framing, ending):
    rule = rig.add(CutStream(2, ending))
    body = chunked(TWO_EVENTS) if framing == CHUNKED else TWO_EVENTS
    assert (fetch(rig, reply(SSE, framing, body)), rig.remove(rule)) == ((TWO_EVENTS, False), 0)


@given(st.sets(st.integers(1, len(EVENTS) - 1)), st.sets(st.integers(1, 200)), st.sampled_from([2, 3]))
def test_events_are_counted_however_they_are_chunked_and_read(chunk_ends, read_ends, events):
    def split(data, ends):
        return [data[a:b] for a, b in pairwise([0, *sorted(ends), None]) if data[a:b]]

    hit = Hit(ArmedRule(Rule(CutStream(), frozenset(), "seed")), EndStream(events, "silent"))
    early_end, passed = EarlyEnd([hit], parse_reply(STREAM_HEAD), ChunkedBody()), b""
    for data in split(chunked(*split(EVENTS, chunk_ends)), read_ends):
        passed += b"" if early_end.ending else early_end.pass_body(data)
    assert passed.endswith(b"\r\n" + LAST_CHUNK)
    payload = b""
    while passed != LAST_CHUNK:
        size, _, rest = passed.partition(b"\r\n")
        payload, passed = payload + rest[: int(size, 16)], rest[int(size, 16) + 2 :]
    assert (payload, hit.landed) == ((TWO_EVENTS, True) if events == 2 else (EVENTS, False))


def test_a_stream_under_way_is_cut_even_from_the_middle_of_a_chunk(rig):
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, STREAM_HEAD + EVENT * 5 + EVENT[:6])
    rule = rig.add(CutStream(1, "silent"))
    callee.sendall(EVENT[6:] + EVENT * 5)
    assert (read_to_end(caller), rig.remove(rule)) == (EVENT[6:] + EVENT + LAST_CHUNK, 1)


@pytest.mark.parametrize("fault", [CutStream(1), Truncate(len(STREAM_HEAD + EVENT))], ids=repr)
def test_a_stream_goes_on_if_the_fault_is_lifted_in_time(rig, fault):
    rule = rig.add(fault)
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, STREAM_HEAD + EVENT)
    assert rig.remove(rule) == 0
    assert passes(callee, caller, EVENT + LAST_CHUNK)
    assert passes(caller, callee, GET)


def test_truncate_counts_each_reply_anew_and_fires_only_on_a_longer_one(rig, echo):
    connection = http.client.HTTPConnection(*rig.route("auto", [echo.server_address]), timeout=20)

    def post(size):
        connection.request("POST", "/", bytes(size))
        return connection.getresponse().read()

    rule = rig.add(Truncate(1000))
    assert ([len(post(500)) for _ in range(5)], rig.fired(rule)) == ([500] * 5, 0)
    with pytest.raises(http.client.IncompleteRead):
        post(1000)
    connection.close()
    assert (rig.remove(rule), len(post(1000))) == (1, 1000)
    connection.close()


def test_truncate_ends_an_open_connection_when_the_callee_exceeds_it(rig):
    wire = rig.wire("tcp")
    caller, callee = wire.open()
    rule = rig.add(Truncate(5))
    assert passes(caller, callee, b"the caller is not limited")
    assert (passes(callee, caller, b"123"), passes(callee, caller, b"45"), rig.fired(rule)) == (True, True, 0)
    callee.sendall(b"6")
    assert (read_to_end(caller), read_to_end(callee), rig.remove(rule)) == (b"", b"", 1)
    assert passes(*wire.open()[::-1], b"123456")


def test_truncate_follows_a_request_into_its_tunnel(rig):
    rule = rig.add(Truncate(len(SWITCHED) + 2))
    caller, callee = rig.wire("http").open(UPGRADE)
    callee.sendall(SWITCHED + b"abc")
    assert (read_to_end(caller), rig.remove(rule)) == (SWITCHED + b"ab", 1)


def test_the_shorter_of_two_cuts_is_the_one_that_fires(rig):
    rules = [rig.add(Truncate(20)), rig.add(Truncate(10))]
    caller, callee = rig.wire("http").open(GET)
    callee.sendall(OK)
    assert (read_to_end(caller), [rig.remove(rule) for rule in rules]) == (OK[:10], [0, 1])


@pytest.mark.parametrize("fault", [CutStream(1), CutStream(1, "silent"), Truncate(50), Bandwidth(2000)], ids=repr)
def test_the_record_does_not_blame_the_callee_for_a_reply_that_ended_under_a_fault(rig, fault):
    rig.call(rig.hub.record, [EDGE])
    rule = rig.add(fault)
    caller, callee = rig.wire("http").open(GET)
    callee.sendall(STREAM_HEAD + EVENT * 3)
    assert read(caller, 1)
    callee.close()
    read_to_end(caller)
    caller.close()
    assert eventually(lambda: not rig.open_links())
    (record,) = read_recording(rig.call(rig.hub.take_recording, False)).records
    assert (record.reply_fate, record.reply_head, rig.remove(rule)) == (Fate.UNFINISHED, STREAM_HEAD, 1)
