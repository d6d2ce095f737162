"""Faults on streamed replies: `mutate` on each event, `slow-stream`, and an error as the last event."""

import gzip
import json
import zlib
from random import Random

import pytest

from envclone.faults.cut_stream import CutStream
from envclone.faults.error import Error
from envclone.faults.slow_stream import SlowStream
from envclone.hub.rewriting.events import Events
from tests.hub.messages import GET, LAST_CHUNK, STREAM_HEAD
from tests.hub.rewriting.rigging import answered, begin_reply, body_of, chunked, mutate, outcome, reply
from tests.hub.rig import FOREVER, eventually, is_reset, is_silent, passes, read, read_to_end

DOUBLE = mutate("$.t", "scale", 2)
EVENTS = b': hi\n\nid: 7\r\ndata: {"t":\r\ndata: 1}\r\n\r\ndata: {"x": 1}\n\ndata:{"t":2}\n\ndata: [DONE]\n\n'
DOUBLED = b': hi\n\nid: 7\r\ndata: {"t":2}\r\n\r\ndata: {"x": 1}\n\ndata: {"t":4}\n\ndata: [DONE]\n\n'
SSE, NDJSON = "text/event-stream", "application/x-ndjson"


def event(number):
    return b'data: {"t":%d}\n\n' % number


def framings(body, media):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {media}\r\n".encode()
    in_chunks = head + b"Transfer-Encoding: chunked\r\n\r\n" + chunked(*(bytes([byte]) for byte in body)) + LAST_CHUNK
    return [in_chunks, head + b"\r\n" + body, reply(body, media=media)]


@pytest.mark.parametrize("framing", range(3), ids=["chunked", "until close", "sized"])
@pytest.mark.parametrize(
    ("media", "sent", "got"), [(SSE, EVENTS, DOUBLED), (NDJSON, b'{"t": 1}\r\n\n{"t": 2}', b'{"t":2}\r\n\n{"t":4}')]
)
def test_each_event_is_changed(rig, framing, media, sent, got):
    rule = rig.add(DOUBLE)
    assert (body_of(answered(rig, framings(sent, media)[framing])), outcome(rig, rule)) == (got, (1, 0))


def test_events_are_found_wherever_the_stream_is_split():
    rng = Random(0)
    for _ in range(300):
        events, cuts = Events(SSE), sorted(rng.sample(range(len(EVENTS)), 8))
        found = [each for a, b in zip([0, *cuts], [*cuts, None], strict=True) for each in events.feed(EVENTS[a:b])]
        assert b"".join(found) == EVENTS
        assert [data for each in found if (data := events.data_of(each))][:2] == [b'{"t":\n 1}', b'{"x": 1}']


def test_a_compressed_stream_keeps_its_pace(rig):
    rig.add(DOUBLE)
    (caller, callee), packer = rig.wire("http").open(GET), zlib.compressobj(wbits=31)
    callee.sendall(STREAM_HEAD.replace(b"\r\n", b"\r\nContent-Encoding: gzip\r\n", 1))
    assert read(caller, len(STREAM_HEAD)) == STREAM_HEAD
    for number in (1, 2):
        callee.sendall(chunked(packer.compress(event(number)) + packer.flush(zlib.Z_SYNC_FLUSH)))
        assert read(caller, len(expected := chunked(event(2 * number)))) == expected
    callee.sendall(chunked(b"\xff" * 9))
    assert is_reset(caller)


@pytest.mark.parametrize("begun", range(len(chunked(event(1))) + 1))
def test_it_reaches_an_open_stream_at_any_byte_and_leaves_it_when_it_ends(rig, begun):
    (caller, callee), first = rig.wire("http").open(GET), chunked(event(1))
    assert passes(callee, caller, STREAM_HEAD + first[:begun])
    rule = rig.add(DOUBLE)
    callee.sendall(first[begun:] + chunked(event(2), event(3)[:9]))
    assert eventually(lambda: rig.fired(rule))
    rig.remove(rule)
    callee.sendall(chunked(event(3)[9:], event(5)) + LAST_CHUNK)
    callee.close()
    got = body_of(answered_as(rig, STREAM_HEAD + first[:begun] + read_to_end(caller)))
    assert (got, outcome(rig, rule)) == (event(1 if begun else 2) + event(4) + event(3) + event(5), (1, 0))


