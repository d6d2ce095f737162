"""Each fault, as a real gRPC client meets it on a channel that is already open."""

import json
import time

import pytest

from envclone.faults.bandwidth import Bandwidth
from envclone.faults.blackhole import Blackhole
from envclone.faults.course import Course
from envclone.faults.cut_stream import CutStream
from envclone.faults.duplicate import Duplicate
from envclone.faults.error import Error
from envclone.faults.item_clock import traceparent
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.partition import Partition
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from envclone.faults.respond import Respond
from envclone.faults.revoke import Revoke
from envclone.faults.rule import Match
from envclone.faults.schedule import Steps
from envclone.faults.slice import Slice
from envclone.faults.throttle import Throttle
from envclone.faults.truncate import Truncate
from tests.hub.http2.stock import PATIENCE, SERVICE, drain
from tests.hub.http2.test_invisible import KEEP_ALIVE, open_streams, waiting_bytes
from tests.hub.rig import EDGE, FOREVER, eventually

GET, CHAT, LIST = (Match(operation=name) for name in ("Get", "Chat", "List"))
POLICY = {
    "maxAttempts": 4,
    "initialBackoff": "0.01s",
    "maxBackoff": "0.01s",
    "backoffMultiplier": 1,
    "retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED"],
}
RETRYING = ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": POLICY}]}))

# The status that the caller gets, and how often the callee has the call.
OUTCOMES = {
    "error": (Error(), "UNAVAILABLE", 0),
    "error by number": (Error(404), "NOT_FOUND", 0),
    "error by a number that gRPC lacks": (Error(418), "UNKNOWN", 0),
    "error by name": (Error("DATA_LOSS"), "DATA_LOSS", 0),
    "throttle": (Throttle(), "RESOURCE_EXHAUSTED", 0),
    "revoke": (Revoke(), "PERMISSION_DENIED", 0),
    "revoke the credentials": (Revoke(401), "UNAUTHENTICATED", 0),
    "respond": (Respond(), "OK", 0),
    "refuse": (Refuse(), "UNAVAILABLE", 0),
    "reset": (Reset(), "UNAVAILABLE", 0),
    "lose-reply": (LoseReply(), "UNAVAILABLE", 1),
    "truncate": (Truncate(6), "UNAVAILABLE", 1),
    "cut-stream": (CutStream(0), "UNAVAILABLE", 1),
    "duplicate": (Duplicate(), "OK", 2),
}


def recovers(client):
    return eventually(lambda: client.status() == "OK")


@pytest.mark.parametrize(("fault", "status", "deliveries"), OUTCOMES.values(), ids=OUTCOMES)
def test_a_fault_hits_one_call_spares_the_others_and_ends(rig, stock, client, fault, status, deliveries):
    chat = client.chat()
    rule = rig.add(fault, match=GET)
    assert (client.status(), len(stock.seen)) == (status, deliveries)
    assert client.status("Put") == "OK"
    assert chat.echoes()
    assert rig.remove(rule) == 1
    assert client.get() == b"hi"
    assert (len(stock.seen), rig.calls()) == (deliveries + 2, {EDGE: 4})
    assert eventually(lambda: open_streams(rig) == 2)


@pytest.mark.parametrize("fault", [Blackhole(), Partition()], ids=["blackhole", "partition"])
def test_a_swallowed_call_waits_until_the_fault_ends(rig, stock, client, fault):
    chat = client.chat()
    rule = rig.add(fault, match=GET)
    call = client.unary().future(bytes(1 << 20), timeout=PATIENCE)
    assert eventually(lambda: rig.fired(rule) == 1)
    assert chat.echoes()
    assert not call.done()
    rig.remove(rule)
    assert (call.code().name, stock.seen) == ("UNAVAILABLE", [])
    assert client.get() == b"hi"


MATCHES = {
    "the method": (GET, "UNAVAILABLE"),
    "its full name": (Match(operation=f"{SERVICE}/Get"), "UNAVAILABLE"),
    "another service's": (Match(operation="shop.Orders/Get"), "OK"),
    "a path": (Match(method="post", path=f"/{SERVICE}/*"), "UNAVAILABLE"),
    "another path": (Match(path="/shop.Orders/*"), "OK"),
}


def test_match_selects_calls(rig, client):
    for name, (match, status) in MATCHES.items():
        rule = rig.add(Error(), match=match)
        assert client.status() == status, name
        rig.remove(rule)


def test_probability_draws_for_each_call(rig, client):
    rule = rig.add(Error(), probability=0.5)
    failed = [client.status() for _ in range(60)].count("UNAVAILABLE")
    assert 15 < failed == rig.fired(rule) < 45


