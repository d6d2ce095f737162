"""Models' streams and errors, as bytes. tests/models has the official clients."""

import json
from copy import deepcopy
from random import Random

import pytest

from envclone.faults.error import Error
from envclone.faults.respond import Respond
from envclone.hub.ai.apis import api_of, error_event
from envclone.hub.ai.merging import merged
from envclone.hub.ai.streaming import streamed
from envclone.hub.rewriting.document import Document
from envclone.model.json_places import parse_place
from tests.hub.messages import LAST_CHUNK, STREAM_HEAD
from tests.hub.rewriting.rigging import answered, body_of, chunked, mutate, outcome, post
from tests.hub.rig import read
from tests.models import model_server

SSE = "text/event-stream"
FORMS = ("chat", "responses", "messages")
CHAT = post({"stream": True}, path="/v1/chat/completions")


def script(form, call_id=None):
    whole, events = getattr(model_server, form)(call_id)
    return whole, [f"{event}\n\n".encode() for event in events]


APIS = {
    "chat, under any prefix": ("/api/chat/completions", {}, "openai"),
    "a version": ("/v1/embeddings", {}, "openai"),
    "Azure": ("/openai/deployments/d/completions", {}, "openai"),
    "the official client": ("/responses", {b"user-agent": b"AsyncOpenAI/Python"}, "openai"),
    "a survey's responses": ("/surveys/1/responses", {}, None),
    "Anthropic": ("/v1/messages", {b"anthropic-version": b"2023-06-01"}, "anthropic"),
    "a chat room's messages": ("/v1/messages", {}, None),
}


@pytest.mark.parametrize(("path", "headers", "api"), APIS.values(), ids=APIS)
def test_an_api_is_told_from_the_request(path, headers, api):
    assert api_of(path, headers) == api


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("call_id", [None, "call_1"])
def test_a_stream_amounts_to_the_whole_reply_and_so_does_the_hubs(form, call_id):
    whole, events = script(form, call_id)
    assert merged(SSE, b"".join(events)) == whole == merged(SSE, streamed(form, whole))


def test_parallel_calls_and_choices_are_kept_apart():
    def chunk(choice, call, **function):
        delta = {"tool_calls": [{"index": call, "function": function}]}
        return b"data: %b\n\n" % json.dumps({"choices": [{"index": choice, "delta": delta}]}).encode()

    parts = [chunk(0, 0, name="a", arguments="{"), chunk(0, 1, name="b", arguments="["), chunk(1, 0, name="c")]
    choices = merged(SSE, b"".join([*parts, chunk(0, 1, arguments="]"), chunk(0, 0, arguments="}")]))["choices"]
    assert [[call["function"] for call in choice["message"]["tool_calls"]] for choice in choices] == [
        [{"name": "a", "arguments": "{}"}, {"name": "b", "arguments": "[]"}],
        [{"name": "c"}],
    ]


@pytest.mark.parametrize(("form", "count"), [("chat", 2), ("responses", 4), ("messages", 3)])
def test_a_stream_that_was_cut_amounts_to_what_came_or_to_its_error(form, count):
    start = b"".join(script(form)[1][:count])
    assert '"It "' in json.dumps(merged(SSE, start))
    error = error_event("anthropic" if form == "messages" else "openai", f"/v1/{form}")
    assert "Overloaded" in merged(SSE, start + error)["error"]["message"]


def test_other_streams_amount_to_their_response_or_their_events():
    progress, response = b'data: {"jsonrpc":"2.0","method":"p"}\n\n', b'data: {"jsonrpc":"2.0","id":1,"result":2}\n\n'
    assert (merged(SSE, progress + response)["result"], merged(SSE, progress)) == (2, None)
    assert (merged("application/x-ndjson", b'1\n{"a":2}\n'), merged("application/json", b"1")) == ([1, {"a": 2}], None)


@pytest.mark.parametrize("form", FORMS)
def test_a_reply_that_was_changed_into_anything_can_be_streamed_and_merged(form):
    rng, everywhere = Random(form), parse_place("$..*").steps
    for _ in range(200):
        document = Document(script(form, rng.choice([None, "call_1"]))[0])
        document.put(rng.choice(document.find(everywhere)), deepcopy(rng.choice([None, 1, "x", [], {}, [1], True])))
        assert isinstance(merged(SSE, streamed(form, document.closed())), dict | list)


def test_a_path_with_delta_keeps_the_streams_pace(rig):
    rig.add(mutate("$..delta.content", "add", "!"))
    caller, callee = rig.wire("http").open(CHAT)
    callee.sendall(STREAM_HEAD + chunked(b'data: {"choices":[{"delta":{"content":"a"}}]}\n\n'))
    expected = STREAM_HEAD + chunked(b'data: {"choices":[{"delta":{"content":"a!"}}]}\n\n')
    assert read(caller, len(expected)) == expected


EVENTS = script("chat")[1]
UNTOUCHED = {
    "nothing at the path": (EVENTS, "$.absent", 0),
    "it ends early": (EVENTS[:2], "$..content", 1),
    "the model failed": ([*EVENTS[:2], error_event("openai", "/")], "$..content", 0),
}


@pytest.mark.parametrize(("events", "path", "missed"), UNTOUCHED.values(), ids=UNTOUCHED)
def test_a_models_stream_passes_as_it_was_if_it_is_not_changed(rig, events, path, missed):
    rule = rig.add(mutate(path, "set", "x"))
    assert body_of(answered(rig, STREAM_HEAD + chunked(*events) + LAST_CHUNK, CHAT)) == b"".join(events)
    assert outcome(rig, rule) == (0, missed)


def test_a_stream_that_only_looks_like_a_models_is_changed_event_by_event(rig):
    rig.add(mutate("$.a", "add", 1))
    assert (
        body_of(answered(rig, STREAM_HEAD + chunked(b'data: {"a":1}\n\n') + LAST_CHUNK, CHAT)) == b'data: {"a":2}\n\n'
    )


@pytest.mark.parametrize("stream", [True, False])
def test_respond_streams_if_it_is_asked_to(rig, stream):
    whole = script("chat", "call_1")[0]
    rig.add(Respond(json=json.dumps(whole)))
    caller = rig.wire("http").connect()
    caller.sendall(post({"stream": stream}, path="/v1/chat/completions"))
    assert (merged(SSE, body_of(caller)) if stream else json.loads(body_of(caller))) == whole


def test_a_cause_lets_other_requests_pass(rig):
    rule = rig.add(Error(cause="overload"))
    rig.wire("auto").open(post({}, path="/orders"))
    assert rig.fired(rule) == 0


@pytest.mark.parametrize(
    ("form", "path"), [("chat", "$.choices[0].index"), ("messages", "$.stop_sequence")], ids=["chat", "messages"]
)
def test_a_change_that_a_stream_cannot_carry_has_not_fired(rig, form, path):
    rule, events = rig.add(mutate(path, "delete")), script(form)[1]
    got = body_of(answered(rig, STREAM_HEAD + chunked(*events) + LAST_CHUNK, CHAT))
    assert (got, outcome(rig, rule)) == (b"".join(events), (0, 0))


def test_a_stream_that_breaks_off_passes_unchanged_and_is_counted(rig):
    rule, events = rig.add(mutate("$..content", value="No.")), script("chat")[1]
    sent = STREAM_HEAD + chunked(b"".join(events))
    assert (read(answered(rig, sent, CHAT), len(sent)), outcome(rig, rule)) == (sent, (0, 1))