def answered_as(rig, sent):
    """A socket from which to read these bytes."""
    server = rig.server()
    reader = rig.connect(server.getsockname())
    rig.own(server.accept()[0]).sendall(sent)
    return reader


def test_an_event_that_cannot_be_read_is_counted(rig):
    rule, sent = rig.add(DOUBLE), b"data: {broken\n\ndata: keep-alive\n\n"
    assert body_of(answered(rig, STREAM_HEAD + chunked(sent, event(1)) + LAST_CHUNK)) == sent + event(2)
    assert outcome(rig, rule) == (1, 1)


def test_a_cut_that_begins_later_follows_the_changed_stream(rig):
    rig.add(DOUBLE)
    caller, callee = rig.wire("http").open(GET)
    callee.sendall(STREAM_HEAD + chunked(event(1), event(2))[:-5])
    assert read(caller, len(start := STREAM_HEAD + chunked(event(2)))) == start
    rig.add(CutStream(1, "silent"))
    callee.sendall(chunked(event(2), event(3))[len(chunked(event(2))) - 5 :])
    assert read_to_end(caller) == chunked(event(4)) + LAST_CHUNK


@pytest.mark.parametrize("framing", range(3), ids=["chunked", "until close", "sized"])
@pytest.mark.parametrize(
    ("media", "unit", "start"), [(SSE, event(1), b"event: error\ndata: "), (NDJSON, b'{"t":1}\n', b"")]
)
def test_a_stream_can_end_in_an_error_event(rig, framing, media, unit, start):
    rule = rig.add(CutStream(2, "error"))
    got = body_of(answered(rig, framings(unit * 3, media)[framing]))
    assert json.loads(got.removeprefix(unit * 2 + start)) == {"error": {"message": "Injected by envclone"}}
    assert rig.fired(rule) == 1


def test_a_reply_with_no_events_is_aborted_in_place_of_an_error_event(rig):
    rig.add(CutStream(ending="error"))
    assert read_to_end(answered(rig, reply(b"12345678"))) == reply(b"12345678")[:-4]


def test_slow_stream_passes_the_head_and_holds_the_events(rig):
    rule = rig.add(SlowStream(FOREVER))
    caller, callee = rig.wire("http").open(GET)
    callee.sendall(STREAM_HEAD + chunked(event(1)))
    assert (read(caller, len(STREAM_HEAD)), is_silent(caller)) == (STREAM_HEAD, True)
    assert rig.remove(rule) == 1
    assert read(caller, len(chunked(event(1)))) == chunked(event(1))


def test_slow_stream_holds_the_body_of_the_hubs_own_answer(rig):
    rig.add(SlowStream(FOREVER)), rig.add(Error())
    caller = rig.wire("http").connect()
    caller.sendall(GET)
    assert (begin_reply(caller).status, is_silent(caller)) == (503, True)


def test_slow_stream_has_not_fired_on_a_reply_with_no_body(rig):
    rule = rig.add(SlowStream(FOREVER))
    assert (read_to_end(answered(rig, reply(b""))), rig.fired(rule)) == (reply(b""), 0)


def test_a_stream_with_nothing_to_change_does_not_hold_on_to_first(rig):
    """MCP clients keep one open beside their calls."""
    rule = rig.add(DOUBLE, first=2)
    listener, speaker = rig.wire("http").open(GET)
    assert passes(speaker, listener, STREAM_HEAD)
    assert [json.loads(body_of(answered(rig, reply({"t": 1}))))["t"] for _ in range(3)] == [2, 2, 1]
    assert passes(speaker, listener, chunked(event(1)))
    assert outcome(rig, rule) == (2, 0)


def test_changes_that_undo_each_other_have_not_fired(rig):
    rules, sent = [rig.add(mutate("$.t", "add", amount)) for amount in (1, -1)], reply({"t": 1})
    assert (read_to_end(answered(rig, sent)), [rig.fired(rule) for rule in rules]) == (sent, [0, 0])


def test_too_many_events_at_once_pass_unread(rig):
    rule, body = rig.add(DOUBLE), b'{"t": 1}\n' * 65_537
    sent = reply(gzip.compress(body, 1), "Content-Encoding: gzip", media=NDJSON)
    assert (read(answered(rig, sent), len(sent)), outcome(rig, rule)) == (sent, (0, 1))