@pytest.mark.parametrize(("fault", "deliveries"), [(Error(), 1), (Reset(), 1), (LoseReply(), 3)], ids=repr)
def test_a_retry_policy_retries_and_each_attempt_is_a_call(rig, stock, connect, fault, deliveries):
    rule = rig.add(fault, first=2)
    assert connect([stock.address], RETRYING).get() == b"hi"
    assert (rig.fired(rule), rig.calls(), len(stock.seen)) == (2, {EDGE: 3}, deliveries)


def test_a_retry_policy_waits_as_a_throttle_tells_it_to(rig, stock, connect):
    client, rule = connect([stock.address], RETRYING), rig.add(Throttle(rate=2))
    started = time.monotonic()
    while not rig.fired(rule):
        assert client.get() == b"hi"
    assert time.monotonic() - started > 0.4


def test_respond_gives_an_empty_message_or_a_status_with_its_text(rig, client):
    rule = rig.add(Respond(json="{}"))
    assert client.get() == b""
    rig.remove(rule)
    text = " sold\r\nout: 100% é "
    rig.add(Respond("FAILED_PRECONDITION", json.dumps({"message": text})))
    failure = client.unary().future(b"", timeout=PATIENCE).exception()
    assert (failure.code().name, failure.details()) == ("FAILED_PRECONDITION", text)


def test_a_body_that_grpc_cannot_carry_does_not_count_as_fired(rig, client):
    rule = rig.add(Respond(json='{"left": 0}'))
    assert client.get() == b"hi"
    assert (rig.fired(rule), rig.call(rig.hub.unjudged, rule)) == (0, (1, 0))


def test_latency_holds_one_call_and_no_other(rig, client):
    rule = rig.add(Latency(FOREVER), match=GET)
    message = bytes(10 << 20)
    call = client.unary().future(message, timeout=PATIENCE)
    assert eventually(lambda: waiting_bytes(rig) > len(message))  # It costs no bandwidth.
    assert client.get(message, "Put") == message
    assert not call.done()
    assert rig.remove(rule) == 1
    assert call.result() == message


def test_latency_reaches_a_stream_that_is_open_and_adds_up(rig, client):
    chat = client.chat()
    rules = [rig.add(Latency(0.1)), rig.add(Latency(0.1))]
    started = time.monotonic()
    assert chat.echoes()
    assert time.monotonic() - started >= 0.2
    assert [rig.remove(rule) for rule in rules] == [1, 1]


def test_a_held_reply_outlives_its_callee(rig, stock, client):
    rule = rig.add(Latency(FOREVER), match=GET)
    call, chat = client.unary().future(b"hi", timeout=PATIENCE), client.chat()
    assert eventually(lambda: stock.seen and open_streams(rig) == 3)
    stock.server.stop(0).wait()
    assert drain(chat.call)[1] != "OK"
    rig.remove(rule)
    assert call.result() == b"hi"
    assert eventually(lambda: rig.open_links() == 0)


@pytest.mark.parametrize(("fault", "size"), [(Bandwidth(200_000), 30_000), (Slice(10, 0.01), 150)], ids=repr)
def test_pacing_slows_both_directions(rig, client, fault, size):
    rule = rig.add(fault)
    started = time.monotonic()
    assert client.get(b"x" * size) == b"x" * size
    assert time.monotonic() - started > 0.25
    assert rig.remove(rule) == 1


def test_a_narrow_link_holds_little_and_frees_its_call_when_lifted(rig, client):
    rule = rig.add(Bandwidth(1000), match=LIST)
    stream = client.list(20, 1 << 20)
    assert eventually(lambda: rig.fired(rule))
    assert client.get(bytes(1 << 20)) == bytes(1 << 20)
    assert waiting_bytes(rig) < 2 << 20
    rig.remove(rule)
    assert len(list(stream)) == 20


def test_pings_that_a_slow_link_prompts_do_not_get_the_caller_sent_away(rig, stock, connect):
    client = connect([stock.address], *KEEP_ALIVE)
    client.get()
    rig.add(Bandwidth(20_000))
    assert drain(client.list(1, 20_000)) == ([bytes(20_000)], "OK")
    assert rig.open_links() == 1


@pytest.mark.parametrize(("ending", "status"), [("abort", "UNAVAILABLE"), ("silent", "OK"), ("error", "INTERNAL")])
def test_cut_stream_counts_messages(rig, client, ending, status):
    rule = rig.add(CutStream(3, ending))
    assert drain(client.list(3)) == ([b"\x00", b"\x01", b"\x02"], "OK")
    assert rig.fired(rule) == 0
    assert drain(client.list(9, 40_000)) == ([bytes([number]) * 40_000 for number in range(3)], status)
    assert rig.remove(rule) == 1
    assert len(list(client.list(9))) == 9


