"""What a replay overlooks in a request to a model or an MCP server, and what it does not."""

import json

import pytest

from envclone.clones.external.messages import Reply, Request
from envclone.clones.external.replay import MissError, Replay
from envclone.clones.external.scrubbing import Scrubber

EVENTS = (("Content-Type", "text/event-stream"),)


def post(path, **body):
    return Request("POST", path, (), json.dumps(body).encode())


def chat(*calls, answered, path="/v1/chat/completions", **keys):
    turns = [{"tool_calls": [{"id": each} for each in calls]}, {"tool_call_id": answered}]
    return post(path, model="m", messages=turns, **keys)


def used(call, **arguments):
    block = {"type": "tool_use", "id": call, "input": arguments}
    return post("/v1/messages", model="m", messages=[{"content": [block, {"tool_use_id": call}]}])


def rpc(number, name="add", **keys):
    return post("/mcp", jsonrpc="2.0", id=number, method="tools/call", params={"name": name, **keys})


def replay_of(request, reply=None):
    return Replay([Scrubber().exchange(request, reply or Reply(200))], Scrubber(), ())


SAME = {
    "the ids of calls": (chat("a", "b", answered="b"), chat("x", "y", answered="y")),
    "Anthropic's": (used("a", id=1), used("b", id=1)),
    "bookkeeping": (chat(answered="a", user="ann"), chat(answered="a", metadata={"run": "7"})),
    "JSON-RPC's id and marks": (rpc(1), rpc("b", _meta={"progressToken": 4, "traceparent": "00-ab"})),
}
DIFFERENT = {
    "which call is answered": (chat("a", "b", answered="b"), chat("a", "b", answered="a")),
    "an id among the arguments": (used("a", call_id="one"), used("a", call_id="two")),
    "a setting": (chat(answered="a", temperature=0), chat(answered="a", temperature=1)),
    "the user of another API": (chat(answered="a", path="/cars", user="ann"), chat(answered="a", path="/cars")),
    "the user of a chat with no model": (post("/messages", user="ann"), post("/messages", user="bob")),
    "the tool": (rpc(1), rpc(1, "subtract")),
}


@pytest.mark.parametrize(("recorded", "sent"), SAME.values(), ids=SAME)
def test_it_is_no_difference(recorded, sent):
    assert replay_of(recorded).answer(sent).status == 200


@pytest.mark.parametrize(("recorded", "sent"), DIFFERENT.values(), ids=DIFFERENT)
def test_it_is_a_miss(recorded, sent):
    with pytest.raises(MissError):
        replay_of(recorded).answer(sent)


def test_an_answer_gets_the_new_id_and_progress_the_new_token():
    def stream(number, token):
        progress = {"method": "notifications/progress", "params": {"progressToken": token}}
        messages = [progress, {"id": 1, "method": "ping"}, {"id": number, "result": {"id": 1}}]
        return "".join(f"event: message\r\ndata: {json.dumps(each)}\r\n\r\n" for each in messages).encode()

    replay = replay_of(rpc(1), Reply(200, EVENTS, stream(1, 1)))
    assert replay.answer(rpc("b", _meta={"progressToken": 9})).body == stream("b", 9)
    assert json.loads(replay_of(rpc(1), Reply(200, (), b'{"id": 1}')).answer(rpc(2)).body) == {"id": 2}


def test_an_mcp_sessions_own_stream_and_end_need_no_entry():
    replay = replay_of(rpc(1))
    for method in ("GET", "DELETE"):
        assert replay.answer(Request(method, "/mcp", (("Mcp-Session-Id", "***"),))).status == 405
    assert replay.answer(post("/mcp", jsonrpc="2.0", method="notifications/cancelled")).status == 202
    with pytest.raises(MissError):
        replay.answer(Request("GET", "/mcp"))


@pytest.mark.parametrize("form", [b"%b", b"data: %b\n\n"], ids=["whole", "streamed"])
def test_a_models_tokens_are_no_credentials(form):
    words = b'{"logprobs": [{"token": "Yes", "logprob": -0.1, "top_logprobs": [{"token": "No", "logprob": -2}]}]}'
    for body, is_kept in ((words, True), (b'[{"token": "hush"}, {"logprob": 0}]', False)):
        _, reply = Scrubber().exchange(Request("GET", "/"), Reply(200, (), form % body))
        assert (reply.body == form % body) is is_kept
