import httpx

from envclone.faults.duplicate import Duplicate
from envclone.faults.lose_reply import LoseReply
from envclone.hub.http import twin
from envclone.hub.watch.records import read_recording
from tests.hub.messages import CONTINUE, GET, OK, PUT_EXPECTING, STREAM_HEAD, SWITCHED, UPGRADE, post_head
from tests.hub.rig import EDGE, FOREVER, eventually, is_reset, is_silent, passes, read

CONFLICT = b"HTTP/1.1 409 Conflict\r\nContent-Length: 0\r\n\r\n"


def test_the_callee_gets_it_twice_and_the_caller_is_charged_with_one(rig, echo):
    rig.call(rig.hub.record, [EDGE])
    body = bytes(range(256)) * 4000
    with httpx.Client(base_url=rig.url(echo.server_address), timeout=20, verify=False) as client:
        rule = rig.add(Duplicate())
        assert client.post("/twice", content=body).content == body
        assert eventually(lambda: rig.fired(rule))
        assert (rig.remove(rule), client.get("/once").status_code) == (1, 200)
    assert (echo.seen, rig.calls()) == (["/twice", "/twice", "/once"], {EDGE: 2})
    assert [record.count for record in read_recording(rig.call(rig.hub.take_recording, False)).records] == [1, 1]


def test_the_copy_follows_the_original_and_the_first_reply_waits_for_the_second(rig, monkeypatch):
    monkeypatch.setattr(twin, "LONGEST_HOLD_SECONDS", FOREVER)
    rule, wire = rig.add(Duplicate()), rig.wire("http")
    caller, callee = wire.open(PUT_EXPECTING)
    assert passes(callee, caller, CONTINUE)
    assert passes(caller, callee, b"body")
    assert is_silent(wire.server)
    callee.sendall(OK)
    second = wire.accept()
    assert read(second, len(PUT_EXPECTING) + 4) == PUT_EXPECTING + b"body"
    second.sendall(CONTINUE)
    assert (is_silent(caller), rig.fired(rule)) == (True, 0)
    second.sendall(CONFLICT)
    assert (read(caller, len(OK)), is_silent(caller), second.recv(1), rig.remove(rule)) == (OK, True, b"", 1)


def test_a_copy_that_is_never_answered_has_not_fired_and_ends_with_the_hub(rig, monkeypatch):
    monkeypatch.setattr(twin, "LONGEST_HOLD_SECONDS", 0.05)
    rule, wire = rig.add(Duplicate()), rig.wire("http")
    caller, callee = wire.open(GET)
    assert passes(callee, caller, STREAM_HEAD)
    second = wire.accept()
    assert (read(second, len(GET)), rig.remove(rule)) == (GET, 0)
    rig.call(rig.hub.close)
    assert second.recv(1) == b""


def test_no_copy_is_sent_once_the_fault_is_lifted_or_of_an_upgrade(rig):
    rule, wire = rig.add(Duplicate()), rig.wire("http")
    assert passes(*wire.open(UPGRADE)[::-1], SWITCHED)
    caller, callee = wire.open(GET)
    assert rig.remove(rule) == 0
    assert (passes(callee, caller, OK), is_silent(wire.server)) == (True, True)


def test_a_request_too_large_to_keep_passes_once_and_is_reported(rig, monkeypatch):
    monkeypatch.setattr(twin, "MAX_REQUEST_BYTES", 1000)
    rule, wire = rig.add(Duplicate()), rig.wire("http")
    caller, callee = wire.open(post_head(2000) + bytes(2000))
    assert (passes(callee, caller, OK), is_silent(wire.server)) == (True, True)
    assert (rig.remove(rule), rig.call(rig.hub.unjudged, rule)) == (0, (0, 1))


def test_a_copy_that_the_callee_drops_is_reported(rig):
    rule, wire = rig.add(Duplicate()), rig.wire("http")
    caller, callee = wire.open(GET)
    callee.sendall(OK)
    wire.accept().close()
    assert read(caller, len(OK)) == OK
    assert eventually(lambda: rig.call(rig.hub.unjudged, rule) == (0, 1))
    assert rig.remove(rule) == 0


def test_it_adds_to_a_lost_reply(rig, echo):
    rules = [rig.add(Duplicate()), rig.add(LoseReply())]
    caller = rig.connect(rig.route("http", [echo.server_address]))
    caller.sendall(GET)
    assert is_reset(caller)
    assert eventually(lambda: [rig.fired(rule) for rule in rules] == [1, 1])
    assert echo.seen == ["/", "/"]
