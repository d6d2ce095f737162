"""The trace has what each end really got, and says where it has nothing."""

import gzip
import json

import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.refuse import Refuse
from envclone.faults.truncate import Truncate
from envclone.hub.watch import trail
from envclone.hub.watch.records import MOST_MESSAGE_BYTES
from envclone.hub.watch.trace import POLLER, Loss, read_trace
from envclone.trials.observing.decoding import UnreadableError, decode
from tests.hub.rig import EDGE, FOREVER, Rig, eventually, is_silent, passes, read, read_to_end, turns_away

POST = b'POST /a%20b?q=x+y HTTP/1.1\r\nHost: a\r\nContent-Length: 8\r\n\r\n{"n": 1}'
OK = b'HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n{"n": 2}'
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.fixture
def wire(rig):
    rig.call(rig.hub.trace, [EDGE])
    return rig.wire("http")


def taken(rig):
    rig.call(rig.hub.end_trace)
    return read_trace(json.loads(json.dumps(rig.call(rig.hub.take_trace))))


def only(rig):
    page = taken(rig)
    assert (len(page.entries), page.losses) == (1, {})
    return page.entries[0]


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def event(**delta):
    return chunk(b"data: %b\n\n" % json.dumps({"choices": [{"index": 0, "delta": delta}]}).encode())


def test_a_connection_that_was_open_before_the_trace_is_traced_from_its_next_request(rig):
    caller, callee = rig.wire("auto").open(POST)
    assert passes(callee, caller, OK)
    rig.call(rig.hub.trace, [("orders", "stock.*")])
    assert passes(caller, callee, POST)
    assert passes(callee, caller, OK)
    entry = only(rig)
    seen = decode(entry)
    assert (entry.edge, entry.reached_callee, entry.began <= entry.ended) == (EDGE, True, True)
    assert (seen.path, seen.status, seen.request.json, seen.reply.json) == ("/a%20b", 200, {"n": 1}, {"n": 2})
    assert "/a b?q=x y" in seen.request.text


def test_pipelined_requests_get_their_own_replies(rig, wire):
    caller, callee = wire.open(POST + POST.replace(b"1}", b"3}"))
    assert passes(callee, caller, OK + OK.replace(b"2}", b"4}"))
    seen = map(decode, taken(rig).entries)
    assert [(each.request.json["n"], each.reply.json["n"]) for each in seen] == [(1, 2), (3, 4)]


def test_other_edges_are_left_alone(rig):
    rig.call(rig.hub.trace, [("orders", "other.api")])
    caller, callee = rig.wire("http").open(POST)
    assert passes(callee, caller, OK)
    assert taken(rig).entries == ()


def test_the_hubs_own_answer_is_the_reply(rig, wire):
    rule, caller = rig.add(Error()), wire.connect()
    caller.sendall(POST)
    assert read(caller, 12) == b"HTTP/1.1 503"
    entry = only(rig)
    assert (entry.reached_callee, [mark.rule for mark in entry.marks]) == (False, [rule])
    assert (decode(entry).request.json, decode(entry).reply.json["error"]) == ({"n": 1}, "Service Unavailable")


@pytest.mark.parametrize("waits", [True, False])
def test_a_held_reply_counts_only_if_its_caller_waited(rig, wire, waits):
    rule = rig.add(Latency(FOREVER))
    caller, callee = wire.open(POST)
    callee.sendall(OK)
    assert eventually(lambda: rig.fired(rule))
    if not waits:
        caller.close()
        assert read_to_end(callee) == b""
    rig.remove(rule)
    assert not waits or read(caller, len(OK)) == OK
    entry = only(rig)
    assert (decode(entry).reply is not None, len(entry.marks)) == (waits, 1)


@pytest.mark.parametrize("fault", [LoseReply(), Truncate(len(OK) - 2)], ids=["lost", "cut short"])
def test_a_reply_that_did_not_arrive_whole_is_none(rig, wire, fault):
    rule = rig.add(fault)
    _, callee = wire.open(POST)
    callee.sendall(OK)
    assert eventually(lambda: rig.fired(rule))
    entry = only(rig)
    assert (decode(entry).reply, entry.reached_callee, len(entry.marks)) == (None, True, 1)


def test_a_refused_connection_is_an_entry_with_no_request(rig, wire):
    rule = rig.add(Refuse())
    assert turns_away(wire.address, POST)
    entry = only(rig)
    assert (entry.request, [mark.rule for mark in entry.marks]) == (b"", [rule])