@pytest.mark.parametrize("fault", [Reset(), Partition(), CutStream(0), Truncate(3)], ids=repr)
def test_a_stream_that_is_open_is_cut_off_at_both_ends(rig, stock, client, fault):
    chat = client.chat()
    rule = rig.add(fault, match=CHAT)
    chat.say(b"more")
    assert drain(chat.call) == ([], "UNAVAILABLE")
    assert stock.ended.wait(PATIENCE)
    assert (rig.fired(rule), rig.open_links(), client.status()) == (1, 1, "OK")


def test_refuse_lets_a_stream_finish(rig, client):
    chat = client.chat()
    rig.add(Refuse())
    assert client.status() == "UNAVAILABLE"
    assert chat.echoes()


def test_a_stream_that_lost_nothing_in_a_blackhole_goes_on(rig, client):
    chat = client.chat()
    assert rig.remove(rig.add(Blackhole())) == 0
    assert chat.echoes()


@pytest.mark.parametrize("fault", [Reset(), Partition(), Blackhole()], ids=repr)
def test_a_fault_that_spares_no_call_takes_the_connection(rig, serve, connect, fault):
    timeouts = [("grpc.keepalive_timeout_ms", 500), ("grpc.http2.ping_timeout_ms", 500)]
    client = connect([serve(("grpc.http2.max_ping_strikes", 0)).address], *KEEP_ALIVE, *timeouts)
    chat = client.chat()
    [link] = rig.call(lambda: list(rig.hub._links))
    rule = rig.add(fault)
    assert drain(chat.call) == ([], "UNAVAILABLE")
    assert eventually(lambda: link not in rig.hub._links)
    assert eventually(lambda: client.status(timeout=0.2) != "OK" and rig.fired(rule))
    rig.remove(rule)
    assert recovers(client)


def test_duplicate_repeats_a_streamed_request_within_the_callees_limit(rig, serve, connect):
    stock = serve(("grpc.max_concurrent_streams", 2), ("grpc.http.overload_protection", 0))
    client, rule = connect([stock.address]), rig.add(Duplicate())
    calls = [client.unary().future(b"%d" % number * 50_000, timeout=PATIENCE) for number in range(10)]
    replies = [call.result() for call in calls]
    assert sorted(stock.seen) == sorted(replies * 2)
    assert client.join([b"a", b"b"]) == b"ab"
    assert (rig.fired(rule), rig.calls()) == (11, {EDGE: 11})


def test_a_request_too_large_to_repeat_is_counted_as_missed(rig, stock, client, monkeypatch):
    monkeypatch.setattr("envclone.hub.http2.repeat.MAX_REQUEST_BYTES", 10_000)
    rule = rig.add(Duplicate())
    client.get(bytes(20_000))
    assert (len(stock.seen), rig.fired(rule), rig.call(rig.hub.unjudged, rule)) == (1, 0, (0, 1))


def test_goaway_names_the_callers_streams_when_faults_have_shifted_the_numbers(rig, serve, connect):
    old, new = serve(), serve()
    client = connect([old.address])
    rig.add(Error(), first=5)
    assert [client.status() for _ in range(5)] == ["UNAVAILABLE"] * 5
    chat = client.chat()
    rig.call(rig.hub.set_backends, EDGE[1], [new.address])
    old.server.stop(PATIENCE)
    assert eventually(lambda: client.status() == "OK" and new.seen)
    time.sleep(0.1)  # The final GOAWAY follows the first by a round trip.
    assert chat.echoes()


def test_error_does_not_answer_for_a_callee_that_is_down_and_does_not_claim_to(rig, connect):
    rule = rig.add(Error("NOT_FOUND"))
    assert connect([]).status() == "UNAVAILABLE"
    assert rig.remove(rule) == 0


def test_a_call_has_the_item_that_its_metadata_names_or_else_the_latest(rig, client):
    def status(item):
        return client.status(metadata=[("traceparent", traceparent("workload", item, 0))])

    statuses = Steps((404, "DATA_LOSS"), 1, by_items=True)
    rule = rig.add(Error(404), course=Course((("status", statuses),), first_item=2, items=range(2, 4)))
    assert [status(1), status(3), status(2), client.status()] == ["OK", "DATA_LOSS", "NOT_FOUND", "DATA_LOSS"]
    assert (status(4), client.status(), rig.fired(rule)) == ("OK", "OK", 3)
