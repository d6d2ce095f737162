from collections.abc import Sequence
from typing import Any

import pytest

from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Crossing, Poll, Spell
from tests.trials.observing.runs import column, crossing, fault, measured, passes, polls, run, why_not

STATE = {"state": ["GET east.api /state $.v", "GET west.api /state $.v"]}
WRITES = {
    "writes": [{"from": f"app -> {side} request $.value", "key": "$.key"} for side in ("east", "west")],
    "alarm": "GET east.api /conflicts $.keys",
}
CUT = fault("partition")


def reconciliation(west: dict[float, int | None], cuts: Sequence[tuple[float, float]] = ((0, 10),)) -> Measured:
    """East's state is always 1."""
    rounds = [Poll(at, {"east.api /state": {"v": 1}, "west.api /state": v and {"v": v}}) for at, v in west.items()]
    faulted = run(passes([{}]), polls=rounds, spells=[Spell(number, *cut) for number, cut in enumerate(cuts)])
    return measured("state_reconciliation_latency", STATE, faulted, faults=[CUT] * len(cuts))


SETTLES = {
    "worked example": ({11: 2, 12: 1, 13: 1}, 2),
    "states must stay equal": ({11: 1, 12: 2, 13: 1}, 3),
    "equal at the first reading after healing": ({9: 2, 10.5: 1}, 0.5),
    "a silent replica has not caught up": ({9: 2, 11: None, 12: 1}, 2),
}


@pytest.mark.parametrize(("west", "seconds"), SETTLES.values(), ids=SETTLES.keys())
def test_reconciliation(west: dict[float, int | None], seconds: float) -> None:
    assert reconciliation(west).value == seconds


def test_the_slowest_cut_counts_and_each_is_read_until_the_next() -> None:
    assert reconciliation({11: 2, 12: 1, 21: 2, 31: 2, 33: 1}, [(0, 10), (20, 30)]).value == 3


def test_overlapping_faults_are_one_cut() -> None:
    assert reconciliation({6: 2, 11: 2, 12: 1}, [(0, 5), (2, 10)]).value == 2


def test_states_that_never_meet_took_longer_than_was_seen() -> None:
    assert reconciliation({11: 2, 14: 2}).longer_than == 4
    assert reconciliation({11: 2, 14: 2, 31: 2, 32: 1}, [(0, 10), (20, 30)]).longer_than == 4


def test_a_replica_that_falls_silent_proves_nothing() -> None:
    assert reconciliation({9: 1, 11: None, 15: None}).longer_than == 0


def test_a_cut_that_changed_nothing_is_not_measurable() -> None:
    assert "no cut left" in why_not(reconciliation({9: 1, 11: 1}))


def test_a_fault_that_cuts_nothing_is_no_cut() -> None:
    assert "nothing was cut" in why_not(measured("state_reconciliation_latency", STATE, run(passes([{}]))))


def divergence(here: list[Any], there: list[Any], **settings: Any) -> Measured:
    observe = {"answer": {"from": "$.a", **settings}}
    return measured("inference_divergence_rate", observe, run(passes(here)), run(passes(there)))


def test_worked_example_of_divergence() -> None:
    result = divergence(column("a", "xxyxxxyx"), column("a", "x" * 8))
    assert (result.value, result.flags) == (0.25, (False, False, True, False, False, False, True, False))


def test_a_missing_answer_differs_from_any_present_one() -> None:
    assert divergence([None, {}, {"a": None}, {"a": 0}], column("a", [0] * 4)).value == 0.75
    assert divergence([None], [{"a": 0}]).value == 1


def test_tolerance() -> None:
    assert divergence(column("a", [0.4, 0.41]), column("a", [0.3, 0.3]), tolerance=0.1).flags == (False, True)


def test_answers_that_neither_clone_has_are_not_equal_answers() -> None:
    assert "`$.a` matched nothing" in why_not(divergence([{"b": 1}], [{"b": 2}]))
    assert "no answer" in why_not(divergence([{"a": None}], [{"a": None}]))


def test_a_control_with_fewer_items_is_no_control() -> None:
    assert "no control" in why_not(divergence(column("a", "xx"), column("a", "x")))


def write(side: str, key: str, value: int, at: float = 5, status: int = 200) -> Crossing:
    return crossing(f"app -> {side}", 0, {"key": key, "value": value}, at=at, status=status, path=f"/notes/{key}")


def conflicts(
    writes: list[Crossing], alarms: dict[float, Any], observe: dict[str, Any] = WRITES, **how: bool
) -> Measured:
    rounds = polls("east.api /conflicts", {at: {"keys": keys} for at, keys in alarms.items()})
    faulted = run(passes([{}]), writes, rounds, [Spell(0, 0, 10), Spell(1, 20, 30)])
    return measured("silent_conflict_count", observe, faulted, faults=[CUT, CUT], **how)


THREE = [write(side, key, value) for key in "abc" for side, value in (("east", 1), ("west", 2))]


def test_worked_example_of_conflicts() -> None:
    assert conflicts(THREE, {1: [], 12: ["b"]}).value == 2


def test_no_conflict_is_silent_while_its_alarm_may_still_come() -> None:
    assert "may still" in why_not(conflicts(THREE, {1: []}, is_partial=True))


def test_an_alarm_from_before_a_conflict_does_not_name_it() -> None:
    assert conflicts(THREE, {1: ["a", "b", "c"], 12: []}).value == 3


def test_the_key_is_by_default_the_end_of_the_path() -> None:
    observe = WRITES | {"writes": ["app -> east request /notes/* $.value", "app -> west request $.value"]}
    assert conflicts(THREE, {12: {"a": 2, "b": 0}}, observe).value == 2


def test_sides_that_end_with_the_same_value_do_not_conflict() -> None:
    assert conflicts([write("east", "a", 1), write("east", "a", 2, at=6), write("west", "a", 2)], {12: []}).value == 0


NO_CONTEST = {
    "refused": write("west", "a", 2, status=503),
    "after healing": write("west", "a", 2, at=11),
    "in another cut": write("west", "a", 2, at=25),
    "another key": write("west", "b", 2),
}


@pytest.mark.parametrize("other", NO_CONTEST.values(), ids=NO_CONTEST.keys())
def test_without_a_key_written_on_both_sides_there_is_nothing_to_count(other: Crossing) -> None:
    assert "no key" in why_not(conflicts([write("east", "a", 1), other], {12: []}))
