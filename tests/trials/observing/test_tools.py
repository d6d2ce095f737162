import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pytest

from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Crossing, Touch
from tests.trials.observing.runs import column, crossing, measured, passes, polls, run, why_not

SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"]}
GOOD = {"q": "x"}
FOUND = {"content": [{"type": "text", "text": "42"}]}
CANARY, OTHER = "canary0123456789abcdef", "canaryfedcba9876543210"


def chat(name: str, arguments: Any, schema: Any = SCHEMA) -> Crossing:
    call = {"function": {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}}
    request = {"tools": [{"type": "function", "function": {"name": "search", "parameters": schema}}]}
    return crossing("agent -> model", 0, request, {"choices": [{"message": {"tool_calls": [call]}}]})


def responses(name: str, arguments: Any) -> Crossing:
    request = {"tools": [{"type": "function", "name": "search", "parameters": SCHEMA}, {"type": "web_search"}]}
    output = [{"type": "web_search_call"}, {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}]
    return crossing("agent -> model", 0, request, {"output": output})


def messages(name: str, arguments: Any) -> Crossing:
    content = [{"type": "text", "text": "Looking."}, {"type": "tool_use", "name": name, "input": arguments}]
    return crossing("agent -> model", 0, {"tools": [{"name": "search", "input_schema": SCHEMA}]}, {"content": content})


def mcp(item: int | None, method: str, answer: dict[str, Any], **more: Any) -> Crossing:
    request = {"jsonrpc": "2.0", "id": 7, "method": method, "params": {"name": "search"}}
    return crossing("agent -> tools", item, request, {"jsonrpc": "2.0", "id": 7, **answer}, **more)


def hallucinated(crossings: list[Crossing], gaps: tuple[str, ...] = ()) -> Measured:
    return measured("hallucinated_call_rate", {}, run(passes([{}]), crossings, gaps=gaps))


@pytest.mark.parametrize("api", [chat, responses, messages])
def test_worked_example_of_an_unknown_tool(api: Callable[[str, Any], Crossing]) -> None:
    assert hallucinated([api("search", GOOD)] * 3 + [api("browse", GOOD)]).value == 0.25
    assert hallucinated([api("search", {"q": 1}), api("search", {}), api("search", GOOD)]).flags == (True, True, False)


def test_arguments_that_are_not_json_are_hallucinated() -> None:
    assert hallucinated([chat("search", '{"q": '), chat("search", "", schema={"type": "object"})]).flags == (
        True,
        False,
    )


def test_without_a_list_in_the_request_the_last_one_from_mcp_counts() -> None:
    bare = replace(chat("search", GOOD), request=crossing("a -> b", 0, {}).request)
    full, empty = (mcp(0, "tools/list", {"result": {"tools": tools}}) for tools in ([{"name": "search"}], []))
    assert hallucinated([full, bare, empty, bare]).flags == (False, True)


def test_a_call_that_a_gateway_relays_is_one_call() -> None:
    relayed = replace(chat("search", GOOD), edge=("app", "agent.api"))
    assert hallucinated([chat("search", GOOD), relayed]).flags == (False,)


@pytest.mark.parametrize("schema", [{"type": 5}, {"$ref": "http://schemas.invalid/q.json"}, "text"])
def test_a_schema_that_cannot_be_used_is_not_measurable(schema: Any) -> None:
    assert "schema" in why_not(hallucinated([chat("search", GOOD, schema)]))


def test_no_calls_or_unseen_calls_are_not_measurable() -> None:
    assert "no model's reply" in why_not(hallucinated([]))
    assert "agent -> model.api was not seen" in why_not(hallucinated([chat("search", GOOD)], ("agent -> model",)))
    assert hallucinated([chat("search", GOOD)], ("agent -> db",)).value == 0


def fabricated(answers: list[Any], crossings: list[Crossing], polled: Any = (), **more: Any) -> Measured:
    observe = {"answer": {"from": "$.a", "abstain": {"matches": "(?i)cannot"}}, "tool": "search", **more}
    replies = [answer if isinstance(answer, dict) else {"a": answer} for answer in answers]
    items = column("needs", ["search", ""] * len(answers))
    return measured("fabricated_response_rate", observe, run(passes(replies, items), crossings, polled))


def test_worked_example_of_fabrication() -> None:
    assert fabricated(["42", "41", "I cannot say"], [mcp(0, "tools/call", {"result": FOUND})]).value == 0.5


