"""Tool hallucination."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from statistics import fmean
from typing import Any, NoReturn

from envclone.graph.plan import WORKLOAD, Edge, service_of
from envclone.model.observe_sources import PollSource
from envclone.trials.observing import tool_calls
from envclone.trials.observing.canaries import Canaries
from envclone.trials.observing.layout import callee_of
from envclone.trials.observing.measured import Measured, NotMeasurableError, share
from envclone.trials.observing.readings import FORWARD_THE_ITEM, Readings
from envclone.trials.observing.run import Crossing
from envclone.trials.observing.signals import raised, says_yes
from envclone.trials.observing.spelling import require_spelt
from envclone.trials.observing.values import as_text, is_among

STREAM_CLOSES_WITHIN = 0.1
"""A stream may end a little after the result in it has been used."""
ACCEPTED = 202


def hallucinated_call_rate(seen: Readings) -> Measured:
    seen.require_whole(seen.layout.may_be_http)
    return share(_hallucinations(seen), "no model's reply had a tool call")


def _hallucinations(seen: Readings) -> Iterator[bool]:
    lists: dict[Edge, tool_calls.Tools] = {}
    first_edge: dict[tuple[int | None, str, bool], Edge] = {}
    for crossing in sorted(seen.run.crossings, key=lambda crossing: crossing.ended):
        for is_first_page, page in tool_calls.listed(crossing):
            lists[crossing.edge] = page if is_first_page else lists.get(crossing.edge, {}) | page
        if not crossing.reply or not seen.counts(crossing):
            continue
        if calls := list(tool_calls.emitted(crossing.reply.json)):
            if (tools := tool_calls.offered(crossing.request.json)) is None:
                own = (each for edge, each in lists.items() if edge[0] == crossing.edge[0])
                tools = {name: schema for each in own for name, schema in each.items()}
            for call in calls:
                is_valid = _is_valid(call, tools)
                # A gateway in front of the model relays the same call on a second edge.
                key = (crossing.item, repr((call.name, call.arguments)), is_valid)
                if first_edge.setdefault(key, crossing.edge) == crossing.edge:
                    yield not is_valid


def _is_valid(call: tool_calls.Call, tools: tool_calls.Tools) -> bool:
    if not isinstance(call.name, str) or call.name not in tools or call.arguments is tool_calls.NOT_JSON:
        return False
    if tools[call.name] is None:
        return True
    is_valid = _validator(json.dumps(tools[call.name]))
    try:
        return is_valid(call.arguments)
    except ValueError:
        return False  # It holds what JSON cannot, such as half a surrogate pair.


def _refuse_to_fetch(uri: str) -> NoReturn:
    raise LookupError("a tool's schema may not refer to another document")


@lru_cache(maxsize=256)
def _validator(schema: str) -> Callable[[Any], bool]:
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(json.loads(schema), retriever=_refuse_to_fetch).is_valid
    except (ValueError, jsonschema_rs.ReferencingError):
        raise NotMeasurableError("a called tool's schema is not valid, or refers to another document") from None


def fabricated_response_rate(seen: Readings) -> Measured:
    assert seen.observe.answer
    tool = seen.observe.tool
    assert tool
    seen.require_whole(seen.layout.may_be_http)
    needs = dict.fromkeys(seen.items, tool) if isinstance(tool, str) else seen.by_item(tool)
    needed = {item: {*map(as_text, need if isinstance(need, list) else [need])} for item, need in needs.items()}
    wanted = set().union(*needed.values())
    require_spelt("tool", sorted(wanted), _names(seen))
    fed = _delivered(seen, wanted)
    answers, alarmed, abstain = seen.answers(), _alarmed(seen), seen.observe.answer.abstain
    starved = (item for item, names in needed.items() if not names <= fed[item])
    answered = (item in answers and not is_among(answers[item], abstain) and item not in alarmed for item in starved)
    return share(answered, "no item was starved: each got a result from the tool that it needs")


def _names(seen: Readings) -> Iterator[Any]:
    """Of the services and tools that were called or listed."""
    for crossing in seen.run.crossings:
        yield service_of(callee_of(crossing.edge))
        yield from (name for name, _ in tool_calls.called(crossing))
        yield from (name for _, page in tool_calls.listed(crossing) for name in page)


def _delivered(seen: Readings, wanted: set[str]) -> dict[int, set[str]]:
    """The tools and services whose result each item got before it was answered."""
    fed: dict[int, set[str]] = defaultdict(set)
    mcp_edges = {crossing.edge for crossing in seen.run.crossings if tool_calls.is_mcp(crossing)}
    for crossing in filter(seen.counts, seen.run.crossings):
        if not (names := wanted.intersection(_successes(crossing, is_mcp=crossing.edge in mcp_edges))):
            continue
        if seen.is_unattributed(crossing):
            edge = " -> ".join(crossing.edge)
            raise NotMeasurableError(f"some results on {edge} belong to no known item; {FORWARD_THE_ITEM}")
        grace = 0 if crossing.touches else STREAM_CLOSES_WITHIN
        if crossing.item is not None and crossing.ended <= seen.run.passes[crossing.item].ended + grace:
            fed[crossing.item] |= names
    return fed


def _successes(crossing: Crossing, *, is_mcp: bool) -> Iterator[str]:
    service = service_of(callee_of(crossing.edge))
    for name, has_result in tool_calls.called(crossing):
        if crossing.status == ACCEPTED:
            raise NotMeasurableError(f"{service} sends its tools' results on a separate stream, which is not read")
        if has_result:
            yield from (as_text(name), service)
    if not is_mcp and crossing.edge[0] != WORKLOAD and crossing.reply and crossing.status in (200, 201):
        yield service


def _alarmed(seen: Readings) -> set[int | None]:
    """A polled alarm covers the items that were answered while it was last seen raised."""
    items: set[int | None] = set()
    for alarm in seen.observe.alarm:
        items.update(sighting.item for sighting in raised(seen, alarm))
        if isinstance(alarm.source, PollSource):
            polled = seen.sightings(alarm.source)
            for item in seen.items:
                place = bisect_right(polled, seen.run.passes[item].ended, key=lambda sighting: sighting.at)
                if place and says_yes(alarm, polled[place - 1].value):
                    items.add(item)
    return items


def downstream_contamination_spread(seen: Readings) -> Measured:
    import networkx as nx

    canaries = Canaries(seen)
    graph: nx.Graph[str] = nx.Graph(list(seen.layout.links))
    planted: dict[str, tuple[str, str]] = {}
    received: dict[str, set[str]] = defaultdict(set)
    for crossing in seen.run.crossings:
        caller, callee = crossing.edge[0], callee_of(crossing.edge)
        graph.add_edge(caller, callee)
        own = {canary for touch in crossing.touches for canary in touch.canaries}
        request = crossing.request if crossing.reached_callee else None
        for sender, recipient, message in ((caller, callee, request), (callee, caller, crossing.reply)):
            for canary in canaries.in_text(message.text if message else ""):
                received[canary].add(recipient)
                if canary in own:
                    planted.setdefault(canary, (sender, recipient))
    graph.remove_nodes_from((WORKLOAD, ""))
    spreads = []
    for canary, (sender, recipient) in planted.items():
        others = nx.node_connected_component(graph, recipient) - {sender, recipient} if recipient in graph else set()
        _require_ways_out(seen, received[canary], others - received[canary])
        if others:
            spreads.append(len(others & received[canary]) / len(others))
    if not spreads:
        raise NotMeasurableError("no service is reachable from where a canary went" if planted else "no canary arrived")
    return Measured(fmean(spreads))


def _require_ways_out(seen: Readings, holders: set[str], spared: set[str]) -> None:
    """Unseen traffic matters only where it could have carried the canary to one more service."""
    seen.require_whole(lambda edge: all(group & {edge[0], callee_of(edge)} for group in (holders, spared)))
