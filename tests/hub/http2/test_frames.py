"""Orders of events that real clients and servers reach only by chance."""

from random import Random

import pytest

from envclone.faults.duplicate import Duplicate
from envclone.faults.error import Error
from envclone.faults.truncate import Truncate
from envclone.hub.http2 import frames
from envclone.hub.http2.frames import Frame
from envclone.hub.http2.preface import PREFACE
from envclone.hub.http2.side import CONNECTION_WINDOW
from tests.hub.http2.bare import ACKNOWLEDGEMENT, REQUEST, End, connect
from tests.hub.rig import EDGE, eventually

OK = [(":status", "200")]
SHUT = [(frames.INITIAL_WINDOW_SIZE, 0)]


def test_replies_that_outlive_their_callee_still_follow_the_callers_settings(rig):
    caller, callee = connect(rig, SHUT)
    caller.send(caller.head(1, REQUEST, is_last=True), caller.head(3, REQUEST, is_last=True))
    assert [callee.next(frames.HEADERS).stream_id for _ in "ab"] == [1, 3]
    callee.send(callee.head(1, OK), Frame(frames.DATA, frames.END_STREAM, 1, b"done"))
    caller.next_headers()
    callee.sock.close()
    unfinished = caller.next_headers()
    assert unfinished["grpc-status"] == "14"
    assert "injected" not in unfinished["grpc-message"]
    caller.send(frames.settings_frame([(frames.INITIAL_WINDOW_SIZE, 100)]))
    assert caller.next(frames.DATA).payload == b"done"


def test_data_for_a_stream_that_has_gone_is_credited_to_the_connection(rig):
    caller, _ = connect(rig)
    caller.send(caller.head(1, REQUEST), frames.numbered(frames.RST_STREAM, 1, frames.CANCEL))
    window = frames.DEFAULT_WINDOW + CONNECTION_WINDOW // 2
    caller.send(*[Frame(frames.DATA, 0, 1, bytes(frames.FRAME_SIZE))] * (window // frames.FRAME_SIZE))
    update = caller.next(frames.WINDOW_UPDATE)
    assert (update.stream_id, update.number >= CONNECTION_WINDOW // 2) == (0, True)


def test_an_answer_reaches_a_caller_that_did_not_wait_for_a_callee_that_is_down(rig):
    rule = rig.add(Error("NOT_FOUND"), first=1)
    caller = End(rig.connect(rig.route("grpc", None)))
    caller.sock.sendall(PREFACE + frames.settings_frame([]).encode() + caller.head(1, REQUEST).encode())
    assert eventually(lambda: rig.fired(rule))
    rig.call(rig.hub.set_backends, EDGE[1], [])
    assert caller.next(frames.SETTINGS) == frames.settings_frame([])
    assert (caller.next_headers()["grpc-status"], rig.fired(rule)) == ("5", 1)
    assert caller.next(frames.GOAWAY).number == 1


def test_a_copy_that_the_callee_turns_down_is_counted_as_missed(rig):
    caller, callee = connect(rig)
    rule = rig.add(Duplicate())
    caller.send(caller.head(1, REQUEST, is_last=True))
    callee.next(frames.HEADERS)
    callee.send(callee.head(1, OK, is_last=True))
    callee.send(frames.numbered(frames.RST_STREAM, callee.next(frames.HEADERS).stream_id, frames.REFUSED_STREAM))
    assert caller.next_headers() == dict(OK)
    assert (rig.fired(rule), rig.call(rig.hub.unjudged, rule)) == (0, (0, 1))


def test_a_table_that_shrinks_twice_is_announced_within_the_last_limit(rig):
    caller, callee = connect(rig)
    for size in (1000, 100):
        caller.send(frames.settings_frame([(frames.HEADER_TABLE_SIZE, size)]))
        callee.next(frames.SETTINGS)
        callee.send(ACKNOWLEDGEMENT)
    caller.decoder.max_allowed_table_size = 100
    caller.send(caller.head(1, REQUEST, is_last=True))
    callee.next(frames.HEADERS)
    callee.send(callee.head(1, OK, is_last=True))
    assert caller.next_headers() == dict(OK)


@pytest.mark.parametrize("limit", [6, 7, 11, 15, 20, 30])
def test_truncate_leaves_no_part_of_a_message_which_go_would_call_internal(rig, limit):
    caller, callee = connect(rig)
    rule, whole, part = rig.add(Truncate(limit)), b"\0\0\0\0\x01a", b"\0\0\0\0\x14bbbb"
    caller.send(caller.head(1, REQUEST, is_last=True))
    callee.next(frames.HEADERS)
    callee.send(callee.head(1, OK), Frame(frames.DATA, 0, 1, whole + part))
    caller.next_headers()
    assert caller.next(frames.DATA).payload == whole
    assert (caller.next_headers()["grpc-status"], rig.fired(rule)) == ("14", 1)


def test_truncate_spares_a_reply_that_just_fits(rig):
    caller, callee = connect(rig)
    rule = rig.add(Truncate(7))
    caller.send(caller.head(1, REQUEST, is_last=True))
    callee.next(frames.HEADERS)
    parts = [Frame(frames.DATA, 0, 1, part) for part in (b"\0\0\0\0\x02a", b"b")]
    callee.send(callee.head(1, OK), *parts, callee.head(1, [("grpc-status", "0")], is_last=True))
    caller.next_headers()
    assert (caller.next_headers(), rig.fired(rule)) == ({"grpc-status": "0"}, 0)


def any_frame(random, end):
    stream_id = random.choice([1, 3, 5, 7, 9])
    return random.choice(
        [
            lambda: end.head(stream_id, random.choice([REQUEST, OK, []]), is_last=random.random() < 0.5),
            lambda: end.head(stream_id, REQUEST),
            lambda: Frame(frames.DATA, random.randrange(2), stream_id, random.randbytes(random.randrange(20))),
            lambda: frames.numbered(frames.RST_STREAM, stream_id, random.randrange(9)),
            lambda: frames.numbered(frames.WINDOW_UPDATE, random.choice([0, stream_id]), random.randrange(9)),
            lambda: frames.settings_frame([(random.randrange(7), random.randrange(9))]),
            lambda: ACKNOWLEDGEMENT,
            lambda: frames.goaway(random.choice([stream_id, frames.LAST_STREAM])),
        ]
    )()


@pytest.mark.parametrize("fault", [None, Duplicate(), Error()], ids=repr)
def test_frames_in_any_order_raise_nothing_and_leave_nothing(rig, fault):
    """The rig fails a test in which the hub raised an exception."""
    if fault:
        rig.add(fault, probability=0.5)
    for seed in range(20):
        random, ends = Random(seed), connect(rig)
        for _ in range(40):
            end = random.choice(ends)
            end.send(any_frame(random, end))
            rig.call(lambda: None)
        for end in ends:
            end.sock.close()
    assert eventually(lambda: rig.open_links() == 0)
