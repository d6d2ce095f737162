"""What holds for every measure: which items count, and that nothing unknown becomes a number."""

import json
import re
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import pytest

from envclone.model.observe_measures import AI_MEASURES
from envclone.trials.observing.catalogue import AGAINST_THE_CONTROL, OF_ONE_CLONE
from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Crossing, Pass, Poll, Run, Spell, Touch
from envclone.trials.observing.values import same
from tests.trials.observing.runs import column, crossing, fault, measured, passes, run, why_not

SECRET = "canary-and-secret"
EVERYTHING = {
    "answer": {"from": "$.x", "tolerance": 0.1},
    "truth": "${item.x}",
    "confidence": ["app -> model reply $.x", "$.x"],
    "alarm": ["$.x", "GET east.api / $.x"],
    "decision": {"from": "$.x", "no_action": 0},
    "mode": {"from": "$.x", "override": "app -> model reply $.x", "distrust": {"switches": 2, "within": "3s"}},
    "state": ["GET east.api / $.x", "GET west.api / $.x"],
    "writes": ["app -> model request $.x", {"from": "app -> store request $.x", "key": "$.x"}],
    "tool": "${item.x}",
    "review": "app -> model reply $.x",
    "feedback": "app -> store request $",
}


def test_each_of_the_twenty_has_one_formula_and_is_documented() -> None:
    assert sorted([*OF_ONE_CLONE, *AGAINST_THE_CONTROL]) == sorted(AI_MEASURES)
    assert len(AI_MEASURES) == 20
    assert all(AI_MEASURES[name].uses_control for name in AGAINST_THE_CONTROL)
    page = (Path(__file__).parents[3] / "docs/observe.md").read_text()
    assert re.findall(r"^\| `(\w+_\w+)`", page, re.MULTILINE) == list(AI_MEASURES)


@pytest.mark.parametrize("name", AI_MEASURES)
def test_with_nothing_to_read_nothing_is_measurable(name: str) -> None:
    for observe in ({}, EVERYTHING):
        for nothing in (run([]), run(passes([None] * 20)), run(passes([{"y": 1}] * 20))):
            assert measured(name, observe, nothing, nothing, [fault("partition", steps=[1, 2])]).why_not


def odd_run(rng: Random, *, is_control: bool = False) -> Run:
    pool = [0, 1, 0.5, True, None, SECRET, "", [], [SECRET, [1]], {SECRET: {}}, 10**400, float("inf"), float("nan")]
    values = rng.sample(pool, rng.randint(1, 3))

    def body() -> Any:
        keys = ("x", "tools", "choices", "output", "content", "result", "params", "jsonrpc")
        return dict.fromkeys(keys, rng.choice(values)) if rng.random() < 0.9 else rng.choice(values)

    items = [Pass({"x": rng.choice(values)}, index, index + 0.5, True, body(), {}) for index in range(12)]
    crossings = [
        crossing(on, item, body(), body(), touch=rng.choice([None, Touch(0, item // 6, (SECRET,))]))
        for item in range(12)
        for on in ("app -> model", "app -> store")
    ]
    rounds = [Poll(at, {"east.api /": body(), "west.api /": body()}) for at in range(15)]
    if is_control:
        return run(items, [replace(each, touches=()) for each in crossings], rounds, [])
    return run(items, crossings, rounds, [Spell(0, 0, 12), Spell(1, 3, 8)])


@pytest.mark.parametrize("name", AI_MEASURES)
def test_odd_values_neither_crash_a_measure_nor_show_in_it(name: str) -> None:
    faults = [fault(steps=[1, 2], every=6), fault("partition")]
    for seed in range(25):
        rng = Random(seed)
        result = measured(
            name, EVERYTHING, odd_run(rng), odd_run(rng, is_control=True), faults, is_partial=seed % 4 == 0
        )
        assert SECRET not in repr(result)
        json.dumps([result.value, result.longer_than], allow_nan=False)
        if AI_MEASURES[name].unit == "share" and result.value is not None:
            assert result.value == pytest.approx(sum(result.flags) / len(result.flags))


def divergence(crossings: list[Crossing], source: str = "app -> model reply $.a", **changes: Any) -> Measured:
    control = run(passes([{}] * 4), [crossing("app -> model", item, reply={"a": 1}) for item in range(4)])
    how = {"whole_run": changes.pop("whole_run", False)}
    faulted = replace(run(passes([{}] * 4), crossings), **changes)
    return measured("inference_divergence_rate", {"answer": source}, faulted, control, **how)


def answers(*values: int) -> list[Crossing]:
    return [crossing("app -> model", item, reply=reply) for item, reply in enumerate(column("a", values))]


def test_items_count_from_the_onset_unless_the_window_is_all() -> None:
    assert divergence(answers(1, 1, 2, 1), spells=[Spell(0, 1.5, 3)]).value == 0.5
    assert divergence(answers(1, 1, 2, 1), spells=[Spell(0, 1.5, 3)], whole_run=True).value == 0.25


def test_an_earlier_item_that_met_the_fault_counts() -> None:
    slow = crossing("app -> model", 1, reply={"a": 2}, at=1.6, touch=Touch(0))
    assert divergence([*answers(1, 1, 1, 1), slow], spells=[Spell(0, 1.5, 3)]).flags == (True, False, False)


def test_a_fault_that_never_began_leaves_nothing_to_count() -> None:
    assert "no item was sent after" in why_not(divergence(answers(1, 1, 1, 1), spells=[]))


def test_an_exchange_for_no_known_item_is_not_measurable_unless_it_is_beside_the_point() -> None:
    stray = crossing("app -> model", None, reply={"a": 2}, at=1)
    assert "traceparent" in why_not(divergence([*answers(1, 1, 1, 1), stray]))
    harmless = [replace(stray, is_aside=True), crossing("app -> model", None, reply={"healthy": True}, at=1)]
    assert divergence([*answers(1, 1, 1, 1), *harmless]).value == 0


def test_a_gap_matters_on_the_edge_that_is_read() -> None:
    assert "was not seen: full" in why_not(divergence(answers(1, 1, 1, 1), gaps={("app", "model.api"): "full"}))
    assert divergence(answers(1, 1, 1, 1), gaps={("app", "store.api"): "full"}).value == 0


def test_method_and_path_narrow_an_edge() -> None:
    crossings = [*answers(1, 1, 1, 1), crossing("app -> model", 0, reply={"a": 2}, at=0.5, path="/explain")]
    assert divergence(crossings).value == 0.25
    assert divergence(crossings, "app -> model reply POST / $.a").value == 0
    assert "no exchange" in why_not(divergence(crossings, "app -> model reply GET $.a"))


PAIRS = {
    "a cell and a number": ("3", 3.0, True),
    "a cell and a boolean": ("True", True, True),
    "true is not 1": (True, 1, False),
    "two texts": ("1.10", "1.1", False),
    "order of keys": ({"a": 1, "b": [2]}, {"b": [2], "a": 1}, True),
    "nothing and zero": (None, 0, False),
}


@pytest.mark.parametrize(("left", "right", "expected"), PAIRS.values(), ids=PAIRS.keys())
def test_same(left: Any, right: Any, expected: bool) -> None:
    assert same(left, right) is same(right, left) is expected
