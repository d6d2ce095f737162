"""MCP's calls, as bytes. tests/models has the official client."""

import gzip
import json

import pytest

from envclone.faults.cut_stream import CutStream
from envclone.faults.error import Error
from envclone.faults.rule import Match
from envclone.hub.ai.merging import merged
from tests.hub.messages import STREAM_HEAD
from tests.hub.rewriting.rigging import answered, body_of, chunked, mutate, outcome, post, reply

ACCEPT = "Accept: application/json, text/event-stream"
SEARCH = Match(tool="search")


def rpc(method="tools/call", name="search", id="7"):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": {"name": name}}


CALLS = {
    "a text id": (post(rpc(), ACCEPT), "7"),
    "the id 0": (post(rpc(id=0), ACCEPT), 0),
    "compressed": (post(gzip.compress(json.dumps(rpc()).encode()), "Content-Encoding: gzip"), "7"),
}


@pytest.mark.parametrize(("sent", "id"), CALLS.values(), ids=CALLS)
def test_an_answer_has_its_calls_id_and_the_connection_goes_on(rig, sent, id):
    rig.add(Error(cause="rpc-error"), match=SEARCH)
    caller = rig.wire("auto").connect()
    for byte in sent * 2:
        caller.sendall(bytes([byte]))
    assert [json.loads(body_of(caller))["id"] for _ in "ab"] == [id, id]


PASSING = {
    "another tool": (post(rpc(name="other"), ACCEPT), 0),
    "a prompt of that name": (post(rpc("prompts/get"), ACCEPT), 0),
    "a notification": (post({"jsonrpc": "2.0", "method": "notifications/initialized"}, ACCEPT), 0),
    "not JSON": (post(b"name=search"), 0),
    "a batch": (post([rpc()], ACCEPT), 1),
    "the old transport": (post(rpc(), path="/messages/?session_id=1"), 1),
    "an unknown encoding": (post(b"\x00", "Content-Encoding: br"), 1),
}


@pytest.mark.parametrize(("sent", "missed"), PASSING.values(), ids=PASSING)
def test_what_is_not_a_call_to_the_tool_passes_and_is_counted_if_it_might_be(rig, sent, missed):
    rule = rig.add(Error(), match=SEARCH)
    rig.wire("http").open(sent)
    assert outcome(rig, rule) == (0, missed)


@pytest.mark.parametrize(("match", "left"), [(SEARCH, ["other"]), (None, [])])
def test_a_missing_tool_is_not_listed(rig, match, left):
    rule = rig.add(Error(cause="missing-tool"), match=match)
    listing = {"jsonrpc": "2.0", "id": "7", "result": {"tools": [{"name": "search"}, {"name": "other"}]}}
    got = json.loads(body_of(answered(rig, reply(listing), post(rpc("tools/list"), ACCEPT))))
    assert ([tool["name"] for tool in got["result"]["tools"]], outcome(rig, rule)) == (left, (1, 0))


def test_a_stream_ends_in_an_error_for_its_own_call(rig):
    rig.add(CutStream(0, "error"))
    caller = answered(rig, STREAM_HEAD + chunked(b"data: {}\n\n"), post(rpc(), ACCEPT))
    response = merged("text/event-stream", body_of(caller))
    assert (response["id"], response["error"]["code"]) == ("7", -32603)


def test_freeze_keeps_each_tools_values_apart(rig):
    rig.add(mutate("$.result.price", "freeze"))

    def price(tool, said):
        caller = answered(rig, reply({"result": {"price": said}}), post(rpc(name=tool), ACCEPT))
        return json.loads(body_of(caller))["result"]["price"]

    assert [price("gold", 1), price("tin", 2), price("gold", 3), price("tin", 4)] == [1, 2, 1, 2]
