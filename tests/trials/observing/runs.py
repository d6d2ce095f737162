"""Small runs for the measures to read. Item i is due and answered at i seconds, unless a test says otherwise."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from envclone.faults.course import Course
from envclone.faults.schedule import Steps
from envclone.graph.plan import Edge, FaultPlan
from envclone.model.observe import Observe
from envclone.model.observe_sources import EdgeSource
from envclone.trials.observing.catalogue import control_readings, measure, readings_of
from envclone.trials.observing.layout import Layout
from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Crossing, Message, Pass, Poll, Run, Spell, Touch

FOREVER = (Spell(0, 0, 1e6),)


def edge(text: str) -> Edge:
    caller, callee = text.split(" -> ")
    return caller, f"{callee}.api"


def fault(kind: str = "mutate", on: str = "app -> model", *, steps: Sequence[float] = (), every: int = 1) -> FaultPlan:
    course = Course((("value", Steps(tuple(steps), every, by_items=True)),)) if steps else None
    no_effect: Any = None
    return FaultPlan(kind, on, no_effect, frozenset({edge(on)}), course=course)


def passes(replies: Iterable[Any], items: Sequence[Mapping[str, Any]] = (), every: float = 1) -> list[Pass]:
    return [
        Pass(items[index] if items else {}, index * every, index * every, reply is not None, reply, {})
        for index, reply in enumerate(replies)
    ]


def column(name: str, values: Iterable[Any]) -> list[dict[str, Any]]:
    return [{name: value} for value in values]


def crossing(
    on: str,
    item: int | None,
    request: Any = None,
    reply: Any = None,
    *,
    at: float | None = None,
    touch: Touch | None = None,
    status: int = 200,
    path: str = "/",
    **more: bool,
) -> Crossing:
    at = (item or 0) if at is None else at
    sent, got = Message(request, json.dumps(request)), Message(reply, json.dumps(reply))
    return Crossing(edge(on), at, at, item, "POST", path, status, sent, got, (touch,) if touch else (), **more)


def polls(address: str, replies: Mapping[float, Any]) -> list[Poll]:
    return [Poll(at, {address: reply}) for at, reply in replies.items()]


def run(
    passes: Sequence[Pass],
    crossings: Sequence[Crossing] = (),
    polls: Sequence[Poll] = (),
    spells: Sequence[Spell] = FOREVER,
    gaps: Iterable[str] = (),
) -> Run:
    return Run(0, 1000, passes, crossings, polls, spells, {edge(each): "it was too large" for each in gaps})


def measured(
    name: str,
    observe: Mapping[str, Any],
    faulted: Run,
    control: Run | None = None,
    faults: Sequence[FaultPlan] = (fault(),),
    links: Iterable[tuple[str, str]] = (),
    **how: bool,
) -> Measured:
    declared = Observe.model_validate(observe)
    targets = [str(source.target) for _, source in declared.sources() if isinstance(source, EdgeSource)]
    layout = Layout({each: frozenset({edge(each)}) for each in targets}, frozenset(links), frozenset({"db.api"}))
    seen = readings_of(declared, faulted, layout, faults, **how)
    result = measure(name, seen, control_readings(seen, control))
    assert [result.value, result.why_not, result.longer_than].count(None) == 2
    return result


def why_not(result: Measured) -> str:
    assert result.why_not, f"it was measured: {result}"
    return result.why_not
