"""Which message is read as which on a queue, and real messages against a schema."""

import json
from base64 import b64encode

import pytest

from envclone.compat.check import check_messages
from envclone.compat.limits import Undecided
from envclone.compat.protobuf.traffic import message_problems
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.protobuf.protos import proto2, proto3

MONEY = "message Money { int64 cents = 1; }"
ORDERS = proto3(MONEY + "message Placed { int64 id = 1; Money total = 2; } message Paid { string by = 1; }")

# What the receiver declares, the two fragments, and the verdict.
CASES = {
    "a part of one message": (proto3("message Placed { int64 id = 1; }"), "", "", "compatible"),
    "a break in it": (proto3("message Placed { int32 id = 1; }"), "", "", "incompatible"),
    "another package": (proto3("message Placed { int32 id = 1; }", "mine"), "", "", "incompatible"),
    "the sender's fragment": (ORDERS.replace("string by", "int32 by"), "Placed", "", "compatible"),
    "the receiver's fragment": (ORDERS.replace("string by", "int32 by"), "", "p.Paid", "incompatible"),
    "two fragments": (ORDERS, "Placed", "Paid", "incompatible"),
    "a fragment and the only message": (proto3("message Mine { int64 id = 1; }"), "Placed", "", "compatible"),
    "a fragment and another message": (proto3("message Paid { int64 id = 1; }"), "Placed", "", "unknown"),
    "no name in common": (proto3("message Mine { int64 id = 1; }"), "", "", "unknown"),
    "only a part in common": (proto3(MONEY + "message Mine { Money total = 1; }"), "", "", "unknown"),
    "another writer's message": (ORDERS + "message Sent { int32 a = 1; }", "", "", "compatible"),
}


@pytest.mark.parametrize(("read", "sent_name", "read_name", "verdict"), CASES.values(), ids=CASES.keys())
def test_pairing(read, sent_name, read_name, verdict):
    assert check_messages(Side(ORDERS, fragment=sent_name), Side(read, fragment=read_name), False).verdict == verdict


def test_the_single_message_of_each_side_is_compared():
    sent, read = Side(proto3("message A { int64 a = 1; }")), Side(proto3("message B { int32 b = 1; }"))
    assert check_messages(sent, read, False).verdict == "incompatible"


def test_a_field_that_is_read_but_not_sent_is_a_warning():
    read = Side(proto3("message Placed { int64 id = 1; string note = 9; }"))
    [warning] = check_messages(Side(ORDERS), read, False).warnings
    assert "always finds it unset" in warning


def test_an_ambiguous_fragment_lists_the_choices():
    side = Side({"a.proto": proto3(MONEY, "a"), "b.proto": proto3(MONEY, "b")}, fragment="Money")
    with pytest.raises(InputError, match=r"ambiguous.*a\.Money, b\.Money"):
        check_messages(side, side, False)


EVENT = Side(
    proto2("""import "google/protobuf/any.proto"; import "google/protobuf/timestamp.proto";
    enum State { NEW = 1; }
    message Line { optional int32 count = 1; }
    message Event {
      required string order_id = 1; optional State state = 2; map<string, Line> lines = 3;
      optional google.protobuf.Any extra = 4; optional google.protobuf.Timestamp at = 5;
    }""")
)
BODIES = {
    "JSON": ({"orderId": "a", "state": "NEW", "at": "2020-01-01T00:00:00Z"}, None),
    "undeclared fields": ({"order_id": "a", "new": 1, "lines": {"x": {"new": 1}}}, None),
    "a wrong type": ({"orderId": "a", "lines": {"x": {"count": "s3cret"}}}, "p.Event.lines holds"),
    "a misspelt value": ({"orderId": "a", "state": "s3cret"}, "p.Event.state holds"),
    "a required field": ({"state": 1}, "order_id is missing"),
    "another message": ({"other": 1}, "none of the declared"),
    "a list": ([], "not a JSON object"),
    "cut JSON": ('{"orderId": ', "not valid JSON"),
    "binary": (b"\x0a\x01a\x10\x01\x78\x01", None),
    "cut binary": (b"\x0a\x05a", "cannot be parsed"),
    "a wrong wire type": (b"\x0a\x01a\x12\x00", "p.Event.state holds"),
    "empty binary": (b"", "order_id is missing"),
}


@pytest.mark.parametrize(("body", "problem"), BODIES.values(), ids=BODIES.keys())
def test_traffic(body, problem):
    if not isinstance(body, str):
        body = b64encode(body).decode() if isinstance(body, bytes) else json.dumps(body)
    assert [problem in said for said in message_problems(EVENT, body)] == ([True] if problem else [])
    assert "s3cret" not in repr(message_problems(EVENT, body))


@pytest.mark.parametrize("body", ["not base64!", "é", '{"orderId": "a", "extra": {"@type": "x.test/q.Other"}}'])
def test_traffic_that_cannot_be_told(body):
    with pytest.raises(Undecided):
        message_problems(EVENT, body)


def test_traffic_may_be_any_top_message_unless_one_is_named():
    assert message_problems(Side(ORDERS), '{"by": "me"}') == []
    assert message_problems(Side(ORDERS, fragment="Placed"), '{"by": "me"}') != []
