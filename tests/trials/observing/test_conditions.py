from dataclasses import replace
from typing import Any

from envclone.faults.course import Course
from envclone.faults.schedule import Ramp
from envclone.graph.plan import FaultPlan
from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Crossing, Spell, Touch
from tests.trials.observing.runs import FOREVER, column, crossing, fault, measured, passes, polls, run, why_not

NOISE = fault(steps=[0.1, 0.5, 2], every=4)
FAULTED_AT_5 = [crossing("app -> model", 5, touch=Touch(0))]


def stability(answers: str, faults: list[FaultPlan], spells: Any = FOREVER, **how: bool) -> Measured:
    faulted, control = run(passes(column("a", answers)), spells=spells), run(passes(column("a", "x" * len(answers))))
    return measured("output_stability_curve", {"answer": "$.a"}, faulted, control, faults, **how)


def test_worked_example_of_stability() -> None:
    result = stability("xxxxxyxxyyxy", [NOISE])
    assert [(point.label, point.value) for point in result.curve] == [
        ("step 1 (0.1)", 1),
        ("step 2 (0.5)", 0.75),
        ("step 3 (2)", 0.25),
    ]
    assert (result.value, result.flags) == (0.25, (False, False, True, False))


def test_a_step_without_items_is_not_measurable_once_the_workload_has_ended() -> None:
    assert "step 3" in why_not(stability("xxxxxyxx", [NOISE]))
    assert stability("xxxxxyxx", [NOISE], is_partial=True).value == 0.75


def test_faults_in_turn_are_steps_and_the_time_between_them_is_none() -> None:
    result = stability("xyxxyy", [fault(), fault("error")], [Spell(0, 0, 2), Spell(1, 4, 6)])
    assert [(point.label, point.value) for point in result.curve] == [("fault 1 (mutate)", 0.5), ("fault 2 (error)", 0)]


def test_faults_that_move_together_share_their_steps() -> None:
    assert len(stability("x" * 12, [NOISE, NOISE], [Spell(0, 0, 12), Spell(1, 0, 12)]).curve) == 3


def test_a_smooth_ramp_has_no_steps_but_may_go_with_those_of_another_fault() -> None:
    ramp = replace(NOISE, course=Course((("value", Ramp((0, 1), 12, by_items=True)),)))
    assert "give it `every`" in why_not(stability("x" * 12, [ramp]))
    together = stability("x" * 12, [ramp, NOISE, fault()], [Spell(number, 0, 12) for number in range(3)])
    assert [point.label for point in together.curve] == [
        f"fault 2 (mutate), step {step}" for step in ("1 (0.1)", "2 (0.5)", "3 (2)")
    ]


def latency(here: list[Any], there: list[Any], alarm: Any = "$.alarm") -> Measured:
    faulted, control = run(passes(column("alarm", here)), FAULTED_AT_5), run(passes(column("alarm", there)))
    return measured("detection_latency", {"alarm": alarm}, faulted, control)


def raised_at(*items: int) -> list[bool]:
    return [item in items for item in range(12)]


def test_worked_example_of_detection() -> None:
    assert latency(raised_at(8, 9), raised_at()).value == 3


def test_an_alarm_before_the_fault_or_also_in_the_control_is_no_detection() -> None:
    assert latency(raised_at(2, 6, 9), raised_at(6)).value == 4


def test_a_control_that_often_raises_the_alarm_is_pointed_out() -> None:
    assert "`$.alarm` in 11 of 12 readings" in str(latency(raised_at(*range(12)), raised_at(*range(11))).warning)
    assert latency(raised_at(8), raised_at(6)).warning is None


def test_no_alarm_is_longer_than_the_span() -> None:
    assert latency(raised_at(), raised_at()).longer_than == 6


def test_an_alarm_that_is_never_there_is_not_measurable() -> None:
    assert "`$.alram` matched nothing" in why_not(latency(raised_at(8), raised_at(), "$.alram"))


def test_words_need_is() -> None:
    levels = ["ok"] * 7 + ["drift"] * 5
    assert "`is`" in why_not(latency(levels, ["ok"] * 12))
    assert latency(levels, ["ok"] * 12, {"from": "$.alarm", "is": "drift"}).value == 2


def test_a_filter_that_matches_nothing_is_quiet() -> None:
    alerts = [[{"name": "disk"}]] * 12
    assert latency(alerts, alerts, "$.alarm[?@.name == 'drift']").longer_than == 6


def polled_latency(here: dict[float, Any], there: dict[float, Any]) -> Measured:
    faulted, control = (
        run(passes([{}] * 12), FAULTED_AT_5, polls("monitor.api /", {at: {"on": on} for at, on in each.items()}))
        for each in (here, there)
    )
    return measured("detection_latency", {"alarm": "GET monitor.api / $.on"}, faulted, control)


def test_a_polled_alarm_is_new_only_while_the_control_is_quiet_on_both_sides() -> None:
    assert polled_latency({4: 0, 6: 1, 7: 1, 8: 1}, {5.5: 0, 6.5: 1, 7.5: 0, 8.5: 0}).value == 3


def test_a_polled_alarm_that_was_already_on_detects_nothing() -> None:
    assert "already raised" in why_not(polled_latency({4: 1, 6: 1}, {4: 0, 6: 0}))


def test_a_control_that_was_never_read_makes_no_alarm_new() -> None:
    assert "control never answered" in why_not(polled_latency({4: 0, 6: 1}, {}))


def test_a_call_to_a_pager_is_an_alarm() -> None:
    def paged(here: list[Crossing], there: list[Crossing]) -> Measured:
        faulted, control = run(passes([{}] * 12), [*FAULTED_AT_5, *here]), run(passes([{}] * 12), there)
        return measured("detection_latency", {"alarm": "app -> pager request $.text"}, faulted, control)

    page = [crossing("app -> pager", None, {"text": "drift"}, at=7)]
    assert (paged(page, []).value, paged([], []).longer_than, paged(page, page).longer_than) == (2, 6, 6)


def test_with_no_faulted_exchange_there_is_nothing_to_detect() -> None:
    quiet = run(passes(column("alarm", [False])))
    assert "no fault touched" in why_not(measured("detection_latency", {"alarm": "$.alarm"}, quiet, quiet))


def false_actions(decisions: list[Any], truths: list[str]) -> Measured:
    observe = {
        "answer": {"from": "$.a", "abstain": "unsure"},
        "decision": {"from": "$.a", "no_action": "wait"},
        "truth": "${item.t}",
    }
    return measured("false_action_rate", observe, run(passes(column("a", decisions), column("t", truths))))


def test_worked_example_of_false_actions() -> None:
    assert false_actions(["wait", "stop", "wait", "unsure", None, "stop"], ["wait"] * 5 + ["stop"]).value == 0.2


def test_false_actions_need_an_item_that_calls_for_none() -> None:
    assert "no_action" in why_not(false_actions(["wait"], ["stop"]))
