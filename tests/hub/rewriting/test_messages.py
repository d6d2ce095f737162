"""`mutate` on whole HTTP/1 requests and replies."""

import gzip
import json
import zlib

import pytest

from envclone.faults.cut_stream import CutStream
from envclone.faults.duplicate import Duplicate
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.rule import Match
from envclone.hub.watch.records import read_recording
from tests.hub.messages import CONTINUE, GET, LAST_CHUNK, SWITCHED, UPGRADE
from tests.hub.rewriting.rigging import answered, begin_reply, body_of, chunked, mutate, outcome, post, reply
from tests.hub.rig import EDGE, FOREVER, eventually, is_reset, is_silent, passes, read, read_to_end

BODY, CHANGED = b'{"score": 0.5}', b'{"score":0.75}'
RAISE, RAISE_REQUEST = mutate("$.score", "add", 0.25), mutate("$.score", "add", 0.25, side="request")
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
FORMS = {
    "sized": reply(BODY, "ETag: 1"),
    "chunked": HEAD + CHUNKED + chunked(BODY[:3], BODY[3:]) + b"0\r\nX-Trailer: 1\r\n\r\n",
    "until close": HEAD + b"\r\n" + BODY,
    "gzip": reply(gzip.compress(BODY), "Content-Encoding: gzip"),
    "gzip in two members": reply(gzip.compress(BODY[:4]) + gzip.compress(BODY[4:]), "Content-Encoding: gzip"),
    "deflate": reply(zlib.compress(BODY), "Content-Encoding: deflate"),
    "mislabelled": reply(BODY, media="text/plain"),
    "an error": reply(BODY, status=500),
}


