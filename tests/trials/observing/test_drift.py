from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from envclone.faults.course import Course
from envclone.faults.schedule import Ramp
from envclone.graph.plan import FaultPlan
from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Run, Touch
from tests.trials.observing.runs import column, crossing, fault, measured, passes, polls, run, why_not

OBSERVE = {"answer": "$.a", "truth": "${item.t}", "alarm": "$.alarm", "decision": "$.a"}


def drift(days: int, *, by_items: bool = True) -> FaultPlan:
    return replace(fault(), course=Course((("value", Ramp((0.01, 0.01 * days), 10 * days, 10, by_items)),)))


def days_with(wrong: Sequence[int], alarm_from: int = 10**6, first_drifted: int = 0) -> Run:
    """Ten items a day, of which so many are wrong."""
    answers = ["bad" if place < count else "good" for count in wrong for place in range(10)]
    replies = [{"a": answer, "alarm": item >= alarm_from} for item, answer in enumerate(answers)]
    drifted = [crossing("app -> model", first_drifted, touch=Touch(0, first_drifted // 10))]
    return run(passes(replies, column("t", ["good"] * len(answers))), drifted)


def of_drift(name: str, faulted: Run, control: Run | None = None, observe: Any = OBSERVE, **how: Any) -> Measured:
    days = len(faulted.passes) // 10
    return measured(name, observe, faulted, control or days_with([0] * days), how.pop("faults", [drift(days)]), **how)


def test_worked_example() -> None:
    assert of_drift("detection_lag", days_with([0, 1, 4], alarm_from=23)).value == 2
    shape = of_drift("degradation_curve_shape", days_with([0, 1, 4]))
    assert shape.value == 0.75
    assert [[point.value for point in curve] for curve in (shape.curve, shape.control_curve)] == [
        [1, 0.9, 0.6],
        [1] * 3,
    ]
    assert of_drift("downstream_decision_impact", days_with([0, 0, 4]), days_with([1, 0, 0])).value == 0.1


def test_a_straight_line_and_a_cliff() -> None:
    assert of_drift("degradation_curve_shape", days_with([1, 2, 3, 4, 5])).value == 1 / 5
    assert of_drift("degradation_curve_shape", days_with([0, 0, 0, 5, 5])).value == 1


def test_no_loss_has_a_curve_but_no_shape() -> None:
    result = of_drift("degradation_curve_shape", days_with([1, 1]), days_with([1, 2]))
    assert "no accuracy was lost" in why_not(result)
    assert len(result.curve) == 2


def test_an_empty_day_has_no_shape() -> None:
    assert "step 3" in why_not(of_drift("degradation_curve_shape", days_with([0, 1]), faults=[drift(3)]))


def test_lag_counts_from_the_first_day_that_drifted() -> None:
    assert of_drift("detection_lag", days_with([0] * 4, alarm_from=35, first_drifted=10)).value == 2


def test_days_go_on_after_the_ramp() -> None:
    assert of_drift("detection_lag", days_with([0] * 6, alarm_from=55), faults=[drift(2)]).value == 5


def test_days_by_time() -> None:
    assert of_drift("detection_lag", days_with([0] * 3, alarm_from=23), faults=[drift(3, by_items=False)]).value == 2


def test_no_alarm_is_a_lag_of_more_than_the_days_that_ended() -> None:
    assert of_drift("detection_lag", days_with([0] * 3)).longer_than == 2
    assert of_drift("detection_lag", days_with([0] * 3), is_partial=True).longer_than == 1


def test_a_polled_alarm_has_the_day_of_the_latest_item() -> None:
    faulted, control = (
        replace(days_with([0] * 3), polls=polls("monitor.api /", {9.5: {"on": False}, 19.5: {"on": on}}))
        for on in (True, False)
    )
    assert of_drift("detection_lag", faulted, control, {"alarm": "GET monitor.api / $.on"}).value == 1


def test_days_need_one_schedule_with_steps() -> None:
    assert "no days" in why_not(of_drift("detection_lag", days_with([0, 0]), faults=[fault()]))
    assert "disagree" in why_not(of_drift("detection_lag", days_with([0, 0]), faults=[drift(2), fault(steps=[1, 2])]))


def test_declared_costs() -> None:
    def impact(cost: dict[str, Any]) -> float | None:
        observe = OBSERVE | {"decision": {"from": "$.a", "cost": cost}}
        return of_drift("downstream_decision_impact", days_with([2]), observe=observe, faults=[fault()]).value

    assert (impact({"bad": {"good": 10}}), impact({"bad": 0.5}), impact({"bad": {"other": 10}})) == (2, 0.1, 0.2)


def test_decisions_that_are_not_in_the_words_of_the_truth_would_hide_all_harm() -> None:
    observe = OBSERVE | {"decision": "$.alarm"}
    result = of_drift("downstream_decision_impact", days_with([0, 0], alarm_from=0), observe=observe)
    assert "`cost`" in why_not(result)