def test_what_a_blackhole_still_holds_is_kept_at_the_end(rig, wire):
    caller, callee = wire.open(POST)
    rule = rig.add(Blackhole())
    callee.sendall(OK)
    assert eventually(lambda: rig.fired(rule))
    assert is_silent(caller)
    entry = only(rig)
    assert (decode(entry).reply, len(entry.marks)) == (None, 1)


def test_a_body_that_ends_with_its_connection_is_whole(rig, wire):
    caller, callee = wire.open(POST)
    callee.sendall(b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"[1]"))
    callee.close()
    read_to_end(caller)
    assert decode(only(rig)).reply.json == [1]


@pytest.mark.parametrize("is_done", [True, False])
def test_a_client_may_hang_up_on_a_stream_after_its_last_event(rig, wire, is_done):
    caller, callee = wire.open(POST)
    last = chunk(b"data: [DONE]\n\n") if is_done else b""
    assert passes(callee, caller, STREAM + event(content="can") + event(content="ary") + last)
    caller.close()
    reply = decode(only(rig)).reply
    assert (reply and "canary" in reply.text) == (is_done or None)


def test_an_unknown_coding_is_not_taken_for_an_empty_reply(rig, wire):
    caller, callee = wire.open(POST)
    assert passes(callee, caller, OK.replace(b"OK\r\n", b"OK\r\nContent-Encoding: br\r\n"))
    with pytest.raises(UnreadableError, match="gzip"):
        decode(only(rig))


@pytest.mark.parametrize("protocol", ["tcp", "auto", "http"])
def test_what_is_not_http_is_a_loss_even_on_an_older_connection(rig, protocol):
    caller, callee = rig.wire(protocol).open(b"*1\r\n")
    rig.call(rig.hub.trace, None)
    assert rig.call(rig.hub.take_trace)["losses"] == []
    assert passes(caller, callee, b"PING")
    assert taken(rig).losses == {EDGE: Loss.UNREAD}


def test_a_huge_message_is_a_loss_and_frees_its_memory(rig, wire):
    caller, callee = wire.open(POST)
    assert passes(callee, caller, b"HTTP/1.1 200 OK\r\n\r\n")
    for _ in range(MOST_MESSAGE_BYTES >> 16):
        assert passes(callee, caller, bytes(1 << 16))
    page = taken(rig)
    assert (page.entries, page.losses, rig.hub._tracer.size) == ((), {EDGE: Loss.TOO_LARGE}, 0)


def test_a_full_trace_says_so(rig, wire, monkeypatch):
    monkeypatch.setattr(trail, "MOST_BYTES", 300)
    caller, callee = wire.open(POST)
    assert passes(callee, caller, OK)
    assert passes(caller, callee, POST)
    page = taken(rig)
    assert (len(page.entries), page.losses) == (1, {EDGE: Loss.NO_ROOM})


def test_an_aws_call_is_on_the_edge_of_its_resource():
    body = json.dumps({"QueueUrl": "http://aws.test/000000000000/jobs", "MessageBody": "hello"}).encode()
    head = b"POST / HTTP/1.1\r\nHost: a\r\nX-Amz-Target: AmazonSQS.SendMessage\r\nContent-Length: %d\r\n\r\n" % len(
        body
    )
    with Rig({("sqs:queue", "jobs"): "stock.jobs"}) as rig:
        rig.call(rig.hub.trace, [("orders", "stock.jobs")])
        server = rig.server()
        caller = rig.connect(rig.route("aws", [server.getsockname()], ("orders", "aws")))
        caller.sendall(head + body)
        callee = rig.own(server.accept()[0])
        assert read(callee, len(head + body)) == head + body
        assert passes(callee, caller, OK)
        entry = only(rig)
    assert (entry.edge, decode(entry).request.json["MessageBody"]) == (("orders", "stock.jobs"), "hello")


def test_a_poll_is_neither_counted_nor_traced(rig, echo):
    rig.call(rig.hub.trace, None)
    caller = rig.connect(rig.route("http", [echo.server_address], (POLLER, EDGE[1])))
    caller.sendall(POST)
    assert read(caller, 12) == b"HTTP/1.1 200"
    assert (taken(rig).entries, rig.calls(), rig.call(rig.hub.operations)) == ((), {}, [])