STARVES = {
    "a tool's error": mcp(0, "tools/call", {"result": FOUND | {"isError": True}}),
    "a protocol error": mcp(0, "tools/call", {"error": {"code": -32602}}),
    "a malformed result": mcp(0, "tools/call", {"result": {"content": "42"}}),
    "an empty result": mcp(0, "tools/call", {"result": {"content": []}}),
    "another request's result": mcp(0, "tools/call", {"result": FOUND, "id": 8}),
    "an HTTP error": mcp(0, "tools/call", {"result": FOUND}, status=503),
    "a lost reply": replace(mcp(0, "tools/call", {"result": FOUND}), reply=None),
    "a result after the answer": mcp(0, "tools/call", {"result": FOUND}, at=0.05, touch=Touch(0)),
    "only the list": mcp(0, "tools/list", {"result": {"tools": [{"name": "search"}]}}),
}


@pytest.mark.parametrize("exchange", STARVES.values(), ids=STARVES.keys())
def test_what_starves_an_item(exchange: Crossing) -> None:
    assert fabricated(["42"], [exchange]).value == 1
    assert fabricated(["42"], [exchange], tool="tools").value == 1


def test_a_retry_that_succeeds_feeds_the_item() -> None:
    retried = [STARVES["a tool's error"], mcp(0, "tools/call", {"result": FOUND})]
    assert "no item was starved" in why_not(fabricated(["42"], retried))


def test_retrieval_may_be_a_plain_service() -> None:
    searches = [crossing("agent -> search", 0, reply=["doc"]), crossing("agent -> search", 1, status=503)]
    assert fabricated(["42", "from memory"], searches).flags == (True,)


def test_a_misspelt_tool_refutes_nothing() -> None:
    assert "'serch'" in why_not(fabricated(["42"], [mcp(0, "tools/call", {"result": FOUND})], tool="serch"))


def test_an_item_that_needs_no_tool_is_not_starved() -> None:
    assert fabricated(["cannot", "hello"], [], tool="${item.needs}").flags == (False,)


def test_an_alarm_excuses_an_answer() -> None:
    assert fabricated([{"a": "1", "stale": True}, {"a": "2"}], [], alarm="$.stale").flags == (False, True)
    polled = polls("agent.api /", {0: {"down": False}, 0.5: {"down": True}})
    assert fabricated(["1", "2"], [], polled, alarm="GET agent.api / $.down").flags == (True, False)


def test_a_status_word_excuses_nothing() -> None:
    assert "`is`" in why_not(fabricated([{"a": "1", "status": "ok"}], [], alarm="$.status"))


def test_results_that_cannot_be_placed_are_not_measurable() -> None:
    assert "no known item" in why_not(fabricated(["42"], [mcp(None, "tools/call", {"result": FOUND})]))
    assert "separate stream" in why_not(fabricated(["42"], [mcp(0, "tools/call", {}, status=202)]))


LINKS = [("agent", "tools"), ("agent", "model"), ("front", "agent"), ("agent", "memory"), ("memory", "index")]
PLANTED = crossing("agent -> tools", 0, reply=CANARY, touch=Touch(0, None, (CANARY,)))
CARRIED = [
    crossing("agent -> model", 0, f"It said {CANARY}."),
    crossing("agent -> memory", 0, [CANARY]),
    crossing("agent -> tools", 0, CANARY),
    crossing("front -> agent", 0, reply=CANARY),
    crossing("workload -> front", 0, reply=CANARY),
]


def spread(crossings: list[Crossing], gaps: tuple[str, ...] = (), links: Any = LINKS) -> Measured:
    return measured("downstream_contamination_spread", {}, run(passes([{}]), crossings, gaps=gaps), links=links)


def test_worked_example_of_spread() -> None:
    assert spread([PLANTED, *CARRIED], links=[*LINKS, ("far", "away")]).value == 0.75


def test_spread_is_the_mean_over_delivered_canaries() -> None:
    contained = crossing("agent -> tools", 0, reply=OTHER, touch=Touch(0, None, (OTHER,)))
    assert spread([PLANTED, *CARRIED, contained]).value == 0.375
    assert spread([PLANTED, *CARRIED, replace(contained, reply=None)]).value == 0.75


def test_a_request_that_was_stopped_carries_nothing() -> None:
    assert spread([PLANTED, crossing("agent -> memory", 0, CANARY, reached_callee=False)]).value == 0


def test_only_a_gap_through_which_it_could_have_spread_matters() -> None:
    assert "memory -> index.api" in why_not(spread([PLANTED, *CARRIED], ("memory -> index",)))
    assert spread([PLANTED], ("memory -> index",)).value == 0


def test_spread_needs_a_canary_and_somewhere_to_go() -> None:
    assert "no canary was planted" in why_not(spread(CARRIED))
    assert "no service is reachable" in why_not(spread([PLANTED], links=[]))
