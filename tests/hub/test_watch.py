"""What the hub remembers: the operations of every edge, and the exchanges of recorded ones."""

import json
import uuid

import pytest

from envclone.faults.error import Error
from envclone.hub.watch import operations, recorder, tap
from envclone.hub.watch.operations import Operations, SeenOperation, path_shape, read_operations
from envclone.hub.watch.records import ANYONE, MOST_MESSAGE_BYTES, Fate, Gap, read_recording
from tests.hub.rig import EDGE, eventually, passes, read, send_reset

GET = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"


def noted(*calls):
    every = Operations()
    for method, path, query, status in calls:
        if example := every.on(EDGE).note(method, path, query):
            example.statuses.add(status)
    return read_operations(json.loads(json.dumps(every.rows())))[EDGE]


def test_ids_do_not_crowd_out_a_rare_operation_or_status():
    many = [("GET", f"/orders/{number}", "", 200) for number in range(5000)]
    seen = noted(*many, ("GET", "/orders/7777", "page%5Bsize%5D=5", 404), ("POST", "/orders/7/refund", "", 201))
    assert (len(seen.operations), seen.truncated) == (operations.MOST_EXAMPLES + 1, False)
    assert seen.operations[0] == SeenOperation("GET", "/orders/0", ("page[size]",), (200, 404))
    assert seen.operations[-1] == SeenOperation("POST", "/orders/7/refund", (), (201,))


@pytest.mark.parametrize("rare", ["top10", "2fa", "oauth2callback", "17:cancel", "17.pdf", "s3-buckets"])
def test_a_name_with_digits_is_not_lost_among_ids(rare):
    ids = [*range(9), *(uuid.uuid5(uuid.NAMESPACE_DNS, str(number)) for number in range(500))]
    seen = noted(*(("GET", f"/orders/{each}", "", 200) for each in (*ids, rare)))
    assert (f"/orders/{rare}" in [each.path for each in seen.operations], seen.truncated) == (True, False)


def test_a_token_of_only_letters_is_not_shown():
    assert path_shape("/v1/resetPassword/aBcDeFgHiJKLmnoPQrs") == "/v1/resetPassword/{id}"


def test_nor_do_ids_that_look_like_words():
    names = [str(number).translate(str.maketrans("0123456789", "abcdefghij")) for number in range(5000)]
    seen = noted(*(("GET", f"/users/{name}", "", 200) for name in names), ("PUT", "/users/zoe/avatar", "", 204))
    assert (len(seen.operations) < 100, seen.truncated, seen.operations[-1].path) == (True, True, "/users/zoe/avatar")


def test_operations_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(operations, "MOST_BYTES", 10_000)
    seen = noted(*(("GET", "/1" * depth, f"name{depth}=1", 200) for depth in range(1, 500)))
    assert (seen.truncated, sum(len(each.path) for each in seen.operations) < 10_000) == (True, True)


def test_a_call_that_a_fault_answered_was_called_but_has_no_status(rig):
    wire = rig.wire("auto")
    caller, callee = wire.open(b"GET /a?token=secret HTTP/1.1\r\nHost: a\r\n\r\n")
    assert passes(callee, caller, OK)
    rig.add(Error())
    caller.sendall(b"DELETE /b HTTP/1.1\r\nHost: a\r\n\r\n")
    assert read(caller, 12) == b"HTTP/1.1 503"
    assert read_operations(rig.call(rig.hub.operations))[EDGE].operations == (
        SeenOperation("DELETE", "/b"),
        SeenOperation("GET", "/a", ("token",), (200,)),
    )


def taken(rig, only_backlog=False):
    return read_recording(json.loads(json.dumps(rig.call(rig.hub.take_recording, only_backlog))))


@pytest.fixture
def wire(rig):
    rig.call(rig.hub.record, [(ANYONE, EDGE[1])])
    return rig.wire("http")


def test_an_edge_that_is_not_recorded_leaves_nothing(rig):
    rig.call(rig.hub.record, [("other", EDGE[1])])
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, OK)
    assert taken(rig).records == ()


def test_equal_exchanges_are_kept_once_and_taken_once(rig, wire):
    caller, callee = wire.open(GET * 3)
    assert passes(callee, caller, OK * 3 + b"\r\n")
    assert taken(rig, only_backlog=True).records == ()
    (record,) = taken(rig).records
    assert (record.count, record.request_head, record.reply_body, "Host" in repr(record)) == (3, GET, b"{}", False)
    assert taken(rig).records == ()


def test_a_request_outlives_a_reply_that_broke_off(rig, wire):
    caller, callee = wire.open(GET)
    assert passes(callee, caller, OK[:-1])
    send_reset(callee)
    assert eventually(lambda: not rig.open_links())
    (record,) = taken(rig).records
    assert (record.request_fate, record.reply_fate, record.reply_body) == (Fate.WHOLE, Fate.BROKEN_OFF, None)
    assert rig.hub._recorder.bytes_under_way == 0


def test_a_request_that_still_waits_is_kept_at_the_end(rig, wire):
    wire.open(GET)
    rig.call(rig.hub.end_recording)
    assert [record.request_head for record in taken(rig).records] == [GET]


def test_a_body_over_the_limit_is_passed_on_but_not_kept(rig, echo):
    rig.call(rig.hub.record, [EDGE])
    caller = rig.connect(rig.route("http", [echo.server_address]))
    caller.sendall(b"POST / HTTP/1.0\r\nContent-Length: %d\r\n\r\n" % MOST_MESSAGE_BYTES + b"x" * MOST_MESSAGE_BYTES)
    assert read(caller, 2 * MOST_MESSAGE_BYTES).count(b"x") >= MOST_MESSAGE_BYTES
    (record,) = taken(rig).records
    assert (record.request_body, record.reply_body, record.reply_head[:12]) == (None, None, b"HTTP/1.1 200")


@pytest.mark.parametrize(
    ("module", "limit", "kept"), [(recorder, "MOST_BYTES", 1), (tap, "MOST_BYTES_UNDER_WAY", 0)], ids=["kept", "open"]
)
def test_what_has_no_room_is_counted(rig, wire, monkeypatch, module, limit, kept):
    monkeypatch.setattr(module, limit, 1)
    caller, callee = wire.open(GET * 3)
    assert passes(callee, caller, OK * 3)
    recording = taken(rig)
    assert (len(recording.records), recording.gaps) == (kept, {(EDGE, Gap.DROPPED): 3 - kept})


def test_full_pages_come_out_whole_and_in_order():
    kept, bodies = recorder.Recorder(), [b"%d" % number * 100_000 for number in range(30)]
    for body in bodies:
        kept.keep(EDGE, (Fate.WHOLE, Fate.UNFINISHED), (GET, body, None, None))
    pages = list(iter(lambda: read_recording(kept.take(only_backlog=False)).records, ()))
    assert [(each.request_body, each.reply_head) for page in pages for each in page] == [(b, None) for b in bodies]
    assert len(pages) > 2