@pytest.mark.parametrize("sent", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("piece", [1, 1000])
def test_a_reply_is_changed_however_it_is_sent(rig, sent, piece):
    rule = rig.add(RAISE)
    caller, callee = rig.wire("http").open(GET)
    for start in range(0, len(sent), piece):
        callee.sendall(sent[start : start + piece])
    callee.close()
    got = begin_reply(caller)
    assert b"".join(iter(lambda: got.read(1), b"")) == CHANGED
    assert (got.headers["Content-Encoding"], got.headers["ETag"], outcome(rig, rule)) == (None, None, (1, 0))


@pytest.mark.parametrize("sent", FORMS.values(), ids=FORMS)
def test_a_reply_that_does_not_change_passes_byte_for_byte(rig, sent):
    rule = rig.add(mutate("$.absent", "add", 1))
    assert (read_to_end(answered(rig, sent)), outcome(rig, rule)) == (sent, (0, 0))


UNCHANGED = {
    "brotli": (reply(b"\x0b\x06", "Content-Encoding: br"), 1),
    "broken gzip": (reply(b"nonsense", "Content-Encoding: gzip"), 1),
    "a gzip bomb": (reply(gzip.compress(b" " * 3000 + BODY), "Content-Encoding: gzip"), 1),
    "too large": (reply(b" " * 3000 + BODY), 1),
    "broken JSON": (reply(BODY[:-1]), 1),
    "another format": (reply(b"\x81\xa5score", media="application/msgpack"), 1),
    "plain text": (reply(b"ok", media="text/plain"), 0),
    "an error page": (reply(b"<h1>", media="application/xml", status=502), 0),
    "no body": (reply(b""), 0),
    "broken off by the callee": (reply(BODY)[:-3], 0),
}


@pytest.mark.parametrize(("sent", "missed"), UNCHANGED.values(), ids=UNCHANGED)
def test_what_cannot_be_read_passes_and_is_counted_if_it_may_hold_the_value(rig, monkeypatch, sent, missed):
    for module in ("http.rewritten", "rewriting.wrapping"):
        monkeypatch.setattr(f"envclone.hub.{module}.MOST_BODY_BYTES", 2000)
    rule = rig.add(RAISE)
    assert (read_to_end(answered(rig, sent)), outcome(rig, rule)) == (sent, (0, missed))


def test_an_endless_body_that_is_not_json_is_not_held(rig):
    rig.add(RAISE)
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n" + CHUNKED + chunked(b"line"))


def test_a_tunnel_is_counted_as_unread(rig):
    rule = rig.add(RAISE)
    caller, callee = rig.wire("http").open(UPGRADE)
    assert passes(callee, caller, SWITCHED)
    assert outcome(rig, rule) == (0, 1)


def test_the_callee_is_offered_only_encodings_that_the_hub_reads(rig):
    rig.add(RAISE)
    wire = rig.wire("http")
    wire.connect().sendall(post(b"", "Accept-Encoding: br, gzip;q=0.5, zstd"))
    assert read(wire.accept(), len(sent := post(b"", "Accept-Encoding: gzip;q=0.5"))) == sent


def test_what_is_held_goes_on_when_the_fault_ends(rig):
    rule, sent = rig.add(RAISE), reply(BODY)
    caller, callee = rig.wire("http").open(GET)
    callee.sendall(sent[:-3])
    assert is_silent(caller)
    rig.remove(rule)
    assert read(caller, len(sent) - 3) == sent[:-3]
    assert passes(callee, caller, sent[-3:])


def test_pipelined_replies_meet_their_own_faults_in_order(rig):
    rig.add(RAISE, match=Match(method="GET"))
    rig.add(mutate("$.score", "scale", 4), match=Match(method="GET"))
    caller = answered(rig, reply(BODY) * 3, GET + post(b"") + GET)
    assert [json.loads(body_of(caller))["score"] for _ in range(3)] == [3, 0.5, 3]


def test_it_reaches_a_request_that_awaits_its_reply(rig):
    caller, callee = rig.wire("http").open(GET)
    rig.add(RAISE)
    callee.sendall(reply(BODY))
    assert body_of(caller) == CHANGED


def test_other_faults_act_on_the_changed_reply(rig):
    rules = [rig.add(fault) for fault in (RAISE, CutStream(ending="silent"), Latency(FOREVER))]
    caller = answered(rig, reply(BODY))
    assert eventually(lambda: rig.fired(rules[2]))
    assert is_silent(caller)
    rig.remove(rules[2])
    assert body_of(caller) == CHANGED[:7]


def test_a_lost_reply_was_not_mutated(rig):
    rule, _ = rig.add(RAISE), rig.add(LoseReply())
    assert (is_reset(answered(rig, reply(BODY))), rig.fired(rule)) == (True, 0)


POST_HEAD = b"POST / HTTP/1.1\r\nHost: stock\r\n"
REQUESTS = {
    "sized": (post(BODY), post(CHANGED)),
    "gzip": (post(gzip.compress(BODY), "Content-Encoding: gzip"), post(CHANGED)),
    "chunked": (
        POST_HEAD + CHUNKED + chunked(BODY[:5], BODY[5:]) + LAST_CHUNK,
        POST_HEAD + CHUNKED + chunked(CHANGED) + LAST_CHUNK,
    ),
    "unchanged": (post({"other": 1}), post({"other": 1})),
}


@pytest.mark.parametrize(("sent", "expected"), REQUESTS.values(), ids=REQUESTS)
def test_a_request_is_changed_however_it_is_sent(rig, sent, expected):
    rule, wire = rig.add(RAISE_REQUEST), rig.wire("http")
    caller = wire.connect()
    for byte in sent + GET:
        caller.sendall(bytes([byte]))
    assert read(wire.accept(), len(expected + GET)) == expected + GET
    assert (outcome(rig, rule), rig.calls()) == ((int(sent != expected), 0), {EDGE: 2})


def test_the_hub_asks_for_a_body_that_waits_to_be_asked(rig):
    _, wire = rig.add(RAISE_REQUEST), rig.wire("http")
    caller = wire.connect()
    caller.sendall(post(BODY, "Expect: 100-continue")[: -len(BODY)])
    assert read(caller, len(CONTINUE)) == CONTINUE
    caller.sendall(BODY)
    assert read(wire.accept(), len(post(CHANGED))) == post(CHANGED)


def test_a_request_that_is_too_large_passes_at_once_and_is_counted(rig):
    rule = rig.add(RAISE_REQUEST)
    rig.wire("http").open(POST_HEAD + b"Content-Length: 99999999\r\n\r\n{")
    assert outcome(rig, rule) == (0, 1)


def test_half_a_request_goes_on_when_the_fault_ends(rig):
    rule, wire, half = rig.add(RAISE_REQUEST), rig.wire("http"), post(BODY)[:-3]
    caller = wire.connect()
    caller.sendall(half)
    assert is_silent(caller)
    rig.remove(rule)
    assert read(wire.accept(), len(half)) == half


def test_a_duplicate_is_of_the_changed_request(rig):
    rig.add(RAISE_REQUEST), rig.add(Duplicate())
    wire = rig.wire("http")
    wire.connect().sendall(post(BODY))
    callee = wire.accept()
    assert read(callee, len(post(CHANGED))) == post(CHANGED)
    callee.sendall(reply(b""))
    assert read(wire.accept(), len(post(CHANGED))) == post(CHANGED)


@pytest.mark.parametrize(("fault", "recorded_reply"), [(RAISE, BODY), (RAISE_REQUEST, None)], ids=["reply", "request"])
def test_validation_blames_no_service_for_a_mutation(rig, echo, fault, recorded_reply):
    rig.call(rig.hub.record, [EDGE])
    rig.add(fault)
    caller = rig.connect(rig.route("http", [echo.server_address]))
    caller.sendall(post(BODY))
    assert body_of(caller) == CHANGED
    [record] = read_recording(rig.call(rig.hub.take_recording, False)).records
    assert (record.request_body, record.reply_body) == (BODY, recorded_reply)


def test_a_cache_cannot_keep_the_true_value_by_revalidating(rig):
    rig.add(mutate("$.t", "scale", 2))
    conditions = b'If-None-Match: "1"\r\nIf-Modified-Since: Thu, 01 Jan 2026 00:00:00 GMT\r\n'
    for method, kept in ((b"GET", b""), (b"DELETE", conditions)):
        start = b"%b / HTTP/1.1\r\nHost: stock\r\n" % method
        caller, callee = rig.wire("http").open(start + b"\r\n")
        callee.sendall(reply(b""))
        assert body_of(caller) == b""
        caller.sendall(start + conditions + b"\r\n")
        assert read(callee, len(expected := start + kept + b"\r\n")) == expected
