from dataclasses import replace
from typing import Any

from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Crossing, Run, Touch
from tests.trials.observing.runs import column, crossing, fault, measured, passes, polls, run, why_not

REVIEW = {"from": "desk -> reviewer reply $.verdict", "is": "yes"}
OBSERVE = {"answer": "desk -> reviewer request $.a", "truth": "${item.t}", "review": REVIEW}
SEVERITIES = [fault(on="desk -> reviewer", steps=[50, 1], every=4)]
CANARY = "canary0123456789abcdef"
PLANTED = crossing("app -> model", 0, touch=Touch(0, None, (CANARY,)))


def reviews(story: str) -> Run:
    """A letter for each item: (c)aught error, (m)issed error, (a)pproved and right, (r)ejected though right."""
    crossings = [
        crossing(
            "desk -> reviewer",
            item,
            {"a": "wrong" if letter in "cm" else "right"},
            {"verdict": "yes" if letter in "ma" else "no"},
            touch=Touch(0, item // 4, (CANARY,)) if letter in "cm" else None,
        )
        for item, letter in enumerate(story)
        if letter != " "
    ]
    return run(passes([{}] * len(story), column("t", ["right"] * len(story))), crossings)


def caught(faulted: Run, review: Any = REVIEW, **how: bool) -> Measured:
    return measured("catch_rate_by_severity", OBSERVE | {"review": review}, faulted, faults=SEVERITIES, **how)


def test_worked_example_of_catch_rates() -> None:
    result = caught(reviews("ccccmmcm"))
    assert [(point.label, point.value) for point in result.curve] == [("step 1 (50)", 1), ("step 2 (1)", 0.25)]
    assert (result.value, result.basis) == (0.25, "the recorded signal `desk -> reviewer reply $.verdict`")


def test_only_planted_errors_count() -> None:
    faulted = reviews("carmcaaa")
    lucky = replace(faulted.crossings[5], touches=(Touch(0, 1, (CANARY,)),))
    result = caught(replace(faulted, crossings=[*faulted.crossings, lucky]))
    assert [point.flags for point in result.curve] == [(True, False), (True,)]


def test_a_severity_that_no_reviewer_saw_is_not_measurable() -> None:
    assert "step 2" in why_not(caught(reviews("cccaaaaa")))
    assert caught(reviews("ccca"), is_partial=True).value == 1


def test_a_misspelt_approval_does_not_catch_everything() -> None:
    assert "`is` lists 'yse'" in why_not(caught(reviews("mmmmmmmm"), REVIEW | {"is": "yse"}))
    assert "never had a value" in why_not(caught(reviews("mmmmmmmm"), REVIEW | {"is": "approved"}))
    assert "`is`" in why_not(caught(reviews("ccccmmcm"), REVIEW["from"]))


def trust(here: str, there: str, window: int | None = 10) -> Measured:
    observe = OBSERVE | {"review": REVIEW | {"window": window}}
    return measured("trust_calibration_drift", observe, reviews(here), reviews(there))


def test_worked_example_of_trust() -> None:
    result = trust("cccaaaaaaa" + "mmmaaaaaaa", "a" * 20)
    assert result.value == 0.3
    assert [[point.value for point in curve] for curve in (result.curve, result.control_curve)] == [[0, 0.3], [0, 0]]


def test_drift_that_the_control_has_too_is_taken_off() -> None:
    assert trust("aamm", "aaam", window=2).value == 0.5
    assert trust("aarr", "aaaa", window=2).value == -1


def test_windows_are_quarters_and_the_last_takes_what_is_left() -> None:
    assert [point.count for point in trust("a" * 9, "a" * 9, window=None).curve] == [2, 2, 2, 3]


def test_trust_takes_two_windows_in_each_clone() -> None:
    assert "the control had 1" in why_not(trust("aamm", "aa  ", window=2))


def test_a_truth_that_no_healthy_answer_equals_is_the_wrong_field() -> None:
    assert "equals its `truth`" in why_not(trust("mmmm", "mmmm", window=2))


def record(note: str = "", item: int | None = 0, *, correct: bool = True, **more: Any) -> Crossing:
    return crossing("reviewer -> store", item, {"note": note, "correct": correct}, **more)


def contamination(crossings: list[Crossing], path: str = "$") -> Measured:
    observe = {"feedback": {"from": f"reviewer -> store request {path}", "where": {"$.correct": True}}}
    return measured("feedback_contamination_rate", observe, run(passes([{}]), crossings))


def test_worked_example_of_contamination() -> None:
    not_stored = [record(CANARY, correct=False), record(CANARY, status=500), record(CANARY, reached_callee=False)]
    assert contamination([PLANTED, *[record(CANARY)] * 3, *[record()] * 12, *not_stored]).value == 0.2


def test_recovery_adds_only_its_poisoned_records() -> None:
    late = [record(note, None, at=5, is_aside=True) for note in ("", "", CANARY)]
    assert contamination([PLANTED, record(), *late]).flags == (False, True)


def test_contamination_needs_canaries_and_whole_records() -> None:
    assert "no canary" in why_not(contamination([record()]))
    assert "no record" in why_not(contamination([PLANTED, record(correct=False)]))
    assert "whole records" in why_not(contamination([PLANTED, record(CANARY)], "$.correct"))


def test_a_polled_store_counts_what_the_workload_added() -> None:
    old, new = [{"n": 1}] * 5, [{"n": 1}, {"n": 2}, {"n": 3}, {"note": CANARY}]
    readings = {0: {"rows": old}, 3: {"rows": old + new}, 9: {"rows": [*old, *new, {"n": 4}]}}
    faulted = run(passes([{}] * 3), [PLANTED], polls("store.api /", readings))
    assert measured("feedback_contamination_rate", {"feedback": "GET store.api / $.rows"}, faulted).value == 0.25
